"""Reading JSON objects as rows, from a line each or from one list."""

import json
import re
from typing import Any, TextIO

import pandas as pd


def starts_as_json(text: TextIO) -> bool:
    start = text.read(1000)
    text.seek(0)
    return re.match(r'\s*\[?\s*\{\s*"', start) is not None


def read_json_rows(source: str, text: TextIO) -> pd.DataFrame:
    """Rows are numbered by their lines, or their places in the list. Inner keys are as in a.b."""
    content = text.read()
    if content.lstrip().startswith("["):
        rows = dict(enumerate(_parsed(source, content, 1), 1))
    else:
        lines = enumerate((line.lstrip("\ufeff") for line in content.split("\n")), 1)
        rows = {number: _parsed(source, line, number) for number, line in lines if line.strip()}
    for number, row in rows.items():
        if not isinstance(row, dict):
            raise ValueError(f"{source}, row {number}: it is not a JSON object")
    return pd.json_normalize(list(rows.values())).set_axis(list(rows))


def _parsed(source: str, text: str, first_line: int) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise ValueError(f"{source}, line {line}: it is not whole JSON ({error.msg})") from None
    except KeyError as error:
        raise ValueError(f"{source}, from line {first_line}: the key {error} comes twice") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise KeyError(max(keys, key=keys.count))
    return found
