"""A deferred method is compiled when it is first called, and then runs like any other."""

import numpy as np
import pytest

from bbw_gym.compiled import CompileError, Part, compile_deferred, deferred, native
from bbw_gym.compiled.compile_events import around_compiling


class Tally(Part):
    def __init__(self):
        self.sums = np.zeros(2)


class Seldom(Part):
    def __init__(self):
        self.tally, self.rng, self.place = Tally(), np.random.default_rng(0), 0

    def step(self, needed: bool) -> None:
        if needed:
            self.add(self.tally, self.rng)

    @deferred
    def add(self, tally: Tally, rng: np.random.Generator) -> None:
        tally.sums[self.place] += rng.random()


def test_it_gives_what_python_gives_and_is_checked():
    part, twin = Seldom(), Seldom()
    step = native(part.step)
    for needed in (False, True, True):
        step(needed), twin.step(needed)
    assert part.tally.sums.tolist() == twin.tally.sums.tolist() != [0, 0]
    part.place = 2
    with pytest.raises(IndexError):
        step(True)


def test_it_is_not_compiled_before_it_is_called():
    class Broken(Seldom):
        @deferred
        def add(self, tally: Tally, rng: np.random.Generator) -> None:
            self.place = 0.5

    step = native(Broken().step)
    step(False)
    for _ in range(2):
        with pytest.raises(CompileError, match=r"Broken\.add .* 'place' starts as int"):
            step(True)


def test_it_can_be_compiled_ahead():
    class Ahead(Seldom):
        pass

    part, compilations = Ahead(), []
    step = native(part.step)
    compile_deferred(part)
    with around_compiling(lambda: compilations.append(1), lambda: None):
        step(True)
    assert part.tally.sums[0] > 0
    assert not compilations
