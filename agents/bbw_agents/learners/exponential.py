"""Exponential weights: p(i) is proportional to exp(-rate * summed loss of i)."""

from bbw_agents.learners.regularised_leader import RegularisedLeader
from bbw_gym.compiled import routine
from bbw_gym.compiled.numerics import decay, scale, smallest, total
from bbw_gym.support.arrays import Vector


class ExponentialWeights(RegularisedLeader):
    """The learner inside EXP3, EXP3.G, EXP2 and EXP4.

    >>> import numpy as np
    >>> learner = ExponentialWeights(2)
    >>> learner.update(np.array([0.0, 1.0]))
    >>> learner.distribution(np.log(3)).round(3).tolist()
    [0.75, 0.25]
    """

    STATE = ()

    def distribution(self, rate: float) -> Vector:
        write_exponential_weights(self.losses, rate, self.weights)
        return self.weights


@routine
def write_exponential_weights(losses: Vector, rate: float, weights: Vector) -> None:
    least = smallest(losses)  # subtracted so that nothing overflows
    for i in range(len(weights)):
        weights[i] = decay(rate * (losses[i] - least))
    scale(weights, 1 / total(weights))
