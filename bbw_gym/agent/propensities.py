"""Estimating the probability of a decision where it has no closed form, as in Thompson sampling."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bbw_gym.agent.algorithm import Player
from bbw_gym.compiled import native
from bbw_gym.support.arrays import Vector

EXTRA_DRAWS = 500
MANY_ARMS = 100  # past which those draws take too long
JUMP = 0x9E3779B97F4A7C15F39CC0605CEDC835  # steps of the random stream to where the draws start


class PropensityEstimator:
    """Makes a player's last decision many more times, and counts how often an arm is chosen."""

    def __init__(self, player: Player) -> None:
        self.player = player

    def estimate(self, arm: int) -> float:
        """The probability of the arm that was just chosen. The random stream does not move."""
        bits = self.player.rng.bit_generator
        state = bits.state
        bits.advance(JUMP)  # type: ignore[attr-defined]
        if self._own_estimator and not self.player.shares.apply:
            probability = self._own_estimator()
        else:
            self._draw_again(EXTRA_DRAWS, shares := np.zeros(len(self.player.counts)))
            probability = shares[arm]
        bits.state = state
        return probability

    @cached_property
    def _draw_again(self) -> Callable[[int, Vector], None]:
        return native(self.player.estimate_probabilities)

    @cached_property
    def _own_estimator(self) -> Callable[[], float] | None:
        """An algorithm's quicker way to estimate a probability, if it has one for many arms."""
        player = self.player
        make = getattr(player.algorithm, "propensity_estimator", None)
        if make is None or len(player.counts) <= MANY_ARMS:
            return None
        estimator: Callable[[], float] = make(player.decision, player.rng)
        return estimator
