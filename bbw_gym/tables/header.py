"""Finding a file's header below any title, and dropping the rows that repeat it."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.support.arrays import Vector
from bbw_gym.tables.cells import NUMBER, folded, is_missing, number, text_kind, tidy
from bbw_gym.tables.table import ReadOptions, Table, is_typed, rows_where

Rows = Sequence[Sequence[str]]


def has_names(cells: Iterable[str], names: Iterable[str]) -> bool:
    return set(map(folded, names)) <= set(map(folded, cells))


def find_header(source: str, head: Rows, options: ReadOptions) -> tuple[list[str], int]:
    """The columns' names, and the number of rows that come before the data.

    The header is the first row that has the required names, or else the first full one.
    """
    widths = {i: sum(map(bool, row[1:])) for i, row in enumerate(head) if any(row)}
    if not widths:
        raise ValueError(f"{source} is empty")
    usual = statistics.mode(widths.values())
    first_full = next(i for i, width in widths.items() if width >= usual)
    if options.names:
        if not usual < len(options.names) <= len(head[first_full]):
            raise ValueError(f"{source} has {usual + 1} columns, and names {len(options.names)}")
        return list(options.names), 0
    required = options.required
    named = next((i for i in widths if required and widths[i] and has_names(head[i], required)), -1)
    start = first_full if named < 0 else named
    if _could_be_data(head[start], head[start + 1 :], options, named >= 0, start > first_full):
        raise ValueError(
            f"{source} needs a header that names every column, but row {first_full + 1} "
            f"({', '.join(head[first_full][:6])}) could be a row of data. "
            "If the file has no header, give the columns' names as names=[...]"
            + ("" if required else "; if that is the header, give the arms as columns=[...]")
        )
    header = [tidy(name) for name in head[start]]
    if not set(required) <= set(header):  # then match them whatever their case
        as_asked = {folded(name): name for name in required}
        header = [as_asked.get(folded(name), name) for name in header]
    return header, start + 1


def without_repeated_headers(table: Table) -> pd.DataFrame:
    """The table's frame without the rows that repeat its header, as joined exports have."""
    frame, names = table.frame, [folded(name) for name in table.frame.columns]
    if all(is_typed(frame[name]) for name in frame.columns if text_kind(name) < NUMBER):
        return frame

    def is_no_data(name: str, values: Vector) -> Any:
        return np.isnan(values) | (values == number(name, "."))

    repeats = np.zeros(len(frame), bool)
    repeats[rows_where(frame, is_no_data, lambda name, text: folded(text) == folded(name))] = True
    for row in rows_where(frame, is_no_data, lambda _, text: folded(text) in names):
        if not repeats[row] and has_names(map(str, frame.iloc[row]), names):
            complaint = "the header comes again, with its columns in another order"
            raise ValueError(f"{table.source}, row {frame.index[row]}: {complaint}")
    return frame[~repeats] if repeats.any() else frame


def _could_be_data(
    row: Sequence[str], below: Rows, options: ReadOptions, named: bool, full_rows_above: bool
) -> bool:
    """Whether a row resembles those below it. One with a word above numbers or dates does not."""
    numbers, recurring = set(), set()
    for i, cell in enumerate(row):
        column = [r[i] for r in below if r != row and i < len(r) and not is_missing(r[i])]
        if is_missing(cell):
            continue
        usual = statistics.median_low(map(text_kind, column or [cell]))
        if text_kind(cell) < usual:
            return False
        if usual == NUMBER:
            numbers.add(folded(cell))
        if cell in column:
            recurring.add(folded(cell))
    if len(recurring - numbers) > 1:
        return True
    if not named:
        return bool(numbers)
    if full_rows_above:
        return bool(numbers or recurring)
    # This row has the names that the user gave. Its other names may be whole numbers.
    unasked = numbers - set(map(folded, options.required))
    label_recurs = options.label is not None and folded(options.label) in recurring
    return not all(map(str.isdigit, unasked)) or (label_recurs and bool(numbers))
