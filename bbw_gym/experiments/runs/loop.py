"""One run of one agent in one world: fused where that is possible, and stepped otherwise."""

import functools
import json
import platform
from collections.abc import Callable
from importlib import metadata
from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np

from bbw_gym.agent.algorithm import Player
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.attach import attach
from bbw_gym.agent.inputs import EVERY_ARM
from bbw_gym.compiled import Part, compilable, native
from bbw_gym.experiments.runs.pulls import Pulls
from bbw_gym.worlds.base import World, world_of
from bbw_gym.worlds.measures import Curve
from bbw_gym.worlds.registration import CHECKING_WRAPPERS

ROUNDS_PER_CALL = 20_000  # compiled code cannot be interrupted, so it returns this often


class FusedLoop(Part):
    """The reset/step loop with no Python in it."""

    def __init__(self, world: World, player: Player) -> None:
        self.world = world.simulator
        self.play = world.simulator.play
        self.act = player.act
        self.update = player.update
        self.context = np.zeros(len(player.decision.context))
        self.offer = EVERY_ARM

    def run(self, rounds: int) -> None:
        for _ in range(rounds):
            self.learn(self.play(self.choose()))

    def choose(self) -> int:
        world, source = self.world, self.world.source
        for feature in range(len(self.context)):
            self.context[feature] = source.observations[world.context, feature]
        return self.act(self.context, source.advice[world.context], self.offer)

    def learn(self, reward: float) -> None:
        self.update(reward, self.world.side_rewards)
        self.world.finished += 1


def _runner(world: World, player: Player) -> Callable[[int], None]:
    """The fused loop, or a thin one around its halves if the world's round has Python in it."""
    loop, play = FusedLoop(world, player), world.play_round
    if compilable(play):
        return native(loop.run)
    choose, learn = native(loop.choose), native(loop.learn)

    def run(rounds: int) -> None:
        for _ in range(rounds):
            learn(play(choose()))

    return run


class RunRecord(NamedTuple):
    """What is kept of a finished run."""

    curve: Curve
    pulls: Pulls
    versions: str  # of the libraries in the process that ran it, as JSON

    @classmethod
    def of(cls, world: World) -> "RunRecord":
        pulls = Pulls.of(world.simulator.pulls, whole=bool(world.arm_names))
        return cls(world.curve, pulls, library_versions())


@functools.cache
def library_versions() -> str:
    """Those of this process, as JSON."""
    packages = ("bbw-gym", "gymnasium", "numba", "numpy", "scipy")
    versions = {name: metadata.version(name) for name in packages}
    return json.dumps({"python": platform.python_version()} | versions)


def run_episode(env: gym.Env[Any, Any], agent: Any, seed: int) -> Curve:
    """Reset the env with the seed, let the agent play to the end, and return the regret curve."""
    return play_episode(env, attach(agent, env), seed).curve


def play_episode(env: gym.Env[Any, Any], agent: Any, seed: int) -> RunRecord:
    """Play one run with an agent that is already fitted to the env's wrappers."""
    world = world_of(env)
    if hasattr(agent, "run"):
        return _run_owned(env, agent, seed)
    observation, _ = env.reset(seed=seed)
    if _can_fuse(env, agent):
        run = _runner(world, agent.player)
        for left in range(world.hand_over(), 0, -ROUNDS_PER_CALL):
            run(min(left, ROUNDS_PER_CALL))
        return RunRecord.of(world)
    terminated = truncated = False
    while not (terminated or truncated):
        action = agent.act(observation)
        observation, reward, terminated, truncated, info = env.step(action)
        agent.update(action, reward, info)
        world.simulator.finished += 1
    return RunRecord.of(world)


def _can_fuse(env: gym.Env[Any, Any], agent: Any) -> bool:
    """Whether skipping ``step``, ``act`` and ``update`` would skip nothing but their checks."""
    while type(env) in CHECKING_WRAPPERS and "step" not in vars(env):
        env = cast(gym.Wrapper[Any, Any, Any, Any], env).env
    if not isinstance(env, World) or type(agent) is not AlgorithmAgent:
        return False
    if not env.step_is_fusable() or {"act", "update"} & vars(agent).keys():
        return False
    return env.problem.can_be_seen_as(agent.problem)


class _FirstEpisode(gym.Wrapper[Any, Any, Any, Any]):
    """Seeds every reset until a step is taken, and keeps the first episode."""

    def __init__(self, env: gym.Env[Any, Any], seed: int) -> None:
        super().__init__(env)
        self.first_seed: int | None = seed
        self.first: RunRecord | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if self.first_seed is None and self.first is None:
            raise RuntimeError("run(env) reset the world in the middle of its episode")
        return self.env.reset(seed=seed if self.first_seed is None else self.first_seed)

    def step(self, action: Any) -> Any:
        self.first_seed = None
        result = self.env.step(action)
        if (result[2] or result[3]) and self.first is None:
            self.first = RunRecord.of(world_of(self))
        return result


def _run_owned(env: gym.Env[Any, Any], entrant: Any, seed: int) -> RunRecord:
    watched = _FirstEpisode(env, seed)
    watched.reset()
    entrant.run(watched)
    if watched.first is None:
        world = world_of(env)
        raise RuntimeError(f"run(env) returned after {world.round:,} of {world.horizon:,} rounds")
    return watched.first
