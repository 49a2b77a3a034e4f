"""SAO: Stochastic and Adversarial Optimal, and Exp3.P, which it falls back on."""

import math

import numpy as np

from bbw_agents.baselines.stochastic.averages import Averages
from bbw_agents.learners.exponential import ExponentialWeights
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import mix
from bbw_gym.problem import Problem
from bbw_gym.support import checks


class SAO(Part):
    """Assumes a stochastic world and tests that; if a test fails, turns into Exp3.P for good.

    Active arms share the probability equally. With n rounds, G = ``scale`` ln n^4 and
    w(t) = sqrt(4 K G / t + 5 (K G / t)^2), an arm whose importance-weighted mean reward trails the
    best active one by more than 6 w(t) is deactivated. Its probability then decays as 1 / t.
    The tests ask that each arm's importance-weighted and plain means agree, and that a deactivated
    arm's gap stays between 2 w and 10 w, as w was at the time.

    At the paper's ``scale`` of 1, deactivation takes about 144 K G / gap^2 rounds. Until then, and
    so at most horizons that people run, SAO plays uniformly.

    Reference: Bubeck and Slivkins (2012), where Theorem 15 bounds the regret by polylog(n) / gap in
    a stochastic world and by sqrt(n K) polylog(n) against an adversary.
    """

    STATE = ("fallen_back", "weighted", "active", "stopped_at", "stopped_with", "distribution")
    NOTES = ("by_fallback",)

    def __init__(self, problem: Problem, *, scale: float = 1.0) -> None:
        arms, horizon = problem.arms, max(2, problem.horizon or 0)
        self.confidence = checks.positive("scale", scale) * 4 * math.log(horizon)
        self.fallback = Exp3P(arms, horizon, delta=1 / horizon)
        self.fallen_back = False
        self.by_fallback = False  # whether it had fallen back when it decided
        self.averages = Averages(arms)
        self.weighted = np.zeros(arms)  # summed importance-weighted rewards
        self.active = np.ones(arms, bool)
        self.stopped_at = np.zeros(arms)  # the round of each arm's deactivation
        self.stopped_with = np.zeros(arms)  # each arm's probability in that round
        self.distribution = np.full(arms, 1 / arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        self.by_fallback = self.fallen_back
        if self.fallen_back:
            self.fallback.choose(decision, rng)
        else:
            decision.sample(self.distribution, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        if self.fallen_back:
            if self.by_fallback:
                self.fallback.learn(decision, feedback)
            return
        played = decision.arm
        self.averages.add(feedback)
        self.weighted[played] += (1 - feedback.losses[played]) / decision.probabilities[played]
        t, best = self.averages.rounds, 0.0
        for arm in range(len(self.active)):
            best = max(best, self.weighted[arm] / t) if self.active[arm] else best
        for arm in range(len(self.active)):
            gap = best - self.weighted[arm] / t
            if self.active[arm] and gap > 6 * self.width(t):
                self.active[arm] = False
                self.stopped_at[arm], self.stopped_with[arm] = t, self.distribution[arm]
            self.fallen_back |= self.means_disagree(arm, t) or self.gap_has_moved(arm, gap)
        self.share_out(t + 1)

    def width(self, t: float) -> float:
        size = len(self.active) * self.confidence / t
        return math.sqrt(4 * size + 5 * size * size)

    def means_disagree(self, arm: int, t: int) -> bool:
        arms, g, count = len(self.active), self.confidence, self.averages.counts[arm]
        if count == 0:
            return False
        until = t if self.active[arm] else self.stopped_at[arm]
        variance = arms * until / t / t
        if not self.active[arm]:
            variance += (t - until) / (self.stopped_with[arm] * until * t)
        allowed = math.sqrt(2 * g / count) + math.sqrt(
            4 * variance * g + 5 * (arms * g / until) ** 2
        )
        return bool(abs(self.weighted[arm] / t - (1 - self.averages.mean_loss(arm))) > allowed)

    def gap_has_moved(self, arm: int, gap: float) -> bool:
        if self.active[arm]:
            return False
        then = self.stopped_at[arm]
        return gap <= 2 * self.width(then) or (then > 1 and gap > 10 * self.width(then - 1))

    def share_out(self, t: int) -> None:
        rest, sharers = 1.0, 0
        for arm in range(len(self.active)):
            self.distribution[arm] = self.stopped_with[arm] * self.stopped_at[arm] / t
            rest -= self.distribution[arm]
            sharers += self.active[arm]
        for arm in range(len(self.active)):
            if self.active[arm]:
                self.distribution[arm] = rest / sharers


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
