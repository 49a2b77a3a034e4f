"""Which arms a log has, and which of them each row played."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bbw_gym.problem.problem import can_name
from bbw_gym.support.arrays import Indices
from bbw_gym.tables.cells import bare, category_name, is_gap, number, tidy
from bbw_gym.tables.log_text import unescaped
from bbw_gym.tables.table import Table, distinct, is_typed

MOST_UNSEEN = 100  # whole numbers that skip more than these, and most of their range, may be codes


class Arms(NamedTuple):
    """The arms that a log is read against. ``names`` is empty where they have none."""

    size: int
    names: tuple[str, ...]
    first: int  # the action of arm 0

    def at(self, text: str) -> int:
        """The arm with this action, or -1."""
        action = whole_number(text)
        fits = action is not None and 0 <= action - self.first < self.size
        return action - self.first if action is not None and fits else -1

    def unknown(self, text: str) -> str:
        if not text:
            return "the arm is missing"
        span = f"an action from {self.first} to {self.first + self.size - 1}"
        if not self.names:
            return f"{text!r} is not {span}, and the problem's arms have no names"
        listed = ", ".join(self.names[:20]) + (", ..." if self.size > 20 else "")
        return f"unknown arm {text!r}. A column has names ({listed}), or in each row {span}"


class Played(NamedTuple):
    """A column of arms. ``kind`` is "names" or "actions" where that is known, and else empty."""

    table: Table
    column: str
    kind: str
    codes: Indices
    texts: list[str]

    @classmethod
    def read(cls, table: Table, column: str, kind: str) -> "Played":
        codes, texts = distinct(table.frame[column])
        if is_typed(table.frame[column]):
            texts = [text.removesuffix(".0") for text in texts]
        return cls(table, column, kind, codes, texts)

    def error(self, code: Any, complaint: str) -> ValueError:
        return self.table.error(self.column, np.argmax(self.codes == code), complaint)


def arms_played(played: Played, arms: Arms) -> tuple[Indices, str]:
    """Each row's arm, and whether the column turned out to hold "names" or "actions"."""
    typed = is_typed(played.table.frame[played.column])
    readings = {
        "names": np.array(by_name(played.texts, arms.names, typed)),
        "actions": np.array([arms.at(text) for text in played.texts]),
    }
    if played.kind:
        readings = {played.kind: readings[played.kind]}
    fitting = {kind: found for kind, found in readings.items() if (found >= 0).all()}
    if not fitting:
        found = min(readings.values(), key=lambda found: np.sum(found[played.codes] < 0))
        code = played.codes[np.argmax(found[played.codes] < 0)]
        raise played.error(code, arms.unknown(played.texts[code]))
    is_text = not typed and not played.table.delimiter and _all_text(played)
    if len(fitting) == 2 and not is_text and (differ := np.not_equal(*fitting.values())).any():
        text, table = played.texts[differ.argmax()], played.table
        raise ValueError(
            f"{table.source}, column {played.column!r} is ambiguous: {text} could be the arm "
            f"called {text!r}, or the action {text}. For names, say name={played.column!r}; "
            f"for actions, say arms={arms.size}"
        )
    kind, found = next(iter(fitting.items()))
    return found[played.codes], kind


def _all_text(played: Played) -> bool:
    return pd.api.types.infer_dtype(played.table.frame[played.column].unique().tolist()) == "string"


def by_name(texts: Sequence[str], names: Sequence[str], typed: bool = False) -> list[int]:
    """The arm with each name, or -1. A ``typed`` column has lost the spelling of its numbers."""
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


def kind_of(played: Played) -> str:
    """What a column of arms holds, where there is no problem to say."""
    wholes = np.array([whole_number(text) is not None for text in played.texts])
    gaps = np.array([is_gap(text) for text in played.texts])
    return played.kind or ("actions" if (wholes | gaps).all() and wholes.any() else "names")


def arms_in(played: Played, actions: Played | None, offered: list[Any], first: int) -> Arms:
    """The arms that a log shows. Where it has both names and ``actions``, each keeps its action."""
    names = [entry for entry in offered if isinstance(entry, str)]
    numbers = [entry for entry in offered if isinstance(entry, int)]
    if kind_of(played) == "actions":
        if names:
            raise ValueError(
                f"{played.table.source} has actions in {played.column!r}, but names on offer; "
                "list the names in the order of their actions, as arms=[...]"
            )
        return Arms(_count(played, numbers, first), (), first)
    for code, text in enumerate(played.texts):
        if not can_name([text]):
            raise played.error(code, f"{text!r} cannot be a name" if text else "the arm is missing")
    if actions is None:
        _refuse_twins(played)
    places = {} if actions is None else _places(played, actions, first)
    spelt = set(map(tidy, played.texts))
    names = [name for name in names if tidy(name) not in spelt]
    rest = sorted({*played.texts, *names} - set(places.values()), reverse=True)
    count = max(len(places) + len(rest), _count(actions, [], first) if actions else 0)
    if count < 2:
        raise ValueError(f"{played.table.source} shows only one arm; list them all as arms=[...]")
    ordered = [
        places[arm] if arm in places else rest.pop() if rest else f"action {first + arm}"
        for arm in range(count)
    ]
    return Arms(count, tuple(ordered), first)


def _refuse_twins(played: Played) -> None:
    first_spelling: dict[str, str] = {}
    for code, name in enumerate(played.texts):
        if (twin := first_spelling.setdefault(bare(name), name)) != name:
            raise played.error(
                code,
                f"{name!r} and {twin!r} differ only in case, width or a full stop; "
                "spell the arm one way, or list both in arms=[...]",
            )


def _count(played: Played, offered: list[int], first: int) -> int:
    seen = {action for action in map(whole_number, played.texts) if action is not None} | set(
        offered
    )
    count = max(2, max(seen, default=0) - first + 1)
    if count - len(seen) > max(MOST_UNSEEN, len(seen)):
        raise ValueError(
            f"{played.table.source}, column {played.column!r} is ambiguous: its {len(seen)} "
            f"numbers go up to {max(seen)}, so they could be codes. For names, say "
            f"name={played.column!r}; for actions, give the number of arms as arms="
        )
    return count


def _places(names: Played, actions: Played, first: int) -> dict[int, str]:
    arms, _ = arms_played(actions, Arms(_count(actions, [], first), (), first))
    pairs = pd.DataFrame({"arm": arms, "name": names.codes}).drop_duplicates()
    if (again := pairs["arm"].duplicated() | pairs["name"].duplicated()).any():
        raise names.table.error(
            names.column,
            again.idxmax(),
            "names and actions were paired in another way above. Say which column has the arms, "
            f"with name={names.column!r} or action={actions.column!r}",
        )
    return {arm: names.texts[code] for arm, code in pairs.to_numpy().tolist()}
