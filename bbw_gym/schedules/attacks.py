"""Attacks on the drawn reward. Each says what it wants, and its guard keeps to the budget."""

import numpy as np

from bbw_gym.compiled.numerics import smallest
from bbw_gym.schedules.base import RewardAttack
from bbw_gym.schedules.mean_tables import TIE
from bbw_gym.schedules.setting import Setting
from bbw_gym.support import checks


class Flip(RewardAttack):
    """Mirrors the drawn reward about the middle of its range, in the first rounds.

    It does so for as many ``rounds`` as you give, or else for as long as the budget lasts.
    """

    def __init__(
        self, setting: Setting, rng: np.random.Generator, *, rounds: int | None = None
    ) -> None:
        super().__init__(setting, rng)
        rounds = setting.horizon if rounds is None else rounds
        self.rounds = checks.whole("rounds", rounds, 0, checks.MAX_HORIZON)

    def corrupt(self, round: int, context: int, arm: int, reward: float) -> float:
        return 1 - reward if round < self.rounds else reward


class TopN(RewardAttack):
    """Pays the lowest reward whenever one of the round's n best arms is played."""

    def __init__(self, setting: Setting, rng: np.random.Generator, *, n: int = 1) -> None:
        super().__init__(setting, rng)
        self.n = checks.whole("n", n, 1, setting.problem.arms)

    def corrupt(self, round: int, context: int, arm: int, reward: float) -> float:
        means, better = self.clean[context], 0
        for other in range(len(means)):
            better += means[other] > means[arm] + TIE
        return min(reward, 0.0) if better < self.n else reward


class TargetArm(RewardAttack):
    """Lowers every other arm's reward to just below the mean of a target, by default the worst.

    ``target`` is an arm's number or name. The others pay at most its mean less ``margin``, which is
    in units of reward, and by default a tenth of the reward range.
    """

    def __init__(
        self,
        setting: Setting,
        rng: np.random.Generator,
        *,
        target: int | str | None = None,
        margin: float | None = None,
    ) -> None:
        super().__init__(setting, rng)
        low, high = setting.problem.reward_range
        self.target = -1 if target is None else setting.arm("target", target)
        self.margin = 0.1 if margin is None else checks.real("margin", margin, 0) / (high - low)
        self.floor = -np.inf if setting.problem.unbounded_noise else 0.0

    def corrupt(self, round: int, context: int, arm: int, reward: float) -> float:
        means = self.clean[context]
        aim = smallest(means) if self.target < 0 else means[self.target]
        spared = means[arm] <= aim + TIE if self.target < 0 else arm == self.target
        return reward if spared else min(reward, max(self.floor, aim - self.margin))
