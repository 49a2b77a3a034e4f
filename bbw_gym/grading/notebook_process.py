"""The child process that runs one notebook, and checks the exercises that it defines.

It sends its supervisor the whole grade after each change, so that a hang or a crash loses nothing.
"""

import ast
import faulthandler
import json
import os
import sys
import types
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from bbw_gym.grading import notebook_code
from bbw_gym.grading.skippable_statements import demonstrations
from bbw_gym.labs.exercises import HELPERS, LABS, verify
from bbw_gym.labs.student_calls import SEE_TRACEBACK
from bbw_gym.support.supervision import MESSAGES, start_supervised

MOST_NOTES = 10


@dataclass
class Grade:
    """The result of one notebook so far."""

    lab: int | None = None
    status: str = "graded"
    running: str | None = "the start"  # the cell or the check under way; None at the end
    faults: dict[str, str | None] = field(default_factory=dict)  # None for an exercise that passes
    notes: list[str] = field(default_factory=list)

    @property
    def marks(self) -> dict[str, int]:
        names = LABS[self.lab] if self.lab else []
        return {name: int(self.faults.get(name, "not reached") is None) for name in names}


class Grader:
    """Grades one notebook in this process, and writes each state of the grade as a line of JSON."""

    def __init__(self, file: TextIO) -> None:
        self.grade, self.file = Grade(), file

    def update(self, note: str = "", **changes: Any) -> None:
        if note and len(self.grade.notes) < MOST_NOTES:
            self.grade.notes.append(note)
        vars(self.grade).update(changes)
        print(json.dumps(vars(self.grade)), file=self.file, flush=True)

    def run(self, path: Path) -> None:
        try:
            code, lab = notebook_code.read(path)
        except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
            self.update(f"not readable as a notebook ({_brief(error)})", status="unreadable")
            return
        if not (lab := lab or notebook_code.lab_of(code)):
            self.update("neither its metadata nor its exercises name one lab", status="unknown lab")
            return
        self.update(lab=lab)
        cells = {}
        for number, source in code.items():
            try:
                cells[f"cell {number}"] = notebook_code.statements(source)
            except (SyntaxError, ValueError, RecursionError) as error:
                self.update(f"cell {number}: {_brief(error)}", status="syntax error")
        self._run_cells(cells, LABS[lab])

    def _run_cells(self, cells: dict[str, list[ast.stmt]], exercises: list[str]) -> None:
        helpers = [helper for name in exercises for helper in HELPERS.get(name, [])]
        skipped = demonstrations([s for cell in cells.values() for s in cell], exercises + helpers)
        notebook = sys.modules["__main__"] = types.ModuleType("__main__")
        namespace = vars(notebook)
        namespace["display"] = print
        unpassed: dict[str, Any] = dict.fromkeys(exercises)  # each with its last answer
        for cell, statements in cells.items():
            self.update(running=cell)
            for statement in statements:
                if statement in skipped:
                    continue
                try:
                    exec(compile(ast.Module([statement], []), cell, "exec"), namespace)
                except SyntaxError as error:
                    self.update(f"{cell}: {_brief(error)}", status="syntax error")
                except BaseException as error:
                    self.update(f"{cell} raised {_brief(error)}")
            for name, tried in list(unpassed.items()):
                if namespace.get(name) is not tried:
                    unpassed[name] = namespace.get(name)
                    if self._check(name, namespace):
                        del unpassed[name]
        for name in unpassed:  # a later cell may have defined something that the answer uses
            self._check(name, namespace)

    def _check(self, name: str, namespace: dict[str, Any]) -> bool:
        self.update(running=f"the check of {name}")
        fault = _fault(name, namespace)
        self.update(faults=self.grade.faults | {name: fault})
        return fault is None


def _fault(name: str, namespace: dict[str, Any]) -> str | None:
    """What is wrong with the answer to an exercise, if anything."""
    if name not in namespace:
        return f"{name} is not defined."
    try:
        verify(name, namespace[name], *map(namespace.get, HELPERS.get(name, [])))
    except BaseException as error:
        message = str(error) if isinstance(error, AssertionError) else f"{name}: {_brief(error)}"
        message = message.removesuffix(SEE_TRACEBACK)  # the teacher sees no traceback
        return " ".join(message.split())[:600] or f"{name} does not pass."
    return None


def _brief(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:200]


def main(notebook: str, parent: str, folder: str, seconds: str) -> None:
    start_supervised(int(parent), Path(folder))
    # The parent enforces the time limit. This later one is for a process that outlives its parent.
    faulthandler.dump_traceback_later(min(float(seconds) + 5, 1e6), exit=True)
    with Path(folder, MESSAGES).open("w", encoding="utf-8") as file:
        grader = Grader(file)
        grader.run(Path(notebook))
        grader.update(running=None)
    os._exit(0)  # without waiting for any thread that the notebook started


if __name__ == "__main__":
    main(*sys.argv[1:])
