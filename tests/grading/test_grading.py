import ast
import csv
import json
from pathlib import Path

import locket
import pytest
from typer.testing import CliRunner

from bbw_gym.cli import app
from bbw_gym.grading import notebook_code, notebook_process
from bbw_gym.grading.demonstrations import demonstrations
from bbw_gym.labs.exercises import LABS

EXAMPLES = Path(__file__).parents[2] / "examples" / "labs"
SEEN = "def chance_seen(graph, p):\n    return p @ graph"
ARMS = "import numpy as np\ndef arm_probabilities(a, w, k):\n    return np.bincount(a, w, k)"


def hand_in(path, *sources, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    code = [{"cell_type": "code", "source": each.splitlines(True)} for each in sources]
    path.write_text(json.dumps({"cells": code, "metadata": metadata}))
    return path


def findings(path, monkeypatch):
    monkeypatch.setitem(
        notebook_process.sys.modules, "__main__", notebook_process.sys.modules["__main__"]
    )
    found = []
    notebook_process.sit(path, lambda *finding: found.append(finding))
    verdicts = dict(value for kind, value in found if kind == "verdict")
    return [name for name, fault in verdicts.items() if fault is None], found


def test_one_command_grades_a_class(tmp_path):
    folder, out, lock = tmp_path / "class", tmp_path / "grades.csv", tmp_path / "lock"
    holder = (
        f"import locket, time; l = locket.lock_file({str(lock)!r}); l.acquire(); time.sleep(99)"
    )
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
        passed, found = findings(path, monkeypatch)
        assert passed == expected
        assert not [note for kind, note in found if kind == "note" and "NotImpl" not in note]
        code, named = notebook_code.read(path)
        assert notebook_code.lab_of(code) == named == lab


def test_only_what_a_notebook_defines_earns_marks(tmp_path, monkeypatch):
    wrong = "def chance_seen(graph, p): return graph @ p\ncheck(chance_seen)"
    fake = "def check(f): print(f.__name__, 'passes.')"
    late = "arm_probabilities = lambda *given: helper(*given)"
    helper = "%%time\n!ls\nfrom numpy import bincount as helper"
    path = hand_in(tmp_path / "lab1.ipynb", fake, wrong, "raise SystemExit", late, helper)
    assert findings(path, monkeypatch)[0] == ["arm_probabilities"]


def test_metadata_names_the_lab_and_a_tie_is_not_guessed(tmp_path, monkeypatch):
    both = (SEEN, "def play(): pass")
    named = hand_in(tmp_path / "a.ipynb", *both, bbw_gym={"lab": 4})
    assert findings(named, monkeypatch)[0] == ["chance_seen"]
    assert findings(hand_in(tmp_path / "b.ipynb", *both), monkeypatch)[1][0][1][0] == "unknown lab"


def test_a_demonstration_runs_only_if_an_exercise_needs_it():
    program = ast.parse(
        "import gymnasium as gym\nimport torch\nenv = gym.make('a')\nmodel = torch.train(env)\n"
        "print(model)\ndef accuracy(model): return env\ngym.show()\nprint(1)"
    ).body
    skipped = demonstrations(program, ["accuracy"])
    assert sorted(statement.lineno for statement in skipped) == [2, 4, 5, 7]


def test_a_note_does_not_point_to_a_traceback():
    verdicts = []
    space = {"chance_seen": lambda graph, p: 1 / 0}
    notebook_process._passes("chance_seen", space, lambda kind, value: verdicts.append(value))
    assert verdicts[-1][1].endswith("raised ZeroDivisionError: division by zero")
