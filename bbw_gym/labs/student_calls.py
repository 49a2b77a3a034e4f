"""Calling a student's code, and telling the student what it did."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from bbw_gym.support.arrays import Vector

SEE_TRACEBACK = "\nHint: the traceback shows the line."


class Hint(AssertionError):
    """What is wrong with an answer, in words for the student."""


def expect(condition: Any, hint: str) -> None:
    if not condition:
        raise Hint(f"Hint: {hint}")


def call_answer(what: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a student's code. An error becomes a hint, and a sequence or a generator a list."""
    try:
        result = function(*arguments)
        lazy = isinstance(result, Iterable) and not isinstance(result, str | dict | set)
        return list(result) if lazy and not hasattr(result, "shape") else result
    except (Hint, NotImplementedError):
        raise
    except Exception as error:
        raise Hint(f"{what} raised {type(error).__name__}: {error}{SEE_TRACEBACK}") from error


def as_numbers(what: str, result: Any) -> Vector:
    expect(result is not None, f"{what} gave None. Did you forget to return the result?")
    try:
        array = np.asarray(result)
        if array.dtype.kind in "biufO" and all(each is not None for each in array.flat):
            return array.astype(float)
    except (TypeError, ValueError):
        pass
    raise Hint(f"Hint: {what} gave {result!r:.200}, which is not a number or an array of numbers.")


def is_close(result: Any, expected: Any) -> bool:
    return np.shape(result) == np.shape(expected) and np.allclose(
        result, expected, rtol=1e-4, atol=1e-5, equal_nan=True
    )


def formatted(value: Any) -> str:
    """A value on one line.

    >>> formatted(np.array([1 / 3, 2])), formatted(np.int64(3))
    ('[0.333333, 2]', '3')
    """
    if np.ndim(value):
        return f"[{', '.join(map(formatted, value))}]"
    return str(value) if isinstance(value, bool | np.bool_) else f"{float(value):g}"
