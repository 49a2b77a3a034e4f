"""One agent in one world: the unit of work."""

import functools
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import cloudpickle
import gymnasium as gym
from threadpoolctl import ThreadpoolController

from bbw_gym.agent import make_agent
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.attach import attach
from bbw_gym.agent.making import as_entrant
from bbw_gym.agent.wrapped.env_view import EnvView
from bbw_gym.experiments.runs.loop import RunRecord, play_episode
from bbw_gym.isolation.copying import Fresh, set_variables, variables_behind
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.randomness import seeded_globals, stream
from bbw_gym.worlds.base import world_of

Env: TypeAlias = gym.Env[Any, Any]
Entrant: TypeAlias = str | type | Callable[[Problem, int], Any]

DIED = "each process that ran it died"
MAX_RUNS = 200_000  # their table takes about 4 GB

_one_at_a_time = threading.RLock()  # a run has the user's variables and the global seeds to itself


class Failure(NamedTuple):
    """A run that raised, that passed its time limit, or whose process died.

    ``round`` counts from 1. It is 0 if the agent could not be built, and -1 if it is not known.
    """

    world: str
    agent: str
    seed: int
    round: int
    error: str
    traceback: str = ""
    kind: type[Exception] = RuntimeError  # or the kind of bad input; a user's class may not travel
    tried: bool = True  # if not, the error is that of another run, which ruled this one out

    def __str__(self) -> str:
        if not self.tried:
            return f"{self.agent} was not run in {self.world} with seed {self.seed}: {self.error}"
        when = f"in round {self.round:,}" if self.round else "before the first round"
        when = "in an unknown round" if self.round < 0 else when
        return f"{self.agent} failed in {self.world} with seed {self.seed}, {when}: {self.error}"

    def exception(self) -> Exception:
        """An error to raise in the process that asked for the run. Bad input keeps its type."""
        error = self.kind(str(self))
        error.add_note(self.traceback)
        return error


@dataclass(frozen=True)
class Match:
    """A world and an agent, with their labels. A run is a match with one seed."""

    world: str
    agent: str
    env: Env
    entrant: Entrant

    def __reduce__(self) -> Any:
        """Users' classes and lambdas go to any kind of worker by value."""
        world = world_of(self.env)
        shared, given = world.unchanging(), (vars(self), world.plan.schedule)
        variables = variables_behind(given, lambda thing: id(thing) in shared, world.policy_state())
        return _unpack, (cloudpickle.dumps((vars(self), variables)), _process())

    def build(self, env: Env, seed: int) -> Any:
        """Build the agent, and fit it to the env's wrappers."""
        if isinstance(self.entrant, str):
            return make_agent(self.entrant, env, seed)
        entrant = as_entrant(self.entrant)
        if getattr(entrant, "func", None) is make_agent:
            return entrant(env, seed)
        view = EnvView(env)
        agent = entrant(view.problem, seed)
        if not (hasattr(agent, "run") or checks.acts_and_updates(agent)):
            raise TypeError(f"{self.agent} must have the methods act and update, or run")
        return attach(agent, view)

    def seat(self, seed: int) -> Any:
        """The agent for a run. It may sample the action space, so that is seeded too."""
        self.env.action_space.seed(int(stream("action space", seed).integers(2**32)))
        return self.build(self.env, seed)

    def is_an_algorithm(self) -> bool:
        """Whether ``make_agent`` builds it, from a name or from an algorithm's class."""
        entrant = as_entrant(self.entrant)
        return isinstance(entrant, str) or getattr(entrant, "func", None) is make_agent

    def vet(self) -> bool:
        """Refuse an algorithm that cannot run; say if this one is handed hidden rewards."""
        if self.is_an_algorithm():
            self.build(self.env, 0)
            return False
        if not world_of(self.env).problem.hides_rewards:
            return False
        with suppress(Exception):  # which its runs will report
            agent = self.build(self.env, 0)
            return not (isinstance(agent, AlgorithmAgent) and agent.problem.graph is not None)
        return True

    def rehearse(self) -> bool:
        """Call ``vet`` on a copy, because building an agent can change what it was given."""
        with suppress(Exception), self.fresh(0, lend=True) as (match, lent):
            if not (flagged := match.vet()) or not lent:
                return flagged
        with self.fresh(0, lend=False) as (match, _):
            return match.vet()

    def play(self, seed: int) -> RunRecord | Failure:
        """Play one run on copies of the world and the agent. An error becomes a ``Failure``."""
        with self.fresh(seed, lend=True) as (match, lent):
            outcome = match._play(seed)
        if lent and isinstance(outcome, Failure):  # it may have tried to write to a large array
            with self.fresh(seed, lend=False) as (match, _):
                return match._play(seed)
        return outcome

    @contextmanager
    def fresh(self, seed: int, *, lend: bool) -> Iterator[tuple["Match", bool]]:
        """A match with its own copy of all that a run can change, and whether arrays were lent."""
        world = world_of(self.env)
        shared, policies = world.unchanging(), world.policy_state()
        with _one_at_a_time:
            fresh = Fresh(vars(self), lambda thing: id(thing) in shared, policies, lend=lend)
            with fresh as fields, seeded_globals(seed):
                yield Match(**fields), fresh.lent

    def death(self, seed: int) -> Failure:
        return Failure(self.world, self.agent, seed, -1, DIED)

    def _play(self, seed: int) -> RunRecord | Failure:
        env, agent = self.env, None
        try:
            # One thread: more would crowd the other workers, and sum in another order.
            with _thread_pools(len(sys.modules)).limit(limits=1):
                agent = self.seat(seed)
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


def _process() -> tuple[int, int]:
    return os.getpid(), id(_one_at_a_time)


def _unpack(packed: bytes, origin: tuple[int, int]) -> Match:
    fields, variables = pickle.loads(packed)
    if origin != _process():
        with _one_at_a_time:
            set_variables(variables)
    return Match(**fields)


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
    result = [checks.whole("a seed", seed, 0, checks.MAX_SEED) for seed in chosen]
    if not 0 < len(set(result)) == len(result):
        raise ValueError("seeds must be one or more different numbers")
    return result
