"""Compiled and interpreted code give the same result, or an error names the cause."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bbw_gym.compiled import CompileError, Part, native

SOURCE = """
class Made(Part):
    LIMIT = 3

    def __init__(self):
        self.x = {start}
        self.fixed = np.zeros(2)
        self.fixed.flags.writeable = False
        self.link = Other().double

    def step(self, n: int){result}:
        {statement}
        return self.x

    def helper(self, a, b=2, *, c=0.25):
        return a + 10 * b + 100 * c
"""
RANK = {bool: 0, int: 1, float: 2}
VALUES = ["True", "n > 1", "3", "n // 2", "0.5", "n / 4", "self.x + n", "self.x * 0.5"]


class Other(Part):
    def double(self, n: int) -> int:
        return 2 * n


def made(start="0.0", statement="pass", result="float"):
    names = {"Part": Part, "np": np, "Other": Other}
    result = result and f" -> {result}"
    exec(SOURCE.format(start=start, statement=statement, result=result), names)
    return names["Made"]


def history(part, step):
    return [(step(n), part.x) for n in (1, 2, 7)]


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(
    start=st.sampled_from([False, 0, -2, 0.0, 1.5]),
    value=st.sampled_from(VALUES),
    result=st.sampled_from([float, int, bool]),
)
@example(start=0, value="self.x + 0.5", result=float)
@example(start=False, value="3", result=int)
@example(start=1.5, value="0.5", result=int)
def test_a_generated_part_agrees_or_is_refused_for_the_right_reason(start, value, result):
    cls = made(start, f"self.x = {value}", result.__name__)
    interpreted, compiled, probe = cls(), cls(), cls()
    if RANK[type(probe.step(1))] > RANK[type(start)]:
        with pytest.raises(CompileError, match=r"Made\.step .* field 'x'"):
            native(compiled.step)
    elif RANK[type(start)] > RANK[result]:
        with pytest.raises(CompileError, match=r"Made\.step .* annotation"):
            native(compiled.step)
    else:
        assert history(compiled, native(compiled.step)) == history(interpreted, interpreted.step)


def test_keywords_and_defaults_reach_a_method():
    cls = made(statement="self.x = self.helper(n) * self.helper(b=n, a=1) + self.helper(0, c=n)")
    interpreted, compiled = cls(), cls()
    assert history(compiled, native(compiled.step)) == history(interpreted, interpreted.step)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"result": ""}, "step .* result needs one of the annotations"),
        ({"statement": "self.late = 1"}, "step .* 'late'.*__init__"),
        ({"statement": "self.x = self.LIMIT"}, "step .* 'LIMIT'.*class attribute"),
        ({"statement": "self.fixed[0] = 1"}, "step .*readonly"),
        ({"statement": "self.fixed = np.ones(2)"}, "step .* 'fixed'.* in place"),
        ({"statement": "self.x = self.link(0.5)"}, r"step .* takes \(int\).* given \(float\)"),
        ({"statement": "self.x = self.link(n=1)"}, "step .* by position"),
        ({"statement": "self.helper(1, d=1)"}, "step .* helper.*'d'"),
        ({"statement": "self.helper(self)"}, "helper cannot be compiled: .*add"),
        ({"statement": "self.step(n - 1)"}, "step .* calls itself"),
        ({"statement": "self.x = unknown"}, "step .* 'unknown'"),
    ],
)
def test_a_broken_rule_is_named_in_one_line(changes, cause):
    with pytest.raises(CompileError, match=rf"^Made\.{cause}") as caught:
        native(made(**changes)().step)
    assert "\n" not in str(caught.value)
