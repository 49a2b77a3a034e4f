"""The code of a handed-in notebook, as plain Python."""

import ast
import json
import re
import textwrap
from pathlib import Path

from bbw_gym.labs.exercises import LABS
from bbw_gym.support.text import read_text

_MAGIC = re.compile(r"\s*([%!?]|[\w, ]+=\s*[%!]|(pip|conda) install |[\w.]+\?+\s*$)")
_PYTHON_CELLS = ("%%time", "%%capture", "%%prun")  # magics whose cell is ordinary Python


def read(path: Path) -> tuple[dict[int, str], int | None]:
    """The code cells by their place among all cells, and the lab that the metadata names."""
    notebook = json.loads(read_text(path))
    match notebook:
        case {"cells": list(cells)}:
            numbered = enumerate(cells, 1)
            code = {i: "".join(c["source"]) for i, c in numbered if c["cell_type"] == "code"}
        case _:
            raise ValueError("it holds no list of cells")
    match notebook:
        case {"metadata": {"bbw_gym": {"lab": int(lab)}}} if lab in LABS:
            return code, lab
    return code, None


def lab_of(cells: dict[int, str]) -> int | None:
    """The lab that has the most exercises defined in these cells, or None if two labs tie."""
    found = re.findall(r"^\s*(?:(?:def|class)\s+(\w+)|(\w+)\s*=)", "\n".join(cells.values()), re.M)
    defined = {name for pair in found for name in pair}
    counts = {lab: len(defined.intersection(names)) for lab, names in LABS.items()}
    leaders = [lab for lab, count in counts.items() if count == max(counts.values())]
    return leaders[0] if len(leaders) == 1 else None


def statements(source: str) -> list[ast.stmt]:
    """A cell's statements, without its magics and shell commands.

    >>> [ast.unparse(each) for each in statements("%pip install x\\n%time y = (5\\n% 2)")]
    ['pass', 'y = 5 % 2']
    """
    lines = textwrap.dedent(source).replace("\r\n", "\n").split("\n")
    first = next((i for i, line in enumerate(lines) if line.strip()), 0)
    if lines[first].startswith("%%"):
        if lines[first].split()[0] not in _PYTHON_CELLS:
            return []
        lines[first] = ""
    while True:  # only a line that Python refuses is a magic: others may be inside a string
        try:
            return ast.parse("\n".join(lines)).body
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if not _MAGIC.match(lines[at]):
                raise
            while lines[at].endswith("\\") and at + 1 < len(lines):
                lines[at] = lines[at][:-1] + lines.pop(at + 1)
            lines[at], timed = re.subn(r"^(\s*)%time\s+", r"\1", lines[at])
            if not timed:
                lines[at] = re.sub(r"\S.*", "pass", lines[at])
