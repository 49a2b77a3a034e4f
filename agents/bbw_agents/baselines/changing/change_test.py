"""A test for the moment at which a forecast stops being right."""

import math

import numpy as np

from bbw_gym.compiled import Part, vectorised
from bbw_gym.compiled.numerics import fill
from bbw_gym.support.arrays import Vector

FALLS = (-0.08, -0.25, -0.75)  # of the reward, in standard deviations
FALLS_AND_RISES = (*FALLS, 0.08, 0.25, 0.75)


class ChangeTest(Part):
    """Page's cumulative sums, for the errors of the played arms together and for each arm alone.

    With e a forecast's error in standard deviations, s a shift and z = s e held to [-3, 3],

        S = max(0, S + z - z^2 / 6 - s^2 / 3).

    For any noise of mean 0 and variance 1 the exponential of that step has a mean of at most 1
    (Delyon 2009), so heavy tails raise few false alarms. For normal noise that has shifted by s, it
    gains about s^2 / 2 a round, as the log-likelihood ratio does.

    It fires when an S passes ``threshold`` + ln t. Rewards may arrive out of order because of
    their value. A step is at most 1.5, so the limit rises by 2 for each reward that was overtaken.
    """

    STATE = ("sums", "rounds", "disorder")

    def __init__(self, arms: int, threshold: float, shifts: tuple[float, ...]) -> None:
        self.threshold = threshold
        self.shifts = np.array(shifts)
        self.sums = np.zeros((arms + 1, len(self.shifts)))  # the last row is for all arms
        self.rounds = 0
        self.disorder = 0.0

    def restart(self) -> None:
        self.rounds = 0
        for row in range(len(self.sums)):
            fill(self.sums[row], 0.0)

    def tick(self, overtaken: int) -> None:
        """Start a round. ``disorder`` is the most rewards overtaken, and fades by 0.1 a round."""
        self.rounds += 1
        if overtaken > 0 or self.disorder > 0:
            self.disorder = max(float(overtaken), self.disorder - 0.1)

    def fires(self, arm: int, error: float, played: bool) -> bool:
        """Take in a revealed arm's error, and say whether the world has changed."""
        alone = self.add(arm, error)
        return (played and self.add(len(self.sums) - 1, error)) or alone

    def add(self, row: int, error: float) -> bool:
        highest = accumulate(self.sums[row], self.shifts, error) - 2 * self.disorder
        return highest > self.threshold and highest > self.threshold + math.log(self.rounds)


@vectorised
def accumulate(sums: Vector, shifts: Vector, error: float) -> float:
    """Take one step in each sum, and return the highest."""
    highest = 0.0
    for i in range(len(sums)):
        z = max(-3.0, min(3.0, shifts[i] * error))
        sums[i] = max(0.0, sums[i] + z - (z * z + 2 * shifts[i] * shifts[i]) * (1 / 6))
        highest = sums[i] if sums[i] > highest else highest
    return highest
