"""What a column holds: numbers, in any usual spelling, or categories."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Vector
from bbw_gym.tables.reading import TEXT, Table, tidy

MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
SPELLINGS = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}({re.escape(group)}\d{{3}})+)({re.escape(mark)}\d*)?"
        rf"|{re.escape(mark)}\d+)([eE][-+]?\d+)?%?"
    )
    for mark, group in [(".", ","), (",", ".")]
}
DECORATION = str.maketrans("\u2212", "-", " '\u2019\u00a0\u202f$€£¥")


def numeric_columns(table: Table, names: Iterable[str], decimal: str | None) -> dict[str, Vector]:
    """Those of the named columns that hold numbers. A hole or a stray word in one is an error.

    A column such as 1,234 fits both decimal marks. It follows the table's other columns, or
    ``decimal``. Failing both, only a point outside a file of semicolons is taken on trust.
    """
    if decimal is not None:
        checks.one_of("decimal mark", decimal, SPELLINGS)
    readings = {name: _readings(table, name, decimal) for name in names}
    evident = {next(iter(found)) for found in readings.values() if len(found) == 1} - {""}
    numbers = {}
    for name, found in readings.items():
        if len(found) == 2:
            row = np.argmax(found["."] != found[","])
            text = table.columns[name][row]
            trusted = {"."} if "," not in text and table.delimiter != ";" else set()
            marks = evident or trusted
            if len(marks) != 1:
                hint = "say which with decimal='.' or decimal=','"
                raise table.error(name, row, f"{text} could be a fraction or thousands; {hint}")
            found = {mark: found[mark] for mark in marks}
        for values in found.values():
            if not (finite := np.isfinite(values)).all():
                raise table.error(name, finite.argmin(), "the number is missing or infinite")
            numbers[name] = values
    return numbers


def _readings(table: Table, name: str, decimal: str | None) -> dict[str, Vector]:
    """A column's numbers under each decimal mark that fits; under "" if the mark is immaterial."""
    column = table.columns[name]
    if column.dtype != TEXT:
        return {"": column}
    marks = [decimal] if decimal else list(SPELLINGS)
    if plain := _plain_reading(column, marks):
        return plain
    codes, texts = pd.factorize(column.astype(object))
    bare = [text.translate(DECORATION) for text in texts]
    parsed = {mark: np.array([_number(text, mark) for text in bare])[codes] for mark in marks}
    missing = np.array([text.lower() in MISSING for text in texts])[codes]
    misfits = {mark: np.isnan(values) & ~missing for mark, values in parsed.items()}
    fitting = {mark: parsed[mark] for mark in marks if not misfits[mark].any()}
    if missing.all():
        return {}
    if len(fitting) == 2 and np.array_equal(fitting["."], fitting[","], equal_nan=True):
        return {"": fitting["."]}
    if not fitting:
        worst = min(misfits.values(), key=np.sum)
        numeric = np.array([looks_numeric(text) for text in texts])
        if numeric[codes].sum() >= np.sum(~missing) / 2:
            row = worst.argmax()
            raise table.error(name, row, f"{column[row]!r} is not a number that can be read")
    return fitting


def _plain_reading(column: Any, marks: list[str]) -> dict[str, Vector]:
    """The quick way, for a column of plain numbers whose first rows settle the mark."""
    head = column[:200].tolist()
    settled = [mark for mark in SPELLINGS if all(map(SPELLINGS[mark].fullmatch, head))]
    if len(settled) != 1 or settled[0] not in marks:
        return {}
    if settled == [","]:  # a point would be a thousands mark, so make it unreadable
        column = np.strings.replace(np.strings.replace(column, ".", "x"), ",", ".")
    with suppress(ValueError):
        return {settled[0]: column.astype(np.float64)}
    return {}


def looks_numeric(text: str) -> bool:
    """Whether this is a number, perhaps in brackets, after a < or before a unit.

    >>> [looks_numeric(text) for text in ("12 kg", "(0.5)", "<3", "1st", "18-25", "1.2.2024")]
    [True, True, True, False, False, False]
    """
    core = re.sub(r"^[(<>~]|[)-]$| [^\d\s]{1,4}$", "", text).translate(DECORATION)
    return any(spelling.fullmatch(core) for spelling in SPELLINGS.values())


def _number(text: str, mark: str) -> float:
    if not SPELLINGS[mark].fullmatch(text):
        return np.nan
    plain = text.replace("," if mark == "." else ".", "").replace(",", ".")
    return float(plain[:-1]) / 100 if plain.endswith("%") else float(plain)


def categories(table: Table, name: str) -> tuple[Indices, list[str]]:
    """Each row's category, and the categories' names in order. A hole has the name ""."""
    codes, values = pd.factorize(table.columns[name].astype(object), use_na_sentinel=False)
    names = [category_name(value) for value in values]
    order = sorted(set(names), key=lambda name: (np.nan_to_num(_number(name, ".")), name))
    places = {name: place for place, name in enumerate(order)}
    return np.array([places[name] for name in names], np.int64)[codes], order


def category_name(value: Any) -> str:
    """One spelling for a value, however it was typed or stored.

    >>> [category_name(value) for value in (3, 3.0, "3,0", "1,5", "1.10", " a  b", np.nan)]
    ['3', '3', '3', '1.5', '1.10', 'a b', '']
    """
    text = "" if pd.isna(value) else tidy(str(value))
    if re.fullmatch(r"-?\d\.\d*e[-+]\d+", text):  # a workbook's number
        return str(float(text))
    if re.fullmatch(r"-?\d+[.,]\d+", text):
        return text.replace(",", ".").removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text.lower(), text)
