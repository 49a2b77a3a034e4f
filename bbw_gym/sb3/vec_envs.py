"""Looking into SB3's vector envs: the env as an agent meets it, and its world's measures."""

import re
from collections.abc import Iterable
from typing import Any, cast

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecNormalize

from bbw_gym.agent.wrapped.wrapper_effects import HARMLESS
from bbw_gym.worlds.measures import Curve, totals_of


class VecWrapper(gym.Wrapper[Any, Any, Any, Any]):
    """Stands for one of SB3's vector wrappers when the problem is derived. It is never stepped."""

    def __init__(self, env: gym.Env[Any, Any], wrapper: VecEnvWrapper) -> None:
        super().__init__(env)
        self.observation_space, self.action_space = wrapper.observation_space, wrapper.action_space
        shape = self.observation_space.shape
        if isinstance(wrapper, VecNormalize) and wrapper.norm_obs and shape:
            self.observation_space = gym.spaces.Box(-np.inf, np.inf, shape)

    def step(self, action: Any) -> Any:
        raise RuntimeError("step the vector env instead")


def one_env(envs: Any) -> gym.Env[Any, Any]:
    """The first env of a vector, with all the wrappers that lie between it and an agent."""
    if isinstance(envs, VecEnvWrapper):
        return VecWrapper(one_env(envs.venv), envs)
    if hasattr(envs, "envs"):
        return cast(gym.Env[Any, Any], envs.envs[0])
    world: gym.Env[Any, Any] = envs.get_attr("unwrapped")[0]
    layers = envs.env_method("__str__")[0].partition(str(world))[0]
    harmless = {"Monitor", *(each.__name__ for each in HARMLESS)}
    if unseen := [name for name in re.findall(r"\w+", layers) if name not in harmless]:
        raise ValueError(
            f"what {unseen[0]} does cannot be seen in another process; pass the env itself"
        )
    return world


def holds_worlds(envs: VecEnv) -> bool:
    return envs.has_attr("finished_curve")


def latest_curves(envs: VecEnv) -> list[Curve]:
    """Each world's episode so far, or its last one if it has only just been reset."""
    pairs = zip(envs.get_attr("curve"), envs.get_attr("finished_curve"), strict=True)
    return [curve if curve.round[-1] else finished or curve for curve, finished in pairs]


def mean_totals(curves: Iterable[Curve]) -> dict[str, float]:
    """Each measure's last value, averaged over the curves."""
    totals = [totals_of(curve) for curve in curves]
    return {name: float(np.mean([each[name] for each in totals])) for name in totals[0]}
