"""Exploration floors: how often each policy must be seen, whatever the learner thinks of it.

A policy that trails the leader by D after t rounds is seen with a probability of about

    tsallis t / (D + width)^2 + barrier / (D + width).

In a stochastic world D grows linearly, so this falls as 1/t and costs logarithmic regret, even
where several policies tie for best. The second term keeps one importance-weighted sample from
moving a deficit by more than a fraction of itself. ``width`` is of the order of the worst-case
regret: a smaller deficit is no evidence at all.
"""

import math
from typing import Protocol

import numpy as np

from bbw_agents.protocols import Estimator
from bbw_gym.agent.algorithm import Decision
from bbw_gym.compiled import Part, routine
from bbw_gym.compiled.numerics import total
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector

# Fitted on generated instances; docs/blackbox.md has the method.
BARRIER = 1.5
TSALLIS = 0.04
WEAK_TSALLIS = 0.5  # times ln n


class Floor(Protocol):
    root: int  # worst-case regret grows as t^(1 - 1/root)

    def width(self, round: int) -> float: ...

    def fill(
        self, decision: Decision, round: int, deficits: Vector, margin: float, chances: Vector
    ) -> None:
        """Write each policy's probability. ``margin`` is the candidate's lead over the rest."""


@routine
def need(distance: float, tsallis: float, barrier: float) -> float:
    inverse = 1 / distance
    return inverse * (tsallis * inverse + barrier)


class DeficitFloor(Part):
    """Each policy explores for itself, sharing the work with others that reveal the same.

    Sharing suits policies that trail about equally. One that is much closer to the lead than the
    average would be thrown past the leader by the others' rare samples, so it takes on more of its
    own exploration. Together these extra shares come to at most ``dimension``.
    """

    STATE = ()

    def __init__(self, estimator: Estimator, height: float = 1.0) -> None:
        self.root = 2
        self.estimator = estimator
        self.tsallis, self.barrier = height * TSALLIS, height * BARRIER

    def width(self, round: int) -> float:
        return 0.4 * math.sqrt(self.estimator.dimension * round)

    def fill(
        self, decision: Decision, round: int, deficits: Vector, margin: float, chances: Vector
    ) -> None:
        shares = self.estimator.shares(decision)
        width, tsallis, barrier = self.width(round), self.tsallis * round, self.barrier
        per_average = len(deficits) / (total(deficits) + 1e-300)
        for i in range(len(chances)):  # for now, how close to the lead
            chances[i] = max(0.0, 1 - (deficits[i] + width) * per_average) ** 2
        allowed = self.estimator.dimension / max(self.estimator.dimension, total(chances))
        for i in range(len(chances)):
            share = shares[i] + max(0.0, 1 - shares[i]) * allowed * chances[i]
            chances[i] = share * need(deficits[i] + width, tsallis, barrier)


class DominatingFloor(Part):
    """On a weakly observable graph a dominating set explores for all, by the candidate's lead."""

    STATE = ()

    def __init__(self, problem: Problem, height: float = 1.0) -> None:
        explorers = problem.feedback_graph.dominating_set
        self.root = 3
        self.explorers = np.bincount(explorers, minlength=problem.arms).astype(np.float64)
        self.size = len(explorers) * math.log(problem.arms)
        self.tsallis, self.barrier = (
            height * WEAK_TSALLIS * math.log(problem.arms),
            height * BARRIER,
        )

    def width(self, round: int) -> float:
        return 0.7 * math.pow(self.size * round * round, 1 / 3)

    def fill(
        self, decision: Decision, round: int, deficits: Vector, margin: float, chances: Vector
    ) -> None:
        chance = need(max(0.0, margin) + self.width(round), self.tsallis * round, self.barrier)
        for i in range(len(chances)):
            chances[i] = self.explorers[i] * chance
