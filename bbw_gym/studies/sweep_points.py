"""The worlds or the agents of a study's description, with their sweeps multiplied out."""

import copy
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from bbw_gym.experiments.results.facts import label_with
from bbw_gym.support import checks

MAX_POINTS = 2_000  # in one sweep


class Point(NamedTuple):
    """A world or an agent, at one point of its sweep."""

    label: str
    family: str
    swept: dict[str, Any]
    keywords: dict[str, Any]


def points(section: str, entries: Any, name_key: str, sweep: Any = None) -> list[Point]:
    """A section's entries, with their sweeps multiplied out. A list of names is a short form."""
    if isinstance(entries, list) and all(isinstance(each, str) for each in entries):
        entries = {name: {name_key: name} for name in entries}
    if not (isinstance(entries, Mapping) and entries):
        raise ValueError(f"{section} must be a list of names, or tables such as [{section}.first]")
    found = []
    for family, entry in entries.items():
        with checks.located(f"[{section}.{family}]"):
            if not isinstance(entry, Mapping):
                raise ValueError(f"this must be a table of keywords, not {entry!r}")
            fixed = {name_key: family, **entry}
            axes = dict([*_axes(sweep or {}), *_axes(fixed.pop("sweep", {}))])
            checks.whole("the size of a sweep", math.prod(map(len, axes.values())), 1, MAX_POINTS)
            for values in itertools.product(*axes.values()):
                swept, keywords = dict(zip(axes, values, strict=True)), copy.deepcopy(fixed)
                for path, value in swept.items():
                    _set(keywords, path.split("."), value)
                found.append(Point(label_with(family, swept), family, swept, keywords))
    labels = [point.label for point in found]
    if len(set(labels)) < len(labels):
        raise ValueError(f"{section} has {max(labels, key=labels.count)!r} twice")
    return found


def _set(table: Any, path: list[str], value: Any) -> None:
    if not isinstance(table, dict):
        raise ValueError(f"a sweep cannot set {path[0]!r} inside {table!r}")
    if len(path) == 1:
        table[path[0]] = value
    else:
        _set(table.setdefault(path[0], {}), path[1:], value)


def _axes(sweep: Any, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    if not isinstance(sweep, Mapping):
        raise ValueError(f"sweep.{prefix[:-1]} must be a list of values, not {sweep!r}")
    for key, values in sweep.items():
        if isinstance(values, list | tuple | range | np.ndarray):
            yield prefix + key, [v.tolist() if hasattr(v, "tolist") else v for v in values]
        else:
            yield from _axes(values, f"{prefix}{key}.")
