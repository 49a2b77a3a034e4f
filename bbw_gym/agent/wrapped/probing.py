"""Finding out what wrappers do to unbounded rewards and to arms' features, by trying them."""

import copy
from typing import NamedTuple

import numpy as np

from bbw_gym.agent.wrapped.wrapper_effects import WrapperEffects
from bbw_gym.problem.problem import UNBOUNDED, Problem
from bbw_gym.support.arrays import Indices, Vector

FAR = 50  # a reward is taken to lie within 2^FAR spans of the range of the means


class RewardRange(NamedTuple):
    """A problem's ``reward_range`` and ``unbounded_noise``."""

    range: tuple[float, float]
    unbounded_noise: bool


def with_tails(low: float, high: float) -> Vector:
    """65 points of a range, between ever sparser ones on both sides of it."""
    tail = (high - low) * 2.0 ** np.arange(-5, FAR + 1)
    return np.concatenate([low - tail[::-1], np.linspace(low, high, 65), high + tail])


@np.errstate(all="ignore")
def noisy_rewards(wrappers: WrapperEffects, low: float, high: float) -> RewardRange:
    """What becomes of rewards whose noise is unbounded, and whose means are in this range.

    An affine function carries the range of the means along, and one that levels off bounds the
    rewards. After any other, the means depend on the noise's law, so nothing bounds them.
    """
    given = with_tails(low, high)
    paid = np.array(wrappers.images("reward", given.tolist()), float)
    first, last = paid[given == low][0], paid[given == high][0]
    line = first + (last - first) * (given - low) / (high - low)
    if first != last and np.allclose(paid, line, 1e-5, 1e-5 * abs(last - first)):
        return RewardRange((float(min(first, last)), float(max(first, last))), True)
    least, most = float(paid.min()), float(paid.max())
    if np.isfinite(paid).all() and least < most and np.allclose(paid[[0, -1]], paid[[9, -10]]):
        return RewardRange((least, most), False)
    return RewardRange(UNBOUNDED, True)


def has_rows_of(wrappers: WrapperEffects, problem: Problem, arms: Indices) -> bool:
    """Whether the wrapped observation has a row for each of these arms, in this order.

    That is so if the first row alone depends on the first arm, and the rows move with the arms.
    """
    space = copy.deepcopy(problem.observation_space)
    space.seed(0)
    drawn, other = (space.sample().reshape(problem.arms, -1) for _ in range(2))
    changed, moved = drawn.copy(), drawn.copy()
    changed[arms[0]], moved[arms] = other[arms[0]], drawn[np.roll(arms, 1)]
    probes = [each.reshape(space.shape) for each in (drawn, changed, moved)]
    images = np.array(wrappers.images("observation", probes), float)
    if images[0].size % len(arms):
        return False
    drawn, changed, moved = images.reshape(3, len(arms), -1)
    follows = np.allclose(moved, np.roll(drawn, 1, axis=0), 1e-5, 1e-6 * np.abs(drawn).max())
    return bool(follows and np.array_equal(changed[1:], drawn[1:]) and np.any(changed != drawn))
