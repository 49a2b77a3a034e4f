"""Wrappers for agents that never see ``info``."""

from typing import Any

import gymnasium as gym
import numpy as np

from bbw_gym.agent import problem_of
from bbw_gym.support.arrays import Observation


class SideObservations(
    gym.Wrapper[Observation, Any, Observation, Any], gym.utils.RecordConstructorArgs
):
    """Makes a graph world's side observations the observation.

    For K arms it has 2 K entries: the last round's side rewards, scaled to [0, 1] and 0 where
    unseen, and then the mask.

    >>> world = gym.make("BBW-Graph-v0", means=[0.25, 0.5, 0.75], graph="star", noise="none")
    >>> env = SideObservations(world)
    >>> _ = env.reset(seed=0)
    >>> env.step(1)[0].tolist()
    [0.25, 0.5, 0.0, 1.0, 1.0, 0.0]
    """

    def __init__(self, env: gym.Env[Observation, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        problem = problem_of(env.unwrapped)  # since info is as the world wrote it
        if problem.graph is None:
            raise ValueError(
                f"only a graph world has side observations; this one is {problem.kind}"
            )
        self._low, self._high = problem.reward_range
        box: Any = gym.spaces.Box(0.0, 1.0, (2 * problem.arms,), np.float32)
        self.observation_space = box

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        return self._observe(info), info

    def step(self, action: Any) -> tuple[Observation, Any, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, info = self.env.step(action)
        return self._observe(info), reward, terminated, truncated, info

    def _observe(self, info: dict[str, Any]) -> Observation:
        seen, scaled = (
            info["side_mask"],
            (info["side_rewards"] - self._low) / (self._high - self._low),
        )
        return np.concatenate([seen * scaled, seen], dtype=np.float32)
