"""Builds the specialists that a user gives to ``bobw``, and connects them to its corral."""

import copy
import inspect
import itertools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from bbw_agents.baselines.changing.restarting import Detrended, Restarting
from bbw_agents.blackbox.guarantee.guaranteed import Guaranteed
from bbw_agents.blackbox.paper import has_paper_corral
from bbw_agents.blackbox.specialists.plain_python import (
    AdvisedAgent,
    FittedModel,
    PythonSpecialist,
    TeachingAgent,
)
from bbw_gym.agent import agent_specs
from bbw_gym.agent.algorithm import Algorithm, Decision, Feedback, Player
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.maker import AgentMaker
from bbw_gym.agent.policy_record import code_digest
from bbw_gym.agent.specialist_record import SpecialistRecord
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import fill
from bbw_gym.problem import Problem
from bbw_gym.support.plain_data import plain
from bbw_gym.support.randomness import stream

MAX_SPECIALISTS = 32  # each is a further link in a chain that is compiled


class Specialists:
    """The specialists of one ``bobw``, each with a name and a random stream of its own."""

    def __init__(self, given: Sequence[Any], problem: Problem, seed: int | None) -> None:
        if len(given) > MAX_SPECIALISTS:
            raise ValueError(
                f"bobw takes at most {MAX_SPECIALISTS} specialists, not {len(given):,}; "
                "give a large class of fixed models as the problem's policies"
            )
        self.problem, self.seed = problem, seed
        self.agents: dict[str, Any] = {}
        self.players: list[Player] = []
        self.python_specialists: list[PythonSpecialist] = []
        self.kinds: list[str] = []  # these three are for the ``SpecialistRecord``
        self.settings: list[str] = []
        self.own_seed = int(stream("specialists", None).integers(2**62)) if seed is None else seed
        seeds = stream("specialists", self.own_seed)
        for each in given:
            self.add(each, int(seeds.integers(2**31)))

    def add(self, given: Any, seed: int) -> None:
        """Build one specialist, name it, and add the player through which the corral runs it."""
        agent = agent_from(given, self.problem, seed)
        name, numbers = name_of(given, agent), itertools.count(2)
        while name in self.agents:
            name = f"{name_of(given, agent)} {next(numbers)}"
        self.agents[name] = agent
        if runs_inside(agent):
            agent.reseed(seed)  # with the corral's seed, its draws and the corral's would correlate
            if isinstance(agent.algorithm, Guaranteed):
                if agent.recipe and agent.recipe[1].get("fallback") is not None:
                    raise ValueError(
                        f"the specialist {name} keeps no ledger, so its fallback has no effect; "
                        "give the fallback to the outer bobw"
                    )
                agent.algorithm.uses_ledger = False  # only the outermost agent's draws are played
            self.players.append(agent.player)
            self.python_specialists += getattr(agent, "python_specialists", [])
            kind, parameters = agent.recipe or (
                type(agent.algorithm).__name__,
                AgentMaker.of(given).parameters,
            )
            self.kinds.append(given if isinstance(given, str) else f"<your {kind}>")
            self.settings.append(
                "" if isinstance(given, str) else str(plain(dict(sorted(parameters.items()))))
            )
        else:
            self.kinds.append("<your model>")
            self.settings.append("")
            specialist = PythonSpecialist(name, agent, self.problem.arms, code_digest(given))
            self.python_specialists.append(specialist)
            self.players.append(specialist.player(seed))

    @property
    def are_built_in(self) -> bool:
        """Whether each runs the algorithm of a built-in specialist, whatever its name."""
        return all(type(player.algorithm) in (Restarting, Detrended) for player in self.players)

    @property
    def model_new_arms(self) -> bool:
        """Whether one runs the algorithm of ``restarting`` on arms that are new in each round."""
        return any(
            runs_inside(agent)
            and type(agent.algorithm) is Restarting
            and agent.problem.arm_features
            for agent in filter(runs_inside, self.agents.values())
        )

    def agent_around(self, blackbox: Algorithm) -> AlgorithmAgent:
        """The agent that runs a blackbox whose corral holds ``players``."""
        models = self.python_specialists
        kind = TeachingAgent if any(each.learns for each in models) else AdvisedAgent
        agent = (
            kind(blackbox, self.problem, self.seed, models)
            if models
            else AlgorithmAgent(blackbox, self.problem, self.seed, adaptive=True)
        )
        agent.specialist_record = SpecialistRecord(self.kinds, self.settings, models, self.own_seed)
        agent.specialists, played = self.agents, agent.player.decision
        for index, player in enumerate(self.players, self.problem.policy_count):
            if has_paper_corral(player.algorithm):
                player.algorithm = LearnsWhenFollowed(player.algorithm, played, index)
        return agent


class LearnsWhenFollowed(Part):
    """Advises an algorithm's own draw, and teaches it only in the rounds in which it is followed.

    The paper's corrals weigh a loss by the side that they drew, so they cannot use another's play.
    """

    STATE = ()
    NOTES = ("policy",)

    def __init__(self, inner: Algorithm, played: Decision, index: int) -> None:
        self.inner, self.played, self.index = inner, played, index
        self.policy = 0

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        self.inner.choose(decision, rng)
        self.policy = decision.policy
        fill(decision.probabilities, 0.0)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        if self.played.policy == self.index:
            decision.policy = self.policy
            self.inner.learn(decision, feedback)


def agent_from(given: Any, problem: Problem, seed: int) -> Any:
    """An agent, from a name, a fitted model, an algorithm, an agent, or what builds one."""
    if (maker := AgentMaker.of(given)).is_algorithm:
        return maker(problem, seed)
    is_made = not isinstance(given, type) and (hasattr(given, "act") or hasattr(given, "predict"))
    agent = given if is_made else _built(given, problem, seed)
    if _is_from_sb3(agent):
        from bbw_gym.sb3 import SB3Agent, frozen

        agent = agent.agent if isinstance(agent, SB3Agent) else frozen(agent)(problem, seed)
    if runs_inside(agent):
        _check_fit(agent, problem)
    if hasattr(agent, "act") and hasattr(agent, "update"):
        # A copy, so that what one run teaches it does not reach the next.
        return copy.deepcopy(agent, {id(problem.policies): problem.policies}) if is_made else agent
    if hasattr(agent, "predict"):
        return FittedModel(agent, problem)
    raise TypeError(f"a specialist needs act and update, or predict, unlike {type(agent).__name__}")


def runs_inside(agent: Any) -> bool:
    """Whether its algorithm is all that there is to it, so that the corral can run that itself."""
    is_ours = type(agent) in (AlgorithmAgent, AdvisedAgent, TeachingAgent)
    return is_ours and not {"act", "update"} & vars(agent).keys()


def name_of(given: Any, agent: Any) -> str:
    """What a specialist is called in ``agent.specialists``, in traces and in errors."""
    if (name := str(getattr(given, "__name__", "<lambda>"))) != "<lambda>":
        return name
    if isinstance(agent, AlgorithmAgent):
        return agent.recipe[0] if agent.recipe else type(agent.algorithm).__name__
    return type(given if hasattr(given, "predict") else agent).__name__


def _built(build: Any, problem: Problem, seed: int) -> Any:
    try:
        inspect.signature(build).bind(problem, seed)
    except TypeError:
        raise TypeError(
            "a specialist is an agent's name, a fitted model, an agent, an algorithm's class, or "
            f"a callable (problem, seed) -> agent, not {build!r}"
        ) from None
    return build(problem, seed)


def _is_from_sb3(model: Any) -> bool:
    """Without importing SB3, which takes seconds: whoever holds such a model has done that."""
    sb3 = sys.modules.get("stable_baselines3.common.base_class")
    return sb3 is not None and isinstance(model, sb3.BaseAlgorithm | sb3.BasePolicy)


def _check_fit(agent: AlgorithmAgent, problem: Problem) -> None:
    if agent.recipe is None:
        serves = agent.problem.graph is not None or not problem.hides_rewards
    else:
        serves = agent_specs()[agent.recipe[0]].serves(problem)
    if not (serves and problem.can_be_seen_as(agent.problem)):
        raise ValueError(
            f"the specialist {name_of(agent, agent)} was made for other arms, structure or "
            "reward_range than bobw. Make both from one env or Problem, or give a callable "
            "(problem, seed) -> agent"
        )
