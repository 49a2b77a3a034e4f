"""Exponential weights: p(i) is proportional to exp(-rate * summed loss of i)."""

from bbw_agents.learners.leader import RegularisedLeader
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
        least = smallest(self.losses)  # subtracted so that nothing overflows
        for i in range(len(self.weights)):
            self.weights[i] = decay(rate * (self.losses[i] - least))
        scale(self.weights, 1 / total(self.weights))
        return self.weights
