"""A test for the moment at which an agent starts to earn less than it has."""

from bbw_agents.baselines.changing.change_test import FALLS, ChangeTest
from bbw_agents.estimators.loss_scale import noise_of
from bbw_gym.agent.algorithm import Feedback
from bbw_gym.compiled import Part


class FallTest(Part):
    """Runs the change test on the played losses, against their average since the last fall."""

    STATE = ("mean", "squares", "count")

    def __init__(self, threshold: float) -> None:
        self.test = ChangeTest(0, threshold, FALLS)
        self.mean = self.squares = 0.0
        self.count = 0  # of the falls so far

    def fires(self, arm: int, feedback: Feedback, span: float) -> bool:
        """Take in the played arm's loss, if it was revealed, and say whether the rewards fell."""
        revealed = False
        for seen in feedback.arms():  # numpy's ``in`` is slow to compile
            revealed |= seen == arm
        if not revealed:
            return False
        test, loss = self.test, feedback.losses[arm]
        error, deviation = self.mean - loss, noise_of(self.squares, test.rounds, span) / 2
        test.tick(feedback.overtaken)
        self.mean -= error / test.rounds
        self.squares += error * (self.mean - loss)
        if test.rounds == 1 or not test.add(0, error / deviation):
            return False
        self.restart()
        self.count += 1
        return True

    def restart(self) -> None:
        self.test.restart()
        self.mean = self.squares = 0.0
