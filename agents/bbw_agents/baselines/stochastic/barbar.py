"""BARBAR, for stochastic arms under corruption."""

import math

import numpy as np

from bbw_agents.baselines.planned_horizon import planned_horizon
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.problem import Problem
from bbw_gym.support import checks


class Barbar(Part):
    """Plays each arm less as its gap looks larger, and judges it by the last epoch alone.

    The gaps D_i start at 1. Epoch m = 1, 2, ... has n_i = lambda / D_i^2, lasts N = sum n_i rounds,
    and plays arm i with probability n_i / N. Then, with r_i = (arm i's summed reward) / n_i,

        r* = max(r_i - D_i / 16),  D_i = max(2^-m, r* - r_i).

    For K arms and T rounds, lambda = ``scale`` 1024 ln((8 K / delta) log2 T).

    At ``scale=1``, with probability 1 - delta, a corruption of C costs O(K C) on top of a regret
    that is logarithmic in T (Theorem 1). But the first epoch then plays every arm about 10,000
    times, so the default is a scale that did well on generated instances, and has no guarantee.
    Each n_i is rounded up. An epoch ends after N rewards, and a late one is weighted by the
    probability that it was drawn with.

    Reference: Gupta, Koren and Talwar (COLT 2019), Algorithm 1.
    """

    STATE = ("epoch", "gaps", "rewards", "seen", "length", "distribution")

    def __init__(self, problem: Problem, *, scale: float = 0.0005, delta: float = 0.05) -> None:
        arms, delta = problem.arms, checks.positive("delta", delta, 1)
        confidence = math.log(8 * arms / delta * math.log2(planned_horizon(problem)))
        self.pulls = checks.positive("scale", scale, 1e6) * 1024 * confidence  # lambda
        self.epoch = 1
        self.gaps = np.ones(arms)
        self.rewards = np.zeros(arms)  # r_i, once the epoch is over
        self.seen = 0
        self.length = float(arms * math.ceil(self.pulls))
        self.distribution = np.full(arms, 1 / arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        decision.sample(self.distribution, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        arm = decision.arm
        planned_pulls = self.length * decision.probabilities[arm]
        self.rewards[arm] += (1 - feedback.losses[arm]) / planned_pulls
        self.seen += 1
        if self.seen >= self.length:
            self.next_epoch()

    def next_epoch(self) -> None:
        arms, best = len(self.gaps), -math.inf
        for arm in range(arms):
            best = max(best, self.rewards[arm] - self.gaps[arm] / 16)
        self.length = 0.0
        for arm in range(arms):
            self.gaps[arm] = max(0.5**self.epoch, best - self.rewards[arm])
            self.distribution[arm] = np.ceil(self.pulls / self.gaps[arm] ** 2)
            self.length += self.distribution[arm]
        for arm in range(arms):
            self.distribution[arm] /= self.length
            self.rewards[arm] = 0.0
        self.epoch += 1
        self.seen = 0
