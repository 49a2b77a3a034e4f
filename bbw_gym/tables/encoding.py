"""How a table's columns become observations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.support import checks
from bbw_gym.support.arrays import Observation, Vector
from bbw_gym.tables.columns import categories
from bbw_gym.tables.table import Table

MAX_CATEGORIES = 100


@dataclass(frozen=True)
class Encoding:
    """A number stays as it is, and text is one-hot. After those come the marks of gaps."""

    columns: dict[str, list[str] | None]  # each text column's categories, and None for numbers
    with_gaps: list[str]

    @property
    def names(self) -> list[str]:
        """The name of each entry of an observation."""
        return [
            name if kinds is None else f"{name}={kind}"
            for name, kinds in self.columns.items()
            for kind in ([""] if kinds is None else kinds)
        ] + [f"{name} is missing" for name in self.with_gaps]

    def decode(self, observations: Observation) -> pd.DataFrame:
        """The columns again, as far as observations tell them."""
        frame: dict[str, Any] = {}
        start = 0
        for name, kinds in self.columns.items():
            block = observations[:, start : start + (1 if kinds is None else len(kinds))]
            start += block.shape[1]
            if kinds is None:
                frame[name] = block[:, 0].astype(np.float64)
            else:
                flags = np.column_stack([block, np.full(len(block), 0.5)])  # none set: a rare one
                values = [kind or np.nan for kind in (*kinds, "")]
                frame[name] = np.array(values, dtype=object)[flags.argmax(axis=1)]
        for place, name in enumerate(self.with_gaps, start):
            frame[name][observations[:, place] > 0.5] = np.nan
        return pd.DataFrame(frame)


def encode(
    table: Table, features: list[str], numbers: dict[str, Vector]
) -> tuple[Observation, Encoding]:
    """A gap among numbers gets their median. Text of many values keeps the commonest repeated."""
    blocks: list[Any] = []
    columns: dict[str, list[str] | None] = {}
    gaps = {}
    for name in features:
        if (values := numbers.get(name)) is not None:
            if (huge := np.abs(values) > np.finfo(np.float32).max).any():
                raise table.error(name, huge.argmax(), "the number is too large for 32 bits")
            if (missing := np.isnan(values)).any():
                gaps[name], values = missing, np.where(missing, np.nanmedian(values), values)
            columns[name] = None
            blocks.append(values)
            continue
        codes, kinds = categories(table, name)
        counts, kept = np.bincount(codes), np.arange(len(kinds))
        if len(kinds) > MAX_CATEGORIES:
            commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
            kept = np.sort(commonest[counts[commonest] > 1])
        columns[name] = [kinds[code] for code in kept]
        checks.cells("the contexts", len(codes), len(blocks) + len(kept))
        blocks += [codes == code for code in kept]
    if not blocks:
        raise ValueError(f"no column of {table.source} has numbers or repeated values")
    blocks += gaps.values()
    checks.cells("the contexts", len(table.frame), len(blocks))
    observations = np.ascontiguousarray(np.array(blocks, np.float32).T)
    return observations, Encoding(columns, list(gaps))
