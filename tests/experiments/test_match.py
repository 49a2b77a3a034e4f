import pytest

from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.maker import AgentMaker
from bbw_gym.compiled import Part
from bbw_gym.experiments.runs.match import Match
from helpers import small


class BadInput(ValueError):
    pass


class Raises:
    """Its helper has the name of the other half of a round."""

    def __init__(self, error):
        self.error = error

    def act(self, observation):
        return self.update()

    def update(self, *feedback):
        raise self.error


class FailsInRoundThree(Part):
    def __init__(self, learning):
        self.round = 0
        self.learning = learning

    def choose(self, decision, rng):
        self.round += 1
        decision.arm = 0
        if self.round == 3 and not self.learning:
            raise ValueError("in choose")

    def learn(self, decision, feedback):
        if self.round == 3:
            raise ValueError("in learn")


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (BadInput("x"), ValueError),
        (TypeError("x"), TypeError),
        (KeyError("x"), RuntimeError),
        (type("ValueError", (Exception,), {})("x"), RuntimeError),
    ],
)
def test_a_failure_knows_its_kind_and_round_whatever_things_are_called(error, kind):
    failure = Match("w", "a", small("mab"), AgentMaker(lambda *_: Raises(error))).play(0)
    assert (type(failure.exception()), failure.round) == (kind, 1)


@pytest.mark.parametrize("learning", [False, True])
def test_a_failure_in_the_fused_loop_knows_its_round(learning):
    def build(problem, seed):
        return AlgorithmAgent(FailsInRoundThree(learning), problem, seed)

    failure = Match("w", "a", small("mab"), AgentMaker(build)).play(0)
    assert failure.round == 3
    assert failure.error == f"ValueError: in {'learn' if learning else 'choose'}"
