"""SquareCB."""

import math

import numpy as np

from bbw_agents.baselines.linear.models import fit_played, forecast_losses, model_for
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import add, largest, share_the_maximum
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector
from bbw_gym.support.ignored_parameters import ignores


class SquareCB(Part):
    """Explores each arm in inverse proportion to its predicted gap (Foster and Rakhlin 2020).

    With K arms, an arm predicted to trail the best by g has the probability 1 / (K + gamma g), and
    the best takes the rest. Here gamma = scale sqrt(K t) in round t, and the predictions come from
    ridge regression. Arms that tie for best share the rest.
    """

    STATE = ("round",)

    @ignores("ridge", scale=0)
    def __init__(self, problem: Problem, *, scale: float = 5.0, ridge: float = 1.0) -> None:
        self.scale = checks.real("scale", scale, 0)
        self.model = model_for(problem, ridge)
        self.round = 1
        self.scores = np.zeros(problem.arms)
        self.greedy = np.zeros(problem.arms)
        self.distribution = np.zeros(problem.arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        arms = len(self.scores)
        self.model.predict(decision, 0.0, self.scores)
        gamma, best, rest = self.scale * math.sqrt(arms * self.round), largest(self.scores), 1.0
        for arm in range(arms):
            self.distribution[arm] = 1 / (arms + gamma * (best - self.scores[arm]))
            rest -= self.distribution[arm]
        share_the_maximum(self.scores, self.greedy)
        add(self.distribution, rest, self.greedy)
        decision.sample(self.distribution, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        fit_played(self.model, decision, feedback)
        self.round += 1

    def forecast(self, decision: Decision, losses: Vector) -> None:
        forecast_losses(self.model, decision, 0.5, losses)
