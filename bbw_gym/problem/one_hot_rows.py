"""The one-hot observations of many contexts, which as an array would take their number squared."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bbw_gym.support import checks
from bbw_gym.support.arrays import Observation

MAX_WRITTEN_OUT = 256  # up to so many contexts, a plain array is small and is quicker to read


@dataclass(frozen=True)
class OneHotRows:
    """An identity matrix that makes each row when it is asked for.

    >>> OneHotRows(3)[1].tolist(), OneHotRows(3)[1:, 2].tolist()
    ([0.0, 1.0, 0.0], [0.0, 1.0])
    """

    count: int
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return self.count, self.count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: Any) -> Observation:
        line = np.zeros(2 * self.count - 1, self.dtype)
        line[self.count - 1] = 1
        if isinstance(index, int) and 0 <= index < self.count:
            return line[self.count - 1 - index :][: self.count].copy()
        return np.asarray(sliding_window_view(line, self.count)[::-1][index])

    def __iter__(self) -> Iterator[Observation]:
        return map(self.__getitem__, range(self.count))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Observation:
        checks.cells("the one-hot contexts, written out", *self.shape)
        return np.eye(self.count, dtype=dtype or self.dtype)

    def min(self, axis: int) -> Observation:
        return np.zeros(self.count, self.dtype)

    def max(self, axis: int) -> Observation:
        return np.ones(self.count, self.dtype)


def one_hot_rows(count: int) -> Any:
    """An observation for each of so many contexts."""
    return np.eye(count, dtype=np.float32) if count <= MAX_WRITTEN_OUT else OneHotRows(count)


def compact(rows: Any) -> Any:
    """``OneHotRows`` in place of a large identity matrix. Anything else stays as it is."""
    is_square = isinstance(rows, np.ndarray) and rows.ndim == 2 and len(rows) == rows.shape[1]
    if is_square and MAX_WRITTEN_OUT < len(rows) == np.count_nonzero(rows):
        return OneHotRows(len(rows)) if (rows.diagonal() == 1).all() else rows
    return rows
