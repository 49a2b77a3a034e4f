"""``Log``: decisions that some policy made in the past, and their rewards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bbw_gym.support.arrays import Indices, Mask, Vector

BATCH = 100_000  # how many decisions of a log with counts are shuffled at a time


@dataclass(frozen=True)
class Offers:
    """The arms on offer in each row of a log. Rows with the same offer share one mask."""

    masks: Mask  # different offers x arms
    codes: Indices  # each row's place among the masks

    def __getitem__(self, rows: Any) -> Mask:
        """The mask of a row, or those of several."""
        return np.asarray(self.masks[self.codes[rows]])

    def has(self, arms: Any) -> Mask:
        """Whether each row offers an arm, which is the same for all rows or is given for each."""
        return np.asarray(self.masks[self.codes, arms])

    def sums(self, values: Any) -> Vector:
        """For each arm, the sum of the values of the rows that offer it."""
        by_offer = np.bincount(self.codes, values, len(self.masks))
        return np.asarray(np.einsum("o,oa->a", by_offer, self.masks))

    def take(self, rows: Indices, axis: int = 0) -> "Offers":
        return Offers(self.masks, self.codes.take(rows, axis))


class Log(NamedTuple):
    """Each field has an entry for each row, and has been checked against a problem."""

    arms: Indices  # counted from 0
    rewards: Vector
    propensities: Vector | None  # the probability with which the played arm was chosen
    observations: Sequence[Any] | None  # as an agent would have been given them
    offers: Offers | None  # None if every arm was always on offer
    features: Any = None  # the observation's columns as a DataFrame, if the problem has no space
    ids: Any = None  # an array of the cells of the column ``id``, if there is one
    counts: Indices | None = None  # how many equal decisions each row stands for; None means one

    @property
    def sizes(self) -> Indices:
        """The number of decisions in each row."""
        return np.ones(len(self.arms), np.int64) if self.counts is None else self.counts

    def take(self, rows: Indices) -> "Log":
        """These rows, in this order. A row may be taken more than once."""
        return Log(*(_taken(field, rows) for field in self))

    def repeated(self, times: Any) -> "Log":
        """A log without counts, in which each row is written so many times."""
        return self._replace(counts=None).take(np.repeat(np.arange(len(self.arms)), times))

    def shuffled_rows(self, rng: np.random.Generator) -> Iterator[int]:
        """The row of each decision, in a random order. Counts are written out a batch at a time."""
        rows, left = np.arange(len(self.arms)), self.sizes.copy()
        batches = 1 if self.counts is None else -(-int(left.sum()) // BATCH)
        for to_come in range(batches, 0, -1):
            taken = left if to_come == 1 else rng.binomial(left, 1 / to_come)
            yield from rng.permutation(np.repeat(rows, taken)).tolist()
            left -= taken


def _taken(field: Any, rows: Indices) -> Any:
    if isinstance(field, list | tuple):
        return [field[row] for row in rows]
    return None if field is None else field.take(rows, axis=0)
