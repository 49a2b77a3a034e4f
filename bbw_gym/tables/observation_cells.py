"""Flattening an observation of any shape into named cells. It must not import pandas."""

import math
import numbers
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bbw_gym.problem.input_checks import dense


def entry_columns(name: str, size: int) -> list[str]:
    """The columns of an array's entries. The name of a whole observation is empty."""
    if not name:
        return [f"x{place}" for place in range(size)]
    return [name] if size == 1 else [f"{name}[{place}]" for place in range(size)]


def named_cells(name: str, value: Any, whole_from: float = math.inf) -> Iterator[tuple[str, Any]]:
    """Each cell of a value with its column's name. Large arrays of numbers may stay whole."""
    value = dense(value)
    if (parts := _named_parts(value)) is not None:
        for key, part in parts:
            if not (key := str(key).strip()):
                raise ValueError("a key of the observation is empty, so it cannot name a column")
            yield from named_cells(f"{name}.{key}" if name else key, part, whole_from)
        return
    if whole_from < math.inf and (array := _numbers(value)).size >= whole_from:
        yield name, array
        return
    entries = list(_entries(value))
    for column, entry in zip(entry_columns(name, len(entries)), entries, strict=True):
        if _named_parts(entry) is not None:
            yield from named_cells(column, entry)
        else:
            cell = _cell(column, entry)
            yield column, float(cell) if not name and isinstance(cell, int) else cell


def _numbers(value: Any) -> NDArray[Any]:
    """A value's entries in one flat array, which is empty unless they are all numbers."""
    if isinstance(value, list | tuple) or hasattr(value, "__array__"):
        with suppress(ValueError, TypeError):  # its parts differ in shape
            array = np.asarray(value)
            if array.dtype.kind in "biuf" and array.itemsize <= 8:
                return array.ravel()
    return np.zeros(0)


def _named_parts(value: Any) -> list[tuple[Any, Any]] | None:
    """The keys and values of a mapping, or of a pandas row whose labels are text."""
    if isinstance(value, Mapping) or (
        hasattr(value, "iloc") and all(isinstance(key, str) for key, _ in value.items())
    ):
        return list(value.items())
    return None


def _entries(value: Any) -> Iterator[Any]:
    if isinstance(value, str | float | int) or _named_parts(value) is not None:
        yield value
    elif isinstance(value, list | tuple | range):
        for part in value:
            yield from _entries(part)
    elif hasattr(value, "__array__") and (array := np.ravel(np.asarray(value))).dtype.kind != "M":
        yield from _entries(array.tolist()) if array.dtype == object else array.tolist()
    else:
        yield value


def _cell(column: str, value: Any) -> Any:
    if isinstance(value, numbers.Integral):
        return int(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if isinstance(value, str | np.datetime64) or hasattr(value, "isoformat"):
        return str(value)
    try:
        return float(value)
    except (TypeError, ValueError):
        complaint = f"must be a number or text, not {value!r}"
        raise TypeError(f"the observation's {column!r} {complaint}") from None
