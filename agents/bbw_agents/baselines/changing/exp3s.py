"""Exp3.S."""

import math

import numpy as np

from bbw_agents.baselines.planned_horizon import planned_horizon
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import mix, scale, total
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.ignored_parameters import GIVEN, ignores


class Exp3S(Part):
    """EXP3 that shares a little weight among all arms, so that any of them can come back.

    With K arms whose weights w sum to W, it plays p = (1 - gamma) w / W + gamma / K. Then

        w_i <- w_i exp(gamma x_i / K) + e alpha W / K,

    where x is the importance-weighted reward. For T rounds in S = ``changes`` + 1 stretches, the
    defaults are alpha = 1 / T and gamma = min(1, sqrt(K (S ln(K T) + e) / ((e - 1) T))).

    The paper bounds the regret against any sequence of arms with S stretches by about
    sqrt(S K T ln(K T)). The rule is reconstructed, so that is not claimed for this code.

    Reference: Auer, Cesa-Bianchi, Freund and Schapire (2002).
    """

    STATE = ("weights",)

    @ignores("changes", gamma=GIVEN)
    @ignores("alpha", gamma=1)
    def __init__(
        self,
        problem: Problem,
        *,
        changes: int = 1,
        gamma: float | None = None,
        alpha: float | None = None,
    ) -> None:
        arms, horizon = problem.arms, planned_horizon(problem)
        stretches = checks.whole("changes", changes, 0) + 1
        if gamma is None:
            hardness = arms * (stretches * math.log(arms * horizon) + math.e)
            gamma = min(1.0, math.sqrt(hardness / ((math.e - 1) * horizon)))
        self.gamma = checks.positive("gamma", gamma, 1)
        self.alpha = 1 / horizon if alpha is None else checks.real("alpha", alpha, 0, 1)
        self.weights = np.full(arms, 1 / arms)  # kept at W = 1
        self.uniform = np.full(arms, 1 / arms)
        self.distribution = np.zeros(arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        mix(self.distribution, self.weights, self.gamma, self.uniform)
        decision.sample(self.distribution, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        arm, arms = decision.arm, len(self.weights)
        estimate = (1 - feedback.losses[arm]) / decision.probabilities[arm]
        self.weights[arm] *= math.exp(self.gamma * estimate / arms)
        for each in range(arms):
            self.weights[each] += math.e * self.alpha / arms
        scale(self.weights, 1 / total(self.weights))
