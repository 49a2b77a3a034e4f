"""A durable agent's decisions, as a log."""

import json
from bisect import bisect_left
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from bbw_gym.storage.database import Database
from bbw_gym.storage.moment import Moment
from bbw_gym.storage.tables import ADDED_ARMS, DECISIONS, SILENCE

_TYPES = {"id": "int64", "action": "int64", "propensity": "float64", "reward": "float64"}
_TIMES = ["decided_at", "closed_at"]


class _Ids(tuple[int, ...]):
    """pandas copies a table's ``attrs`` in every operation, which these need not pay for."""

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
    """
    with closing(Database(path)) as database:
        moment = Moment(database, [ADDED_ARMS, SILENCE])
        batches = moment.decisions()
        rows = [row for batch in batches for row in batch if everything or row[4] is not None]
    open_ids = sorted(moment.open_ids)
    if open_ids and moment.rows[SILENCE] and not everything:
        rows = [row for row in rows if row[0] < open_ids[0]]
    # A decision with no offer of its own had the arms that were there before the next was added.
    last_ids = [after_id for _, _, after_id, _ in moment.rows[ADDED_ARMS]]
    offers = [earlier_arms for *_, earlier_arms in moment.rows[ADDED_ARMS]] + [""]
    table = pd.DataFrame(rows, columns=DECISIONS.columns).astype(_TYPES)
    table["available"] = [row[5] or offers[bisect_left(last_ids, row[0])] for row in rows]
    del table["observation"]
    if table["name"].isna().all():
        del table["name"]
    if everything:
        for column in _TIMES:
            table[column] = pd.to_datetime(table[column].astype(float), unit="s", utc=True)
    else:
        table = table.drop(columns=["status", *_TIMES])
    if any(row[6] for row in rows):
        values: list[dict[str, Any]] = [json.loads(row[6] or "{}") for row in rows]
        taken = {name: f"observation.{name}" for name in table.columns}
        table = table.join(pd.DataFrame(values).rename(columns=taken))
    table.attrs["open_ids"] = _Ids(open_ids)  # for evaluate and readout, which allow for them
    return table
