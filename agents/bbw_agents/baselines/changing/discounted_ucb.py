"""Discounted UCB."""

import math

import numpy as np

from bbw_agents.baselines.planned_horizon import planned_horizon
from bbw_agents.baselines.stochastic.ucb import write_upper_bounds
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import scale, total
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.ignored_parameters import GIVEN, ignores


class DiscountedUCB(Part):
    """UCB on averages in which a reward's weight shrinks by the factor gamma in each round.

    An arm whose weights sum to N_i has the index

        its weighted mean + 2 sqrt(xi ln(sum N) / N_i).

    For U ``changes`` in T rounds, the default gamma is 1 - sqrt(U / T) / 4.

    With xi above 1/2, the paper bounds the dynamic regret by about sqrt(U T) ln T. The rule is
    reconstructed, and the default xi is a smaller one that did well on generated instances, so that
    is not claimed for this code. A late reward starts to fade when it arrives.

    Reference: Garivier and Moulines (2011).
    """

    STATE = ("counts", "losses")

    @ignores("changes", gamma=GIVEN)
    def __init__(
        self, problem: Problem, *, changes: int = 1, gamma: float | None = None, xi: float = 0.01
    ) -> None:
        often = min(1.0, checks.whole("changes", changes, 1) / planned_horizon(problem))
        self.gamma = checks.positive(
            "gamma", 1 - math.sqrt(often) / 4 if gamma is None else gamma, 1
        )
        self.xi = checks.real("xi", xi, 0)
        self.counts = np.zeros(problem.arms)
        self.losses = np.zeros(problem.arms)
        self.indices = np.zeros(problem.arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        width = 4 * self.xi * math.log(max(1.0, total(self.counts)))
        write_upper_bounds(self.counts, self.losses, width, self.indices)
        decision.maximise(self.indices, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        scale(self.counts, self.gamma)
        scale(self.losses, self.gamma)
        self.counts[decision.arm] += 1
        self.losses[decision.arm] += feedback.losses[decision.arm]
