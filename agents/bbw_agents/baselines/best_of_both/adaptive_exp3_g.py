"""Exponential weights on a graph, with a learning rate that follows their own entropy."""

import math

import numpy as np

from bbw_agents.estimators.graph import GraphEstimator
from bbw_agents.learners.exponential import ExponentialWeights
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import fill, largest, mix
from bbw_gym.problem import Problem
from bbw_gym.support import checks

SCALE = 0.03


class StrongGraphRate(Part):
    """The learning rate 1 / beta on a strongly observable graph.

    beta starts at c and grows by c / sqrt(1 + sum entropy / ln K). The exploration is 1 / (2 beta).
    """

    STATE = ("c", "beta", "entropies")

    def __init__(self, arms: int, c: float) -> None:
        self.beta = self.c = max(1.0, c)
        self.log_arms = math.log(arms)
        self.entropies = 0.0

    def advance(self, entropy: float, remainder: float) -> float:
        """Take in a round's weights, update beta, and return that round's exploration."""
        exploration = 1 / (2 * self.beta)
        self.entropies += entropy
        self.beta += self.c / math.sqrt(1 + self.entropies / self.log_arms)
        return exploration


class WeakGraphRate(Part):
    """The learning rate 1 / beta on a weakly observable graph with a dominating set of size d.

    With a the weights' entropy and b the remainder, which is 1 less the largest weight:
    g_t = c1 b_t / (4 (c1 + (sum b)^(1/3))),  exploration = g_t + d / (2 beta_t),
    beta grows by (c2 b_t / g_t) / sqrt(c1 + sum_{s<t} a_{s+1} b_s / g_s).
    """

    STATE = ("c1", "c2", "beta", "remainders", "ratio", "entropies")

    def __init__(self, dominating: float, c1: float, c2: float) -> None:
        self.dominating, self.c1, self.c2 = dominating, c1, c2
        self.beta = max(c2, 2 * dominating)
        self.remainders = 0.0
        self.ratio = 0.0  # the last round's b / g
        self.entropies = 0.0

    def advance(self, entropy: float, remainder: float) -> float:
        self.remainders += remainder
        self.entropies += self.ratio * entropy
        self.ratio = 4 * (self.c1 + math.pow(self.remainders, 1 / 3)) / self.c1
        exploration = remainder / self.ratio + self.dominating / (2 * self.beta)
        self.beta += self.c2 * self.ratio / math.sqrt(self.c1 + self.entropies)
        return exploration


class AdaptiveExp3G(Part):
    """EXP3.G whose learning rate stays high while its weights are spread, after Ito, Tsuchiya and
    Honda (2022). Once they settle it falls as 1 / t, and the exploration with it.

    The paper could not be consulted, so this is a reconstruction and its guarantee is not claimed.
    The strongly observable rate is as the authors restate it in Tsuchiya, Ito and Honda (2023);
    its exploration and c = sqrt(dim ln T ln(K T) / ln K) are reconstructed. On a weakly observable
    graph this is Algorithm 2 of that later paper, with the size of the dominating set as its game
    constant, c1 = (d ln T ln(K T))^(1/3) and c2 = sqrt(d ln T). It uses the Shannon entropy alone,
    where the graph paper has a hybrid regulariser. The constants are known only up to a factor,
    which is ``scale``. The default did well on generated instances; at 1 the agent hardly learns
    in 100,000 rounds. c is never below 1, and a scale that this leaves with no effect is refused.
    """

    STATE = ("distribution",)

    def __init__(self, problem: Problem, *, scale: float = SCALE) -> None:
        arms, scale = problem.arms, checks.positive("scale", scale)
        self.estimator = GraphEstimator(problem)
        log_t = math.log(max(2, problem.horizon or 0))
        size = self.estimator.dimension * log_t
        logs = log_t + math.log(arms)
        self.rate_rule: StrongGraphRate | WeakGraphRate
        c_per_scale = math.sqrt(size * logs / math.log(arms))
        self.rate_rule = StrongGraphRate(arms, scale * c_per_scale)
        if problem.weakly_observable:
            c1 = max(1.0, math.log(arms), scale * math.pow(size * logs, 1 / 3))
            self.rate_rule = WeakGraphRate(self.estimator.dimension, c1, scale * math.sqrt(size))
        elif scale != SCALE and max(scale, SCALE) * c_per_scale <= 1:
            raise ValueError(
                f"on this graph and horizon, a scale of up to {1 / c_per_scale:.3g} has no effect; "
                "give a larger one, or leave it out"
            )
        self.leader = ExponentialWeights(arms)
        self.estimates = np.zeros(arms)
        self.distribution = np.zeros(arms)
        self.plan()

    def plan(self) -> None:
        weights, entropy = self.leader.distribution(1 / self.rate_rule.beta), 0.0
        for weight in weights:
            entropy -= weight * math.log(weight) if weight > 0 else 0.0
        exploration = self.rate_rule.advance(entropy, 1 - largest(weights))
        mix(self.distribution, weights, exploration, self.estimator.design)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        decision.sample(self.distribution, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        fill(self.estimates, 0.0)
        self.estimator.estimate(decision.probabilities, decision, feedback, self.estimates)
        self.leader.update(self.estimates)
        self.plan()
