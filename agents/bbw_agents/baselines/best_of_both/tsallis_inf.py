"""Tsallis-INF."""

import math

import numpy as np

from bbw_agents.estimators.bandit import BanditEstimator
from bbw_agents.learners.tsallis import Tsallis
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import fill
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.ignored_parameters import ignores


class TsallisINF(Part):
    """Follows the leader regularised by the 1/2-Tsallis entropy: best of both worlds for arms.

    Arm i has the probability w_i = 4 / (eta (L_i - x))^2, with the x that makes them sum to 1.

    ``estimator="iw"``: eta = 2 / sqrt(t), and plain importance weighting.
    ``estimator="rv"``: eta = 4 / sqrt(t), and the loss is guessed to be 1/2 wherever
    w_i >= ``threshold`` eta^2, which reduces the variance. The paper's threshold is 1.

    With ``rv`` the regret is at most 2 sqrt(K T) + O(K ln T) against an adversary, and about
    sum_i ln T / gap_i in a stochastic world (Zimmert and Seldin, JMLR 22).
    """

    STATE = ("round",)

    @ignores("threshold", estimator="iw")
    def __init__(self, problem: Problem, *, estimator: str = "rv", threshold: float = 1.0) -> None:
        self.reduces_variance = checks.one_of("estimator", estimator, ["rv", "iw"]) == "rv"
        self.threshold = checks.positive("threshold", threshold)
        self.leader = Tsallis(problem.arms)
        self.estimator = BanditEstimator(problem)
        self.round = 1
        self.estimates = np.zeros(problem.arms)

    def rate(self) -> float:
        return (4 if self.reduces_variance else 2) / math.sqrt(self.round)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        decision.sample(self.leader.distribution(self.rate()), rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        weights = decision.probabilities
        fill(self.estimates, 0.0)
        if self.reduces_variance:
            threshold = self.threshold * self.rate() ** 2
            for arm in range(len(weights)):
                self.estimates[arm] = 0.5 if weights[arm] >= threshold else 0.0
        self.estimator.estimate(weights, decision, feedback, self.estimates)
        self.leader.update(self.estimates)
        self.round += 1
