"""Reading a column as numbers, in any usual spelling, or as categories."""

import io
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.support.arrays import Indices, Vector
from bbw_gym.tables.cells import (
    BOOLEANS,
    bare_number,
    category_name,
    is_missing,
    looks_numeric,
    number,
)
from bbw_gym.tables.table import Table, distinct, is_typed


def numeric_columns(table: Table, names: Iterable[str]) -> dict[str, Vector]:
    """The named columns that hold numbers, with NaN where one is missing. A stray word is refused.

    A column such as 1,234 fits both decimal marks, so it takes the mark of the other columns. If
    they show none, 1.234 is a fraction unless it is money or the delimiter is a semicolon; the
    rest is refused.
    """
    readings = {name: _readings(table, name) for name in names}
    shown = {next(iter(found)) for found in readings.values() if len(found) == 1}
    shown = (shown | {table.decimal or ""}) - {""}
    numbers = {}
    for name, found in readings.items():
        if len(found) == 2:
            row = np.argmax(np.abs(found["."] - found[","]) > 0)
            text = table.cell(name, row)
            is_plain = "," not in text and bare_number(text)[1] in ("", "%")
            trusted = {"."} if is_plain and table.delimiter != ";" else set()
            marks = shown or trusted
            if len(marks) != 1:
                hint = "say which with decimal='.' or decimal=','"
                raise table.error(name, row, f"{text} could be a fraction or thousands; {hint}")
            found = {mark: found[mark] for mark in marks}
        for values in found.values():
            table.refuse(name, np.isinf(values), "the number is infinite")
            refuse_mixed_units(table, [name])
            numbers[name] = values
    return numbers


def refuse_mixed_units(table: Table, names: Iterable[str]) -> None:
    """Refuse numbers that are to be compared, if they have different currencies, or one and a %."""
    first = ""
    for name in [name for name in names if not is_typed(table.frame[name])]:
        codes, texts = distinct(table.frame[name])
        for code, text in enumerate(texts):
            unit = bare_number(text)[1]
            first = first or unit
            if unit not in ("", first):
                fault = f"{text!r} is in {unit}, and an earlier number in {first}"
                table.refuse(name, codes == code, f"{fault}; convert them to one currency or unit")


def required_numbers(
    table: Table, names: list[str], what: str, optional: Collection[str] = ()
) -> dict[str, Vector]:
    """Columns of numbers or booleans. Only ``optional`` ones may have missing values."""
    columns, marks = {name: table.frame[name] for name in names}, table.decimal_marks
    for name in [name for name in names if not is_typed(columns[name])]:
        codes, texts = distinct(columns[name])
        texts = [BOOLEANS.get(text.lower(), text) for text in texts]
        words = [not is_missing(t) and all(np.isnan(number(t, m)) for m in marks) for t in texts]
        if any(words):
            fault = f"a {what} must be a number, not {texts[words.index(True)]!r}"
            table.refuse(name, np.array(words)[codes], fault)
        columns[name] = pd.Series(np.array(texts, object)[codes], table.frame.index)
    numbers = numeric_columns(replace(table, frame=pd.DataFrame(columns, copy=False)), names)
    for name in names:
        values = numbers.setdefault(name, np.full(len(table.frame), np.nan))
        if name not in optional:
            table.refuse(name, np.isnan(values), f"the {what} is missing")
    return numbers


def _readings(table: Table, name: str) -> dict[str, Vector]:
    """A column's numbers for each decimal mark that fits; for "" if both give the same."""
    column = table.frame[name]
    if is_typed(column):
        return {} if column.isna().all() else {"": column.to_numpy(np.float64, na_value=np.nan)}
    codes, texts = distinct(column)
    if not any(map(looks_numeric, texts[:1000])):
        return {}
    parsed = {m: np.array([number(text, m) for text in texts])[codes] for m in table.decimal_marks}
    missing = np.array([is_missing(text) for text in texts])[codes]
    misfits = {mark: np.isnan(values) & ~missing for mark, values in parsed.items()}
    fitting = {mark: values for mark, values in parsed.items() if not misfits[mark].any()}
    if len(fitting) == 2 and np.array_equal(fitting["."], fitting[","], equal_nan=True):
        return {"": fitting["."]}
    is_categorical = not table.delimiter and isinstance(column.dtype, pd.CategoricalDtype)
    if not fitting and not is_categorical:
        numeric = np.array([looks_numeric(text) for text in texts])
        if numeric[codes].sum() >= np.sum(~missing) / 2:
            row = min(misfits.values(), key=np.sum).argmax()
            fix = "or, if these are categories, pass a DataFrame with the column as 'category'"
            fault = f"{texts[codes[row]]!r} is not a number that can be read"
            raise table.error(name, row, f"{fault}. Write the number alone; {fix}")
    return fitting


def categories(table: Table, name: str) -> tuple[Indices, list[str]]:
    """Each row's category, and the categories' names in order. A missing value has the name ""."""
    codes, texts = distinct(table.frame[name])
    names = [category_name(text) for text in texts]
    order = sorted(set(names), key=lambda name: (np.nan_to_num(number(name, ".")), name))
    places = {name: place for place, name in enumerate(order)}
    return np.array([places[name] for name in names], np.int64)[codes], order


def refuse_respellings(table: Table, name: str, codes: Indices, texts: list[str], fix: str) -> None:
    """Refuse a column in which one name is spelt in two ways, and say how to ``fix`` that."""
    spellings: dict[str, str] = {}
    for code, text in enumerate(texts):
        key = unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
        if (first := spellings.setdefault(key, text)) != text:
            fault = f"{text!r} and {first!r} differ only in case, width or a full stop; {fix}"
            table.refuse(name, codes == code, fault)


def with_types(table: Table, name: str, numbers: Vector | None) -> Any:
    """A column as its source had it: for a file of text, with the type that pandas gives it."""
    column = table.frame[name]
    if not table.delimiter:
        return column.copy()
    if is_typed(column):
        return column.astype(np.float64 if column.hasnans else column.dtype.type)
    if numbers is None:  # an ignored column need not be readable
        with suppress(ValueError):
            numbers = numeric_columns(replace(table, decimal_marks=(".", ",")), [name]).get(name)
    codes, values = pd.factorize(column, use_na_sentinel=False)
    listed = io.StringIO(pd.Series(values).to_csv(index=False))
    typed = pd.read_csv(listed, skip_blank_lines=False, low_memory=False).iloc[codes, 0]
    agrees = numbers is None or (is_typed(typed) and np.allclose(typed, numbers, 1e-12, 0, True))
    return typed.set_axis(column.index) if agrees else pd.Series(numbers, column.index)
