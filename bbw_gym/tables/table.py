"""``Table``, the options for reading one, and ways to look through its columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bbw_gym.support.arrays import Indices, Mask, Vector


class ReadOptions(NamedTuple):
    """The user's options for reading a table. The columns that they name identify the header."""

    label: str | None = None
    rewards: Sequence[str] = ()
    ignore: Sequence[str] = ()
    names: Sequence[str] = ()  # of all the columns, where a file has no header
    decimal: str | None = None
    log_text_columns: Sequence[str] = ()  # only for a log: columns that are never read as numbers
    optional: Sequence[str] = ()  # columns that are used if they are there

    @property
    def outcomes(self) -> list[str]:
        return list(self.rewards) if self.label is None else [self.label]

    @property
    def required(self) -> list[str]:
        return [*self.outcomes, *self.ignore]


class RowError(ValueError):
    """A fault in one row. Of several, the one with the lowest ``position`` can be reported."""

    position = 0  # among the table's rows, counted from 0


@dataclass(frozen=True)
class Table:
    """A DataFrame and where it came from. Its index numbers the rows as the source does."""

    source: str
    frame: pd.DataFrame
    delimiter: str = ""  # empty where the source had types of its own
    decimal: str | None = None  # the mark that the user gave, or that the first rows show
    decimal_marks: Sequence[str] = (".", ",")  # those to try: both, unless the user gave one

    def error(self, column: str, row: Any, complaint: str) -> ValueError:
        where = f"{self.source}, row {self.frame.index[row]}, column {column!r}"
        error = RowError(f"{where}: {complaint}")
        error.position = int(row) % len(self.frame)
        return error

    def refuse(self, column: str, faulty: Mask, complaint: str) -> None:
        """Raise an error about the first faulty row, if there is one."""
        if faulty.any():
            raise self.error(column, faulty.argmax(), complaint)

    def cell(self, column: str, row: Any) -> str:
        return str(self.frame[column].iloc[row]).strip()


def is_typed(column: Any) -> bool:
    """Whether a column holds numbers already, and not text that may spell them."""
    return pd.api.types.is_numeric_dtype(column)


def distinct(column: Any) -> tuple[Indices, list[str]]:
    """(codes, texts), such that row i holds ``texts[codes[i]]``. A missing value is ""."""
    if pd.api.types.is_object_dtype(column) and pd.api.types.infer_dtype(column) != "string":
        column = column.map(str, na_action="ignore")  # a cell may be unhashable, as a list is
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return codes, ["" if pd.isna(value) else str(value).strip() for value in values]


def rows_where(
    frame: pd.DataFrame,
    test_numbers: Callable[[Any, Vector], Mask],
    test_text: Callable[[Any, str], bool],
) -> Indices:
    """The positions of the rows in which every cell passes. A test also gets the column's name."""
    rows = np.arange(len(frame))
    for name in sorted(frame.columns, key=lambda name: not is_typed(frame[name])):  # quick first
        column = frame[name] if len(rows) == len(frame) else frame[name].iloc[rows]
        if is_typed(column):
            rows = rows[test_numbers(name, column.to_numpy(np.float64, na_value=np.nan))]
        else:
            codes, texts = distinct(column)
            rows = rows[np.array([test_text(name, text) for text in texts], bool)[codes]]
    return rows


def unique_names(source: str, names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError(f"{source} has two columns called {max(names, key=names.count)!r}")
    return names
