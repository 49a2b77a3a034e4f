"""Checks around parts that users write, so that a mistake is named where it is made."""

import copy
from typing import Any

import numpy as np

from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector


class Guarded:
    """A user's learner or stable base, whose every distribution is checked."""

    def __init__(self, part: Any, size: int, *required: str) -> None:
        require(part, "restart", "distribution", "update", *required)
        self.part = part
        self.size = size

    def try_out(self, *arguments: float) -> None:
        """Ask a copy for one distribution, so that the part itself hears of nothing."""
        try:
            trial = copy.deepcopy(self.part)
            trial.restart(0)
            chances = trial.distribution(*arguments)
        except Exception:
            return  # it cannot be tried out of turn, and is checked in its first round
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


class GuardedLearner(Guarded):
    """A user's ``Learner``."""

    def __init__(self, part: Any, size: int) -> None:
        super().__init__(part, size)
        self.try_out()

    def update(self, estimates: Vector) -> None:
        self.part.update(np.copy(estimates))  # it may keep or change what it is given


class GuardedBase(Guarded):
    """A user's ``StableBase``, whose constants are checked too."""

    def __init__(self, part: Any, size: int) -> None:
        super().__init__(part, size, "skip", "c1", "c2")
        self.c1, self.c2 = checks.positive("c1", part.c1), checks.real("c2", part.c2, 0)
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


def built(what: str, build: Any, argument: object) -> Any:
    """The part that a user's class or function builds. ``what`` is its parameter's name."""
    if not callable(build):
        raise TypeError(f"{what} must be a class or a function that builds one, not {build!r}")
    return build(argument)
