"""An instance: the truth about one world, which survives every reset."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from bbw_gym.problem import Problem
from bbw_gym.problem.policies import Policies
from bbw_gym.support import checks
from bbw_gym.support.arrays import Mask, Matrix, Observation, Vector
from bbw_gym.worlds.sources import Rows, Source, table


@dataclass(frozen=True)
class Instance:
    """Mean rewards (contexts x arms, scaled to [0, 1]) and whatever structure goes with them.

    Regret is against the best of the ``policies``. Without them it is against the best arm of each
    context if agents are given a ``context_space``, and otherwise against the best fixed arm.
    """

    means: Matrix
    graph: Mask | None = None
    features: Matrix | None = None
    policies: Policies | None = None
    observations: Observation = field(default_factory=lambda: np.ones((1, 1), np.float32))
    context_thresholds: Vector | None = None  # cumulative probabilities; None means uniform
    arm_names: tuple[str, ...] = ()
    source: Callable[[Rows, int], Source] = table  # makes an episode's rounds, from its seed
    context_space: spaces.Box | None = None  # for the problem; policies imply a plain one

    def rows(self, problem: Problem) -> Rows:
        features = np.zeros((problem.arms, 0)) if problem.features is None else problem.features
        by_context = problem.policies is None and self.context_space is not None
        nobody = np.zeros((len(self.means), 0), np.int64)
        return Rows(
            self.means,
            self.means.max(axis=1),
            self.observations,
            np.ascontiguousarray(np.broadcast_to(features, (len(self.means), *features.shape))),
            nobody if by_context else problem.advice_table(self.observations),
            np.zeros(0) if self.context_thresholds is None else self.context_thresholds,
        )


@dataclass(frozen=True)
class Workshop:
    """What every world has to hand when it builds its instance."""

    rng: np.random.Generator
    reward_range: tuple[float, float]
    replayed: Matrix | None  # the table of the schedule 'table'

    def scaled(self, what: str, rewards: Any, *axes: str) -> Matrix:
        return checks.scaled(what, checks.array(what, rewards, *axes), self.reward_range)

    def gap(self, gap: float | None, default: float = 0.125) -> float:
        """The user's gap, which is in units of reward, as a share of the reward range."""
        span = self.reward_range[1] - self.reward_range[0]
        return default if gap is None else checks.real("gap", gap, 0, span) / span

    def one_best_arm(self, contexts: int, arms: int, gap: float) -> Matrix:
        """In each context a random arm has the mean (1 + gap) / 2, and the rest (1 - gap) / 2."""
        checks.cells("the table of means", contexts, arms)
        means = np.full((contexts, arms), (1 - gap) / 2)
        means[np.arange(contexts), self.rng.integers(arms, size=contexts)] = (1 + gap) / 2
        return means

    def arm_means(self, means: Any, arms: int | None, gap: float | None, default: int) -> Matrix:
        """The one row of means of a world without contexts, explicit, replayed or generated."""
        if means is None and arms is None and gap is None and self.replayed is not None:
            table = checks.scaled("table", self.replayed, self.reward_range)
            return np.atleast_2d(table.reshape(-1, table.shape[-1]).mean(axis=0))
        if means is None:
            return self.one_best_arm(1, arm_count(arms, default), self.gap(gap))
        not_generated("means", arms=arms, gap=gap)
        return self.scaled("means", means, "arms")[np.newaxis]


def arm_count(arms: int | None, default: int) -> int:
    return checks.whole("arms", default if arms is None else arms, 2, checks.MAX_ARMS)


def not_generated(explicit: str, **keywords: object) -> None:
    """Refuse keywords that only a generated instance would read."""
    for name, value in keywords.items():
        if value is not None:
            raise ValueError(
                f"{name} describes a generated instance and {explicit} an explicit one; "
                "give one or the other"
            )
