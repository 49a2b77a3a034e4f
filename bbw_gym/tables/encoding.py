"""How a table's columns become observations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.support import checks
from bbw_gym.support.arrays import Observation, Vector, narrowed
from bbw_gym.tables.columns import categories
from bbw_gym.tables.table import Table

FEW_CATEGORIES = 100  # a column with more is taken to hold ids


@dataclass(frozen=True)
class Encoding:
    """A number stays as it is, and text is one-hot. Flags for missing numbers come last."""

    columns: dict[str, list[str] | None]  # a text column's levels (categories); None for numbers
    incomplete: list[str]  # the columns of numbers in which some are missing

    @property
    def names(self) -> list[str]:
        """The name of each entry of an observation."""
        return [
            name if levels is None else f"{name}={level}"
            for name, levels in self.columns.items()
            for level in ([""] if levels is None else levels)
        ] + [f"{name} is missing" for name in self.incomplete]

    def encode(self, values: Mapping[str, Any], fillers: Mapping[str, float]) -> Observation:
        """Each column's ``values`` are its numbers, or what ``categories`` gives for its text."""
        numbers: dict[int, Any] = {}  # by their place in an observation
        ones, start = [], 0  # for each column of text, its rows that have a level, and the places
        for name, levels in self.columns.items():
            if levels is not None:
                codes, found = values[name]
                places = pd.Index(levels, dtype=object).get_indexer(pd.Index(found))[codes]
                ones.append((places >= 0, start + places[places >= 0]))
            elif name in self.incomplete:
                numbers[start] = np.where(np.isnan(values[name]), fillers[name], values[name])
            else:
                numbers[start] = values[name]
            start += 1 if levels is None else len(levels)
        numbers |= dict(enumerate((np.isnan(values[name]) for name in self.incomplete), start))
        dense = narrowed(np.array(list(numbers.values()), np.float64).T)
        rows = len(dense) if numbers else len(ones[0][0])
        observations = np.zeros((rows, start + len(self.incomplete)), dense.dtype)
        observations[:, list(numbers)] = dense
        for known, places in ones:
            observations[known, places] = 1
        return observations

    def decode(self, observations: Observation) -> pd.DataFrame:
        """The table's columns, as far as they can be recovered from observations."""
        frame: dict[str, Any] = {}
        start = 0
        for name, levels in self.columns.items():
            block = observations[:, start : start + (1 if levels is None else len(levels))]
            start += block.shape[1]
            if levels is None:
                frame[name] = block[:, 0].astype(np.float64)
            else:
                flags = np.column_stack([block, np.full(len(block), 0.5)])  # last: a rare category
                values = [level or np.nan for level in (*levels, "")]
                frame[name] = np.array(values, dtype=object)[flags.argmax(axis=1)]
        for place, name in enumerate(self.incomplete, start):
            frame[name][observations[:, place] > 0.5] = np.nan
        return pd.DataFrame(frame)


def fit_encoding(
    table: Table, features: list[str], numbers: dict[str, Vector]
) -> tuple[Observation, Encoding]:
    """A table's observations and their encoding. A missing number becomes its column's median.

    In a column of ids, one that occurs in a single row gets no entry, since it would only name it.
    """
    values: dict[str, Any] = dict(numbers)
    columns: dict[str, list[str] | None] = dict.fromkeys(features)
    medians = {}
    for name in features:
        if name in numbers:
            too_large = np.abs(numbers[name]) > np.finfo(np.float32).max
            table.refuse(name, too_large, "the number is too large for 32 bits")
            if np.isnan(numbers[name]).any():
                medians[name] = float(np.nanmedian(numbers[name]))
            continue
        codes, levels = values[name] = categories(table, name)
        if len(levels) > FEW_CATEGORIES:
            levels = [levels[code] for code in np.flatnonzero(np.bincount(codes) > 1)]
        columns[name] = levels
    encoding = Encoding(columns, list(medians))
    if not encoding.names:
        raise ValueError(f"no column of {table.source} has numbers or repeated values")
    widest = max(features, key=lambda name: len(columns[name] or ()))
    cause = f", with an entry for each value of {widest!r}," if columns[widest] else ""
    checks.cells(f"the contexts{cause}", len(table.frame), len(encoding.names))
    return encoding.encode(values, medians), encoding
