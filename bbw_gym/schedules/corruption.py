"""Corruption: a stochastic world whose means are changed within a budget."""

import math

import numpy as np

from bbw_gym.compiled.numerics import assign
from bbw_gym.schedules.base import Mirroring, Schedule
from bbw_gym.schedules.mean_tables import LEAST, MIRROR_COST
from bbw_gym.schedules.setting import Setting
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector


class MirrorCorruption(Mirroring):
    """Spends the budget on whole mirrored rounds. Subclasses say when."""

    def __init__(self, setting: Setting, rng: np.random.Generator) -> None:
        super().__init__(setting, rng)
        setting.check_unequal()
        self.spread, self.budget, self.horizon = setting.spread, setting.budget, setting.horizon
        self.refill()

    def restart(self) -> None:
        self.refill()

    def refill(self) -> None:
        self.cost = float(self.spread[MIRROR_COST])
        self.affordable = math.floor(min(self.budget / self.cost, self.horizon))
        if self.affordable * self.cost > self.budget:  # the quotient was rounded up
            self.affordable -= 1
        self.mirrored = 0
        self.spent = 0.0

    def mirror_weight(self, round: int, context: int, arm: int) -> float:
        if self.mirrored == self.affordable or not self.strikes(round, context, arm):
            return 0.0
        self.mirrored += 1
        self.spent = self.mirrored * self.cost
        return 1.0

    def strikes(self, round: int, context: int, arm: int) -> bool:
        raise NotImplementedError


class Front(MirrorCorruption):
    """Mirrors the first rounds, until the budget is gone.

    To mirror a round is to turn its means upside down, so that the best arms become the worst. It
    costs the largest change of any mean.
    """

    def strikes(self, round: int, context: int, arm: int) -> bool:
        return True


class Bursts(MirrorCorruption):
    """Spends the budget in evenly spaced bursts, the first of them at the start.

    In each of the ``bursts`` the means are mirrored, so that the best arms become the worst.
    """

    def __init__(self, setting: Setting, rng: np.random.Generator, *, bursts: int = 10) -> None:
        super().__init__(setting, rng)
        self.bursts = checks.whole("bursts", bursts, 1, 10**6)

    def strikes(self, round: int, context: int, arm: int) -> bool:
        begun = round * self.bursts // self.horizon + 1
        return self.mirrored * self.bursts < begun * self.affordable


class Random(MirrorCorruption):
    """Spends the budget on rounds drawn at random.

    In those rounds the means are mirrored, so that the best arms become the worst.
    """

    def __init__(self, setting: Setting, rng: np.random.Generator) -> None:
        super().__init__(setting, rng)
        self.rng = rng

    def strikes(self, round: int, context: int, arm: int) -> bool:
        # Selection sampling: every set of rounds is as likely, and none has to be stored.
        return self.rng.random() * (self.horizon - round) < self.affordable - self.mirrored


class Targeted(MirrorCorruption):
    """Mirrors whenever the learner has settled on the best arms.

    It has settled if at least ``threshold`` of its last ``window`` actions were best arms. To
    mirror a round is to turn its means upside down, so that the best arms become the worst.
    """

    def __init__(
        self, setting: Setting, rng: np.random.Generator, *, window: int = 100, threshold: int = 90
    ) -> None:
        super().__init__(setting, rng)
        self.best = setting.best
        self.recent = np.zeros(checks.whole("window", window, 1, 10**7), np.int64)
        self.threshold = checks.whole("threshold", threshold, 1, len(self.recent))
        self.hits = 0

    def restart(self) -> None:
        self.refill()
        self.hits = 0
        for slot in range(min(len(self.recent), self.horizon)):
            self.recent[slot] = 0

    def strikes(self, round: int, context: int, arm: int) -> bool:
        settled = self.hits >= self.threshold
        slot, hit = round % len(self.recent), int(self.best[context, arm])
        self.hits += hit - self.recent[slot]
        self.recent[slot] = hit
        return settled


class Attack(Schedule):
    """Sees the action first, and lowers a best arm's mean to the table's least when it is played.

    It pays only for those rounds. That makes it stronger than the adversary of the theorems, which
    must corrupt before it sees the action: no bound holds against it.
    """

    def __init__(self, setting: Setting, rng: np.random.Generator) -> None:
        super().__init__(setting, rng)
        self.best = setting.best
        setting.check_unequal()
        self.spread = setting.spread
        self.budget = setting.budget

    def apply(self, round: int, context: int, arm: int, means: Vector) -> bool:
        assign(means, self.clean[context])
        floor = self.spread[LEAST]
        cost = means[arm] - floor
        if not self.best[context, arm] or cost == 0 or self.spent + cost > self.budget:
            return False
        means[arm] = floor
        self.spent += cost
        return True
