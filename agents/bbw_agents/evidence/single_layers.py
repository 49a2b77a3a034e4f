"""Wrappers that run one layer of the blackbox by itself, so that ``verify`` can measure it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bbw_agents.blackbox.paper.bases import exp2_base
from bbw_agents.blackbox.tuned.corral import Corral
from bbw_agents.blackbox.user_part_checks import CheckedLearner
from bbw_agents.protocols import NO_CANDIDATE, CandidateAware, Learner, StableBase
from bbw_gym.agent.algorithm import Algorithm, Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector


class WithheldFeedback(Part):
    """A stable base that gets its feedback with a probability q, which moves linearly over time."""

    def __init__(self, base: StableBase, first_q: float, last_q: float, horizon: int) -> None:
        base.restart(NO_CANDIDATE)
        self.base = base
        self.q = float(first_q)
        self.step = (last_q - first_q) / horizon
        self.delivered = False
        self.time = 0.0  # the sum of 1/q

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        decision.q = self.q
        self.delivered = rng.random() < self.q
        decision.propose(self.base.distribution(self.q))
        decision.sample(decision.distribution, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        if self.delivered:
            self.base.update(decision, feedback)
        else:
            self.base.skip(decision)
        self.time += 1 / self.q
        self.q += self.step


class FixedCandidate(Part):
    """A candidate-aware algorithm in one endless epoch."""

    def __init__(self, inner: CandidateAware, candidate: int) -> None:
        inner.restart(candidate)
        self.inner = inner
        self.candidate = candidate
        self.other_plays = 0  # following a specialist to the candidate's own arm is not counted

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        self.inner.choose(decision, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        same_arm = self.candidate < len(decision.advice) <= decision.policy and (
            decision.arm == decision.advice[self.candidate]
        )
        self.other_plays += decision.policy != self.candidate and not same_arm
        self.inner.learn(decision, feedback)


class LeadCounter(Part):
    """Counts the rounds in which a specialist is the likeliest choice of an algorithm's corral."""

    def __init__(self, inner: Algorithm, corral: Corral) -> None:
        self.inner, self.corral = inner, corral
        self.led = 0

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        self.inner.choose(decision, rng)
        self.led += int(np.argmax(self.corral.overall) >= len(decision.advice))

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        self.inner.learn(decision, feedback)


class LearnerAsLeader(Part):
    """A ``Learner`` with the methods of a ``Leader``. It ignores the rate, and sets its own."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def restart(self, candidate: int) -> None:
        pass  # each run builds a new learner, and has no candidate

    def distribution(self, rate: float) -> Vector:
        return self.learner.distribution()

    def update(self, estimates: Vector) -> None:
        self.learner.update(estimates)


def as_stable_base(problem: Problem, learner: Callable[[int], Any]) -> StableBase:
    """A user's learner with the estimates, the exploration and the promise of Algorithm 9."""
    return exp2_base(problem, LearnerAsLeader(CheckedLearner(learner, problem.policy_count)))
