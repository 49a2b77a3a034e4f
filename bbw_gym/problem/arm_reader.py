"""Reading the arm that a user means by a name or a number, where names can be numbers too."""

import numbers
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bbw_gym.problem.input_checks import composed
from bbw_gym.support import checks


class UnknownArmError(ValueError):
    """A name or an index that no arm has."""


class ArmReader:
    """Reads the answers of one policy, or one list of arms. Text is always a name.

    Its numbers are all indices, which count from ``first``, or all names, as 3 is for an arm called
    "3". Unless ``numbers_are`` says which, it is the reading that fits them. If both fit and give
    different arms, they are refused. Once only one has fitted, it holds for later answers too.

    >>> ArmReader(3, ("1", "2", "3")).read([3, 1]), ArmReader(3, ("1", "2", "3")).read([0, 1])
    ([2, 0], [0, 1])
    """

    def __init__(
        self, arms: int, names: Sequence[str], numbers_are: str = "", first: int = 0
    ) -> None:
        self.arms, self.names, self.numbers_are, self.first = arms, names, numbers_are, first

    @classmethod
    def for_policy(cls, policy: Any, arms: int, names: Sequence[str]) -> "ArmReader":
        """A model predicts labels, so its numbers are names if all the arms' names are numbers.

        A classifier whose classes are just the indices, and are not the names, predicts indices.
        """
        reader = cls(arms, names)
        if hasattr(policy, "predict") and len(reader._by_value) == arms:
            classes = getattr(policy, "classes_", ())
            has_indices = isinstance(classes, np.ndarray) and classes.tolist() == list(range(arms))
            is_encoded = has_indices and set(reader._by_value) != set(range(arms))
            reader.numbers_are = "indices" if is_encoded else "names"
        return reader

    @cached_property
    def _by_name(self) -> dict[str, int]:
        exact = {name: arm for arm, name in enumerate(self.names)}
        return {composed(name): arm for name, arm in exact.items()} | exact

    @cached_property
    def _by_value(self) -> dict[float, int]:
        """The arms whose names are numbers, as Python writes them."""
        values = ((_value(name), arm) for arm, name in enumerate(self.names))
        return {value: arm for value, arm in values if value is not None}

    def read(self, answers: Iterable[Any]) -> list[int]:
        """The arm, counted from 0, that each answer stands for."""
        answers = [a.item() if isinstance(a, np.generic | np.ndarray) else a for a in answers]
        as_names = self._are_names([a for a in answers if isinstance(a, numbers.Real)])
        return [self._arm(answer, as_names) for answer in answers]

    def _are_names(self, values: list[Any]) -> bool:
        if values and self._by_value and not self.numbers_are:
            fit_names = all(value in self._by_value for value in values)
            fit_indices = all(v % 1 == 0 and 0 <= v - self.first < self.arms for v in values)
            if fit_names != fit_indices:
                self.numbers_are = "names" if fit_names else "indices"
            for value in values if fit_names and fit_indices else ():
                if (arm := self._by_value[value]) != value - self.first:
                    raise ValueError(
                        f"{value!r} is ambiguous: it could be the arm called {self.names[arm]!r}, "
                        f"or the index of the arm called {self.names[int(value) - self.first]!r}. "
                        "Give the arm's name as text"
                    )
        return self.numbers_are == "names"

    def _arm(self, answer: Any, as_name: bool) -> int:
        if isinstance(answer, str) and self.names:
            arm = self._by_name.get(answer, self._by_name.get(composed(answer)))
        elif as_name and isinstance(answer, numbers.Real):
            arm = self._by_value.get(answer)  # type: ignore[call-overload]
        else:
            index = int(answer) if isinstance(answer, bool) else answer
            last = self.first + self.arms - 1
            fault = f"an answer must be an arm from {self.first} to {last}, not {answer!r}"
            if not isinstance(index, int | float) or index % 1 or index < self.first:
                raise ValueError(fault)
            if index > last:
                raise UnknownArmError(fault)
            return int(index) - self.first
        if arm is None:
            raise UnknownArmError(checks.unknown("arm", answer, self.names))
        return arm


def _value(name: str) -> float | None:
    if name.lower() in ("false", "true"):
        return float(name.lower() == "true")
    try:
        value = int(name) if name.removeprefix("-").isdecimal() else float(name)
    except ValueError:
        return None
    return value if value == value else None
