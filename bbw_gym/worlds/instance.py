"""An instance: the truth about one world, which survives every reset unless it is redrawn."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from bbw_gym.problem import Problem
from bbw_gym.problem.policies import Policies
from bbw_gym.support import checks
from bbw_gym.support.arrays import Mask, Matrix, Observation, Vector
from bbw_gym.support.axis_labels import names_of
from bbw_gym.worlds.simulation.redraws import BestPolicy, Redraw, UniformMeans
from bbw_gym.worlds.simulation.sources import InstanceTables, Source, table

DEFAULT_HORIZON = 10_000


@dataclass(frozen=True)
class Instance:
    """Mean rewards (contexts x arms, scaled to [0, 1]) and whatever structure goes with them.

    Regret is against the best of the ``policies``. Without them it is against the best arm of each
    context if there is a ``context_space`` or a ``theta``, and else against the best fixed arm.
    """

    means: Matrix
    graph: Mask | None = None
    features: Matrix | None = None
    policies: Policies | None = None
    observations: Observation = field(default_factory=lambda: np.ones((1, 1), np.float32))
    context_thresholds: Vector | None = None  # cumulative probabilities; None means uniform
    arm_names: tuple[str, ...] = ()
    source: Callable[[InstanceTables, int], Source] = (
        table  # makes an episode's rounds, from its seed
    )
    context_space: spaces.Box | None = None  # for the problem; policies imply a plain one
    theta: Vector = field(default_factory=lambda: np.zeros(0))  # if arms' features are observed
    redraw: Callable[[InstanceTables, np.random.Generator], Redraw] | None = (
        None  # if it was generated
    )
    rounds: int | None = None  # the most that the source has
    code: Callable[..., Any] | None = None  # a user's function that the source calls
    chosen: Mapping[str, Any] = field(default_factory=dict)  # keywords, with defaults filled in

    def rows(self, problem: Problem) -> InstanceTables:
        observed = self.context_space is not None or problem.arm_features
        by_context = problem.policies is None and observed
        nobody = np.zeros((len(self.means), 0), np.int64)
        return InstanceTables(
            self.means,
            self.means.max(axis=1),
            self.observations,
            self.theta,
            nobody if by_context else problem.advice_table(self.observations),
            np.zeros(0) if self.context_thresholds is None else self.context_thresholds,
        )


@dataclass(frozen=True)
class Workshop:
    """What every world has to hand when it builds its instance."""

    rng: np.random.Generator
    reward_range: tuple[float, float]
    replayed: Matrix | None  # the table of the schedule 'table'
    horizon: int | None  # if the user gave one
    redraws: bool

    @property
    def span(self) -> float:
        return self.reward_range[1] - self.reward_range[0]

    def horizon_for(self, instance: Instance) -> int:
        """The user's horizon. By default it is as many rounds as they gave, if they gave any."""
        if self.horizon is None:
            given = instance.rounds if self.replayed is None else len(self.replayed)
            return given or DEFAULT_HORIZON
        if instance.rounds is not None and instance.rounds < self.horizon:
            raise ValueError(
                f"features has {instance.rounds:,} rounds, "
                f"too few for a horizon of {self.horizon:,}"
            )
        return self.horizon

    def scaled(self, what: str, rewards: Any, *axes: str) -> Matrix:
        return checks.scaled(what, checks.array(what, rewards, *axes), self.reward_range)

    def gap(self, gap: float | None, default: float = 0.125) -> float:
        """The user's gap, which is in units of reward, as a share of the reward range."""
        return default if gap is None else checks.real("gap", gap, 0, self.span) / self.span

    def generated(
        self,
        means: str | None,
        contexts: int,
        arms: int,
        gap: float | None,
        usual_gap: float = 0.125,
    ) -> Instance:
        """Uniform means, or in each context one arm at (1 + gap) / 2 and the rest a gap lower."""
        checks.cells("the table of means", contexts, arms)
        if means is not None:
            checks.one_of("law of the means", means, ["uniform"])
            if gap is not None:
                raise ValueError("means='uniform' draws the gaps too, so it takes no gap")
            uniform = self.rng.random((contexts, arms))
            return Instance(uniform, redraw=UniformMeans, chosen={"arms": arms})
        gap = self.gap(gap, usual_gap)
        table = np.full((contexts, arms), (1 - gap) / 2)
        table[np.arange(contexts), self.rng.integers(arms, size=contexts)] = (1 + gap) / 2
        return Instance(table, redraw=BestPolicy, chosen={"arms": arms, "gap": gap * self.span})

    def plain_arms(self, means: Any, arms: int | None, gap: float | None, default: int) -> Instance:
        """The one row of means of a world without contexts, explicit, replayed or generated."""
        if means is None and arms is None and gap is None and self.replayed is not None:
            table = checks.scaled("table", self.replayed, self.reward_range)
            return Instance(np.atleast_2d(table.reshape(-1, table.shape[-1]).mean(axis=0)))
        if isinstance(means, str | None):
            return self.generated(means, 1, arm_count(arms, default), gap)
        not_generated("means", arms=arms, gap=gap)
        return Instance(self.scaled("means", means, "arms")[np.newaxis], arm_names=names_of(means))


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
