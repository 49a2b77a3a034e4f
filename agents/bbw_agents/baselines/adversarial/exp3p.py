"""Exp3.P, the fallback of SAO."""

import math

import numpy as np

from bbw_agents.learners.exponential import ExponentialWeights
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import mix


class Exp3P(Part):
    """EXP3 with optimistic estimates, whose regret is small with probability 1 - delta.

    For K arms and n rounds, the reward of arm i is estimated as (reward 1{played} + b) / p_i, and

        b = sqrt(ln(K / delta) / (n K)),  rate = 0.95 sqrt(ln K / (n K)),
        uniform exploration = min(1, 1.05 sqrt(K ln K / n)).

    SAO's paper only cites these constants. They are the usual ones, not checked against a source.
    """

    STATE = ()

    def __init__(self, arms: int, horizon: int, delta: float) -> None:
        self.bias = math.sqrt(math.log(arms / delta) / (horizon * arms))
        self.rate = 0.95 * math.sqrt(math.log(arms) / (horizon * arms))
        self.exploration = min(1.0, 1.05 * math.sqrt(arms * math.log(arms) / horizon))
        self.leader = ExponentialWeights(arms)
        self.uniform = np.full(arms, 1 / arms)
        self.work = np.zeros(arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        mix(self.work, self.leader.distribution(self.rate), self.exploration, self.uniform)
        decision.sample(self.work, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        for arm in range(len(self.work)):
            reward = 1 - feedback.losses[arm] if arm == decision.arm else 0.0
            self.work[arm] = -(reward + self.bias) / decision.probabilities[arm]
        self.leader.update(self.work)
