"""The Tsallis entropy as a regulariser."""

from bbw_agents.learners.regularised_leader import RegularisedLeader
from bbw_gym.compiled import routine
from bbw_gym.compiled.numerics import scale, smallest
from bbw_gym.support.arrays import Vector

TOLERANCE = 1e-12
MAX_STEPS = 100


class Tsallis(RegularisedLeader):
    """Minimises <p, L> - sum p_i^b / (b (1 - b) rate), for an exponent b between 0 and 1.

    The solution is p_i = (x + (1 - b) rate (L_i - min L))^(-k), with k = 1 / (1 - b) and the x >= 1
    that makes it sum to 1. (sum p)^(-1/k) is concave and increasing in x, and at most 1 at x = 1,
    so from there Newton's method climbs to the root and never passes it.
    """

    STATE = ()

    def __init__(self, size: int, exponent: float = 0.5) -> None:
        super().__init__(size)
        self.k = 1 / (1 - exponent)

    def distribution(self, rate: float) -> Vector:
        least, x = smallest(self.losses), 1.0
        for _ in range(MAX_STEPS):
            mass = slope = 0.0
            for i in range(len(self.weights)):
                inverse = 1 / (x + rate / self.k * (self.losses[i] - least))
                self.weights[i] = _power(inverse, self.k)
                mass += self.weights[i]
                slope += self.weights[i] * inverse
            if abs(mass - 1) < TOLERANCE * len(self.weights):
                scale(self.weights, 1 / mass)
                return self.weights
            x += (mass ** (1 / self.k) - 1) * mass / slope
        raise FloatingPointError("the Tsallis weights did not converge")


@routine
def _power(base: float, exponent: float) -> float:
    return base * base if exponent == 2 else base**exponent  # the usual case, many times faster
