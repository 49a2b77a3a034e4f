"""Importance-weighted bandit algorithms that stay stable when feedback is withheld.

q is the probability that a round's feedback is delivered. Inside the paper's corral,
``ImportanceWeighted`` is Algorithms 9 to 12 of Dann, Wei and Zimmert. Inside ``StandaloneBase``,
where q = 1, it is EXP3, EXP3.G, EXP2 and EXP4.
"""

import math
from typing import Protocol

import numpy as np

from bbw_agents.estimators.offers import estimate_sleepers
from bbw_agents.protocols import Estimator, Leader
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import fill, mix, scale
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Mask, Vector


class Tuning(Protocol):
    """The learning rate and the exploration weight, from the values of q so far."""

    def restart(self) -> None: ...

    def tune(self, q: float) -> tuple[float, float]:
        """This round's learning rate and exploration weight. It changes nothing."""

    def record(self, q: float) -> None:
        """Count a round that had this q, whether or not its feedback came."""


class SquareRootTuning(Part):
    """For regret that grows as the square root of the rounds.

    With the sum and the minimum over the rounds so far:

        rate = min(sqrt(size / sum 1/q), min q / (2 explore)),  exploration = explore rate / q
    """

    STATE = ("time", "least_q")

    def __init__(self, size: float, explore: float = 0.0) -> None:
        self.size = size
        self.explore = explore
        self.restart()

    def restart(self) -> None:
        self.time = 0.0
        self.least_q = 1.0

    def tune(self, q: float) -> tuple[float, float]:
        rate = math.sqrt(self.size / (self.time + 1 / q))
        if self.explore > 0:
            rate = min(rate, min(self.least_q, q) / (2 * self.explore))
        return rate, self.explore * rate / q

    def record(self, q: float) -> None:
        self.time += 1 / q
        self.least_q = min(self.least_q, q)


class TwoThirdsTuning(Part):
    """For a weakly observable graph of K arms with a dominating set of size d.

    1 / rate = (sqrt(d) sum q^(-1/2) / ln K)^(2/3) + 4 d / min q; exploration = sqrt(rate d / q)
    """

    STATE = ("time", "least_q")

    def __init__(self, log_arms: float, dominating: float) -> None:
        self.log_arms = log_arms
        self.dominating = dominating
        self.restart()

    def restart(self) -> None:
        self.time = 0.0
        self.least_q = 1.0

    def tune(self, q: float) -> tuple[float, float]:
        time, least_q = self.time + 1 / math.sqrt(q), min(self.least_q, q)
        growth = math.pow(math.sqrt(self.dominating) * time / self.log_arms, 2 / 3)
        rate = 1 / (growth + 4 * self.dominating / least_q)
        return rate, math.sqrt(rate * self.dominating / q)

    def record(self, q: float) -> None:
        self.time += 1 / math.sqrt(q)
        self.least_q = min(self.least_q, q)


class ImportanceWeighted(Part):
    """A leader that is fed an estimator's estimates, divided by q, and mixed with its design.

    An arm marked in ``loopless`` is rarely seen while it holds most of the probability. Its loss is
    then guessed to be 1, so that the rare correction lowers the estimate (Algorithm 11). The guess
    counts in rounds without feedback too: the paper's pseudocode omits it, which is a bias.
    """

    STATE = ()

    def __init__(
        self,
        problem: Problem,
        leader: Leader,
        estimator: Estimator,
        tuning: Tuning,
        *,
        c1: float = math.nan,
        c2: float = math.nan,
        loopless: Mask | None = None,
    ) -> None:
        self.leader = leader
        self.estimator = estimator
        self.tuning = tuning
        self.c1, self.c2 = c1, c2
        self.loopless = np.zeros(0, np.int64) if loopless is None else np.flatnonzero(loopless)
        self.mixed = np.zeros(problem.policy_count)
        self.estimates = np.zeros(problem.policy_count)
        self.chances = np.zeros(problem.arms)

    def restart(self, candidate: int) -> None:
        self.leader.restart(candidate)
        self.tuning.restart()

    def distribution(self, q: float) -> Vector:
        rate, exploration = self.tuning.tune(q)
        mix(self.mixed, self.leader.distribution(rate), exploration, self.estimator.design)
        return self.mixed

    def update(self, decision: Decision, feedback: Feedback) -> None:
        decision.spread(decision.distribution, self.chances)
        scale(self.chances, decision.q)
        self.weigh(self.chances, decision, feedback)

    def weigh(self, chances: Vector, decision: Decision, feedback: Feedback) -> None:
        """Learn from feedback, given each arm's chance of being played with it delivered."""
        self.estimator.estimate(chances, decision, feedback, self.write_guess(decision))
        estimate_sleepers(decision, feedback, self.estimates)
        self.leader.update(self.estimates)
        self.tuning.record(decision.q)

    def skip(self, decision: Decision) -> None:
        self.leader.update(self.write_guess(decision))
        self.tuning.record(decision.q)

    def write_guess(self, decision: Decision) -> Vector:
        fill(self.estimates, 0.0)
        for arm in self.loopless:
            self.estimates[arm] = 1.0 if decision.distribution[arm] > 0.5 else 0.0
        return self.estimates


class StandaloneBase(Part):
    """A stable base as an algorithm of its own, which gets all its feedback."""

    STATE = ()

    def __init__(self, base: ImportanceWeighted) -> None:
        self.base = base

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        decision.propose(self.base.distribution(1.0))
        decision.sample(decision.distribution, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        if not feedback.logged:
            self.base.weigh(decision.probabilities, decision, feedback)

    def handicap(self, deficits: Vector) -> None:
        self.base.leader.update(deficits)
