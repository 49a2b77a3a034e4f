"""Which arms a log has, and which of them each row played."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bbw_gym.problem.input_checks import composed, is_name
from bbw_gym.support.arrays import Indices
from bbw_gym.tables.cells import category_name, is_missing, number, tidy
from bbw_gym.tables.columns import refuse_respellings
from bbw_gym.tables.log_format import unescaped
from bbw_gym.tables.table import Table, distinct, is_typed

MAX_UNSEEN = 100  # if more actions than this, and most of them, never occur, they may be codes


class KnownArms(NamedTuple):
    """The arms that a log is read against. ``names`` is empty where they have none."""

    size: int
    names: tuple[str, ...]
    first: int  # the action of arm 0

    def arm_of(self, text: str) -> int:
        """The arm whose action this text spells, or -1."""
        action = whole_number(text)
        arm = -1 if action is None else action - self.first
        return arm if 0 <= arm < self.size else -1

    def complaint_about(self, text: str) -> str:
        if not text:
            return "the arm is missing"
        span = f"an action from {self.first} to {self.first + self.size - 1}"
        if not self.names:
            return f"{text!r} is not {span}, and the problem's arms have no names"
        listed = ", ".join(self.names[:20]) + (", ..." if self.size > 20 else "")
        return f"unknown arm {text!r}. A column has names ({listed}), or in each row {span}"


class ArmColumn:
    """A column of arms. ``kind`` is "names" or "actions" where that is known, and else empty."""

    def __init__(self, table: Table, name: str, kind: str) -> None:
        self.table, self.name, self.kind = table, name, kind
        self.codes, texts = distinct(table.frame[name])
        self.typed = is_typed(table.frame[name])
        self.texts = [text.removesuffix(".0") for text in texts] if self.typed else texts

    def merge_accents(self) -> None:
        """Give a name its first spelling throughout, however its accents are encoded later."""
        first: dict[str, str] = {}
        self.texts = [first.setdefault(composed(text), text) for text in self.texts]

    def refuse(self, code: Any, complaint: str) -> None:
        self.table.refuse(self.name, self.codes == code, complaint)


def match_arms(column: ArmColumn, arms: KnownArms) -> tuple[Indices, str]:
    """Each row's arm, and whether the column turned out to hold "names" or "actions"."""
    readings = {
        "names": np.array(arms_by_name(column.texts, arms.names, column.typed)),
        "actions": np.array([arms.arm_of(text) for text in column.texts]),
    }
    if column.kind:
        readings = {column.kind: readings[column.kind]}
    fitting = {kind: found for kind, found in readings.items() if (found >= 0).all()}
    if not fitting:
        found = min(readings.values(), key=lambda found: np.sum(found[column.codes] < 0))
        code = column.codes[np.argmax(found[column.codes] < 0)]
        column.refuse(code, arms.complaint_about(column.texts[code]))
    if len(fitting) == 2 and np.not_equal(*fitting.values()).any() and not _is_str(column):
        text = column.texts[np.not_equal(*fitting.values()).argmax()]
        raise ValueError(
            f"{column.table.source}, column {column.name!r} is ambiguous: {text} could be the arm "
            f"called {text!r}, or the action {text}. For names, say name={column.name!r}; "
            f"for actions, say arms={arms.size}"
        )
    kind, found = next(iter(fitting.items()))
    return found[column.codes], kind


def _is_str(column: ArmColumn) -> bool:
    """Whether the source itself typed the cells as strings, which makes them names."""
    cells = column.table.frame[column.name].unique().tolist()
    return not column.table.delimiter and pd.api.types.infer_dtype(cells) == "string"


def arms_by_name(texts: Sequence[str], names: Sequence[str], typed: bool = False) -> list[int]:
    """The arm with each name, or -1. Texts from a ``typed`` column are matched as numbers."""
    if typed:
        values: dict[float, int] = {}
        for arm, name in enumerate(names):
            value = number(category_name(name), ".")
            values[value] = -1 if value in values else arm
        return [values.get(number(category_name(text), "."), -1) for text in texts]
    places = {tidy(name): arm for arm, name in enumerate(names)}
    places |= {name: arm for arm, name in enumerate(names)}
    return [places.get(text, places.get(tidy(unescaped(text)), -1)) for text in texts]


def whole_number(text: str) -> int | None:
    """The whole number that a cell spells, as 3 or 3.0. A code such as 007 is none."""
    found = re.fullmatch(r"(-?(?:0|[1-9]\d{0,17}))(?:[.,]0{1,2})?", text)
    return int(found[1]) if found else None


def lists_numbers_as_names(listed: Any, first: int) -> bool:
    """Whether ``arms=`` lists numbers other than the actions in their order, such as [1, 2, 3]."""
    is_list = np.iterable(listed) and all(isinstance(arm, Real | np.bool_) for arm in listed)
    return is_list and list(listed) != list(range(first, first + len(listed)))


def infer_kind(column: ArmColumn) -> str:
    """Whether a column holds "names" or "actions", judged without a problem."""
    wholes = [whole_number(text) is not None for text in column.texts if not is_missing(text)]
    return column.kind or ("actions" if wholes and all(wholes) else "names")


def infer_arms(
    column: ArmColumn, actions: ArmColumn | None, offered: list[Any], first: int
) -> KnownArms:
    """The arms that occur in a log. If it has ``actions`` too, they set the order of the names."""
    names = [entry for entry in offered if isinstance(entry, str)]
    numbers = [entry for entry in offered if isinstance(entry, int)]
    if infer_kind(column) == "actions":
        if names:
            raise ValueError(
                f"{column.table.source} has actions in {column.name!r}, but names on offer; "
                "list the names in the order of their actions, as arms=[...]"
            )
        return KnownArms(_arm_count(column, numbers, first), (), first)
    for code, text in enumerate(column.texts):
        if not is_name(text):
            column.refuse(code, f"{text!r} cannot be a name" if text else "the arm is missing")
    if actions is None:
        column.merge_accents()
        fix = "spell the arm one way, or list both in arms=[...]"
        refuse_respellings(column.table, column.name, column.codes, column.texts, fix)
    places = {} if actions is None else _names_by_arm(column, actions, first)
    tidied = set(map(tidy, column.texts))
    names = list({tidy(name): name for name in names if tidy(name) not in tidied}.values())
    unplaced = {*column.texts, *names} if actions is None else set(names)
    rest = sorted(unplaced, key=composed, reverse=True)
    count = max(len(places) + len(rest), _arm_count(actions, [], first) if actions else 0)
    if count < 2:
        raise ValueError(f"{column.table.source} shows only one arm; list them all as arms=[...]")
    ordered = [
        places[arm] if arm in places else rest.pop() if rest else f"action {first + arm}"
        for arm in range(count)
    ]
    return KnownArms(count, tuple(ordered), first)


def _arm_count(column: ArmColumn, offered: list[int], first: int) -> int:
    seen = {n for n in (*map(whole_number, column.texts), *offered) if n is not None}
    count = max(2, max(seen, default=0) - first + 1)
    if count - len(seen) > max(MAX_UNSEEN, len(seen)):
        raise ValueError(
            f"{column.table.source}, column {column.name!r} is ambiguous: its {len(seen)} "
            f"numbers go up to {max(seen)}, so they could be codes. For names, say "
            f"name={column.name!r}; for actions, give the number of arms as arms="
        )
    return count


def _names_by_arm(names: ArmColumn, actions: ArmColumn, first: int) -> dict[int, str]:
    arms, _ = match_arms(actions, KnownArms(_arm_count(actions, [], first), (), first))
    spellings, _ = pd.factorize(np.array(list(map(composed, names.texts)), object))
    pairs = pd.DataFrame({"arm": arms, "name": names.codes, "spelling": spellings[names.codes]})
    pairs = pairs.drop_duplicates(["arm", "spelling"])[["arm", "name"]]
    if (again := pairs["arm"].duplicated() | pairs["name"].duplicated()).any():
        fix = f"Say which column has the arms, with name={names.name!r} or action={actions.name!r}"
        fault = f"names and actions were paired in another way above. {fix}"
        raise names.table.error(names.name, again.idxmax(), fault)
    return {arm: names.texts[code] for arm, code in pairs.to_numpy().tolist()}
