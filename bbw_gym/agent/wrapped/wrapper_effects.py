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
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence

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
