"""Recognising a last row of totals by its numbers, whatever it is called."""

from typing import Any

import numpy as np

from bbw_gym.support.arrays import Vector
from bbw_gym.tables.cells import WORD, text_kind
from bbw_gym.tables.table import Table, distinct, is_typed


def refuse_totals(table: Table, numbers: dict[str, Vector], rounds: bool = False) -> None:
    """Refuse a last row that holds the sums of the rows above it, or a label and their means.

    Where the rows are ``rounds``, a label below their dates is enough.
    """
    if len(table.frame) < 3:
        return
    varying = [v for v in numbers.values() if np.isfinite(v[-1]) and _varies(v[:-1])]
    sums = [_term_count(v) > 1 and np.isclose(v[-1], np.nansum(v[:-1]), 1e-3, 0) for v in varying]
    beyond_chance = len(sums) > 1 and all(sums) and max(_term_count(v) for v in varying) > 3
    if beyond_chance or (
        varying and _ends_in_a_label(table) and (rounds or _summarises(varying, sums))
    ):
        raise table.error(table.frame.columns[0], -1, "this looks like a row of totals; remove it")


def _term_count(column: Vector) -> int:
    return int(np.count_nonzero(column[:-1]))


def _varies(values: Vector) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def _summarises(columns: list[Vector], sums: list[Any]) -> bool:
    means = [abs(v[-1] - np.nanmean(v[:-1])) < 0.03 * np.nanstd(v[:-1]) for v in columns]
    return bool(np.mean(np.logical_or(sums, means)) >= 0.5)


def _ends_in_a_label(table: Table) -> bool:
    """Whether the first column ends in a word that occurs once, below digits or repeated values."""
    first = table.frame.iloc[:, 0]
    if is_typed(first):
        return False
    codes, texts = distinct(first)
    counts, last = np.bincount(codes), codes[-1]
    others = [code for code in range(len(texts)) if code != last]
    unlike = all(counts[c] > 1 for c in others) or all(text_kind(texts[c]) > WORD for c in others)
    return bool(counts[last] == 1 and text_kind(texts[last]) == WORD and unlike)
