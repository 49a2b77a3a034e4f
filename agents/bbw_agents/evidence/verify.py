"""Measure what the theory promises, and set it beside the bound.

The theorems state their constants only as O(.). A stable base is held to the c1 and c2 that it
declares, and so is ``bobw-paper``. For ``bobw``, of which nothing is proved, the yardstick is
c1 = c2 = dim ln n. In both, the square-root bound uses 4 c1. Passing is evidence, not proof.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np

from bbw_agents.blackbox.epochs import Epochs
from bbw_agents.blackbox.paper.bases import paper_base
from bbw_agents.blackbox.paper.corral import PaperCorral
from bbw_agents.blackbox.paper.weak_corral import PaperWeakCorral
from bbw_agents.blackbox.tracing import epochs_of, restarts_in
from bbw_agents.blackbox.tuned.corral import Corral
from bbw_agents.estimators import estimator_for
from bbw_agents.evidence.probes import FixedCandidate, Starved, Watched, as_stable_base
from bbw_agents.protocols import StableBase
from bbw_gym import make_agent
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.experiments.runs.loop import run_episode
from bbw_gym.problem import Problem
from bbw_gym.worlds.base import world_of

GAP = 0.4


class Finding(NamedTuple):
    """One measurement beside its bound, which is one row of ``bbw verify``."""

    promise: str
    case: str
    measured: float
    bound: float
    informative: bool = True  # false where even the worst play would meet the bound
    led: float = math.nan  # the share of the rounds in which a specialist led
    restarts: float = math.nan  # of specialists, in a run

    @property
    def fails(self) -> bool:
        return self.informative and not self.measured <= self.bound  # so NaN fails

    @property
    def verdict(self) -> str:
        if not self.informative:
            return "too early to tell"
        return "FAILS" if self.fails else "holds"


class Run(NamedTuple):
    """One episode, or the mean of several."""

    regret: float
    strays: float  # plays of anything but a fixed candidate
    led: float
    restarts: float


@dataclass(frozen=True)
class Verifier:
    """Runs a blackbox agent, with its ``parameters``, on generated instances of one world."""

    agent: str = "bobw"
    world: str = "BBW-MAB-v0"
    horizon: int = 200_000
    seeds: int = 8
    parameters: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def proved(self) -> bool:
        """Whether the agent is built on a corral of the paper's, for which its theorems hold."""
        return isinstance(self.build(self.make())[1].inner, PaperCorral | PaperWeakCorral)

    def findings(self) -> Iterator[Finding]:
        if self.proved or "learner" in self.parameters:  # the built-in learner needs its corral
            yield from self.stability()
        yield from self.candidate_awareness()

    def stability(self) -> Iterator[Finding]:
        """Regret <= sqrt(c1 sum 1/q) + c2 / min q, when feedback comes with probability q."""
        env = self.make()
        problem = self.build(env)[0].problem.keeping(["graph", "features", "policies"])
        for case, first, last in [
            ("q = 1", 1, 1),
            ("q = 0.3", 0.3, 0.3),
            ("q from 1 to 0.1", 1, 0.1),
        ]:
            regrets = []
            for seed in range(self.seeds):
                starved = Starved(base := self.base(problem), first, last, self.horizon)
                regrets.append(
                    run_episode(env, AlgorithmAgent(starved, problem, seed), seed).regret[-1]
                )
            bound = math.sqrt(base.c1 * starved.time) + base.c2 / last
            yield _finding("the base is stable", case, float(np.mean(regrets)), bound, env)

    def candidate_awareness(self) -> Iterator[Finding]:
        """With its candidate fixed, the corral is safe against all, and better against that one."""
        env = self.make()
        c1, c2 = self.constants(env)
        log_t, values = math.log(self.horizon), _policy_values(env)
        specialists = enumerate(self.build(env)[0].specialists, len(values))
        for name, candidate in [
            ("the worst", int(values.argmin())),
            *((name, seat) for seat, name in specialists),
            ("the best", int(values.argmax())),
        ]:
            run, case = self.mean_run(env, candidate), f"the candidate is {name}"
            bound = math.sqrt(4 * c1 * self.horizon) + c2 * log_t
            yield _finding("sqrt(T) against every action", case, run.regret, bound, env, run)
        bound = math.sqrt(c1 * log_t * run.strays) + c2 * log_t
        yield _finding("less against the candidate", case, run.regret, bound, env, run)

    def make(self) -> gym.Env[Any, Any]:
        return gym.make(self.world, horizon=self.horizon, gap=GAP)

    def build(self, env: gym.Env[Any, Any], seed: int = 0) -> tuple[AlgorithmAgent, Epochs]:
        agent = make_agent(self.agent, env, seed, **self.parameters)
        try:
            return agent, epochs_of(agent)
        except TypeError:
            raise ValueError(f"verify takes bobw or bobw-paper, not {self.agent}") from None

    def mean_run(self, env: gym.Env[Any, Any], candidate: int | None = None) -> Run:
        runs = [self.run(env, seed, candidate) for seed in range(self.seeds)]
        return Run(*np.mean(runs, axis=0).tolist())

    def run(self, env: gym.Env[Any, Any], seed: int, candidate: int | None) -> Run:
        """The agent as it is, or with one candidate throughout. The rigs go inside its player."""
        agent, epochs = self.build(env, seed)
        player, fixed, watched = agent.player, None, None
        if candidate is not None:
            player.algorithm = fixed = FixedCandidate(epochs.inner, candidate)
        if agent.specialists:
            player.algorithm = watched = Watched(player.algorithm, cast(Corral, epochs.inner))
        curve = run_episode(env, agent, seed)
        return Run(
            curve.regret[-1],
            strays=fixed.strays if fixed else math.nan,
            led=watched.led / world_of(env).horizon if watched else math.nan,
            restarts=restarts_in(agent) if watched else math.nan,
        )

    def base(self, problem: Problem) -> StableBase:
        if self.proved:
            return paper_base(problem, self.parameters.get("base"))
        return as_stable_base(problem, self.parameters["learner"])

    def constants(self, env: gym.Env[Any, Any]) -> tuple[float, float]:
        """The c1 and c2 that the agent is held to."""
        problem = self.build(env)[0].problem
        if self.proved:
            base = self.base(problem)
            return base.c1, base.c2 + math.sqrt(base.c1)
        size = estimator_for(problem).dimension * math.log(problem.policy_count)
        return size, size


def _policy_values(env: gym.Env[Any, Any]) -> Any:
    world = world_of(env)
    return np.take_along_axis(world.instance.means, world.advice, axis=1).mean(axis=0)


def _finding(
    promise: str,
    case: str,
    measured: float,
    bound: float,
    env: gym.Env[Any, Any],
    run: Run | None = None,
) -> Finding:
    worst_play = world_of(env).horizon * np.ptp(_policy_values(env))
    finding = Finding(promise, case, measured, bound, bool(bound < worst_play or measured > bound))
    return finding if run is None else finding._replace(led=run.led, restarts=run.restarts)
