"""Stability-penalty matching.

Each ``bound`` returns (1 - a) z from q, q^a, q* and q*^(1-a), in the symbols of ``SPM``.
"""

import math

import numpy as np

from bbw_agents.estimators import estimator_for
from bbw_agents.estimators.graph import GraphEstimator
from bbw_agents.learners.hybrid_tsallis import HybridTsallis
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import decay, fill, largest, mix, total
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector


class ArmStability(Part):
    """For plain arms, (1 - a) z = sum r_i^(1-a)."""

    STATE = ()

    def bound(self, q: Vector, powers: Vector, q_star: float, cap: float) -> float:
        result = 0.0
        for i in range(len(q)):
            result += min(q[i] / powers[i], cap)
        return result


class GraphStability(Part):
    """For a graph, (1 - a) z = sum r_i^(2-a) / P_i."""

    STATE = ()

    def __init__(self, problem: Problem) -> None:
        self.graph = GraphEstimator(problem)

    def bound(self, q: Vector, powers: Vector, q_star: float, cap: float) -> float:
        result = 0.0
        for i in range(len(q)):
            result += (
                min(q[i] / powers[i], cap) * min(q[i], q_star) / self.graph.chance_to_see(i, q)
            )
        return result


class SharedStability(Part):
    """For features or policies, (1 - a) z = dim q*^(1-a)."""

    STATE = ()

    def __init__(self, dimension: float) -> None:
        self.dimension = dimension

    def bound(self, q: Vector, powers: Vector, q_star: float, cap: float) -> float:
        return self.dimension * cap


class SPM(Part):
    """Follows a Tsallis-regularised leader, at the rate that matches stability to penalty.

    The weights q minimise <q, L> + beta psi_a(q) + extra psi_(1-a)(q). After each round beta grows
    by z / (beta h), where h = -psi_a(q) is the penalty and z bounds the stability. With n arms or
    policies, q* = min(max q, 1 - max q), r_i = min(q_i, q*) and P_i the chance of seeing arm i:

    | problem  | a                         | (1 - a) beta_1 | (1 - a) z           |
    | -------- | ------------------------- | -------------- | ------------------- |
    | arms     | 1/2                       | 4 n            | sum r_i^(1-a)       |
    | graph    | 1 - 1/(2 + 2 ln(n / dim)) | 4 n            | sum r_i^(2-a) / P_i |
    | linear   | 1 - 1/(4 ln n)            | 8 dim          | dim q*^(1-a)        |
    | policies | 1 - 1/(4 ln n)            | 8 n            | dim q*^(1-a)        |

    ``extra`` is 0 for a = 1/2, and otherwise 32 m / ((1 - a)^2 beta_1), with m = n on a graph and
    dim elsewhere. The linear version mixes in a G-optimal design with weight 4 z / beta. ``scale``
    multiplies beta_1 and ``extra``, which at the paper's value of 1 make for a slow start.

    It needs no horizon and no restarts. Its regret is of order sqrt(B T) against an adversary and
    (B / gap) ln T in a stochastic world, with B about dim ln n (Ito, Tsuchiya and Honda 2024).
    """

    STATE = ("beta", "distribution")

    def __init__(self, problem: Problem, *, scale: float = 1.0) -> None:
        n, scale = problem.policy_count, checks.positive("scale", scale)
        self.estimator = estimator_for(problem)
        dim = self.estimator.dimension
        self.explores = problem.features is not None
        self.stability: ArmStability | GraphStability | SharedStability
        if problem.features is None and problem.policies is None:
            self.a, start, extra = 1 - 1 / (2 + 2 * math.log(n / dim)), 4.0 * n, 32.0 * n
            self.stability = ArmStability() if problem.graph is None else GraphStability(problem)
        else:
            self.a, extra = 1 - 1 / (4 * math.log(n)), 32 * dim
            start = 8 * (dim if self.explores else n)
            self.stability = SharedStability(dim)
        extra = extra / ((1 - self.a) * start) if self.a > 0.5 else 0.0
        self.beta = scale * start / (1 - self.a)
        self.leader = HybridTsallis(n, self.a, scale * extra)
        self.estimates = np.zeros(n)
        self.powers = np.zeros(n)
        self.distribution = np.zeros(n)
        self.plan()

    def plan(self) -> None:
        """Find the next round's distribution, and update beta."""
        q, a = self.leader.distribution(1 / self.beta), self.a
        for i in range(len(q)):
            self.powers[i] = decay(a * self.leader.depths[i])  # q^a
        penalty = (total(self.powers) - 1) / a
        q_star = min(largest(q), 1 - largest(q))
        stability = self.stability.bound(q, self.powers, q_star, math.pow(q_star, 1 - a)) / (1 - a)
        exploration = min(0.5, 4 * stability / self.beta) if self.explores else 0.0
        mix(self.distribution, q, exploration, self.estimator.design)
        self.beta += stability / (self.beta * penalty)

    def inherit(self, old: "SPM", arm: int) -> None:
        self.plan()

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        decision.sample(self.distribution, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        fill(self.estimates, 0.0)
        self.estimator.estimate(decision.probabilities, decision, feedback, self.estimates)
        self.leader.update(self.estimates)
        self.plan()
