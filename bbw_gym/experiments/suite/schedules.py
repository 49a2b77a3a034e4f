"""The schedules that only the suite uses.

Each sets the means of a few *base arms*. Its option ``weights`` (contexts x arms x base arms) says
how much of each base arm every arm of the world pays. So one schedule serves every kind of world,
and where the weights are the features, the means stay affine in them.
"""

from typing import Any

import numpy as np

from bbw_gym.compiled.numerics import dot, fill
from bbw_gym.schedules.base import Schedule
from bbw_gym.schedules.setting import Setting
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector


class Stages(Schedule):
    """Plays one table of means after another, whatever the agent does.

    ``tables`` is stages x base arms, and ``starts`` has the share of the horizon at which each
    stage but the first begins. ``spreads`` gives each base arm a noise of its own, for a world with
    ``noise="none"``. With a spread of 0 it pays its mean, with 1 it pays 0 or 1, and in between its
    reward lies that share of the way from the mean to such a draw.
    """

    def __init__(
        self,
        setting: Setting,
        rng: np.random.Generator,
        *,
        weights: Any,
        tables: Any,
        starts: Any = (),
        spreads: Any = None,
    ) -> None:
        super().__init__(setting, rng)
        self.rng = rng
        self.weights = np.array(weights, float, order="C")
        self.tables = np.array(tables, float, order="C")
        stages, bases = len(starts) + 1, self.weights.shape[-1]
        self.spreads = np.zeros(bases) if spreads is None else np.array(spreads, float)
        if self.weights.shape[:-1] != setting.means.shape:
            raise ValueError("weights must be the world's contexts x its arms x the base arms")
        if self.tables.shape != (stages, bases) or self.spreads.shape != (bases,):
            raise ValueError(
                f"with {len(starts)} starts and {bases} base arms, tables must be {stages} x "
                f"{bases}, and spreads must have {bases} entries"
            )
        if not (np.diff([0, *starts, 1]) >= 0).all():
            raise ValueError(f"starts must be rising shares of the horizon, not {starts!r}")
        self.ends = np.rint(np.array([*starts, 1]) * setting.horizon).astype(np.int64)
        self.stage = 0
        self.paid = np.zeros(bases)

    def apply(self, round: int, context: int, arm: int, means: Vector) -> bool:
        while round >= self.ends[self.stage]:
            self.stage += 1
        for base in range(len(self.paid)):
            mean = self.paid[base] = self.tables[self.stage, base]
            if self.spreads[base] > 0:
                drawn = 1.0 if self.rng.random() < mean else 0.0
                self.paid[base] += self.spreads[base] * (drawn - mean)
        for each in range(len(means)):
            means[each] = dot(self.weights[context, each], self.paid)
        return True


class FavourLeastPlayed(Schedule):
    """In each ``block`` of rounds, raises the base arm that the last block played least.

    That arm's mean is ``high``, and the others keep their ``levels``. Of several that were played
    equally seldom, the first is raised. The first block raises none.
    """

    def __init__(
        self,
        setting: Setting,
        rng: np.random.Generator,
        *,
        weights: Any,
        levels: Any,
        high: float,
        block: int,
    ) -> None:
        super().__init__(setting, rng)
        self.weights = np.array(weights, float, order="C")
        self.levels = np.array(levels, float)
        if self.weights.shape != (*setting.means.shape, len(self.levels)):
            raise ValueError("weights must be the world's contexts x its arms x the base arms")
        self.high = checks.real("high", high, 0, 1)
        self.block = checks.whole("block", block, 1, checks.MAX_HORIZON)
        self.paid = self.levels.copy()
        self.plays = np.zeros(len(self.levels))

    def apply(self, round: int, context: int, arm: int, means: Vector) -> bool:
        if round > 0 and round % self.block == 0:
            least = self.plays.argmin()
            for base in range(len(self.paid)):
                self.paid[base] = self.high if base == least else self.levels[base]
            fill(self.plays, 0.0)
        for base in range(len(self.plays)):
            self.plays[base] += self.weights[context, arm, base]
        for each in range(len(means)):
            means[each] = dot(self.weights[context, each], self.paid)
        return True
