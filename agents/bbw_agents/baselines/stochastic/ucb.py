"""Optimism in the face of uncertainty."""

import math

import numpy as np

from bbw_agents.baselines.stochastic.averages import Tally
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.problem import Problem
from bbw_gym.support import checks


class UCB(Part):
    """Plays the arm with the highest upper confidence bound.

    In round t the index of an arm seen N times is its mean reward + sqrt(alpha ln t / N). On a
    graph, N counts side observations too, which is UCB-N (Caron et al. 2012).

    The default alpha = 1/2 is Hoeffding's bound, as Garivier and Cappé (2011) tune it. The
    original UCB1 (Auer, Cesa-Bianchi and Fischer 2002) has alpha = 2, and explores more.
    """

    STATE = ()

    def __init__(self, problem: Problem, *, alpha: float = 0.5) -> None:
        self.alpha = checks.real("alpha", alpha, 0)
        self.tally = Tally(problem.arms)
        self.indices = np.zeros(problem.arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        width = self.alpha * math.log(self.tally.rounds + 1)
        for arm in range(len(self.indices)):
            count = self.tally.counts[arm]
            bonus = math.sqrt(width / count) if count > 0 else math.inf
            self.indices[arm] = bonus - self.tally.mean_loss(arm)
        decision.maximise(self.indices, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        self.tally.add(feedback)
