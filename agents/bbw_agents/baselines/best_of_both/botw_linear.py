"""Best of three worlds for linear bandits: detect a stochastic world, exploit it, keep testing."""

import math

import numpy as np

from bbw_agents.estimators.linear import LinearEstimator
from bbw_agents.learners.exponential import ExponentialWeights
from bbw_agents.protocols import NO_CANDIDATE
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part, routine
from bbw_gym.compiled.numerics import add, assign, fill, largest, mix, scale, total
from bbw_gym.problem import Problem
from bbw_gym.support import checks

DESIGN_STEPS = 200


class BotwLinear(Part):
    """A reconstruction of Lee, Luo, Wei, Zhang and Zhang (2021).

    Phase 1 is GeometricHedge.P. With R(t) = sqrt(2^15 ``scale`` d ln(T n / delta) ln T t), it ends
    when one arm's estimated loss is within 5 R of the learner's own, and all others' are 25 R above
    it. Phase 2 gives that favourite half the probability, and spends the rest as cheaply as keeps
    every gap measurable. It ends when a gap leaves [0.39, 1.81] times its first estimate, or the
    learner falls 20 R behind the favourite. Then all starts afresh, and phase 1 lasts at least
    twice as long as the last one did. At ``scale`` 1, phase 2 needs some 10^10 / gap^2 rounds.
    Phase 2's exploration shrinks only with the square root of ``scale``, or noise would end it.

    The paper could not be consulted, and its guarantee is not claimed for this code. The two phases
    are as its authors present them; every threshold and GeometricHedge.P's tuning are
    reconstructed. Two parts are simplified. Catoni's estimator is replaced by the running mean of
    its influence function, which stores no samples. And the exploration programme is solved once a
    phase, by a gap-weighted optimal design that meets its constraints but may cost more than its
    optimum.
    """

    STATE = (
        "epoch",
        "least_length",
        "favourite",
        "round",
        "first_phase",
        "behind",
        "sums",
        "gaps",
        "allocation",
    )
    NOTES = ("decided_in",)
    INDICES = {"favourite": "sums"}

    def __init__(self, problem: Problem, *, scale: float = 1.0, delta: float = 0.05) -> None:
        arms, horizon = problem.arms, max(2, problem.horizon or 0)
        delta = checks.positive("delta", delta, 0.5)
        self.estimator = LinearEstimator(problem)
        d = self.estimator.dimension
        self.log_risk = math.log(horizon * arms / delta)
        self.confidence = 2**15 * math.sqrt(checks.positive("scale", scale)) * self.log_risk
        self.radius_squared = 2**15 * scale * self.log_risk * d * math.log(horizon)  # per round
        self.exploration = min(0.5, math.sqrt(d * math.log(arms / delta) / horizon))
        self.optimism = 2 * math.sqrt(math.log(1 / delta) / (d * horizon))
        self.leader = ExponentialWeights(arms)
        self.sums = np.zeros(arms)  # of the estimates
        self.gaps = np.zeros(arms)
        self.allocation = np.zeros(arms)  # phase 2 plays allocation / t
        self.distribution = np.zeros(arms)
        self.estimates = np.zeros(arms)
        self.leverages = np.zeros(arms)
        self.epoch = self.decided_in = 0
        self.begin(0)

    def begin(self, least_length: int) -> None:
        self.epoch += 1
        self.least_length = least_length
        self.favourite = NO_CANDIDATE
        self.round = self.first_phase = 0
        self.behind = 0.0  # phase 1: the learner's loss; phase 2: its excess over the favourite's
        self.leader.restart(NO_CANDIDATE)
        fill(self.sums, 0.0)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        chances, self.decided_in = self.distribution, self.epoch
        if self.favourite == NO_CANDIDATE:
            weights = self.leader.distribution(self.exploration / self.estimator.dimension)
            mix(chances, weights, self.exploration, self.estimator.design)
        else:
            assign(chances, self.allocation)
            scale(chances, 0.5 / max(self.round + 1, total(self.allocation)))
            chances[self.favourite] += 1 - total(chances)
        decision.sample(chances, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        if self.decided_in != self.epoch:
            return
        self.round += 1
        fill(self.estimates, 0.0)
        self.estimator.estimate(decision.probabilities, decision, feedback, self.estimates)
        if self.favourite == NO_CANDIDATE:
            self.hedge(decision, feedback.losses[decision.arm])
        else:
            self.exploit(decision, feedback.losses[decision.arm])

    def hedge(self, decision: Decision, loss: float) -> None:
        """Learn in phase 1, and move on to phase 2 if one arm is clearly the best."""
        add(self.sums, 1.0, self.estimates)
        self.behind += loss
        self.estimator.leverages(decision.probabilities, self.leverages)
        add(self.estimates, -self.optimism, self.leverages)
        self.leader.update(self.estimates)

        best, radius = int(np.argmin(self.sums)), math.sqrt(self.radius_squared * self.round)
        settled = self.round >= self.least_length and self.sums[best] <= self.behind + 5 * radius
        for arm in range(len(self.sums)):
            self.gaps[arm] = (self.sums[arm] - self.sums[best]) / self.round
            settled &= arm == best or (
                self.gaps[arm] > 0 and self.sums[arm] >= self.behind + 25 * radius
            )
        if settled:
            self.epoch += 1
            self.favourite, self.first_phase, self.behind = best, self.round, 0.0
            self.allocate()

    def allocate(self) -> None:
        """Find a cheap w with |x|^2 <= gap(x)^2 / confidence in the norm of (sum w x x')^-1."""
        gaps, weights, leverages = self.gaps, self.allocation, self.leverages
        gaps[self.favourite] = 1e-3 * largest(gaps)  # a gap of 0 would make the design infinite
        fill(weights, 1.0)
        for _ in range(DESIGN_STEPS):
            self.estimator.leverages(weights, leverages)
            for arm in range(len(gaps)):
                weights[arm] *= leverages[arm] / (self.estimator.dimension * gaps[arm])
        self.estimator.leverages(weights, leverages)
        for arm in range(len(gaps)):
            leverages[arm] = 0.0 if arm == self.favourite else leverages[arm] / gaps[arm] ** 2
        scale(weights, self.confidence * largest(leverages))
        weights[self.favourite] = 0.0  # it gets at least half in any case

    def exploit(self, decision: Decision, loss: float) -> None:
        """Learn in phase 2, and start afresh if the world no longer looks as it did."""
        favourite, t = self.favourite, self.round
        own = loss / decision.probabilities[favourite] if decision.arm == favourite else 0.0
        self.sums[favourite] += own
        self.behind += loss - own
        broken = self.behind >= 20 * math.sqrt(self.radius_squared * self.first_phase)
        self.estimator.leverages(decision.probabilities, self.leverages)
        for arm in range(len(self.sums)):
            if arm != favourite:
                sharpness = math.sqrt(2 * self.log_risk / (t * (1 + self.leverages[arm])))
                self.sums[arm] += influence(sharpness * self.estimates[arm]) / sharpness
                gap = (self.sums[arm] - self.sums[favourite]) / t
                broken |= not 0.39 * self.gaps[arm] <= gap <= 1.81 * self.gaps[arm]
        if broken:
            self.begin(2 * self.first_phase)


@routine
def influence(x: float) -> float:
    """Catoni's influence function: x near 0, and logarithmic far from it."""
    return math.copysign(math.log1p(abs(x) + x * x / 2), x)
