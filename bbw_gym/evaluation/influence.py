"""How each row moves an estimate. That gives doubly robust intervals, and paired differences."""

from typing import Any, NamedTuple

import numpy as np

from bbw_gym.evaluation.weighting import extreme_rewards, imagined_rows, quantile_of_sum
from bbw_gym.experiments.results.statistics import CONFIDENCE
from bbw_gym.support.arrays import Vector


class Influence(NamedTuple):
    """An estimate, and for each row of the log what one more such decision would do to it."""

    value: float
    moves: Vector  # by how much it would move the estimate
    shares: Vector  # and by how much more for each unit of reward

    @classmethod
    def of(
        cls, weights: Vector, rewards: Vector, counts: Any, modelled: Any = 0.0, expected: Any = 0.0
    ) -> "Influence":
        """The mean of ``expected``, plus the weighted mean of the rewards less ``modelled``.

        Those are a model's rewards for the policy, and for the logged arm. Without a model, this is
        the weighted mean.
        """
        shares, errors = weights / np.sum(counts * weights), rewards - modelled
        direct, correction = np.sum(counts * expected) / counts.sum(), (counts * shares) @ errors
        moves = (expected - direct) / counts.sum() + shares * (errors - correction)
        return cls(float(direct + correction), moves, shares)

    def minus(self, other: "Influence") -> "Influence":
        return Influence(
            self.value - other.value, self.moves - other.moves, self.shares - other.shares
        )

    def interval(self, rewards: Vector, bounds: tuple[float, float], counts: Any) -> list[float]:
        """The Bayesian bootstrap's interval, to first order.

        As in ``weighted_mean``, each end imagines part of a row with an extreme reward.
        """
        matters = (self.shares != 0) | (self.moves != 0)
        if not matters.any():
            return [self.value, self.value]
        extremes = np.array(extreme_rewards(rewards[matters], bounds))[:, None]
        imaginable = self.moves + self.shares * (extremes - rewards)
        sizes = np.append(counts, imagined_rows(np.abs(self.shares[matters]), counts[matters]))

        def end(imagined: float, level: float) -> float:
            moves = np.append(self.moves, imagined)
            return self.value + quantile_of_sum(moves, sizes, level)

        low = end(imaginable.min(), (1 - CONFIDENCE) / 2)
        high = end(imaginable.max(), (1 + CONFIDENCE) / 2)
        return [min(low, self.value), max(high, self.value)]
