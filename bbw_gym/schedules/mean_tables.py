"""What schedules derive from a table of means. The routines take numbers, or whole tables."""

from typing import Any

import numpy as np

from bbw_gym.compiled import Part, routine
from bbw_gym.compiled.numerics import largest, smallest
from bbw_gym.support.arrays import Mask, Matrix, Vector

TIE = 1e-12  # means that are this close count as equal
LEAST, GREATEST, MIRROR_COST = range(3)  # the entries of a spread


@routine
def mirrored(mean: Any, least: float, greatest: float) -> Any:
    return np.minimum(1.0, np.maximum(0.0, least + greatest - mean))


@routine
def is_best(mean: Any, top: Any) -> Any:
    return mean >= top - TIE


@routine
def write_spread(spread: Vector, least: float, greatest: float) -> None:
    """A mirrored round costs the largest change of any mean, which is that of an extreme one."""
    spread[LEAST], spread[GREATEST] = least, greatest
    rise = mirrored(least, least, greatest) - least
    spread[MIRROR_COST] = max(rise, greatest - mirrored(greatest, least, greatest))


class MeanTables(Part):
    """Brings a setting's tables up to date, in place, once its means have been drawn anew."""

    def __init__(self, means: Matrix, spread: Vector, mirror: Matrix, best: Mask) -> None:
        self.means, self.spread, self.mirror, self.best = means, spread, mirror, best

    def restart(self) -> None:
        least, greatest = np.inf, -np.inf
        for context in range(len(self.means)):
            least = min(least, smallest(self.means[context]))
            greatest = max(greatest, largest(self.means[context]))
        write_spread(self.spread, least, greatest)
        for context in range(len(self.means)):
            top = largest(self.means[context])
            for arm in range(self.means.shape[1]):
                self.mirror[context, arm] = mirrored(self.means[context, arm], least, greatest)
                self.best[context, arm] = is_best(self.means[context, arm], top)
