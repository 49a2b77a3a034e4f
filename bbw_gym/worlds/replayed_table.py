"""Reading the table that the schedule 'table' replays."""

from pathlib import Path

import numpy as np

from bbw_gym.schedules.catalogue import Plan
from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix


def replayed_table(
    plan: Plan, reward_range: tuple[float, float]
) -> tuple[Matrix | None, tuple[str, ...]]:
    """The table to replay, if there is one, and the names of its columns."""
    if plan.schedule != "table":
        return None, ()
    if (table := plan.options.get("table")) is None:
        raise ValueError("the schedule 'table' needs schedule_options={'table': rounds x arms}")
    if isinstance(table, str | Path) or hasattr(table, "columns"):
        from bbw_gym.tables.reward_history import read_rounds  # pandas is slow to import
        from bbw_gym.tables.table import ReadOptions

        columns, names = (checks.names(plan.options.get(key)) for key in ("columns", "names"))
        request = ReadOptions(rewards=columns, names=names, decimal=plan.options.get("decimal"))
        return read_rounds(table, request, reward_range)
    by_context = np.iterable(table) and np.ndim(next(iter(table), 0)) == 2
    return checks.array("table", table, "rounds", *(["contexts"] * by_context), "arms"), ()
