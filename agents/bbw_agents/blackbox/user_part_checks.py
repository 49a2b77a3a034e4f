"""Checks around parts that users write, so that a mistake is named where it is made."""

import copy
from typing import Any

import numpy as np

from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector


class CheckedPart:
    """A user's learner or stable base, whose every distribution is checked."""

    def __init__(self, what: str, build: Any, argument: object, size: int, *required: str) -> None:
        """Build the part from ``argument``. ``what`` is the parameter that it was given as."""
        if not callable(build):
            raise TypeError(f"{what} must be a class or a function that builds one, not {build!r}")
        self.part, self.size = build(argument), size
        require(self.part, "restart", "distribution", "update", *required)

    def try_out(self, *arguments: float) -> None:
        """Check one distribution from a copy, so that the part itself is left unchanged."""
        try:
            trial = copy.deepcopy(self.part)
            trial.restart(0)
            chances = trial.distribution(*arguments)
        except Exception:
            return  # it cannot run outside a round, so it is first checked in round 1
        self._checked(chances)

    def restart(self, candidate: int) -> None:
        self.part.restart(candidate)

    def distribution(self, *arguments: float) -> Vector:
        return self._checked(self.part.distribution(*arguments))

    def _checked(self, returned: Any) -> Vector:
        what = f"{type(self.part).__name__}.distribution()"
        chances = checks.array(what, returned, "policies")
        checks.everywhere(what, chances, chances >= 0, "a probability cannot be negative")
        if len(chances) != self.size or abs(chances.sum() - 1) > 1e-6:
            raise ValueError(
                f"{what} must return {self.size} probabilities that sum to 1, "
                f"not {len(chances)} that sum to {chances.sum():g}"
            )
        return chances / float(chances.sum())


class CheckedLearner(CheckedPart):
    """A user's ``Learner``."""

    def __init__(self, build: Any, size: int) -> None:
        super().__init__("learner", build, size, size)
        self.try_out()

    def update(self, estimates: Vector) -> None:
        self.part.update(np.copy(estimates))  # it may keep or change what it is given


class CheckedBase(CheckedPart):
    """A user's ``StableBase``, whose constants are checked too."""

    def __init__(self, build: Any, problem: Problem) -> None:
        super().__init__("base", build, problem, problem.policy_count, "skip", "c1", "c2")
        self.c1, self.c2 = checks.positive("c1", self.part.c1), checks.real("c2", self.part.c2, 0)
        self.try_out(1.0)

    def update(self, decision: Decision, feedback: Feedback) -> None:
        self.part.update(decision, feedback)

    def skip(self, decision: Decision) -> None:
        self.part.skip(decision)


def require(part: Any, *names: str) -> None:
    """Refuse a part that lacks any of these attributes."""
    if missing := [name for name in names if not hasattr(part, name)]:
        raise TypeError(
            f"{type(part).__name__} lacks {', '.join(missing)}; it needs {', '.join(names)}"
        )
