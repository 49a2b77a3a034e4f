"""Checks on what a problem is given: the arms' names, their features, and observations."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from gymnasium import spaces

from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix


def is_name(name: Any) -> bool:
    """Whether it is one line of text with no space at either end, as a log can hold it."""
    return isinstance(name, str) and name == name.strip() != "" and len(name.splitlines()) == 1


def names_of(arms: Any) -> tuple[str, ...]:
    """The checked names in a problem's ``arms``; none if that is a number."""
    if isinstance(arms, set | frozenset):
        raise TypeError("a set of names has no order, so give the arms as a list")
    names = tuple(arms) if np.iterable(arms) and not isinstance(arms, str | bytes) else ()
    for name in names:
        if not is_name(name):
            raise ValueError(
                "an arm's name must be a line of text with no space at either end, and not a "
                f"number, which would look like an arm's index; {name!r} is not"
            )
    if len(set(names)) < len(names):
        raise ValueError(f"two arms are called {Counter(names).most_common(1)[0][0]!r}")
    return tuple(map(str, names))


def space_of_features(space: spaces.Space[Any] | None, arms: int, dimension: int) -> spaces.Box:
    """The space of observations that hold each arm's features. By default it is unbounded."""
    checks.cells("the arms' features", arms, dimension)
    if space is None:
        return spaces.Box(-np.inf, np.inf, (arms * dimension,), np.float64)
    if not isinstance(space, spaces.Box) or spaces.flatdim(space) != arms * dimension:
        raise ValueError(
            f"with arm_features={dimension}, an observation is a Box of {arms} x {dimension} "
            f"numbers, unlike {space}"
        )
    return space


def feature_table(features: Any, arms: int) -> Matrix:
    """A checked copy of the arms' fixed features."""
    table = checks.array("features", features, "arms", "dimension")
    checks.whole("the features' dimension", table.shape[1], 1, checks.MAX_DIMENSION)
    if len(table) != arms:
        raise ValueError(f"features has {len(table)} rows, but needs one for each of {arms} arms")
    return table


def check_observation(space: spaces.Space[Any], observation: Any) -> None:
    """Refuse what is outside a discrete space. A ``Box`` gives only a scale, and may be left."""
    if isinstance(space, spaces.Box):
        return
    if isinstance(space, spaces.Dict) and isinstance(observation, Mapping):
        for key in space.keys() & observation.keys():
            check_observation(space[key], observation[key])
    elif isinstance(space, spaces.Tuple) and np.iterable(observation):
        for part, value in zip(space, observation, strict=False):
            check_observation(part, value)
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        value, start = np.asarray(observation), getattr(space, "start", 0)
        count = 2 if isinstance(space, spaces.MultiBinary) else getattr(space, "nvec", None)
        end = start + (cast(Any, space).n if count is None else count)
        fits = value.dtype.kind in "biuf" and value.size == math.prod(space.shape or ())
        value = value.reshape(space.shape or ()) if fits else value
        if not (fits and np.all((start <= value) & (value < end) & (value == np.floor(value)))):
            raise ValueError(f"the observation {observation!r} is not in {space}")
