"""Thompson sampling."""

import math

import numpy as np

from bbw_agents.baselines.stochastic.averages import Tally
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.problem import Problem
from bbw_gym.support import checks


class Thompson(Part):
    """Draws each arm's mean from its Beta posterior, and plays the best draw.

    An arm's loss has the posterior Beta(prior + summed losses, prior + summed rewards). A reward
    between 0 and 1 counts as that fraction of a success. On a graph, side observations count too,
    which is TS-N (Liu, Buccapatnam and Shroff 2018). The probabilities have no closed form.
    """

    STATE = ()

    def __init__(self, problem: Problem, *, prior: float = 1.0) -> None:
        self.prior = checks.positive("prior", prior)
        self.tally = Tally(problem.arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        best, least = 0, math.inf
        for arm in range(len(self.tally.counts)):
            losses, count = self.tally.losses[arm], self.tally.counts[arm]
            loss = rng.beta(self.prior + losses, self.prior + (count - losses))
            if loss < least and decision.offer[arm]:
                best, least = arm, loss
        decision.play(best)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        self.tally.add(feedback)
