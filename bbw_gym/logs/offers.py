"""Which arms were on offer in each row of a log, however its column spells them."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.logs.arms import KnownArms, arms_by_name, whole_number
from bbw_gym.problem.log import Offers
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices
from bbw_gym.tables.cells import is_missing
from bbw_gym.tables.log_format import ALL_BUT
from bbw_gym.tables.table import Table, distinct


class OfferColumn:
    """A column of offers. Row i offers ``entries[codes[i]]``.

    That is None for every arm, a mask of bools, or a list of names (str) and actions (int). For
    the codes in ``inverted``, the list has the arms that are not on offer.
    """

    def __init__(self, table: Table, name: str, arm_names: Iterable[str], kind: str) -> None:
        self.table, self.name, cells, known = table, name, table.frame[name], set(arm_names)
        if pd.api.types.is_object_dtype(cells) and pd.api.types.infer_dtype(cells) != "string":
            cells = cells.map(_as_text, na_action="ignore")
        self.codes, texts = distinct(cells)
        self.inverted = {code for code, text in enumerate(texts) if _is_inverted(text, known)}
        self.entries = [
            _entries(text.removeprefix(ALL_BUT) if code in self.inverted else text, known, kind)
            for code, text in enumerate(texts)
        ]
        if kind == "names" and any(whole_number(each) is not None for each in known):
            self.entries = [o if not o or _is_mask(o) else list(map(str, o)) for o in self.entries]

    def _refuse(self, code: int, complaint: str) -> None:
        self.table.refuse(self.name, self.codes == code, complaint)

    def listed(self) -> list[Any]:
        """Every name and action that some offer has."""
        lists = [range(len(each)) if _is_mask(each) else each for each in self.entries if each]
        return list(dict.fromkeys(entry for each in lists for entry in each))

    def offers(self, arms: KnownArms, played: Indices) -> Offers | None:
        """None if every row offers every arm."""
        checks.cells("the log's different offers", len(self.entries), arms.size)
        listed = self.listed()
        names = [entry for entry in listed if isinstance(entry, str)]
        places: dict[Any, int] = {entry: arms.arm_of(str(entry)) for entry in listed}
        places.update(zip(names, arms_by_name(names, arms.names), strict=True))
        masks = np.ones((len(self.entries), arms.size), bool)
        for code, entries in enumerate(self.entries):
            if entries is None:
                continue
            if _is_mask(entries):
                if len(entries) != arms.size:
                    self._refuse(code, f"a mask needs an entry for each of {arms.size} arms")
                masks[code] = np.not_equal(entries, code in self.inverted)
                continue
            if unknown := [entry for entry in entries if places[entry] < 0]:
                self._refuse(code, arms.complaint_about(str(unknown[0])))
            if len(set(entries)) < len(entries):
                self._refuse(code, "an arm is listed twice; write a mask with True and False")
            masks[code] = code in self.inverted
            masks[code, [places[entry] for entry in entries]] = code not in self.inverted
        not_offered = ~masks[self.codes, played]
        self.table.refuse(self.name, not_offered, "the arm that was played is not on offer")
        return None if masks.all() else Offers(masks, self.codes)


def _is_inverted(text: str, names: set[str]) -> bool:
    return text.startswith(f"{ALL_BUT}[") and text.endswith("]") and text not in names


def _is_mask(entries: list[Any]) -> bool:
    return bool(entries) and all(isinstance(entry, bool) for entry in entries)


def _as_text(cell: Any) -> str:
    if isinstance(cell, str) or not np.iterable(cell):
        return str(cell)
    if isinstance(cell, np.ndarray) and cell.dtype == np.int8:  # Gymnasium's kind of mask
        cell = cell.astype(bool)
    return repr([each.item() if isinstance(each, np.generic) else each for each in cell])


def _entries(text: str, names: set[str], kind: str) -> list[Any] | None:
    """A list as JSON or Python writes it, or else arms between bars, semicolons or commas."""
    if text[:1] + text[-1:] in ("[]", "()", "{}"):
        source = text if re.search("[\"']", text) else text.title()  # true becomes True
        with suppress(ValueError, SyntaxError, TypeError):
            entries = list(ast.literal_eval(source))
            if all(isinstance(entry, str | int | float) for entry in entries):
                return entries
        text = text if text in names else text[1:-1]
    if text not in names and is_missing(text):
        return None
    marks = "|;," if kind == "names" else "|;, "
    mark = next((mark for mark in marks if mark in text and text not in names), None)
    parts = [part.strip() for part in (text.split(mark) if mark else [text]) if part.strip()]
    return [p if kind == "names" or whole_number(p) is None else whole_number(p) for p in parts]
