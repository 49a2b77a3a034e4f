"""A world's keywords as plain data, for stating how an experiment was set up."""

import inspect
from collections.abc import Mapping
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from bbw_gym.support import checks

LONGEST_LIST = 32
DEEPEST = 6  # of nested lists and dicts, one of which may hold itself


def plain(value: Any, depth: int = 0) -> Any:
    """What JSON can hold: the value itself if it is small, and otherwise a description of it.

    >>> plain({"means": np.array([0.5, 1]), "table": np.zeros((500, 2)), "schedule": max})
    {'means': [0.5, 1.0], 'table': 'a table of 500 x 2', 'schedule': 'max'}
    """
    if isinstance(value, np.generic):
        value = float(value) if isinstance(value, np.floating) else value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, PurePath):
        return str(value)
    if depth > DEEPEST:
        return by_type(value)
    if isinstance(value, Mapping):
        return {str(name): plain(each, depth + 1) for name, each in value.items()}
    if isinstance(value, partial) or inspect.isfunction(value):
        return _code(value, depth + 1)
    is_array = hasattr(type(value), "__array__") and getattr(value, "ndim", 0) > 0
    if isinstance(value, list | tuple | range) or is_array:
        shape = checks.shape_of(value)
        if np.prod(shape) > LONGEST_LIST or hasattr(value, "columns"):
            return f"a table of {' x '.join(f'{length:,}' for length in shape)}"
        if hasattr(value, "keys"):
            return plain(dict(value), depth)
        return [plain(each, depth + 1) for each in value]
    return getattr(value, "__name__", by_type(value))


def by_type(value: Any) -> str:
    """What stands for a value that is too large or too opaque to state."""
    return f"an instance of {type(value).__name__}"


def _code(code: Any, depth: int) -> str:
    """A function's name, with its defaults and what ``partial`` gives it.

    >>> plain(partial(round, ndigits=2))
    'round(ndigits=2)'
    """
    given = code if isinstance(code, partial) else partial(code)
    function, keywords = given.func, given.keywords
    if inspect.isfunction(function):
        rest = list(inspect.signature(function).parameters.values())[len(given.args) :]
        set_ones = (p for p in rest if p.default is not p.empty and p.default is not None)
        keywords = {p.name: p.default for p in set_ones} | keywords
    words = [str(plain(each, depth)) for each in given.args]
    words += [f"{name}={plain(each, depth)}" for name, each in keywords.items()]
    name = getattr(function, "__name__", type(function).__name__)
    return f"{name}({', '.join(words)})" if words else name
