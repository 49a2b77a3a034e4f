"""KL-UCB."""

import math

import numpy as np

from bbw_agents.baselines.stochastic.averages import Averages
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part, routine
from bbw_gym.problem import Problem
from bbw_gym.support import checks

TOLERANCE = 1e-10
MAX_STEPS = 100


class KLUCB(Part):
    """Plays the arm with the highest mean that its rewards leave plausible.

    In round t the index of an arm with N plays and mean reward m is the largest q with
    N kl(m, q) <= ln t + c ln ln t, for the Bernoulli divergence kl. It meets the Lai-Robbins bound.
    Garivier and Cappé (2011) prove that for c = 3, and recommend c = 0.
    """

    STATE = ()

    def __init__(self, problem: Problem, *, c: float = 0.0) -> None:
        self.c = checks.real("c", c, 0)
        self.averages = Averages(problem.arms)
        self.indices = np.zeros(problem.arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        log_t = math.log(self.averages.rounds + 1)
        threshold = log_t + self.c * math.log(max(1.0, log_t))
        for arm in range(len(self.indices)):
            count, mean = self.averages.counts[arm], 1 - self.averages.mean_loss(arm)
            self.indices[arm] = upper_bound(mean, threshold / count) if count > 0 else math.inf
        decision.maximise(self.indices, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        self.averages.add(feedback)


@routine
def upper_bound(mean: float, divergence: float) -> float:
    """The largest q with kl(mean, q) <= divergence.

    kl is convex in q, so Newton's method descends to the root from any start above it. One such
    start comes from Pinsker's inequality, and one from dropping the term -mean ln q.
    """
    if mean >= 1:
        return 1.0
    own = mean * math.log(mean) if mean > 0 else 0.0
    q = min(
        mean + math.sqrt(divergence / 2), 1 - (1 - mean) * math.exp((own - divergence) / (1 - mean))
    )
    target = divergence - own - (1 - mean) * math.log(1 - mean)
    for _ in range(MAX_STEPS):
        if q >= 1 or q <= mean:
            return q
        excess = -mean * math.log(q) - (1 - mean) * math.log(1 - q) - target
        step = excess * q * (1 - q) / (q - mean)
        q -= step
        if step < TOLERANCE:
            return q
    raise FloatingPointError("the KL index did not converge")
