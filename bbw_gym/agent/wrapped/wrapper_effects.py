"""What each wrapper around an env does to observations, actions and rewards.

Gymnasium's three kinds of wrapper each apply one function, which can be tried on a copy of the
wrapper. A wrapper with a ``step`` or ``reset`` of its own is *opaque*: it may do anything.
"""

import copy
import functools
import inspect
import math
import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence

from bbw_gym.problem.problem import UNBOUNDED, Problem
from bbw_gym.support.arrays import Indices, Vector

Function = Callable[[Any], Any]

KINDS = {
    "observation": gym.ObservationWrapper,
    "action": gym.ActionWrapper,
    "reward": gym.RewardWrapper,
}
HARMLESS: list[type] = [
    gym.Wrapper,
    wrappers.Autoreset,
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
]
TIME_AWARE = wrappers.TimeAwareObservation  # its function changes, but only when it is stepped
FAR = 50  # a reward is taken to lie within 2^FAR spans of the range of the means


class RewardRange(NamedTuple):
    """A problem's ``reward_range`` and ``unbounded_noise``."""

    range: tuple[float, float]
    unbounded_noise: bool


class UnknownEffect(Exception):
    """Wrappers change something in a way that cannot be worked out. The message names them."""


class WrapperEffects:
    """The wrappers around an env that may change something, innermost first."""

    def __init__(self, env: Any) -> None:
        self.all: list[Any] = []
        while isinstance(env, gym.Wrapper):
            if not any(_steps_like(env, harmless) for harmless in HARMLESS):
                self.all.insert(0, env)
            env = env.env
        self.opaque = [w for w in self.all if not any(_steps_like(w, k) for k in KINDS.values())]
        self.sticky = [w for w in self.all if _steps_like(w, wrappers.StickyAction)]

    def changing(self, kind: str) -> list[Any]:
        """The wrappers whose class or space shows that they change this one of the ``KINDS``."""
        space = f"{kind}_space"
        return [
            each
            for each in self.all
            if each not in self.sticky  # a sticky wrapper's actions still name the same arms
            and (
                isinstance(each, KINDS[kind])
                or (kind == "reward" and isinstance(each, wrappers.NormalizeReward))
                or getattr(each, space, None) != getattr(each.env, space, None)
            )
        ]

    def function(self, kind: str) -> Function:
        """What the wrappers do to this kind, as one function that does not change their state."""
        steps = []
        for each in self.changing(kind):
            if _steps_like(each, wrappers.NormalizeReward):
                steps.append(functools.partial(_normalised, each))
            elif isinstance(each, KINDS[kind]) and not isinstance(each, TIME_AWARE):
                steps.append(getattr(_copy_of(each), kind))
            else:
                raise UnknownEffect(named([each]))
        return functools.partial(_through, steps[::-1] if kind == "action" else steps)

    @np.errstate(all="ignore")  # a function is tried on values that may never come
    def images(self, kind: str, values: Sequence[Any]) -> list[Any]:
        """What the wrappers turn each value into, provided that they always do the same."""
        try:
            function = self.function(kind)
            few = [function(copy.copy(value)) for value in values[:16]]
            if data_equivalence(few, [function(copy.copy(v)) for v in values[:16][::-1]][::-1]):
                return few + [function(copy.copy(value)) for value in values[16:]]
        except Exception as error:  # it cannot be copied, or works only within an episode
            raise UnknownEffect(named(self.changing(kind))) from error
        raise UnknownEffect(named(self.changing(kind)))

    @np.errstate(all="ignore")
    def noisy_rewards(self, low: float, high: float) -> RewardRange:
        """What becomes of rewards whose noise is unbounded, and whose means are in this range.

        An affine function carries the range of the means along, and one that levels off bounds the
        rewards. After any other, the means depend on the noise's law, so nothing bounds them.
        """
        given = with_tails(low, high)
        paid = np.array(self.images("reward", given.tolist()), float)
        first, last = paid[given == low][0], paid[given == high][0]
        line = first + (last - first) * (given - low) / (high - low)
        if first != last and np.allclose(paid, line, 1e-5, 1e-5 * abs(last - first)):
            return RewardRange((float(min(first, last)), float(max(first, last))), True)
        least, most = float(paid.min()), float(paid.max())
        if np.isfinite(paid).all() and least < most and np.allclose(paid[[0, -1]], paid[[9, -10]]):
            return RewardRange((least, most), False)
        return RewardRange(UNBOUNDED, True)

    def has_rows_of(self, problem: Problem, arms: Indices) -> bool:
        """Whether the wrapped observation has a row for each of these arms, in this order.

        That is so if the first row alone depends on the first arm, and the rows move with the arms.
        """
        space = copy.deepcopy(problem.observation_space)
        space.seed(0)
        drawn, other = (space.sample().reshape(problem.arms, -1) for _ in range(2))
        changed, moved = drawn.copy(), drawn.copy()
        changed[arms[0]], moved[arms] = other[arms[0]], drawn[np.roll(arms, 1)]
        probes = [each.reshape(space.shape) for each in (drawn, changed, moved)]
        images = np.array(self.images("observation", probes), float)
        if images[0].size % len(arms):
            return False
        drawn, changed, moved = images.reshape(3, len(arms), -1)
        follows = np.allclose(moved, np.roll(drawn, 1, axis=0), 1e-5, 1e-6 * np.abs(drawn).max())
        return bool(follows and np.array_equal(changed[1:], drawn[1:]) and np.any(changed != drawn))


def with_tails(low: float, high: float) -> Vector:
    """65 points of a range, between ever sparser ones on both sides of it."""
    tail = (high - low) * 2.0 ** np.arange(-5, FAR + 1)
    return np.concatenate([low - tail[::-1], np.linspace(low, high, 65), high + tail])


def named(chain: Sequence[Any]) -> str:
    """The wrappers' classes, for a message."""
    return " or ".join(type(each).__name__ for each in chain)


def _steps_like(wrapper: Any, kind: Any) -> bool:
    """Whether it has that class's ``step`` and ``reset``, and so does no more than they do."""
    return all(
        getattr(getattr(wrapper, method), "__func__", None) is getattr(kind, method)
        for method in ("step", "reset")
    )


def _copy_of(wrapper: Any) -> Any:
    """A copy around the same env. Only cloudpickle copies what a function's closure holds."""
    result = copy.deepcopy(wrapper, {id(wrapper.env): wrapper.env})
    for name, value in vars(wrapper).items():
        if inspect.isfunction(value):
            setattr(result, name, pickle.loads(cloudpickle.dumps(value)))
    return result


def _through(steps: Sequence[Function], value: Any) -> Any:
    for step in steps:
        value = step(value)
    return value


def _normalised(wrapper: Any, reward: float) -> float:
    return reward / math.sqrt(wrapper.return_rms.var + wrapper.epsilon)
