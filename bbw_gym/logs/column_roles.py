"""Which of a log's columns holds the action, the reward, the observation and the rest."""

import re
from typing import Any, NamedTuple

from bbw_gym.support import checks
from bbw_gym.tables.cells import folded
from bbw_gym.tables.log_format import FIRST_COLUMNS, RESERVED_COLUMNS
from bbw_gym.tables.table import Table


class LogLayout(NamedTuple):
    roles: dict[str, str]  # the column of each role that the log has, such as "reward"
    features: list[str]  # the observation's columns
    is_decision_log: bool  # whether it has the columns that a DecisionLog starts with


def numbered(table: Table) -> list[str]:
    """The columns x0, x1, ..., in the order of their numbers."""
    found = sorted((int(n[1:]), n) for n in table.frame.columns if re.fullmatch(r"[xX]\d+", n))
    return [name for _, name in found]


def find_columns(table: Table, given: dict[str, str], features: Any) -> LogLayout:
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
    for role in set(RESERVED_COLUMNS) - set(given) - settled:
        if (column := find(role)) is not None and column not in (*roles.values(), *listed):
            roles[role] = column
    for role in ("reward",) if "name" in roles else ("action", "reward"):
        roles[role] = roles.get(role) or need(role, role)
    used = [*roles.values(), *listed]
    if len(set(used)) < len(used):
        raise ValueError(f"the column {max(used, key=used.count)!r} cannot be used twice")
    is_decision_log = set(FIRST_COLUMNS) <= set(present)
    if features is None:
        listed = [name for name in numbered(table) if name not in used]
        numbers = [int(name[1:]) for name in listed]
        if numbers and numbers != list(range(numbers[0], numbers[0] + len(numbers))):
            raise ValueError(
                f"the columns {listed} of {table.source} skip or repeat a number; "
                "list the observation's columns as features=[...]"
            )
        if is_decision_log and not listed:
            listed = [name for name in present if name not in (*RESERVED_COLUMNS, *used)]
    return LogLayout(roles, listed, is_decision_log)
