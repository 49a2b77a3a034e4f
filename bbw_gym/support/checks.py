"""Checks on what users pass in. Compiled code checks nothing, so everything goes through these."""

import difflib
import inspect
import math
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from bbw_gym.support.arrays import Indices, Matrix

Result = TypeVar("Result")

# Far above real use, and low enough to refuse a typing error before it fills the memory.
MAX_ARMS = 1_000_000
MAX_GRAPH_ARMS = 5_000
MAX_DIMENSION = 2_000
MAX_CELLS = 200_000_000  # of any one table
MAX_HORIZON = 10**12
MAX_SEED = 2**63 - 1  # the largest integer that SQLite can store


def unknown(what: str, name: object, options: Iterable[str]) -> str:
    """The message for a misspelt name.

    >>> unknown("noise", "gausian", ["bernoulli", "gaussian"])
    "unknown noise 'gausian'; did you mean 'gaussian'? Valid choices: bernoulli, gaussian"
    """
    options = list(options)
    nearest = difflib.get_close_matches(str(name), options, n=1, cutoff=0.5)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else "."
    return f"unknown {what} {name!r}{hint} Valid choices: {', '.join(options) or 'none'}"


def one_of(what: str, name: object, options: Iterable[str]) -> str:
    """The name, if it is among the options. Otherwise the error suggests the nearest one."""
    options = list(options)
    if not isinstance(name, str) or name not in options:
        raise ValueError(unknown(what, name, options))
    return name


def keywords_of(function: Callable[..., Any]) -> list[str]:
    """The names of a function's keyword-only parameters."""
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The defaults of a function's keyword-only parameters, where they have one other than None."""
    parameters = inspect.signature(function).parameters
    defaults = {name: parameters[name].default for name in keywords_of(function)}
    absent = (None, inspect.Parameter.empty)
    return {name: v for name, v in defaults.items() if not any(v is each for each in absent)}


def known_keywords(what: str, given: Iterable[str], valid: Iterable[str]) -> None:
    valid = list(valid)
    for name in given:
        if name not in valid:
            # TorchRL tries keywords on a world, and drops one only if the error has these words.
            suffix = f" (unexpected keyword argument {name!r})" if what == "keyword" else ""
            raise TypeError(unknown(what, name, valid) + suffix)


def call(
    function: Callable[..., Result], *arguments: Any, what: str, keywords: Mapping[str, Any]
) -> Result:
    """Call a function with a user's keywords, naming the valid ones if any is unknown."""
    known_keywords(what, keywords, keywords_of(function))
    return function(*arguments, **keywords)


def whole(what: str, value: Any, low: int, high: int | None = None) -> int:
    """A whole number within bounds. 1e5 counts, since that is how people write horizons."""
    is_number = type(value) is int or (type(value) is not bool and isinstance(value, numbers.Real))
    if not (is_number and value % 1 == 0 and low <= value <= (math.inf if high is None else high)):
        bounds = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise ValueError(f"{what} must be a whole number {bounds}, not {value!r}")
    return int(value)


def real(what: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number within bounds, as a float. A bool does not count."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and low <= value <= high):
        bounds = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}"
        bounds = bounds if low > -math.inf else ""
        raise ValueError(f"{what} must be a finite number{bounds}, not {value!r}")
    return float(value)


def positive(what: str, value: Any, high: float = math.inf) -> float:
    if real(what, value, 0, high) == 0:
        raise ValueError(f"{what} must be above 0")
    return float(value)


def flag(what: str, value: Any) -> bool:
    """True or False. Nothing else counts, since the text "false" would be true."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{what} must be True or False, not {value!r}")
    return bool(value)


def acts_and_updates(thing: Any) -> bool:
    """Whether an object or a class has the two methods by which an agent is stepped."""
    return hasattr(thing, "act") and hasattr(thing, "update")


def arm(action: Any, arms: int) -> int:
    """An action as a Python int. numpy's integers and 0-d arrays count; floats and bools do not."""
    value = action[()] if isinstance(action, np.ndarray) else action
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not 0 <= value < arms:
        raise ValueError(f"an action must be an integer from 0 to {arms - 1}, not {action!r}")
    return int(value)


def names(value: Any) -> list[str]:
    """Column names, from a list of them, a single one, or None."""
    values = [] if value is None else [value] if isinstance(value, str | int) else value
    return [str(each).strip() for each in values]


def cells(what: str, *shape: int) -> None:
    """Refuse a table that would have too many cells, before any memory is spent on it."""
    if math.prod(shape) > MAX_CELLS:
        size = " x ".join(f"{length:,}" for length in shape)
        raise ValueError(f"{what} would be {size}, which is past the limit of {MAX_CELLS:,} cells")


def array(what: str, value: Any, *axes: str) -> Matrix:
    """A private copy as finite floats, with one dimension for each named axis."""
    if type(value) is not np.ndarray or value.size > MAX_CELLS:
        cells(what, *shape_of(value))
    layout = " x ".join(axes)
    try:
        result = np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be an array of numbers ({layout}): {error}") from None
    if result.ndim != len(axes) or result.size == 0:
        raise ValueError(f"{what} must have the shape ({layout}), but has {result.shape}")
    everywhere(what, result, np.isfinite(result), "every entry must be finite")
    return result


def shape_of(value: Any, depth: int = 4) -> tuple[int, ...]:
    """The shape that a value would have as an array, found without making one."""
    if depth and isinstance(value, Sequence) and not isinstance(value, str) and len(value):
        return len(value), *shape_of(value[0], depth - 1)
    return tuple(getattr(value, "shape", ()))


def arm_table(what: str, value: Any, arms: int, *axes: str) -> Indices:
    """An array, as ``array`` makes it, in which every entry must be an arm's number."""
    table = array(what, value, *axes)
    valid = (table % 1 == 0) & (table >= 0) & (table < arms)
    everywhere(what, table, valid, f"every entry must be an arm from 0 to {arms - 1}")
    return table.astype(np.int64)


def everywhere(what: str, values: Matrix, valid: Any, rule: str) -> None:
    """Refuse an array, naming the first entry that breaks the rule."""
    if not valid.all():
        index = np.unravel_index(np.argmin(valid), values.shape)
        raise ValueError(f"{what}[{', '.join(map(str, index))}] is {values[index]:g}, but {rule}")


def reward_range(value: Any, finite: bool = True) -> tuple[float, float]:
    try:
        low, high = np.array(value, dtype=np.float64).reshape(2).tolist()
    except (TypeError, ValueError):
        low = high = math.nan
    if not low < high or (finite and high - low == math.inf):
        rule = "finite, with low < high" if finite else "with low < high"
        raise ValueError(f"reward_range must be (low, high), {rule}, not {value!r}")
    return low, high


def scaled(what: str, rewards: Matrix, bounds: tuple[float, float]) -> Matrix:
    """Rewards mapped from their range to [0, 1]. Rounding error at either end is clipped."""
    low, high = bounds
    result = (rewards - low) / (high - low)
    rule = f"must lie within reward_range=({low:g}, {high:g})"
    everywhere(what, rewards, (result > -1e-12) & (result < 1 + 1e-12), rule)
    return result.clip(0, 1)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put a place, such as a file or a section of one, before the message of any bad input."""
    try:
        yield
    except (ValueError, TypeError, OSError, ImportError, SyntaxError) as error:
        raise ValueError(f"{place}: {error}") from error
