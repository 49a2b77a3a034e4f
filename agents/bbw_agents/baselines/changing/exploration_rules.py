"""Rules by which a forecaster turns its model's estimates into a decision.

In each, ``noise`` is twice the standard deviation of the model's errors.
"""

import math

import numpy as np

from bbw_agents.baselines.linear.fixed_features_model import FixedFeaturesModel
from bbw_agents.baselines.linear.models import RewardModel
from bbw_gym.agent.algorithm import Decision
from bbw_gym.compiled import Part, vectorised
from bbw_gym.compiled.numerics import decay, scale, total
from bbw_gym.support.arrays import Vector


@vectorised
def write_tails(values: Vector, taper: float) -> None:
    """Replace each x by exp(-x) / sqrt(1 + taper x), which is like a normal tail at sqrt(2 x)."""
    for i in range(len(values)):
        values[i] = decay(values[i]) / math.sqrt(1 + taper * values[i])


class UpperBounds(Part):
    """LinUCB's rule: plays the highest estimate plus ``width`` times its uncertainty."""

    STATE = ()

    def __init__(self, arms: int, width: float) -> None:
        self.width = width
        self.scores = np.zeros(arms)

    def choose(
        self, model: RewardModel, noise: float, decision: Decision, rng: np.random.Generator
    ) -> None:
        model.predict(decision, self.width * noise, self.scores)
        scale(self.scores, 1 / noise)  # so that what counts as a tie does not depend on the unit
        decision.maximise(self.scores, rng)


class ProbabilityMatching(Part):
    """LinTS's rule in closed form, for arms whose features are fixed.

    An arm that trails the best estimate by z standard deviations of that difference has the weight
    exp(-x) / sqrt(1 + ``taper`` x), with x = z^2 / 2. The deviation is ``width`` times the noise's.
    """

    STATE = ()

    def __init__(self, arms: int, width: float, taper: float) -> None:
        self.width, self.taper = width, taper
        self.weights, self.variances = np.zeros(arms), np.zeros(arms)

    def choose(
        self, model: FixedFeaturesModel, noise: float, decision: Decision, rng: np.random.Generator
    ) -> None:
        weights, best, top = self.weights, 0, -math.inf
        model.predict(decision, 0.0, weights)
        for arm in range(len(weights)):
            if weights[arm] > top and decision.offer[arm]:
                best, top = arm, weights[arm]
        model.contrast(best, self.variances)
        half_precision = 0.5 / (self.width * noise) ** 2
        for arm in range(len(weights)):
            weights[arm] = half_precision * (top - weights[arm]) ** 2 / self.variances[arm]
        write_tails(weights, self.taper)
        scale(weights, 1 / total(weights))
        decision.sample(weights, rng)
