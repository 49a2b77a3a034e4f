"""Which of a log's rows an agent has learned already.

An id alone cannot tell, since every new agent in memory counts its ids from 0. So the agent keeps
the id, the arm and the reward of each row, apart for each source. A log is from a known source if
they share ids, and agree on the arm of each.
"""

import hashlib
import re
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bbw_gym.problem.log import Log
from bbw_gym.support.arrays import Mask

ROW = np.dtype([("id", "<i8"), ("arm", "<i4"), ("reward", "<f8")])
LearnedLog: TypeAlias = NDArray[np.void]  # with an entry of ROW for each row

_WHOLE_NUMBER = re.compile(r"-?\d{1,18}(\.0*)?", re.ASCII)


def learned_log(ids: Any, arms: Any, rewards: Any) -> LearnedLog:
    rows = np.zeros(len(ids), ROW)
    rows["id"], rows["arm"], rows["reward"] = ids, arms, rewards
    return rows


def rows_of(log: Log) -> LearnedLog | None:
    """A log's rows, or None if it has no ids. A column that repeats a value holds no ids."""
    if log.ids is None or log.counts is not None:  # a row of totals is no one decision
        return None
    ids = [_as_number(str(cell).strip()) for cell in log.ids.tolist()]
    return learned_log(ids, log.arms, log.rewards) if len(set(ids)) == len(ids) else None


def unlearned_rows(
    rows: LearnedLog, sources: list[LearnedLog], own: LearnedLog
) -> tuple[Mask, int, LearnedLog]:
    """Which rows are new, the place of their source in the list, and that source with them added.

    ``own`` has the agent's own decisions, which it learned as they were settled.
    """
    is_new, number = np.ones(len(rows), bool), len(sources)
    for place, source in enumerate([*sources, own]):
        _, here, there = np.intersect1d(rows["id"], source["id"], True, return_indices=True)
        given, known = rows[here], source[there]
        if not len(here) or (given["arm"] != known["arm"]).any():
            continue
        changed = ~np.isclose(given["reward"], known["reward"], rtol=1e-6, atol=0)
        if changed.any():
            first = changed.argmax()
            raise ValueError(
                f"{len(here):,} rows of this log have the ids and the arms of rows that were "
                f"learned already, but row {here[first] + 1} has the reward "
                f"{given['reward'][first]:g} and not {known['reward'][first]:g}. If they are other "
                "decisions, drop the column id. If the rewards were corrected, make a new agent"
            )
        is_new[here], number = False, min(number, place)
    return is_new, number, np.concatenate([*sources[number : number + 1], rows[is_new]])


def _as_number(id: str) -> int:
    """The same number for an id, whether a file or a DataFrame held it."""
    if _WHOLE_NUMBER.fullmatch(id):
        return int(id.partition(".")[0])
    digest = hashlib.blake2b(id.encode(errors="backslashreplace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
