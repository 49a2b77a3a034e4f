import ast
import csv
import io
import json
import subprocess
import sys
import time
from pathlib import Path

import locket
import pytest
from typer.testing import CliRunner

from bbw_gym.cli import app
from bbw_gym.grading import notebook_code
from bbw_gym.grading.notebook_process import Grader
from bbw_gym.grading.skippable_statements import demonstrations
from bbw_gym.labs.exercises import LABS

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples" / "labs"
SEEN = "def chance_seen(graph, p):\n    return p @ graph"
ARMS = "import numpy as np\ndef arm_probabilities(a, w, k):\n    return np.bincount(a, w, k)"


def hand_in(path, *sources, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    code = [{"cell_type": "code", "source": each.splitlines(True)} for each in sources]
    path.write_text(json.dumps({"cells": code, "metadata": metadata}))
    return path


def taking(lock):
    """Code that takes a lock, which is free again only once its process has ended."""
    return f"import locket, time; l = locket.lock_file({str(lock)!r}); l.acquire()"


def graded(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    grader = Grader(io.StringIO())
    grader.run(path)
    return grader.grade


def passed(grade):
    return [name for name, mark in grade.marks.items() if mark]


def test_one_command_grades_a_class(tmp_path):
    folder, out, lock = tmp_path / "class", tmp_path / "grades.csv", tmp_path / "lock"
    holder = f"{taking(lock)}; time.sleep(99)"
    spawn = f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {holder!r}])"
    hand_in(folder / "=1+1.ipynb", "%pip install x", "input()", "open('x', 'w')", SEEN, ARMS)
    hand_in(folder / "Zoë" / "loop.ipynb", SEEN, spawn, "while True: pass", ARMS)
    hand_in(folder / "crash.ipynb", SEEN, "import os; os._exit(0)", ARMS)
    hand_in(folder / "syntax.ipynb", "def chance_seen(graph, p)\n    return p @ graph", ARMS)
    hand_in(folder / ".ipynb_checkpoints" / "old.ipynb", SEEN)
    (folder / "cut.ipynb").write_text('{"cells": [')
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    command = ["grade", str(folder), "--out", str(out), "--timeout", "6", "--jobs", "2"]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    rows = list(csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines()))
    assert {
        row["notebook"]: (row["status"], row["passed"], row["chance_seen"]) for row in rows
    } == {
        "'=1+1.ipynb": ("graded", "2", "1"),
        "Zoë/loop.ipynb": ("timed out", "1", "1"),
        "crash.ipynb": ("crashed", "1", "1"),
        "syntax.ipynb": ("syntax error", "1", "0"),
        "cut.ipynb": ("unreadable", "0", ""),
    }
    notes = {row["notebook"]: row["notes"] for row in rows}
    assert notes["crash.ipynb"] == "its process ended with the code 0, in cell 2"
    assert notes["Zoë/loop.ipynb"] == "stopped after 6 seconds, in cell 3"
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert lock.exists()
    with locket.lock_file(lock, timeout=5):  # free only if the notebook's child has ended
        pass
    assert "--overwrite" in str(CliRunner().invoke(app, command).exception)


@pytest.mark.parametrize("lab", LABS)
def test_solutions_pass_and_blanks_do_not_without_any_demonstration(lab, monkeypatch):
    monkeypatch.setattr("gymnasium.make", None)
    for folder, expected in [(EXAMPLES / "solutions", LABS[lab]), (EXAMPLES, [])]:
        (path,) = folder.glob(f"{lab}_*.ipynb")
        grade = graded(path, monkeypatch)
        assert passed(grade) == expected
        assert not [note for note in grade.notes if "NotImpl" not in note]
        code, named = notebook_code.read(path)
        assert notebook_code.lab_of(code) == named == lab


def test_only_what_a_notebook_defines_earns_marks(tmp_path, monkeypatch):
    wrong = "def chance_seen(graph, p): return graph @ p\ncheck(chance_seen)"
    fake = "def check(f): print(f.__name__, 'passes.')"
    late = "arm_probabilities = lambda *given: helper(*given)"
    helper = "%%time\n!ls\nfrom numpy import bincount as helper"
    path = hand_in(tmp_path / "lab1.ipynb", fake, wrong, "raise SystemExit", late, helper)
    assert passed(graded(path, monkeypatch)) == ["arm_probabilities"]


def test_metadata_names_the_lab_and_a_tie_is_not_guessed(tmp_path, monkeypatch):
    both = (SEEN, "def play(): pass")
    named = hand_in(tmp_path / "a.ipynb", *both, bbw_gym={"lab": 4})
    assert passed(graded(named, monkeypatch)) == ["chance_seen"]
    assert graded(hand_in(tmp_path / "b.ipynb", *both), monkeypatch).status == "unknown lab"


def test_a_demonstration_runs_only_if_an_exercise_needs_it():
    program = ast.parse(
        "import gymnasium as gym\nimport torch\nenv = gym.make('a')\nmodel = torch.train(env)\n"
        "print(model)\ndef accuracy(model): return env\ngym.show()\nprint(1)"
    ).body
    skipped = demonstrations(program, ["accuracy"])
    assert sorted(statement.lineno for statement in skipped) == [2, 4, 5, 7]


def test_a_note_does_not_point_to_a_traceback(tmp_path, monkeypatch):
    path = hand_in(tmp_path / "a.ipynb", "def chance_seen(graph, p): 1 / 0")
    fault = graded(path, monkeypatch).faults["chance_seen"]
    assert fault.endswith("raised ZeroDivisionError: division by zero")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups")
def test_a_notebook_ends_when_the_grader_is_killed(tmp_path):
    lock, started = tmp_path / "lock", tmp_path / "started"
    wait = f"open({str(started)!r}, 'w'); time.sleep(99)"
    hand_in(tmp_path / "a.ipynb", SEEN, taking(lock), wait)
    command = [sys.executable, "-m", "bbw_gym.cli", "grade", tmp_path, "--out", tmp_path / "a.csv"]
    with subprocess.Popen(command) as grader:
        while not started.exists() and grader.poll() is None:
            time.sleep(0.05)
        grader.kill()
    assert started.exists()
    with locket.lock_file(lock, timeout=10):
        pass
