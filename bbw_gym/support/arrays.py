"""Names for the kinds of array that the library passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Observation: TypeAlias = NDArray[np.floating[Any]]


def narrowed(values: Any) -> Observation:
    """Numbers as 32-bit floats if that changes none of them, and otherwise as 64-bit ones."""
    values = np.asarray(values)
    with np.errstate(over="ignore"):
        narrow = np.ascontiguousarray(values, np.float32)
    is_exact = narrow is values or (narrow == values).all()
    return narrow if is_exact else np.ascontiguousarray(values, np.float64)


def bounds(observations: Observation) -> tuple[Observation, Observation]:
    """The smallest box around the observations, widened to cover 0 to 1 where it is flat."""
    low, high = observations.min(axis=0), observations.max(axis=0)
    flat = low == high
    return np.where(flat, np.minimum(low, 0), low), np.where(flat, np.maximum(high, 1), high)
