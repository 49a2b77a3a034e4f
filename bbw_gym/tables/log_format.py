"""The columns and the text of a log, for its writers and its reader. It must not import pandas."""

import csv
import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

from bbw_gym.support.spreadsheets import is_formula
from bbw_gym.tables.observation_cells import named_cells

FIRST_COLUMNS = ("id", "action", "propensity", "reward")
RESERVED_COLUMNS = (*FIRST_COLUMNS, "name", "available")
START = ",".join(FIRST_COLUMNS).encode()  # the first bytes of a DecisionLog's file
MAX_LISTED = 100  # an offer of more arms may be written as the arms that it lacks
ALL_BUT = "not "  # what stands before the list of those

csv.field_size_limit(2**31 - 1)  # by default, Python refuses a cell of over 131,072 characters


def observation_columns(observation: Any, whole_from: float = math.inf) -> dict[str, Any]:
    """An observation as named cells, each a float, an int, a text or None.

    Entries without names are numbered in order, whatever arrays or tuples hold them. A key that
    is one of a log's own columns gets ``x.`` before it. An array of at least ``whole_from``
    numbers stays one flat array, under the name that ``entry_columns`` takes.

    >>> observation_columns([[1, 2], [3, 4]])
    {'x0': 1.0, 'x1': 2.0, 'x2': 3.0, 'x3': 4.0}
    >>> observation_columns({"user": {"age": 31, "town": "Graz"}, "at": [0.5, 2.0], "id": 7})
    {'user.age': 31, 'user.town': 'Graz', 'at[0]': 0.5, 'at[1]': 2.0, 'x.id': 7}
    """
    if observation is None:
        return {}
    columns: dict[str, Any] = {}
    for name, value in named_cells("", observation, whole_from):
        name = f"x.{name}" if name.casefold() in RESERVED_COLUMNS else name
        if name in columns:
            raise ValueError(f"two parts of the observation would both be the column {name!r}")
        columns[name] = value
    return columns


def offer_text(available: Sequence[Any] | None, arms: Sequence[Any] = ()) -> str:
    """The arms on offer as a JSON list, which tells names from actions. No text means all arms.

    A long offer that has most of the ``arms`` lists the others instead.

    >>> offer_text(("red", "7")), offer_text([0, 2]), offer_text(None)
    ('["red", "7"]', '[0, 2]', '')
    >>> offer_text(range(500), range(502))
    'not [500, 501]'
    """
    if available is None:
        return ""
    if MAX_LISTED < len(available) < len(arms) < 2 * len(available):
        absent = _without(arms, available)
        if len(absent) + len(available) == len(arms):
            return ALL_BUT + offer_text(absent)
    listed = [arm if isinstance(arm, str) else int(arm) for arm in available]
    return json.dumps(listed, ensure_ascii=False)


def offer_among_more(text: str, earlier: Sequence[Any], arms: Sequence[Any]) -> str:
    """The text of an offer that was made among the ``earlier`` arms, now that there are more.

    >>> offer_among_more("", [0, 1], [0, 1, 2]), offer_among_more("not [7]", range(500), range(501))
    ('[0, 1]', 'not [7, 500]')
    """
    if text.startswith(f"{ALL_BUT}["):
        return offer_text(_without(earlier, json.loads(text.removeprefix(ALL_BUT))), arms)
    return text or offer_text(earlier, arms)


def _without(arms: Iterable[Any], others: Iterable[Any]) -> list[Any]:
    absent = set(others)
    return [arm for arm in arms if arm not in absent]


def escaped(text: str) -> str:
    """Text that a spreadsheet would compute gets an apostrophe before it.

    So does such text that has apostrophes already, so that ``unescaped`` can undo this exactly.

    >>> [escaped(text) for text in ("=x", "'=x", "'tis")]
    ["'=x", "''=x", "'tis"]
    """
    return f"'{text}" if is_formula(text.lstrip("'")) else text


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and is_formula(text.lstrip("'")) else text


def cells_of(line: bytes) -> list[str]:
    return next(csv.reader([line.decode("utf-8-sig")], strict=True), [])


def unfinished_row(ending: bytes, width: int) -> bytes:
    """The last line among a log's last bytes, if a crash may have cut it; else nothing.

    ``DecisionLog`` ends every row with CR LF, so a row without one may have lost digits. A row with
    all ``width`` cells is trusted if it closes a list, or if another program saved the file.
    """
    start = max(ending.rfind(b"\n"), ending.rfind(b"\r")) + 1
    line = ending[start:]
    try:
        cells = cells_of(line)
    except (csv.Error, UnicodeDecodeError):
        return line
    resaved = not ending.endswith(b"\r\n", 0, start) and not line.endswith((b",", b".", b"\0"))
    return b"" if len(cells) >= width and (resaved or line.endswith(b']"')) else line
