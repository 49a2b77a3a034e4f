"""Adversaries: means that change without a budget."""

import math

import numpy as np

from bbw_gym.schedules.base import Mirroring, Schedule
from bbw_gym.schedules.mean_tables import GREATEST, LEAST
from bbw_gym.schedules.setting import Setting
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector


class Phases(Schedule):
    """Moves all means to the top of the range and to the bottom, in ever longer phases.

    The gaps never change, but a learner that compares averages from different phases is misled.
    Phase n = 0, 1, ... lasts ceil(growth^n) rounds (Zimmert and Seldin, JMLR 22). ``first`` says
    whether phase 0 is ``high`` or ``low``.
    """

    def __init__(
        self,
        setting: Setting,
        rng: np.random.Generator,
        *,
        growth: float = 1.6,
        first: str = "high",
    ) -> None:
        super().__init__(setting, rng)
        self.growth = checks.real("growth", growth, 1, 1000)
        self.spread = setting.spread
        Phases.restart(self)
        if self.up == self.down:
            raise ValueError(
                "the means already span the whole reward range, so 'phases' would change nothing; "
                "use another schedule, such as 'switch'"
            )
        self.starts_high = checks.one_of("first", first, ["high", "low"]) == "high"

    def restart(self) -> None:
        self.up = 1 - float(self.spread[GREATEST])
        self.down = -float(self.spread[LEAST])
        self.phase = 0
        self.phase_end = 1

    def apply(self, round: int, context: int, arm: int, means: Vector) -> bool:
        if round == self.phase_end:
            self.phase += 1
            self.phase_end += math.ceil(self.growth ** float(self.phase))
        shift = self.up if (self.phase % 2 == 0) == self.starts_high else self.down
        for i in range(len(means)):
            means[i] = self.clean[context, i] + shift
        return shift != 0


class Switch(Mirroring):
    """Mirrors the first share of the horizon, so that the early leader is a trap.

    To mirror a round is to turn its means upside down, so that the best arms become the worst.
    After that ``share`` of the rounds, the clean means are in force.
    """

    def __init__(self, setting: Setting, rng: np.random.Generator, *, share: float = 0.05) -> None:
        super().__init__(setting, rng)
        self.switch = math.floor(checks.positive("share", share, 1) * setting.horizon + 1e-9)

    def mirror_weight(self, round: int, context: int, arm: int) -> float:
        return 1.0 if round < self.switch else 0.0


class Drift(Mirroring):
    """Swings smoothly from the table to its mirror image and back.

    In the mirror image the best arms are the worst. One swing there and back takes ``period``
    rounds, by default 0.4 of the horizon.
    """

    def __init__(
        self, setting: Setting, rng: np.random.Generator, *, period: float | None = None
    ) -> None:
        super().__init__(setting, rng)
        self.period = 0.4 * setting.horizon if period is None else checks.positive("period", period)

    def mirror_weight(self, round: int, context: int, arm: int) -> float:
        return (1 - math.cos(2 * math.pi * round / self.period)) / 2


class Adaptive(Mirroring):
    """Plays the table or its mirror, whichever would have paid the last block's actions less.

    In the mirror the best arms are the worst. The choice is made anew after each ``block`` rounds.
    """

    def __init__(self, setting: Setting, rng: np.random.Generator, *, block: int = 100) -> None:
        super().__init__(setting, rng)
        self.block = checks.whole("block", block, 1, checks.MAX_HORIZON)
        Adaptive.restart(self)

    def restart(self) -> None:
        self.saving = 0.0  # how much less the mirror would have paid in this block
        self.weight = 0.0

    def mirror_weight(self, round: int, context: int, arm: int) -> float:
        if round % self.block == 0:
            self.weight = 1.0 if self.saving > 1e-9 else 0.0  # a tie keeps the table
            self.saving = 0.0
        self.saving += self.clean[context, arm] - self.mirror[context, arm]
        return self.weight
