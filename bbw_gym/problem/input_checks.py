"""Checks on what a problem is given: the arms' names, their features, a graph, observations."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from bbw_gym.support import checks
from bbw_gym.support.arrays import Mask, Matrix


def is_name(name: Any) -> bool:
    """Whether it is one line of text with no space at either end, as a log can hold it."""
    is_line = isinstance(name, str) and name == name.strip() != "" and len(name.splitlines()) == 1
    return is_line and not re.search("[\0\ud800-\udfff]", name)


def composed(name: str) -> str:
    """One spelling for names that differ only in how their accents are encoded."""
    return unicodedata.normalize("NFC", name)


def dense(value: Any) -> Any:
    """A sparse matrix as an array, and anything else as it is."""
    return value.toarray() if hasattr(value, "toarray") else value


def can_name(labels: Sequence[Any]) -> bool:
    """Whether these labels are valid and distinct names for arms."""
    return 0 < len(labels) == len(set(labels)) and all(map(is_name, labels))


def arm_names(arms: Any) -> tuple[str, ...]:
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


def feature_box(space: spaces.Space[Any] | None, arms: int, dimension: int) -> spaces.Box:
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
    """A checked, read-only copy of the arms' fixed features."""
    table = checks.array("features", dense(features), "arms", "dimension")
    checks.whole("the features' dimension", table.shape[1], 1, checks.MAX_DIMENSION)
    if len(table) != arms:
        raise ValueError(f"features has {len(table)} rows, but needs one for each of {arms} arms")
    table.setflags(write=False)
    return table


def graph_matrix(graph: Any, arms: int) -> Mask:
    """A checked, read-only adjacency matrix."""
    from bbw_gym.problem.graphs import adjacency  # networkx is slow to import

    matrix = adjacency(graph, arms)
    matrix.setflags(write=False)
    return matrix


def in_discrete_space(space: Any, values: Any) -> Any:
    """Whether each entry of flat observations is in a Discrete, MultiDiscrete or MultiBinary."""
    start = np.asarray(getattr(space, "start", 0)).ravel()
    count = 2 if isinstance(space, spaces.MultiBinary) else getattr(space, "nvec", None)
    end = start + np.asarray(space.n if count is None else count).ravel()
    return (start <= values) & (values < end) & (values == np.floor(values))


def check_observation(space: spaces.Space[Any], observation: Any) -> None:
    """Refuse what is outside a discrete space. A value may lie outside a ``Box``'s bounds."""
    if isinstance(space, spaces.Box):
        return
    if isinstance(space, spaces.Dict) and isinstance(observation, Mapping):
        for key in space.keys() & observation.keys():
            check_observation(space[key], observation[key])
    elif isinstance(space, spaces.Tuple) and np.iterable(observation):
        for part, value in zip(space, observation, strict=False):
            check_observation(part, value)
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        value = np.asarray(observation)
        has_form = value.dtype.kind in "biuf" and value.size == math.prod(space.shape or ())
        if not (has_form and in_discrete_space(space, value.ravel()).all()):
            raise ValueError(f"the observation {observation!r} is not in {space}")
