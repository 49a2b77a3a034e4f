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
CLOCKED = wrappers.TimeAwareObservation  # its function looks fixed until it is stepped


class Unknowable(Exception):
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
        """Those that say that they change this kind of thing, by their class or by their space."""
        space = f"{kind}_space"
        return [
            each
            for each in self.all
            if each not in self.sticky  # its actions name the same arms
            and (
                isinstance(each, KINDS[kind])
                or (kind == "reward" and isinstance(each, wrappers.NormalizeReward))
                or getattr(each, space, None) != getattr(each.env, space, None)
            )
        ]

    def function(self, kind: str) -> Function:
        """All that they do to it, as a function whose use leaves them as they are."""
        steps = []
        for each in self.changing(kind):
            if _steps_like(each, wrappers.NormalizeReward):
                steps.append(functools.partial(_normalised, each))
            elif isinstance(each, KINDS[kind]) and not isinstance(each, CLOCKED):
                steps.append(getattr(_twin(each), kind))
            else:
                raise Unknowable(named([each]))
        return functools.partial(_through, steps[::-1] if kind == "action" else steps)

    @np.errstate(all="ignore")  # a function is tried on values that may never come
    def images(self, kind: str, values: Sequence[Any]) -> list[Any]:
        """What they make of each value, provided that they always make the same of it."""
        try:
            function = self.function(kind)
            few = [function(copy.copy(value)) for value in values[:16]]
            if data_equivalence(few, [function(copy.copy(v)) for v in values[:16][::-1]][::-1]):
                return few + [function(copy.copy(value)) for value in values[16:]]
        except Exception as error:  # it cannot be copied, or works only within an episode
            raise Unknowable(named(self.changing(kind))) from error
        raise Unknowable(named(self.changing(kind)))


def named(layers: Sequence[Any]) -> str:
    """The wrappers' classes, for a message."""
    return " or ".join(type(each).__name__ for each in layers)


def _steps_like(wrapper: Any, kind: Any) -> bool:
    """Whether it has that class's ``step`` and ``reset``, and so does no more than they do."""
    return all(
        getattr(getattr(wrapper, method), "__func__", None) is getattr(kind, method)
        for method in ("step", "reset")
    )


def _twin(wrapper: Any) -> Any:
    """A copy around the same env. Only cloudpickle copies what a function's closure holds."""
    twin = copy.deepcopy(wrapper, {id(wrapper.env): wrapper.env})
    for name, value in vars(wrapper).items():
        if inspect.isfunction(value):
            setattr(twin, name, pickle.loads(cloudpickle.dumps(value)))
    return twin


def _through(steps: Sequence[Function], value: Any) -> Any:
    for step in steps:
        value = step(value)
    return value


def _normalised(wrapper: Any, reward: float) -> float:
    return reward / math.sqrt(wrapper.return_rms.var + wrapper.epsilon)
