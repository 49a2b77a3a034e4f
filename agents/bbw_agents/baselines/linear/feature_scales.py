"""An origin and a unit for each feature of a context, learned from the values that it takes.

A feature is read as (value - origin) / unit, cut off at ``LIMIT``. The origin is a typical value,
and the unit is the range of the values without outliers. Both come from a small sample, and move
only when they are clearly wrong, since a model must then learn that feature anew.

Values that equal the origin are counted and not sampled. So a feature that is rare, or constant at
first, is measured as soon as it varies.

Declared bounds serve one purpose. A feature that has only ever been at its bounds is a *flag*, and
is read as 0 or 1.

The constants did well on the tables of ``benchmarks/tables.py`` and on generated features.
"""

import numpy as np
from gymnasium import spaces

from bbw_gym.compiled import Part, routine
from bbw_gym.support.arrays import Indices, Vector

LIMIT = 1.2  # in units; it bounds the leverage of an outlier
SAMPLE = 64  # values kept for each feature
EARLY_COUNT = 32  # a feature's first values are all sampled, and its scale moves readily
EARLY_TOLERANCE, TOLERANCE = (1.5, 1.5), (2.5, 10.0)  # a unit's allowed error, down and up
OUTLIER_QUANTILE, OUTLIER_FACTOR = 0.85, 4.0  # outliers lie beyond this multiple of this quantile


class FeatureScales(Part):
    """Each feature's origin and unit. ``observe`` updates them, and ``read`` changes nothing."""

    STATE = ("learns", "origin", "unit", "flags", "ties", "others", "due", "taken", "samples")

    def __init__(self, space: spaces.Space[object], limit: float = LIMIT) -> None:
        box = spaces.flatten_space(space)
        assert isinstance(box, spaces.Box)
        low, high = box.low.astype(np.float64), box.high.astype(np.float64)
        self.learns = True  # an agent from format 1 keeps the scales that it was saved with
        self.flags = (low < high) & (np.maximum(-low, high) < 1e30)  # float32's limit is no bound
        self.origin = np.where(self.flags, low, 0.0)
        self.unit = np.where(self.flags, high, np.inf) - self.origin  # an infinite unit reads as 0
        self.high, self.limit = high, limit
        self.ties = np.zeros(len(low), np.int64)  # how many values were at the origin
        self.others = np.zeros(len(low), np.int64)  # how many values were elsewhere
        self.due = np.zeros(len(low), np.int64)  # the count of others at which to sample next
        self.taken = np.zeros(len(low), np.int64)
        self.samples = np.zeros((len(low), SAMPLE))  # each row is a circular buffer
        self.moved = np.zeros(len(low), bool)
        self.work = np.zeros((2, SAMPLE + 1))

    def read(self, context: Vector, x: Vector) -> None:
        limit, origin, unit = self.limit if self.learns else np.inf, self.origin, self.unit
        for j in range(len(context)):
            x[j] = max(-limit, min(limit, (context[j] - origin[j]) / unit[j]))

    def read_sparse(self, context: Vector, indices: Indices, values: Vector) -> int:
        """Write only the features that are not 0, and return how many there are."""
        self.read(context, values)
        count = 0
        for j in range(len(context)):  # this loop has no branch
            value = values[j]
            indices[np.uint64(count)], values[np.uint64(count)] = j, value
            count += value != 0
        return count

    def observe(self, context: Vector) -> bool:
        """Take in a context, and say whether any scale moved. If so, ``moved`` marks which."""
        if not self.learns:
            return False
        origin, ties, others, due = self.origin, self.ties, self.others, self.due
        flags, high, marks, wanted = self.flags, self.high, self.moved, False
        for j in range(len(context)):  # most rounds need only this loop, which has no branch
            differs = context[j] != origin[j]
            ties[j] += not differs
            others[j] += differs
            marks[j] = differs & ((others[j] >= due[j]) | (flags[j] & (context[j] != high[j])))
            wanted |= marks[j]
        if not wanted:
            return False
        moved = False
        for j in range(len(context)):
            if marks[j]:
                marks[j] = self.consider(j, context[j])
                moved |= marks[j]
        return moved

    def consider(self, j: int, value: float) -> bool:
        """Sample a value that is due or that ends a flag, and now and then review the scale.

        The gaps between samples grow with the rounds, so the samples span most of the past.
        """
        was_flag = self.flags[j] and value != self.high[j]
        if was_flag:
            self.flags[j] = False
        if self.ties[j] + self.others[j] == 1 and not self.flags[j]:  # the very first value
            self.origin[j], self.unit[j], self.ties[j], self.others[j] = value, np.inf, 1, 0
            return False
        self.samples[j, self.taken[j] % SAMPLE] = value
        self.taken[j] += 1
        self.due[j] = self.others[j] + 1 + self.others[j] // EARLY_COUNT
        if self.flags[j] or not (was_flag or self.taken[j] < 8 or self.taken[j] % 8 == 0):
            return False
        return self.review(j)

    def review(self, j: int) -> bool:
        """Move a scale that is far from what the sample shows."""
        count = max(0, min(self.taken[j], SAMPLE))
        values = self.work[0, : count + 1]
        values[0] = self.origin[j]
        for i in range(count):
            insert(values, i + 1, self.samples[j, i])
        common = 3 * self.ties[j] >= self.others[j]  # a quarter of all the values were the origin
        centre = self.origin[j] if common else values[count // 2]
        unit = range_without_outliers(values, centre, self.work[1])
        small, large = EARLY_TOLERANCE if self.taken[j] <= EARLY_COUNT else TOLERANCE
        near = abs(centre - self.origin[j]) <= unit * small / 2
        if unit == 0 or (near and unit / small <= self.unit[j] <= unit * large):
            return False
        if centre != self.origin[j]:
            self.ties[j] = 1
        self.origin[j], self.unit[j] = centre, unit
        return True


@routine
def range_without_outliers(values: Vector, centre: float, distances: Vector) -> float:
    """The range of sorted values, without the outliers.

    A value counts once however often it comes, since a table's outlier may be served many times.

    >>> float(range_without_outliers(np.array([0.0, 0.0, 1.0, 1000.0, 1000.0]), 0.0, np.zeros(5)))
    1.0
    """
    count = 0
    for i in range(len(values)):
        if values[i] != centre and (i == 0 or values[i] != values[i - 1]):
            insert(distances, count, abs(values[i] - centre))
            count += 1
    if count == 0:
        return 0.0
    reach = OUTLIER_FACTOR * distances[int(OUTLIER_QUANTILE * (count - 1))]
    low = high = centre
    for value in values:
        if abs(value - centre) <= reach:
            low, high = min(low, value), max(high, value)
    return high - low


@routine
def insert(values: Vector, count: int, value: float) -> None:
    """Add a value to the first ``count``, which are sorted."""
    while count > 0 and values[count - 1] > value:
        values[count] = values[count - 1]
        count -= 1
    values[count] = value
