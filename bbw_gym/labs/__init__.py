"""Checks for the teaching labs in ``examples/labs``. They hold worked numbers, not solutions."""

from typing import Any

from bbw_gym.labs.behaviour import BEHAVIOUR
from bbw_gym.labs.worked import WORKED
from bbw_gym.support import checks


def check(answer: Any, *helpers: Any) -> None:
    """Try a student's function or class, found by its name, and raise a hint if it is wrong."""
    name = checks.one_of("exercise", getattr(answer, "__name__", answer), [*WORKED, *BEHAVIOUR])
    try:
        if name in BEHAVIOUR:
            BEHAVIOUR[name](answer, *helpers)
        for case in WORKED.get(name, []):
            case.run(answer)
    except NotImplementedError:
        raise AssertionError(f"{name} is not written yet: fill in the marked lines.") from None
    print(f"{name} passes.")
