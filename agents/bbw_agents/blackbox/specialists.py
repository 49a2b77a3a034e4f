"""From what a user names as a specialist to something that can take a seat in the corral."""

import copy
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat, TypeVar

import numpy as np

from bbw_gym.agent import make_agent
from bbw_gym.agent.algorithm import Algorithm, Decision, Feedback
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.live import Ticket
from bbw_gym.compiled import Part
from bbw_gym.problem import Problem
from bbw_gym.support import checks

Choice = TypeVar("Choice", int, Ticket)


def specialist_from(given: Any, problem: Problem, seed: int) -> Any:
    """An agent, from a name, a fitted model, an agent, or a callable that builds one."""
    if isinstance(given, str):
        return make_agent(given, problem, seed)
    if isinstance(given, type) or not (hasattr(given, "act") or hasattr(given, "predict")):
        given = _built(given, problem, seed)
    elif hasattr(given, "act"):
        given = copy.deepcopy(given)  # so that what one run teaches it does not reach the next
    if type(given) is AlgorithmAgent and not problem.shows(given.problem):
        raise ValueError("a specialist was made for another problem than bobw's")
    if hasattr(given, "act") and hasattr(given, "update"):
        return given
    if hasattr(given, "predict"):
        return FittedModel(given, problem)
    raise TypeError(f"a specialist needs act and update, or predict, unlike {type(given).__name__}")


def _built(build: Any, problem: Problem, seed: int) -> Any:
    try:
        inspect.signature(build).bind(problem, seed)
    except TypeError:
        raise TypeError(
            "a specialist is an agent's name, a fitted model, an agent, or a callable "
            f"(problem, seed) -> agent, not {build!r}"
        ) from None
    return build(problem, seed)


class FittedModel:
    """A model that advises, and learns nothing. One from SB3 advises its likeliest action."""

    def __init__(self, model: Any, problem: Problem) -> None:
        sb3 = sys.modules.get("stable_baselines3.common.base_class")
        self.from_sb3 = sb3 is not None and isinstance(model, sb3.BaseAlgorithm | sb3.BasePolicy)
        self.model: Any = model if self.from_sb3 else problem.as_policies([model])

    def act(self, observation: Any) -> Any:
        if self.from_sb3:
            return self.model.predict(observation, deterministic=True)[0]
        return self.model.advise([observation])[0][0]

    def update(self, action: int, reward: float, info: Any = None) -> None:
        pass


class Proxy(Part):
    """Holds the seat of an agent that is plain Python, so that the corral stays compiled."""

    STATE = ()

    def __init__(self) -> None:
        self.arm = 0

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        decision.play(self.arm)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        pass


class AdvisedAgent(AlgorithmAgent):
    """A blackbox that asks outside agents before each round, and tells them what was played.

    They know only ``act`` and ``update``. So before a late reward, each is shown that reward's own
    observation again, and what it then advises is ignored.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        problem: Problem,
        seed: int | None,
        outsiders: list[tuple[Any, Proxy]],
    ) -> None:
        super().__init__(algorithm, problem, seed, adaptive=True)
        self.outsiders = outsiders
        self._observations: dict[int | None, Any] = {}  # by a ticket's id, or None for an act()
        self._shown: Any = None  # the last that they saw, unless they have had its reward

    def act(self, observation: Any = None) -> int:
        action = self._advised(super().act, observation)
        self._observations[None] = self._shown
        return action

    def decide(self, observation: Any = None) -> Ticket:
        ticket = self._advised(super().decide, observation)
        self._observations[ticket.id] = self._shown
        return ticket

    def update(
        self, action: int, reward: SupportsFloat, info: Mapping[str, Any] | None = None
    ) -> None:
        super().update(action, reward, info)
        self._tell(None, action, reward, info)

    def settle(
        self, id: int, reward: SupportsFloat, info: Mapping[str, Any] | None = None
    ) -> Ticket:
        ticket = super().settle(id, reward, info)
        self._tell(ticket.id, ticket.action, reward, info)
        return ticket

    def cancel(self, id: int) -> Ticket:
        ticket = super().cancel(id)
        del self._observations[ticket.id]
        return ticket

    def _advised(self, choose: Callable[[Any], Choice], observation: Any) -> Choice:
        self._shown = [copy.deepcopy(observation)]  # in a new list, which tells it from its equals
        for agent, proxy in self.outsiders:
            advice = agent.act(copy.deepcopy(observation))
            try:
                proxy.arm = checks.arm(advice, self.problem.arms)
            except ValueError as error:
                raise ValueError(f"the specialist {type(agent).__name__}: {error}") from None
        return choose(observation)

    def _tell(self, id: int | None, action: int, reward: Any, info: Any) -> None:
        shown, latest, self._shown = self._observations.pop(id), self._shown, None
        for agent, _ in self.outsiders:
            if shown is not latest and not isinstance(agent, FittedModel):
                agent.act(copy.deepcopy(shown[0]))
            agent.update(
                int(action) - self.first_action, float(reward), {} if info is None else info
            )
