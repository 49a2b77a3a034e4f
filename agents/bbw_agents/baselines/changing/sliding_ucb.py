"""Sliding-window UCB."""

import math

import numpy as np

from bbw_agents.baselines.planned_horizon import planned_horizon
from bbw_agents.baselines.stochastic.ucb import write_upper_bounds
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import fill
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.ignored_parameters import GIVEN, ignores

MAX_WINDOW = 20_000_000  # above the default window at the longest horizon


class SlidingUCB(Part):
    """UCB on the last ``window`` rewards alone.

    In round t, an arm with N rewards in the window has the index

        their mean + sqrt(xi ln(min(t, window)) / N).

    For U ``changes`` in T rounds, the default window is 2 sqrt(T ln T / U).

    With xi above 1/2, the paper bounds the dynamic regret by about sqrt(U T ln T). The rule is
    reconstructed, and the default xi is a smaller one that did well on generated instances, so that
    is not claimed for this code. A late reward enters the window when it arrives.

    Reference: Garivier and Moulines (2011).
    """

    STATE = ("rounds", "played", "suffered", "counts", "losses")
    INDICES = {"played": "counts"}

    @ignores("changes", window=GIVEN)
    @ignores("xi", window=1)
    def __init__(
        self, problem: Problem, *, changes: int = 1, window: int | None = None, xi: float = 0.06
    ) -> None:
        horizon, changes = planned_horizon(problem), checks.whole("changes", changes, 1)
        if window is None:
            window = math.ceil(2 * math.sqrt(horizon * math.log(horizon) / changes))
        window = checks.whole("window", window, 1, MAX_WINDOW)
        self.xi = checks.real("xi", xi, 0)
        self.rounds = 0
        self.played = np.zeros(window, np.int64)  # a circular buffer of the window's arms
        self.suffered = np.zeros(window)  # the loss of each of those plays
        self.counts = np.zeros(problem.arms)
        self.losses = np.zeros(problem.arms)
        self.indices = np.zeros(problem.arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        width = self.xi * math.log(min(self.rounds + 1, len(self.played)))
        write_upper_bounds(self.counts, self.losses, width, self.indices)
        decision.maximise(self.indices, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        arm, slot = decision.arm, self.rounds % len(self.played)
        if self.rounds >= len(self.played):
            self.counts[self.played[slot]] -= 1
            self.losses[self.played[slot]] -= self.suffered[slot]
        self.played[slot], self.suffered[slot] = arm, feedback.losses[arm]
        self.counts[arm] += 1
        self.losses[arm] += feedback.losses[arm]
        self.rounds += 1
        if slot == len(self.played) - 1:
            self.sum_afresh()

    def sum_afresh(self) -> None:
        """Sum the window again, since subtracting a huge loss leaves a large rounding error."""
        fill(self.losses, 0.0)
        for slot in range(len(self.played)):
            self.losses[self.played[slot]] += self.suffered[slot]
