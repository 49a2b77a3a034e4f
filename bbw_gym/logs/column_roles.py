"""Which of a log's columns holds the action, the reward, the observation and the rest."""

from dataclasses import dataclass
from typing import Any

from bbw_gym.logs import observations as log_observations
from bbw_gym.support import checks
from bbw_gym.tables.cells import folded
from bbw_gym.tables.log_columns import FIRST, OURS
from bbw_gym.tables.table import Table


@dataclass(frozen=True)
class Layout:
    """Which of a table's columns holds what."""

    roles: dict[str, str]  # only those that the log has
    features: list[str]
    own: bool  # whether it has the columns that a DecisionLog starts with


def layout_of(table: Table, given: dict[str, str], features: Any) -> Layout:
    """Find each role's column, by the name that was ``given`` for it or else by its usual one."""
    present = list(table.frame.columns)

    def find(name: str) -> str | None:
        alike = [column for column in present if folded(column) == folded(name)]
        return name if name in present else alike[0] if len(alike) == 1 else None

    def need(name: str, keyword: str) -> str:
        if (column := find(name)) is None:
            raise ValueError(
                f"{table.source} has no column {name!r}. Its columns are {present}; "
                f"say which to use, with {keyword}="
            )
        return column

    roles = {role: need(name, role) for role, name in given.items()}
    listed = [need(name, "features") for name in checks.names(features)]
    settled = {"action", "name"} if {"action", "name"} & set(given) else set()
    for role in set(OURS) - set(given) - settled:
        if (column := find(role)) is not None and column not in (*roles.values(), *listed):
            roles[role] = column
    for role in ("reward",) if "name" in roles else ("action", "reward"):
        roles[role] = roles.get(role) or need(role, role)
    used = [*roles.values(), *listed]
    if len(set(used)) < len(used):
        raise ValueError(f"the column {max(used, key=used.count)!r} cannot be used twice")
    own = set(FIRST) <= set(present)
    if features is None:
        listed = [name for name in log_observations.numbered(table) if name not in used]
        numbers = [int(name[1:]) for name in listed]
        if numbers and numbers != list(range(numbers[0], numbers[0] + len(numbers))):
            raise ValueError(
                f"the columns {listed} of {table.source} skip or repeat a number; "
                "list the observation's columns as features=[...]"
            )
        if own and not listed:
            listed = [name for name in present if name not in (*OURS, *used)]
    return Layout(roles, listed, own)
