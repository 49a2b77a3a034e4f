"""Measure what the theory promises, and set it beside the bound.

The theorems state their constants only as O(.). A stable base is held to the c1 and c2 that it
declares, and so is ``bobw-paper``. The corral of ``bobw`` declares none, and is held to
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
from bbw_agents.blackbox.paper import has_paper_corral
from bbw_agents.blackbox.paper.bases import paper_base
from bbw_agents.blackbox.tracing import epochs_of, restarts_in
from bbw_agents.blackbox.tuned.corral import Corral
from bbw_agents.estimators import estimator_for
from bbw_agents.evidence.single_layers import (
    FixedCandidate,
    LeadCounter,
    WithheldFeedback,
    as_stable_base,
)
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


class RunMeasures(NamedTuple):
    """What is measured in one episode, or the mean over several."""

    regret: float
    other_plays: float  # plays of anything but a fixed candidate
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
        return has_paper_corral(self.build()[1])

    def findings(self) -> Iterator[Finding]:
        if self.proved or "learner" in self.parameters:  # the built-in learner needs its corral
            yield from self.stability()
        yield from self.candidate_awareness()

    def stability(self) -> Iterator[Finding]:
        """Regret <= sqrt(c1 sum 1/q) + c2 / min q, when feedback comes with probability q."""
        problem = self.build()[0].problem.keeping(["graph", "features", "policies"])
        for case, first, last in [
            ("q = 1", 1, 1),
            ("q = 0.3", 0.3, 0.3),
            ("q from 1 to 0.1", 1, 0.1),
        ]:
            regrets = []
            for seed in range(self.seeds):
                withheld = WithheldFeedback(base := self.base(problem), first, last, self.horizon)
                regrets.append(
                    run_episode(self.env, AlgorithmAgent(withheld, problem, seed), seed).regret[-1]
                )
            bound = math.sqrt(base.c1 * withheld.time) + base.c2 / last
            yield self.finding("the base is stable", case, float(np.mean(regrets)), bound)

    def candidate_awareness(self) -> Iterator[Finding]:
        """With its candidate fixed, the corral is safe against all, and better against that one."""
        c1, c2 = self.constants()
        log_t, values = math.log(self.horizon), self.policy_values
        specialists = enumerate(self.build()[0].specialists, len(values))
        for name, candidate in [
            ("the worst", int(values.argmin())),
            *((name, index) for index, name in specialists),
            ("the best", int(values.argmax())),
        ]:
            run, case = self.mean_run(candidate), f"the candidate is {name}"
            bound = math.sqrt(4 * c1 * self.horizon) + c2 * log_t
            finding = self.finding("sqrt(T) against every action", case, run.regret, bound)
            yield finding._replace(led=run.led, restarts=run.restarts)
        bound = math.sqrt(c1 * log_t * run.other_plays) + c2 * log_t
        finding = self.finding("less against the candidate", case, run.regret, bound)
        yield finding._replace(led=run.led, restarts=run.restarts)

    @cached_property
    def env(self) -> gym.Env[Any, Any]:
        return gym.make(self.world, horizon=self.horizon, gap=GAP)

    @cached_property
    def policy_values(self) -> Any:
        world = world_of(self.env)
        return np.take_along_axis(world.instance.means, world.advice, axis=1).mean(axis=0)

    def finding(self, promise: str, case: str, measured: float, bound: float) -> Finding:
        worst_play = self.horizon * np.ptp(self.policy_values)
        return Finding(promise, case, measured, bound, bool(bound < worst_play or measured > bound))

    def build(self, seed: int = 0) -> tuple[AlgorithmAgent, Epochs]:
        agent = make_agent(self.agent, self.env, seed, **self.parameters)
        try:
            return agent, epochs_of(agent)
        except TypeError:
            raise ValueError(f"verify takes bobw or bobw-paper, not {self.agent}") from None

    def mean_run(self, candidate: int) -> RunMeasures:
        runs = [self.run(seed, candidate) for seed in range(self.seeds)]
        return RunMeasures(*np.mean(runs, axis=0).tolist())

    def run(self, seed: int, candidate: int) -> RunMeasures:
        """Play one episode in which the agent's corral keeps one candidate throughout."""
        agent, epochs = self.build(seed)
        player, counter = agent.player, None
        player.algorithm = fixed = FixedCandidate(epochs.inner, candidate)
        if agent.specialists:
            player.algorithm = counter = LeadCounter(player.algorithm, cast(Corral, epochs.inner))
        curve = run_episode(self.env, agent, seed)
        return RunMeasures(
            curve.regret[-1],
            other_plays=fixed.other_plays,
            led=counter.led / self.horizon if counter else math.nan,
            restarts=restarts_in(agent) if counter else math.nan,
        )

    def base(self, problem: Problem) -> StableBase:
        if self.proved:
            return paper_base(problem, self.parameters.get("base"))
        return as_stable_base(problem, self.parameters["learner"])

    def constants(self) -> tuple[float, float]:
        """The c1 and c2 that the agent is held to."""
        problem = self.build()[0].problem
        if self.proved:
            base = self.base(problem)
            return base.c1, base.c2 + math.sqrt(base.c1)
        size = estimator_for(problem).dimension * math.log(problem.policy_count)
        return size, size
