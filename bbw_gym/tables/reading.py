"""From a CSV file, a workbook or a DataFrame to named columns."""

import csv
import io
import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.support import checks
from bbw_gym.support.extras import require_extra
from bbw_gym.support.text import read_text

MAX_FILE_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 200_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
DELIMITERS = [",", ";", "\t", "|"]
TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}
HEAD = 100  # the header must be among this many first rows
CHUNK = 20_000
TEXT = np.dtypes.StringDType()

Row = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass(frozen=True)
class Table:
    """Each column is an array of stripped text, or of numbers where the source had a type."""

    source: str
    columns: dict[str, Any]
    row_names: Any  # as the user would find them: line numbers, or a DataFrame's index
    delimiter: str = ""

    def error(self, column: str, row: Any, complaint: str) -> ValueError:
        return ValueError(
            f"{self.source}, row {self.row_names[row]}, column {column!r}: {complaint}"
        )


def tidy(text: str) -> str:
    """Text with its spaces and its accents spelt one way."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def read_table(data: Any, required: Sequence[str] = ()) -> Table:
    """The header is the first row that has the required names, or else the first full one."""
    if isinstance(data, pd.DataFrame):
        table = _from_frame(data)
    elif isinstance(data, str | Path):
        table = _from_file(Path(data), required)
    else:
        raise TypeError(f"a table is a file's path or a DataFrame, not a {type(data).__name__}")
    for name in required:
        checks.one_of(f"column of {table.source}:", name, table.columns)
    if not len(table.row_names):
        raise ValueError(f"{table.source} has no rows of data")
    name, first = next(iter(table.columns.items()))
    if str(first[-1]).lower().rstrip(":") in TOTALS and np.sum(first == first[-1]) == 1:
        raise table.error(name, -1, "this looks like a row of totals; remove it")
    return table


def _from_frame(frame: pd.DataFrame) -> Table:
    checks.cells("the table", *frame.shape)
    names = _distinct("the DataFrame", [str(name).strip() for name in frame.columns])
    columns = {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        if pd.api.types.is_numeric_dtype(column):
            columns[name] = column.to_numpy(np.float64, na_value=np.nan)
        else:
            texts = column.astype(object).where(column.notna(), "")
            columns[name] = np.strings.strip(np.array(list(map(str, texts)), TEXT))
    return Table("the DataFrame", columns, frame.index)


def _from_file(path: Path, required: Sequence[str]) -> Table:
    is_workbook = path.suffix.lower() in WORKBOOKS
    limit = MAX_WORKBOOK_BYTES if is_workbook else MAX_FILE_BYTES
    if path.stat().st_size > limit:
        raise ValueError(f"{path} is past the limit of {limit:,} bytes")
    delimiter, numbered = ("", _sheet_rows(path, required)) if is_workbook else _csv_rows(path)
    rows = (row for row in numbered if "".join(row[1]).strip())
    head = list(itertools.islice(rows, HEAD))
    if not head:
        raise ValueError(f"{path} is empty")
    start = _header_index(head, required)
    as_asked = {tidy(name).casefold(): name for name in required}
    header = [tidy(name) for name in head[start][1]]
    if not set(required) <= set(header):  # then try them in any case
        header = [as_asked.get(name.casefold(), name) for name in header]
    named = [i for i, name in enumerate(header) if name]
    names = _distinct(str(path), [header[i] for i in named])

    body, numbers, parts = (
        itertools.chain(head[start + 1 :], rows),
        [],
        [[np.zeros(0, TEXT)] for _ in names],
    )
    while chunk := list(itertools.islice(body, CHUNK)):
        numbers += [number for number, _ in chunk]
        checks.cells("the table", len(numbers), len(names))
        grid = np.strings.strip(np.array([_fitted(path, row, len(header)) for row in chunk], TEXT))
        # A first column without a name is row numbers, as pandas and R write them.
        for i in set(range(1, len(header))) - set(named):
            if (filled := np.flatnonzero(grid[:, i] != "")).size:
                raise ValueError(f"{path}, row {chunk[filled[0]][0]}: column {i + 1} has no name")
        for part, i in zip(parts, named, strict=True):
            part.append(grid[:, i].copy())
    columns = {name: np.concatenate(parts.pop(0)) for name in names}
    return Table(str(path), columns, np.array(numbers), delimiter)


def _csv_rows(path: Path) -> tuple[str, Iterator[Row]]:
    text = read_text(path)
    if "\0" in text:
        raise ValueError(f"{path} holds a NUL byte, so it is damaged or is not a table of text")
    sample = "\n".join(line for line in text[:50_000].splitlines()[:HEAD] if line.strip())
    dialect = (
        require_extra("clevercsv", "data").Detector().detect(sample, delimiters=DELIMITERS)
        if sample
        else None
    )
    delimiter = (dialect and dialect.delimiter) or ","
    lines = io.TextIOWrapper(
        io.BytesIO(text.encode()), "utf-8", newline=""
    )  # a quarter of StringIO's size
    return delimiter, _parsed(path, csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _parsed(path: Path, reader: Any) -> Iterator[Row]:
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line + 20:
                raise csv.Error("a quotation mark is never closed")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path}, row {line}: {error}") from None


def _sheet_rows(path: Path, required: Sequence[str]) -> Iterable[Row]:
    calamine = require_extra("python_calamine", "data")
    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            sheets = {
                n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for n in book.sheet_names
            }
    except calamine.CalamineError as error:
        raise ValueError(f"{path} is not a readable workbook: {error}") from None
    sheets = {name: rows for name, rows in sheets.items() if rows}
    fitting = [
        n
        for n, rows in sheets.items()
        if any(_has(map(_cell, row), required) for row in rows[:HEAD])
    ]
    if len(fitting) > 1:
        raise ValueError(f"{path} has the table on several sheets ({', '.join(fitting)}); keep one")
    rows = sheets[(fitting or list(sheets))[0]] if sheets else []
    return ((number, list(map(_cell, row))) for number, row in enumerate(rows, 1))


def _cell(value: Any) -> str:
    """A workbook's cell as text. A number's exponent tells it from text with thousands marks."""
    if not isinstance(value, float):
        return str(value)
    return str(int(value)) if value.is_integer() else np.format_float_scientific(value)


def _has(cells: Iterable[str], names: Sequence[str]) -> bool:
    return {tidy(name).casefold() for name in names} <= {tidy(cell).casefold() for cell in cells}


def _header_index(head: list[Row], required: Sequence[str]) -> int:
    widths = [sum(bool(cell.strip()) for cell in cells[1:]) for _, cells in head]
    for index, (_, cells) in enumerate(head):
        if required and _has(cells, required) and widths[index]:
            return index
    usual = max(set(widths), key=widths.count)
    return next(index for index, width in enumerate(widths) if width >= usual)


def _fitted(path: Path, row: Row, width: int) -> list[str]:
    number, cells = row
    if len(cells) == width:
        return cells
    if "".join(cells[width:]).strip():
        raise ValueError(f"{path}, row {number}: it has {len(cells)} cells, and the header {width}")
    return (cells + [""] * width)[:width]


def _distinct(source: str, names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError(f"{source} has two columns called {max(names, key=names.count)!r}")
    return names
