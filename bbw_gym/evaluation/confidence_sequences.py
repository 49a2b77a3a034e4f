"""Intervals for an arm's value and lift that hold at all times at once, while the level moves.

For any centre m, the increment m + w (R - m) has the arm's mean reward of that round as its mean.
Here R is the reward, scaled to [0, 1], and w is 1 / propensity if the arm was played, and else 0.
Where the residuals w (R - m) are at least -c, the sum of the increments exceeds the sum of their
means by at most c x ``boundary``, which depends on the sum of the squared residuals.

Departure from the paper: it takes the centre from the past rounds. We choose it from a fixed list,
over which the error is split, so the result does not depend on the order of the rows.

Waudby-Smith, Wu, Ramdas, Karampatziakis and Mineiro, Anytime-valid off-policy inference for
contextual bandits, Theorem 2.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammainc, gammaln

from bbw_gym.support.arrays import Vector

RHO = 3.0  # the boundary is tightest where the scaled squares sum to about ten times this
NO_FLOOR_SHARE = 1 / 8  # the share of the error that goes to the bound which needs no floor
# Rare rewards need only the centre 0, so it gets the most. The fine centres are for little noise.
CENTRES = np.concatenate([[0], np.arange(1, 5) / 4, np.arange(1, 65) / 65])
CENTRE_SHARES = np.repeat([1 / 2, 1 / 4 / 4, 1 / 8 / 64], [1, 4, 64])
DEVIATIONS = 4.5  # by how many standard deviations an arm's summed weights may miss its rounds
ROUNDING = 0.03  # and by what share of the rounds without it, since propensities get rounded


class ArmSums(NamedTuple):
    """Sums over some rounds, with an entry for each arm. w is the weight, and r the reward."""

    rounds: Vector
    floor: Vector  # the arm's least propensity
    plays: Vector
    w: Vector
    wr: Vector
    ww: Vector
    wwr: Vector
    wwrr: Vector

    @property
    def mean(self) -> Vector:
        """The weighted mean reward, or NaN if the arm was not played."""
        return self.wr / np.where(self.w > 0, self.w, np.nan)

    @property
    def has_floor(self) -> Any:
        """Whether the weights add up to the rounds, as they do if the arm always had a chance."""
        return np.abs(self.w - self.rounds) <= self._tolerance

    @property
    def is_overweight(self) -> Any:
        """Whether the weights add up to more than true propensities could give."""
        return self.w - self.rounds > 1.5 * self._tolerance

    @property
    def _tolerance(self) -> Any:
        variance = np.maximum(self.ww - self.w, 0)
        return DEVIATIONS * np.sqrt(variance) + ROUNDING * (self.w - self.plays)

    def mean_residual(self, centre: float) -> Any:
        """The residuals per round. Weights beyond the number of rounds are scaled down."""
        return self.residuals(centre) / np.maximum(np.maximum(self.rounds, self.w), 1)

    def estimates(self, centre: Any) -> Any:
        """The mean increment, and the weighted mean, which rounded propensities do not shift."""
        return np.array([centre + self.residuals(centre) / np.maximum(self.rounds, 1), self.mean])

    def residuals(self, centre: Any) -> Any:
        return self.wr - centre * self.w

    def squares(self, centre: Any) -> Any:
        return np.maximum(self.wwrr - 2 * centre * self.wwr + centre**2 * self.ww, 0)


def row_terms(weights: Vector, rewards: Vector) -> list[Vector]:
    """What each row adds to the fields of ``ArmSums``, from ``plays`` on."""
    wr = weights * rewards
    return [np.ones_like(wr), weights, wr, weights * weights, weights * wr, wr * wr]


def value_interval(arm: ArmSums, error: float) -> tuple[Vector, Vector]:
    """The ends of the interval for each arm's mean reward over its rounds."""
    n, level = np.maximum(arm.rounds, 1), error / 2 * NO_FLOOR_SHARE
    low = arm.mean_residual(0) - boundary(arm.squares(0), level) / n
    high = 1 + arm.mean_residual(1) + boundary(arm.squares(1), level) / n
    squares = arm.squares(CENTRES[:, None])
    centre, above = _best_centre(squares, arm.floor, error / 2)
    top = arm.estimates(centre).max(axis=0) + above / n
    centre, below = _best_centre(squares, arm.floor, error / 4)
    counted = least_rate(arm.floor * arm.wr, error / 4) / arm.floor / np.maximum(n, arm.w)
    bottom = np.maximum(arm.estimates(centre).min(axis=0) - below / n, counted)
    with_floor = np.where(arm.has_floor, bottom, 0), np.where(arm.has_floor, top, 1)
    return _narrower((low, high), with_floor, arm.mean, 0)


def lift_interval(arm: ArmSums, control: ArmSums, error: float) -> tuple[Vector, Vector]:
    """The ends of the interval for each arm's mean minus the control's, over the same rounds."""
    n, level = np.maximum(arm.rounds, 1), error / 2 * NO_FLOOR_SHARE

    def least(one: ArmSums, other: ArmSums) -> Any:
        radius = boundary(one.squares(0) + other.squares(1), level)
        return one.mean_residual(0) - other.mean_residual(1) - radius / n - 1

    squares = arm.squares(CENTRES[:, None]) + control.squares(CENTRES[:, None])
    centre, radius = _best_centre(squares, np.minimum(arm.floor, control.floor), error / 2)
    lifts = arm.estimates(centre) - control.estimates(centre)
    radius = np.where(arm.has_floor & control.has_floor, radius / n, np.inf)
    without_floor = least(arm, control), -least(control, arm)
    with_floor = lifts.min(axis=0) - radius, lifts.max(axis=0) + radius
    return _narrower(without_floor, with_floor, arm.mean - control.mean, -1)


def boundary(squares: Any, error: Any) -> Any:
    """The sum that residuals of at least -1 ever pass with at most the chance ``error``.

    >>> round(float(boundary(250.0, 0.05)))
    52
    """
    reach = 2 * _rough_boundary(squares, error)
    return _first(lambda total: log_mixture(total, squares) >= -np.log(error), reach)


def least_rate(total: Any, error: float) -> Any:
    """A lower bound, at all times, on the summed means of amounts in [0, 1] with this total.

    It is tighter than ``boundary`` for a few successes. If the means sum to k, then
    x^total exp(k - x k) is a supermartingale for each x > 0, and we mix those with weights exp(-x).

    >>> round(float(least_rate(12.0, 0.0125)), 1)
    3.3
    """
    evidence = gammaln(total + 1) + np.log(error)
    return _first(lambda k: evidence + k < (total + 1) * np.log1p(k), total)


def _first(holds: Callable[[Any], Any], high: Any) -> Any:
    """For each entry, the point between 0 and ``high`` from which on a condition holds."""
    low = 0 * high
    for _ in range(40):
        middle = (low + high) / 2
        is_past = holds(middle)
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    return high


def log_mixture(total: Any, squares: Any) -> Any:
    """The logarithm of the paper's mixture supermartingale, its equation 26."""

    def term(shape: Any, x: Any) -> Any:
        # The part that depends on the shape alone is kept apart, since its terms nearly cancel.
        stirling = np.log(2 * np.pi / shape) / 2 + 1 / (12 * shape)
        own = np.where(shape > 1e3, stirling, gammaln(shape) + shape - shape * np.log(shape))
        return own + x - shape * np.log1p(x / shape) + np.log(gammainc(shape, shape + x))

    return term(squares + RHO, total) - term(RHO, 0.0)


def _rough_boundary(squares: Any, error: Any) -> Any:
    evidence = np.log1p(squares / RHO) / 2 - np.log(error)
    return np.sqrt(2 * (squares + RHO) * evidence) + evidence / 2


def _best_centre(squares: Any, floor: Vector, error: float) -> tuple[Vector, Vector]:
    """For each arm, the centre whose boundary is about the lowest, and that boundary."""
    scaled, errors = squares * floor**2, error * CENTRE_SHARES
    best = _rough_boundary(scaled, errors[:, None]).argmin(axis=0)
    return CENTRES[best], boundary(scaled[best, np.arange(len(best))], errors[best]) / floor


def _narrower(one: Any, other: Any, estimate: Vector, least: float) -> tuple[Vector, Vector]:
    """The narrower of two intervals, cut to what is possible and stretched to the estimate."""
    one, other = (
        np.clip([np.minimum(low, estimate), np.maximum(high, estimate)], least, 1)
        for low, high in (one, other)
    )
    low, high = np.where(one[1] - one[0] < other[1] - other[0], one, other)
    return low, high
