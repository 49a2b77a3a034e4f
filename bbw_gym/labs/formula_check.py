"""The check of an exercise that is a function of numbers."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bbw_gym.labs.student_calls import Hint, as_numbers, call_answer, expect, formatted, is_close
from bbw_gym.support.arrays import Vector

Case = tuple[dict[str, Any], Any, dict[str, Any]]
"""The arguments by name, the right result, and the result of each known mistake by its hint."""


@dataclass(frozen=True)
class FormulaCheck:
    """Tries a function on random cases, and then on harder ones if there are any.

    A mistake's hint is given only if that mistake explains the results of all the cases.
    """

    draw: Callable[[np.random.Generator], Case]
    cases: int = 24
    gives_arm: bool = False
    harder: "FormulaCheck | None" = None

    def __call__(self, answer: Any) -> None:
        rng = np.random.default_rng(0)
        cases = [self.draw(rng) for _ in range(self.cases)]
        tried = [(_result(answer, case[0]), *case) for case in cases]
        for result, arguments, expected, mistakes in tried:
            if is_close(result, expected):
                continue
            fitting = [
                hint
                for hint in mistakes
                if all(is_close(each, wrong[hint]) for each, _, _, wrong in tried)
            ]
            hints = fitting or _general_hints(result, expected, [each for each, *_ in tried])
            report = f"{_call(arguments)} gave {formatted(result)}, not {formatted(expected)}."
            raise Hint(f"{report}\nHint: {hints[0]}" if hints else report)
        if self.gives_arm:
            kinds = {np.asarray(answer(*case[0].values())).dtype.kind for case in cases}
            expect(kinds <= {"i", "u"}, "an arm is used as an index, so return an integer.")
        if self.harder:
            self.harder(answer)


def _call(arguments: dict[str, Any]) -> str:
    listed = ", ".join(f"{name}={formatted(value)}" for name, value in arguments.items())
    return f"The call with {listed}"


def _result(answer: Any, arguments: dict[str, Any]) -> Vector:
    copies = copy.deepcopy(arguments)
    result = call_answer(_call(arguments), answer, *copies.values())
    for name, value in arguments.items():
        expect(
            np.array_equal(copies[name], value),
            f"it changes its argument {name}, which the caller still needs. Work on a copy.",
        )
    return as_numbers("it", result)


def _general_hints(result: Vector, expected: Any, results: list[Vector]) -> list[str]:
    """What can be said of a wrong result whose cause is not known."""
    wanted = f"the shape {np.shape(expected)}" if np.ndim(expected) else "a single number"
    hints = {
        "NaN or inf comes from a division by 0, an overflow or a mean of nothing.": (
            not np.isfinite(result).all()
        ),
        "it gives the same result whatever the arguments are.": all(
            is_close(each, result) for each in results
        ),
        f"the result has the shape {result.shape}, but {wanted} is wanted.": (
            result.shape != np.shape(expected)
        ),
    }
    return [hint for hint, present in hints.items() if present]
