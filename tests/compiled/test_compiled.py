import os
import subprocess
import sys

import numpy as np
import pytest

from bbw_gym.compiled import Part, native

PROGRAM = """
from bbw_gym.compiled import Part, native
from helper import factor

class Scaler(Part):
    def scale(self, x: float) -> float:
        return factor() * x

print(native(Scaler().scale)(1.0))
"""
HELPER = "from bbw_gym.compiled import routine\n@routine\ndef factor():\n    return {}\n"


class Dice(Part):
    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.rolls = 0
        self.totals = np.zeros((2, 3))

    def roll(self, row: int) -> float:
        if row < 0:
            raise ValueError("a negative row")
        self.rolls += 1
        self.totals[row, 2] += self.rng.random()
        return self.totals[row, 2]


class Table(Part):
    def __init__(self, dice):
        self.roll = dice.roll

    def play(self, row: int) -> float:
        return self.roll(row)


def test_compiled_and_interpreted_calls_share_one_state():
    dice = Dice()
    calls = [dice.roll, native(dice.roll), native(Table(dice).play), dice.roll]
    assert [call(1) for call in calls] == np.random.default_rng(0).random(4).cumsum().tolist()
    assert dice.rolls == 4


def test_an_exception_crosses_an_indirect_call():
    with pytest.raises(ValueError, match="a negative row"):
        native(Table(Dice()).play)(-1)


def test_an_array_that_compiled_code_uses_cannot_be_replaced():
    dice = Dice()
    native(dice.roll)
    with pytest.raises(AttributeError, match="in place"):
        dice.totals = np.zeros((1, 1))


def run(folder, **environment):
    command = [sys.executable, "-B", "program.py"]
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)


def test_the_cache_is_used_and_notices_an_edit_in_another_file(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "helper.py").write_text(HELPER.format(2.0))
    assert run(tmp_path) == "2.0\n"
    assert "data loaded" in run(tmp_path, NUMBA_DEBUG_CACHE="1")
    (tmp_path / "helper.py").write_text(HELPER.format(3.0))
    assert run(tmp_path) == run(tmp_path, NUMBA_DISABLE_JIT="1") == "3.0\n"


def test_code_compiles_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "helper.py").write_text(HELPER.format(2.0))
    blocked = tmp_path / "__pycache__"
    blocked.write_text("a file where the folder should be")
    assert run(tmp_path, XDG_CACHE_HOME=str(blocked), NUMBA_CACHE_DIR=str(blocked)) == "2.0\n"
