"""Ways to call a player from Python with less overhead. Each is compiled once for all agents."""

from bbw_gym.agent.algorithm import Player
from bbw_gym.agent.inputs import EVERY_ARM, NO_ADVICE, NOTHING
from bbw_gym.compiled import Part
from bbw_gym.support.arrays import Vector


class PlainCalls(Part):
    """Passes the empty arrays itself, since passing one from Python costs as much as a round."""

    def __init__(self, player: Player) -> None:
        self.player_act, self.player_update = player.act, player.update
        self.nothing, self.no_advice, self.every_arm = NOTHING, NO_ADVICE, EVERY_ARM

    def act(self) -> int:
        return self.player_act(self.nothing, self.no_advice, self.every_arm)

    def update(self, reward: float) -> None:
        self.player_update(reward, self.nothing)


class LateCalls(Part):
    """Tells the algorithm how late a reward is, for that reward alone."""

    def __init__(self, player: Player) -> None:
        self.player_update, self.feedback = player.update, player.feedback

    def update(self, reward: float, side_rewards: Vector, delay: int, overtaken: int) -> None:
        self.feedback.delay, self.feedback.overtaken = delay, overtaken
        self.player_update(reward, side_rewards)
        self.feedback.delay, self.feedback.overtaken = 0, 0
