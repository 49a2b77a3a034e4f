"""Limits on how an agent splits its traffic, whatever its algorithm would choose."""

import numpy as np

from bbw_gym.compiled import Part
from bbw_gym.support.arrays import Mask, Vector


class Shares(Part):
    """Replaces some of an algorithm's choices by an even draw from the K arms on offer.

    A choice is replaced with the chance K ``least``, so no arm gets a share below ``least``.
    The choice of an ``untested`` arm is always replaced, so that arm gets at most an even share.
    """

    STATE = ()

    def __init__(self, arms: int) -> None:
        self.apply = False
        self.least = 0.0
        self.untested = np.zeros(arms, bool)
        self.chosen = 0  # the algorithm's own last choice

    def chance_of_replacing(self, arm: int, offered: int) -> float:
        return 1.0 if self.untested[arm] else offered * self.least

    def replace(self, arm: int, offer: Mask, draw: float) -> int:
        """The arm to play in place of this one, from one uniform ``draw``."""
        offered = offer.sum()
        chance = self.chance_of_replacing(arm, offered)
        if draw < chance:
            place = min(int(draw / chance * offered), offered - 1)
            for other in range(len(offer)):
                place -= offer[other]
                if place < 0:
                    return other
        return arm

    def adjust(self, probabilities: Vector, offer: Mask) -> None:
        """Turn the probabilities of the algorithm's choices into those of the arms played."""
        offered, replaced = offer.sum(), 0.0
        for arm in range(len(offer)):
            chance = self.chance_of_replacing(arm, offered)
            replaced += chance * probabilities[arm]
            probabilities[arm] *= 1 - chance
        for arm in range(len(offer)):
            probabilities[arm] += offer[arm] * replaced / offered
