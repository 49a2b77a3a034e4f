"""One agent in one world: the unit of work."""

import copy
import functools
import pickle
import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import cloudpickle
import gymnasium as gym
from threadpoolctl import ThreadpoolController

from bbw_gym.agent import make_agent
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.seating import seated
from bbw_gym.agent.view import View
from bbw_gym.experiments.episode import Episode, play_episode
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.worlds.base import world_of

Env: TypeAlias = gym.Env[Any, Any]
Entrant: TypeAlias = str | Callable[[Problem, int], Any]

MAX_RUNS = 200_000  # their table takes about 4 GB


class Failure(NamedTuple):
    """A run that raised. ``round`` counts from 1, and is 0 if the agent could not be built."""

    world: str
    agent: str
    seed: int
    round: int
    error: str
    traceback: str = ""
    kind: type[Exception] = RuntimeError  # or the kind of bad input; a user's class may not travel

    def __str__(self) -> str:
        when = f"in round {self.round:,}" if self.round else "before the first round"
        return f"{self.agent} failed in {self.world} with seed {self.seed}, {when}: {self.error}"

    def exception(self) -> Exception:
        """An error to raise in the process that asked for the run. Bad input keeps its type."""
        error = self.kind(str(self))
        error.add_note(self.traceback)
        return error


@dataclass(frozen=True)
class Match:
    world: str
    agent: str
    env: Env
    entrant: Entrant

    def __reduce__(self) -> Any:
        """Users' classes and lambdas go to any kind of worker by value."""
        return _unpack, (cloudpickle.dumps(vars(self)),)

    def build(self, env: Env, seed: int) -> Any:
        if isinstance(self.entrant, str):
            return make_agent(self.entrant, env, seed)
        view = View(env)
        agent = self.entrant(view.problem, seed)
        if not (hasattr(agent, "run") or (hasattr(agent, "act") and hasattr(agent, "update"))):
            raise TypeError(f"{self.agent} must have the methods act and update, or run")
        return seated(agent, view)

    def vet(self) -> bool:
        """Refuse a built-in agent that cannot run; say if this one is handed hidden rewards."""
        entrant = self.entrant
        if isinstance(entrant, str) or getattr(entrant, "func", None) is make_agent:
            self.build(self.env, 0)
            return False
        if not world_of(self.env).problem.hides_rewards:
            return False
        with suppress(Exception):  # which its runs will report
            agent = self.build(self.env, 0)
            return not (isinstance(agent, AlgorithmAgent) and agent.problem.graph is not None)
        return True

    def play(self, seed: int) -> Episode | Failure:
        # Wrappers can carry state across resets, so each run gets its own copies of them.
        env, agent = copy.deepcopy(self.env, world_of(self.env).unchanging()), None
        try:
            # One thread: more would crowd the other workers, and sum in another order.
            with _thread_pools(len(sys.modules)).limit(limits=1):
                agent = self.build(env, seed)
                return play_episode(env, agent, seed)
        except (Exception, SystemExit) as error:
            round = 0 if agent is None else _round_in_play(env, agent)
            kind = next((k for k in (ValueError, TypeError) if isinstance(error, k)), RuntimeError)
            summary = f"{type(error).__name__}: {error}"
            trace = traceback.format_exc()
            return Failure(self.world, self.agent, seed, round, summary, trace, kind)


def _round_in_play(env: Env, agent: Any) -> int:
    """A round lasts until the agent has learned from it. Of ``run`` only the steps can be seen."""
    world = world_of(env)
    return world.round if hasattr(agent, "run") else world.simulator.finished + 1


def _unpack(packed: bytes) -> Match:
    return Match(**pickle.loads(packed))


@functools.lru_cache(maxsize=1)
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    """Finding the pools is slow, and only an import can add one."""
    return ThreadpoolController()


def seed_list(seeds: int | Iterable[int], matches: int) -> list[int]:
    """The seeds, from their number or from a list of them."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        seeds = range(checks.whole("seeds", seeds, 1, MAX_RUNS))
    chosen = seeds if isinstance(seeds, range) else list(seeds)
    if matches * len(chosen) > MAX_RUNS:
        raise ValueError(
            f"{matches:,} pairs of world and agent with {len(chosen):,} seeds are past the limit "
            f"of {MAX_RUNS:,} runs; split the work"
        )
    result = [checks.whole("a seed", seed, 0, 2**63 - 1) for seed in chosen]
    if not 0 < len(set(result)) == len(result):
        raise ValueError("seeds must be one or more different numbers")
    return result
