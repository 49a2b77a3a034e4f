"""Epsilon-greedy."""

import math

import numpy as np

from bbw_agents.baselines.stochastic.averages import Averages
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import mix, share_the_maximum
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.ignored_parameters import GIVEN, ignores


class EpsilonGreedy(Part):
    """Plays the arm with the best average, or with probability epsilon any arm at random.

    By default epsilon = min(1, scale sqrt(K / t)) for K arms in round t, which needs no gap.
    Giving ``epsilon`` fixes it instead, at the cost of linear regret. An unseen arm looks perfect.
    """

    STATE = ()

    @ignores("scale", epsilon=GIVEN)
    def __init__(
        self, problem: Problem, *, epsilon: float | None = None, scale: float = 1.0
    ) -> None:
        self.least = 0.0 if epsilon is None else checks.real("epsilon", epsilon, 0, 1)
        self.scale = checks.real("scale", scale, 0) if epsilon is None else 0.0
        self.averages = Averages(problem.arms)
        self.uniform = np.full(problem.arms, 1 / problem.arms)
        self.scores = np.zeros(problem.arms)
        self.distribution = np.zeros(problem.arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        arms = len(self.scores)
        for arm in range(arms):
            self.scores[arm] = -self.averages.mean_loss(arm)
        share_the_maximum(self.scores, self.distribution)
        epsilon = min(1.0, self.least + self.scale * math.sqrt(arms / (self.averages.rounds + 1)))
        mix(self.distribution, self.distribution, epsilon, self.uniform)
        decision.sample(self.distribution, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        self.averages.add(feedback)
