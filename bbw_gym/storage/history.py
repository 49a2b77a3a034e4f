"""A durable agent's decisions, as a log."""

import json
from bisect import bisect_left
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.storage.database import Database, Row
from bbw_gym.storage.moment import Moment
from bbw_gym.storage.observation_codec import array_in
from bbw_gym.storage.tables import ADDED_ARMS, AVAILABLE, DECISIONS, OBSERVATION, REWARD, SILENCE
from bbw_gym.tables.log_format import offer_among_more
from bbw_gym.tables.observation_cells import entry_columns

_TYPES = {"id": "int64", "action": "int64", "propensity": "float64", "reward": "float64"}
_TIMES = ["decided_at", "closed_at"]


class _Ids(tuple[int, ...]):
    """Ids that are never copied, since pandas copies a table's ``attrs`` in every operation."""

    def __deepcopy__(self, memo: object) -> "_Ids":
        return self


def read_history(path: str | Path, *, everything: bool = False) -> pd.DataFrame:
    """The decisions in a file of ``open_agent`` that have a reward, oldest first.

    The columns are those of a ``DecisionLog``, so ``learn_from`` and ``evaluate`` read the result.
    It changes nothing, and the file may be in use meanwhile.

    Where decisions expire, the successes among the latest ones are known before the failures. So
    there the history ends before the oldest decision that is still open.

    Args:
        path: The agent's file.
        everything: Whether to add the open and the cancelled decisions, and the columns ``status``,
            ``decided_at`` and ``closed_at``.

    Raises:
        ValueError: If the file is of another kind, comes from a newer release, or is damaged.
        TimeoutError: If something else holds the file for 60 seconds.
        OSError: If the file cannot be found or read.
    """
    with closing(Database(path)) as database:
        moment = Moment(database, [ADDED_ARMS, SILENCE])
        rows = [row for batch in moment.decisions() for row in batch]
        arrays = {id: packed for batch in moment.arrays() for id, packed in batch}
    open_ids = sorted(moment.open_ids)
    cancelled = sum(row[REWARD] is None for row in rows) - len(open_ids)
    rows = rows if everything else [row for row in rows if row[REWARD] is not None]
    if open_ids and moment.rows[SILENCE] and not everything:
        rows = [row for row in rows if row[0] < open_ids[0]]
    table = pd.DataFrame(rows, columns=DECISIONS.columns).astype(_TYPES)
    table["available"] = _offers(rows, moment.rows[ADDED_ARMS])
    del table["observation"]
    if table["name"].isna().all():
        del table["name"]
    if everything:
        for column in _TIMES:
            table[column] = pd.to_datetime(table[column].astype(float), unit="s", utc=True)
    else:
        table = table.drop(columns=["status", *_TIMES])
    if any(row[OBSERVATION] for row in rows):
        values = _observations([(row[OBSERVATION], arrays.pop(row[0], b"")) for row in rows])
        taken = {name: f"observation.{name}" for name in table.columns}
        table = table.join(values.rename(columns=taken))
    table.attrs.update(open_ids=_Ids(open_ids), cancelled=cancelled)  # for evaluate and readout
    return table


def _offers(rows: list[Row], added: list[Row]) -> "pd.Series[Any]":
    """Each decision's offer, without the arms that came later. Equal texts share their memory."""
    last_ids = [after_id for _, _, after_id, _ in added]
    arms = [*json.loads(added[-1][3]), added[-1][1] or added[-1][0]] if added else []

    @cache
    def offer(text: str, arms_added: int) -> str:
        to_come = len(added) - arms_added
        return offer_among_more(text, arms[:-to_come], arms) if to_come else text

    offers = [offer(row[AVAILABLE] or "", bisect_left(last_ids, row[0])) for row in rows]
    return pd.Series(offers, dtype=object if added else str)


def _observations(stored: list[tuple[str | None, bytes]]) -> pd.DataFrame:
    """A column for each cell of the observations, and for each entry of their long arrays."""
    cells: list[dict[str, Any]] = [json.loads(text or "{}") for text, _ in stored]
    if not any(packed for _, packed in stored):
        return pd.DataFrame(cells)
    # Rows whose observations have the same parts, of the same sizes, make one table.
    groups: dict[Any, list[int]] = {}
    for row, each in enumerate(cells):
        parts = tuple((k, v[1] if isinstance(v, list) else 0) for k, v in each.items())
        groups.setdefault(parts, []).append(row)
    tables = []
    for parts, rows in groups.items():
        blocks = [pd.DataFrame(index=rows)]
        for name, size in parts:
            values: Any = [cells[row][name] for row in rows]
            if size:
                arrays = (array_in(stored[row][1], *cells[row][name]) for row in rows)
                kind = np.result_type(np.int64 if name else float, *{each[0] for each in values})
                values = np.fromiter(arrays, (kind, size), len(rows))
                if kind.kind == "f":
                    values[np.isinf(values)] = np.nan
            columns = entry_columns(name, size or 1)
            blocks.append(pd.DataFrame(values, rows, columns, copy=False))
        tables.append(pd.concat(blocks, axis=1))
    return pd.concat(tables).sort_index()
