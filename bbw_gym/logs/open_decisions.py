"""Which rows of a log can be judged while some decisions still wait for their outcomes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.support.arrays import Mask
from bbw_gym.tables.table import Table

MAX_OPEN = 0.01  # the share of the decisions in a stretch that may be open
MIN_STRETCH = 10  # a shorter stretch may hold only the outcomes that come first
STATUSES = ["open", "settled", "expired", "cancelled"]


class TooEarly(ValueError):
    """Too few outcomes are known for a log to be judged. The message says why."""


def finished_stretch(table: Table, id: str | None, open_ids: Any) -> tuple[Table, Mask, str]:
    """The rows that have an outcome, which of them can be judged, and a note on the others.

    Those can be judged that lie in the longest stretch from the first decision on in which at most
    ``MAX_OPEN`` are open. A decision is open if its id is in ``open_ids``, or its status says so.
    """
    frame = table.frame
    is_open, is_closed = np.zeros(len(frame), bool), np.ones(len(frame), bool)
    if "status" in frame and frame["status"].isin(STATUSES).all():
        is_open = (frame["status"] == "open").to_numpy(bool)
        is_closed = frame["status"].isin(["settled", "expired"]).to_numpy(bool)
    if is_closed.all() and not len(open_ids):
        return table, is_closed, ""
    ids = pd.to_numeric(frame[id], errors="coerce") if id else None
    if ids is not None and ids.notna().all():
        places = ids.to_numpy()
    elif len(open_ids):
        raise ValueError(f"{table.source} has open decisions, so it needs its column 'id'")
    else:
        places = np.arange(len(frame))
    closed = places[is_closed]
    waiting = np.union1d(places[is_open], np.setdiff1d(np.asarray(open_ids, places.dtype), closed))
    in_order = np.sort(closed)
    open_before = np.searchsorted(waiting, in_order)
    ends = in_order[open_before <= MAX_OPEN * (open_before + np.arange(1, len(closed) + 1))]
    count = f"{len(waiting):,} {'decision is' if len(waiting) == 1 else 'decisions are'} still open"
    if not len(ends) or (len(waiting) and np.sum(closed <= ends[-1]) < MIN_STRETCH):
        raise TooEarly(f"{count}, and the outcomes that come first may be unlike the rest")
    judged = closed <= ends[-1]
    note = f"{count}, so only the first {judged.sum():,} with outcomes count" * bool(len(waiting))
    return replace(table, frame=frame[is_closed]), judged, note
