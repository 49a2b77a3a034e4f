"""Reading a table from a DataFrame, or a file of text, JSON, a workbook or Parquet."""

import bz2
import csv
import functools
import gzip
import io
import lzma
import warnings
import zipfile
import zlib
from codecs import BOM_UTF8
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from bbw_gym.support import checks
from bbw_gym.support.extras import require_extra
from bbw_gym.support.text import as_text
from bbw_gym.tables.cells import PATTERNS, folded
from bbw_gym.tables.delimited import HEAD_ROWS, delimiter_of, read_delimited
from bbw_gym.tables.header import has_names, without_repeated_headers
from bbw_gym.tables.json_rows import read_json_rows, starts_as_json
from bbw_gym.tables.log_format import START, unfinished_row
from bbw_gym.tables.table import ReadOptions, Table, unique_names

MAX_FILE_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 200_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_table(data: Any, options: ReadOptions) -> Table:
    """Read a file or a DataFrame, and check that it has the required columns and some rows."""
    marks = list(PATTERNS)
    if options.decimal is not None:
        marks = [checks.one_of("decimal mark", options.decimal, marks)]
    if isinstance(data, pd.DataFrame):
        table = _from_frame("the DataFrame", data, options)
    elif isinstance(data, str | Path):
        table = _from_file(Path(data), options)
    else:
        raise TypeError(f"a table is a file's path or a DataFrame, not a {type(data).__name__}")
    for name in () if options.log_text_columns else options.required:  # a log has its own message
        checks.one_of(f"column of {table.source}:", name, table.frame.columns)
    if (frame := without_repeated_headers(table)).empty:
        raise ValueError(f"{table.source} has no rows of data")
    return replace(table, frame=frame, decimal_marks=marks)


def _from_frame(source: str, frame: pd.DataFrame, options: ReadOptions) -> Table:
    if options.names:
        raise ValueError(f"names is for a file without a header; {source} has its own")
    checks.cells("the table", *frame.shape)
    asked = set(map(folded, [*options.required, *options.optional]))
    asked -= {folded(str(name)) for name in frame.columns}
    if levels := [name for name in frame.index.names if name and folded(str(name)) in asked]:
        frame = frame.reset_index(levels)
    names = unique_names(source, [str(name).strip() for name in frame.columns])
    return Table(source, frame.set_axis(names, axis=1), decimal=options.decimal)


def _from_file(path: Path, options: ReadOptions) -> Table:
    _check_size(path, path.suffix.lower(), path.stat().st_size)
    suffix, content = _unpacked(path)
    _check_size(path, suffix, len(content))
    if suffix == ".parquet":
        return _from_frame(str(path), _parquet(path, content), options)
    if suffix in WORKBOOKS:
        return read_delimited(str(path), _sheet(path, content, options), "\t", options)
    has_our_header = content.startswith((START, BOM_UTF8 + START))
    is_decision_log = has_our_header and bool(options.log_text_columns)
    if is_decision_log:
        content = _whole_rows(path, content)
    text = as_text(content, path)
    if b"\0" in content and "\0" in text.read():  # UTF-16 has that byte in ordinary text
        raise ValueError(f"{path} holds a NUL byte, so it is damaged or is not a table of text")
    text.seek(0)
    if starts_as_json(text) or (suffix in JSON and not has_our_header and content.strip()):
        return _from_frame(str(path), read_json_rows(str(path), text), options)
    return read_delimited(str(path), text, "," if is_decision_log else delimiter_of(text), options)


def _whole_rows(path: Path, content: bytes) -> bytes:
    """A ``DecisionLog`` without a last row that a crash may have cut."""
    header = next(csv.reader([io.BytesIO(content).readline().decode("latin-1").split("\r")[0]]))
    if not (cut := unfinished_row(content, len(header))):
        return content
    warnings.warn(
        f"the last line of {path} ({cut.decode(errors='replace')[:80]!r}) is left out: it has no "
        "line ending, so a crash may have cut it. If it is whole, end it with a newline",
        stacklevel=2,
    )
    return content[: -len(cut)]


def _check_size(path: Path, suffix: str, size: int) -> None:
    limit = MAX_WORKBOOK_BYTES if suffix in WORKBOOKS else MAX_FILE_BYTES
    if size > limit:
        raise ValueError(f"{path} is past the limit of {limit:,} bytes")


def _unpacked(path: Path) -> tuple[str, bytes]:
    """The suffix and the content of a file, or of the one that is packed in it."""
    suffix = path.suffix.lower()
    if suffix not in (*PACKED, ".zip"):
        return suffix, path.read_bytes()
    try:
        if suffix in PACKED:
            with PACKED[suffix](path) as file:
                return Path(path.stem).suffix.lower(), file.read(MAX_FILE_BYTES + 1)
        with zipfile.ZipFile(path) as archive:
            # macOS packs hidden files beside the one that it was given.
            names = [n for n in archive.namelist() if n.rpartition("/")[2][:1] not in ("", ".")]
            if len(names) != 1:
                raise ValueError(f"{path} must hold one file, but holds {names}")
            with archive.open(names[0]) as file:
                return Path(names[0]).suffix.lower(), file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, RuntimeError, zipfile.error, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"{path} cannot be unpacked: {error}") from None


def _parquet(path: Path, content: bytes) -> pd.DataFrame:
    parquet = require_extra("pyarrow.parquet", "data")
    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        checks.cells("the table", file.metadata.num_rows, file.metadata.num_columns)
        frame: pd.DataFrame = file.read().to_pandas()
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from None
    return frame


def _sheet(path: Path, content: bytes, options: ReadOptions) -> TextIO:
    """The sheet that has the table, as tab-separated text, to be read as any such file is."""
    calamine = require_extra("python_calamine", "data")
    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            load = functools.partial(book.get_sheet_by_name, load_merged_cells=False)
            sheets = {n: load(n).to_python(skip_empty_area=False) for n in book.sheet_names}
    except calamine.CalamineError as error:
        raise ValueError(f"{path} is not a readable workbook: {error}") from None
    sheets = {name: rows for name, rows in sheets.items() if rows}
    required = [] if options.names else options.required
    found = [
        name
        for name, rows in sheets.items()
        if any(has_names(map(_cell, row), required) for row in rows[:HEAD_ROWS])
    ]
    if len(found) > 1:
        raise ValueError(f"{path} has the table on several sheets ({', '.join(found)}); keep one")
    rows = sheets[(found or list(sheets))[0]] if sheets else []
    text = io.StringIO(newline=None)
    csv.writer(text, delimiter="\t").writerows(map(_cell, row) for row in rows)
    return text


def _cell(value: Any) -> str:
    """A workbook's cell as text. A fraction gets an exponent, so 1.234 cannot mean thousands."""
    if not isinstance(value, float):
        return str(value)
    return str(int(value)) if value.is_integer() else np.format_float_scientific(value)
