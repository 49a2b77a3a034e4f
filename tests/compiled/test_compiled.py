import dataclasses

import numpy as np
import pytest

from bbw_gym.compiled import InterpretedWarning, Part, native, routine, why_interpreted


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


@pytest.mark.parametrize(
    ("name", "value"), [("rolls", 0.5), ("rolls", 2**63), ("rolls", "1"), ("new", None)]
)
def test_python_cannot_give_a_compiled_field_what_it_would_lose(name, value):
    dice = Dice()
    native(dice.roll)(0)
    with pytest.raises((TypeError, OverflowError, AttributeError), match=f"Dice.{name}"):
        setattr(dice, name, value)
    assert dice.rolls == 1


def test_the_arguments_of_a_users_method_are_checked():
    assert native(Dice().roll)(row=1) == Dice().roll(1)
    with pytest.raises(TypeError, match="'row'"):
        native(Dice().roll)(0.5)


def test_a_class_default_does_not_hide_a_field():
    @dataclasses.dataclass
    class Counter(Part):
        count: int = 0

        def add(self) -> None:
            self.count += 1

    counter = Counter(5)
    native(counter.add)()
    assert (counter.count, Counter.count) == (6, 0)


@pytest.mark.parametrize(
    "value", ["text", None, [1], (1, 2), 2**64, np.float32(1), np.zeros(4)[::2], np.zeros(1, "f2")]
)
def test_data_that_keeps_a_part_interpreted_is_named(value):
    dice = Dice()
    assert why_interpreted(dice) is None
    dice.extra = value
    play = Table(dice).play
    assert why_interpreted(play).startswith("Table.roll.extra holds ")
    with pytest.warns(InterpretedWarning, match=r"Table\.roll\.extra"):
        assert native(play) is play


def test_plain_python_code_is_interpreted_without_a_warning():
    dice = Dice()
    dice.label, dice.function, dice.again = "text", print, dice.roll
    assert native(dice.roll) == dice.roll
    assert all(f"Dice.{name}" in why_interpreted(dice) for name in ("label", "function", "again"))


@routine
def complain(value):
    print("got", value)
    raise ValueError("too large", value)


class Talker(Part):
    def speak(self, value: int) -> None:
        self.inner(value + 1)

    def inner(self, value):
        print("inner", value)
        complain(2 * value)


def test_inlined_code_can_print_and_raise_with_values(capsys):
    with pytest.raises(ValueError, match="too large") as caught:
        native(Talker().speak)(1)
    assert (caught.value.args[1], capsys.readouterr().out) == (4, "inner 2\ngot 4\n")


class Extremes(Part):
    def __init__(self):
        self.results = np.zeros(3)

    def find(self, a: float, b: float) -> None:
        self.results[0], self.results[1], self.results[2] = min(a, b), max(a, b), a**2


@pytest.mark.parametrize("pair", [(-1.5, 2.0), (np.nan, 1.0), (0.0, -0.0), (np.inf, 3.0)])
def test_min_max_and_squares_of_floats_are_pythons(pair):
    part = Extremes()
    for a, b in (pair, pair[::-1]):
        native(part.find)(a, b)
        assert str(part.results.tolist()) == str([min(a, b), max(a, b), a**2])
