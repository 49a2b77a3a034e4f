"""Learners for a stochastic world, which need no reward range and report their forecast errors."""

import math
from typing import Any, Protocol

import numpy as np

from bbw_agents.baselines.changing.exploration_rules import write_tails
from bbw_agents.baselines.linear.models import RewardModel, forecast_losses
from bbw_agents.estimators.loss_scale import PRIOR_COUNT, MeasuredScale, noise_of
from bbw_gym.agent.algorithm import Decision
from bbw_gym.compiled import Part, vectorised
from bbw_gym.compiled.numerics import fill, scale, total
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Mask, Vector

RARE_REWARD_CHANCE = 0.1  # the chance that an arm which never varied is assumed to pay more
EXTRA_COUNT = 5.0  # added to each arm's count, so that arms that start badly are retried less
TRUSTED_COUNT = 30  # how many rewards an arm needs before its variance is trusted


class Forecaster(Protocol):
    """What ``Restarting`` and ``Detrended`` run: a learner that returns its forecast's error."""

    def restart(self) -> None: ...

    def choose(self, decision: Decision, rng: np.random.Generator) -> None: ...

    def learn(self, decision: Decision, arm: int, loss: float) -> float:
        """Take in an arm's loss, and return how much better than forecast it was, in deviations."""

    def forecast(self, decision: Decision, losses: Vector) -> None:
        """Write each arm's expected loss."""


class ArmForecaster(Part):
    """Plays each arm about as often as Thompson sampling would, but in closed form.

    An arm that was seen N times and trails the best average has the weight

        exp(-x) / sqrt(1 + ``taper`` x),  with
        x = ``sharpness`` (N + 5) kl(its mean, the best mean) / f.

    kl is the Bernoulli divergence within the range of the losses seen. Each mean
    counts one more loss at either end of that range, as Thompson's prior does, so that a short run
    of bad luck condemns no arm. f is the arm's variance divided by that of a Bernoulli reward with
    the same mean, so each arm is explored as its own noise requires. With no taper this is
    Maillard sampling.

    Where the most seen arm varies little, the losses seen may cover little of the true range.
    Unless the highest declared reward was seen, x is then at most N ``RARE_REWARD_CHANCE`` for an
    arm that has never varied.
    """

    STATE = ("counts", "means", "squares")

    def __init__(
        self, problem: Problem, scale: MeasuredScale, sharpness: float, taper: float
    ) -> None:
        arms, self.least_loss = problem.arms, -problem.reward_range[1]
        self.scale, self.sharpness, self.taper = scale, sharpness, taper
        self.counts = np.zeros(arms)
        self.means = np.zeros(arms)  # of the losses
        self.squares = np.zeros(arms)  # of the losses' distances from their mean
        self.shrunk = np.zeros(arms)  # the means scaled to [0, 1], with the prior's two losses
        self.precisions = np.zeros(arms)  # 1 / f
        self.entropies = np.zeros(arms)  # of the shrunk means, cached since logarithms are slow
        self.entropy_of = np.zeros(arms)  # the mean for which each was computed
        self.weights = np.zeros(arms)

    def restart(self) -> None:
        fill(self.counts, 0.0)
        fill(self.squares, 0.0)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        weights = self.weights
        self.write_evidence(decision.offer, weights)
        if self.may_have_rare_rewards():
            for arm in range(len(weights)):
                if self.squares[arm] == 0:
                    weights[arm] = min(weights[arm], RARE_REWARD_CHANCE * self.counts[arm])
        write_tails(weights, self.taper)
        scale(self.weights, 1 / total(self.weights))
        decision.sample(self.weights, rng)

    def write_evidence(self, offer: Mask, evidence: Vector) -> None:
        """Write each arm's x. The best mean is that of the arms on offer."""
        low, span, best = self.scale.low, self.scale.span, 1.0
        shrink(self.counts, self.means, self.squares, low, span, self.shrunk, self.precisions)
        for arm in range(len(evidence)):
            mean = self.shrunk[arm]
            if offer[arm]:
                best = min(best, mean)
            if mean != self.entropy_of[arm]:
                self.entropy_of[arm] = mean
                self.entropies[arm] = -mean * math.log(mean) - (1 - mean) * math.log1p(-mean)
        if_lost, if_won = -math.log(best), -math.log1p(-best)
        for arm in range(len(evidence)):
            kl = if_won + self.shrunk[arm] * (if_lost - if_won) - self.entropies[arm]
            count = self.counts[arm] + EXTRA_COUNT
            evidence[arm] = self.sharpness * count * self.precisions[arm] * max(0.0, kl)

    def forecast(self, decision: Decision, losses: Vector) -> None:
        for arm in range(len(losses)):
            losses[arm] = self.means[arm] if self.counts[arm] > 0 else self.scale.level

    def may_have_rare_rewards(self) -> bool:
        """Whether the most seen arm varies little, and the best reward allowed is still unseen."""
        span, most = self.scale.span, 0
        if self.scale.low <= self.least_loss + 1e-6 * span:
            return False
        for arm in range(len(self.counts)):
            most = arm if self.counts[arm] > self.counts[most] else most
        count = self.counts[most]
        return bool(count >= TRUSTED_COUNT and self.squares[most] < count * span * span / 8)

    def learn(self, decision: Decision, arm: int, loss: float) -> float:
        count, error = self.counts[arm], loss - self.means[arm]
        noise = noise_of(self.squares[arm], count, self.scale.span)
        self.counts[arm] += 1
        if count == 0:
            self.means[arm] = loss
            return 0.0
        self.means[arm] += error / (count + 1)
        self.squares[arm] += error * (loss - self.means[arm])
        # An arm is often played because its first rewards were lucky. So its early errors count
        # for less, and its noise is taken to be at least that of all the arms together.
        deviation = max(noise, self.scale.noise) / 2
        return float(-error * count**2 / ((count**2 + TRUSTED_COUNT**2) * deviation))


@vectorised
def shrink(
    counts: Vector,
    means: Vector,
    squares: Vector,
    low: float,
    span: float,
    shrunk: Vector,
    precisions: Vector,
) -> None:
    """Write the means and precisions of ``ArmForecaster``."""
    per_span = 1 / span
    for arm in range(len(counts)):
        mean = max(0.0, min(1.0, (means[arm] - low) * per_span))
        bernoulli = counts[arm] * mean * (1 - mean) + PRIOR_COUNT / 4
        own = squares[arm] * per_span * per_span + PRIOR_COUNT / 4
        shrunk[arm] = (counts[arm] * mean + PRIOR_COUNT / 2) / (counts[arm] + PRIOR_COUNT)
        precisions[arm] = bernoulli / own


class LinearForecaster(Part):
    """A linear model, and a rule of ``exploration_rules`` that explores by the model's errors.

    The intercept has a flat prior, so neither the unit of the rewards nor their origin matters.
    """

    STATE = ("count", "squares")

    def __init__(self, model: RewardModel, rule: Any, scale: MeasuredScale) -> None:
        self.model, self.rule, self.scale = model, rule, scale
        self.count = 0
        self.squares = 0.0  # of the errors

    def restart(self) -> None:
        self.model.restart()
        self.count, self.squares = 0, 0.0

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        self.rule.choose(self.model, self.noise(), decision, rng)

    def learn(self, decision: Decision, arm: int, loss: float) -> float:
        deviation = self.noise() / 2
        # An arm's first reward is fitted exactly, so its error says nothing of the noise.
        self.count += self.model.knows(arm)
        error = self.model.fit(decision, arm, self.scale.origin - loss)
        self.squares += error * error
        return error / deviation

    def forecast(self, decision: Decision, losses: Vector) -> None:
        forecast_losses(self.model, decision, self.scale.origin, losses)

    def noise(self) -> float:
        if not self.scale.varies():
            return 1.0
        return noise_of(self.squares, self.count, self.scale.span)
