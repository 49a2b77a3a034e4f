"""The check of an exercise that is a function of numbers."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bbw_gym.labs.hints import Hint, attempt, expect, numbers, same, shown
from bbw_gym.support.arrays import Vector

Case = tuple[dict[str, Any], Any, dict[str, Any]]
"""The arguments by name, the right result, and the result of each known mistake by its hint."""


@dataclass(frozen=True)
class Formula:
    """Tries a function on random cases, and then on harder ones if there are any.

    A mistake's hint is given only if that mistake explains the results of all the cases.
    """

    draw: Callable[[np.random.Generator], Case]
    cases: int = 24
    gives_arm: bool = False
    harder: "Formula | None" = None

    def __call__(self, answer: Any) -> None:
        rng = np.random.default_rng(0)
        cases = [self.draw(rng) for _ in range(self.cases)]
        tried = [(_result(answer, case[0]), *case) for case in cases]
        for result, arguments, expected, mistakes in tried:
            if same(result, expected):
                continue
            fitting = [
                hint
                for hint in mistakes
                if all(same(each, wrong[hint]) for each, _, _, wrong in tried)
            ]
            hints = fitting or _symptoms(result, expected, [each for each, *_ in tried])
            report = f"{_call(arguments)} gave {shown(result)}, not {shown(expected)}."
            raise Hint(f"{report}\nHint: {hints[0]}" if hints else report)
        if self.gives_arm:
            kinds = {np.asarray(answer(*case[0].values())).dtype.kind for case in cases}
            expect(kinds <= {"i", "u"}, "an arm is used as an index, so return an integer.")
        if self.harder:
            self.harder(answer)


def _call(arguments: dict[str, Any]) -> str:
    listed = ", ".join(f"{name}={shown(value)}" for name, value in arguments.items())
    return f"The call with {listed}"


def _result(answer: Any, arguments: dict[str, Any]) -> Vector:
    lent = copy.deepcopy(arguments)
    result = attempt(_call(arguments), answer, *lent.values())
    for name, value in arguments.items():
        expect(
            np.array_equal(lent[name], value),
            f"it changes its argument {name}, which the caller still needs. Work on a copy.",
        )
    return numbers("it", result)


def _symptoms(result: Vector, expected: Any, results: list[Vector]) -> list[str]:
    """What can be said of a wrong result whose cause is not known."""
    wanted = f"the shape {np.shape(expected)}" if np.ndim(expected) else "a single number"
    symptoms = {
        "NaN or inf comes from a division by 0, an overflow or a mean of nothing.": (
            not np.isfinite(result).all()
        ),
        "it gives the same result whatever the arguments are.": all(
            same(each, result) for each in results
        ),
        f"the result has the shape {result.shape}, but {wanted} is wanted.": (
            result.shape != np.shape(expected)
        ),
    }
    return [hint for hint, present in symptoms.items() if present]
