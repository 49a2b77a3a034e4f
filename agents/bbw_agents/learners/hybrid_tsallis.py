"""The sum of two Tsallis entropies as a regulariser."""

import math

import numpy as np

from bbw_agents.learners.regularised_leader import RegularisedLeader
from bbw_gym.compiled.numerics import decay, dot, scale, smallest, total
from bbw_gym.support.arrays import Vector

TOLERANCE = 1e-5  # on a Newton step, whose remaining error is about the square of that
MAX_STEPS = 1000


class HybridTsallis(RegularisedLeader):
    """Minimises <p, L> + psi_a(p) / rate + extra psi_(1-a)(p), with psi_a = -sum (p^a - p) / a.

    The solution has p_i^(a-1) / rate + extra p_i^(-a) = L_i + x, with the x that makes it sum to 1.
    Newton's method solves for x and all the depths -ln p_i at once, from the last solution, and
    moves no depth by more than 1 at a time.
    """

    STATE = ("depths",)

    def __init__(self, size: int, exponent: float, extra: float) -> None:
        super().__init__(size)
        self.exponent, self.extra = exponent, extra
        self.depths = np.full(size, math.log(size))
        self.residuals = np.zeros(size)  # each depth's Newton step if x were 0
        self.responses = np.zeros(size)  # how much that step grows with x

    def distribution(self, rate: float) -> Vector:
        a, beta, extra, least = self.exponent, 1 / rate, self.extra, smallest(self.losses)
        weights, depths = self.weights, self.depths
        residuals, responses = self.residuals, self.responses
        for _ in range(MAX_STEPS):
            for i in range(len(weights)):
                first, second = decay((1 - a) * depths[i]), decay(a * depths[i])
                weights[i] = first * second
                # The left side of the condition, and its slope in the depth, both times p_i:
                left = beta * second + extra * first
                slope = (1 - a) * beta * second + a * extra * first
                responses[i] = weights[i] / slope
                residuals[i] = (self.losses[i] - least) * responses[i] - left / slope
            x = (total(weights) - 1 - dot(weights, residuals)) / dot(weights, responses)
            moving = 0
            for i in range(len(weights)):
                step = min(1.0, max(-1.0, residuals[i] + x * responses[i]))
                depths[i] = max(0.0, depths[i] + step)
                weights[i] *= 1 - step
                moving += abs(step) > TOLERANCE
            if moving == 0:
                scale(weights, 1 / total(weights))
                return weights
        raise FloatingPointError("the hybrid Tsallis weights did not converge")
