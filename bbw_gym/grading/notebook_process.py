"""The process that runs one notebook, and checks what it defines.

It writes each finding to a file at once, as a line of JSON, so that a hang or a crash loses none.
"""

import ast
import json
import os
import sys
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bbw_gym.grading import notebook_code
from bbw_gym.grading.demonstrations import demonstrations
from bbw_gym.labs.exercises import HELPERS, LABS, verify
from bbw_gym.labs.hints import SEE_TRACEBACK
from bbw_gym.support.process_groups import end_this_process

Report = Callable[[str, Any], None]


def sit(path: Path, report: Report) -> None:
    try:
        code, lab = notebook_code.read(path)
    except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        report("problem", ["unreadable", f"not readable as a notebook ({_brief(error)})"])
        return
    if not (lab := lab or notebook_code.lab_of(code)):
        report("problem", ["unknown lab", "neither its metadata nor its exercises name one lab"])
        return
    report("lab", lab)
    program = {}
    for number, source in code.items():
        try:
            program[number] = notebook_code.statements(source)
        except (SyntaxError, ValueError, RecursionError) as error:
            report("problem", ["syntax error", f"cell {number}: {_brief(error)}"])
    _run(program, LABS[lab], report)


def _run(program: dict[int, list[ast.stmt]], exercises: list[str], report: Report) -> None:
    helpers = [helper for name in exercises for helper in HELPERS.get(name, [])]
    skipped = demonstrations([s for cell in program.values() for s in cell], exercises + helpers)
    notebook = sys.modules["__main__"] = types.ModuleType("__main__")
    space = vars(notebook)
    space["display"] = print
    waiting: dict[str, Any] = dict.fromkeys(exercises)  # each with the last answer that was tried
    for number, statements in program.items():
        report("at", f"cell {number}")
        for statement in statements:
            if statement in skipped:
                continue
            try:
                exec(compile(ast.Module([statement], []), f"cell {number}", "exec"), space)
            except SyntaxError as error:
                report("problem", ["syntax error", f"cell {number}: {_brief(error)}"])
            except BaseException as error:
                report("note", f"cell {number} raised {_brief(error)}")
        for name, tried in list(waiting.items()):
            if space.get(name) is not tried:
                waiting[name] = space.get(name)
                if _passes(name, space, report):
                    del waiting[name]
    for name in waiting:  # a later cell may have defined what it lacked
        _passes(name, space, report)


def _passes(name: str, space: dict[str, Any], report: Report) -> bool:
    if name not in space:
        report("verdict", [name, f"{name} is not defined."])
        return False
    report("at", f"the check of {name}")
    try:
        verify(name, space[name], *[space.get(helper) for helper in HELPERS.get(name, [])])
    except BaseException as error:
        told = str(error) if isinstance(error, AssertionError) else f"{name}: {_brief(error)}"
        told = told.removesuffix(SEE_TRACEBACK)  # the teacher gets none
        report("verdict", [name, " ".join(told.split())[:600] or f"{name} does not pass."])
        return False
    report("verdict", [name, None])
    return True


def _brief(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:200]


def _end_with_the_grader(lifeline: int) -> None:
    os.read(lifeline, 1)  # the grader never writes, so this returns when it has gone
    end_this_process()


def main(notebook: str, findings: str) -> None:
    threading.Thread(target=_end_with_the_grader, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # input() fails at once
    with Path(findings).open("a", encoding="utf-8") as file:

        def report(kind: str, value: Any) -> None:
            file.write(json.dumps([kind, value]) + "\n")
            file.flush()

        sit(Path(notebook), report)
        report("at", None)
    os._exit(0)  # without waiting for any thread that the notebook started


if __name__ == "__main__":
    main(*sys.argv[1:])
