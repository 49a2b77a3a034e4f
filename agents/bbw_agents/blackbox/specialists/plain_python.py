"""Specialists in plain Python, which advise a compiled blackbox from outside."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

from bbw_gym.agent.algorithm import Algorithm, Decision, Feedback, Player
from bbw_gym.agent.algorithm_agent import AlgorithmAgent, DecisionInput
from bbw_gym.agent.tickets import Ticket
from bbw_gym.compiled import Part
from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log
from bbw_gym.support import checks
from bbw_gym.support.randomness import stream


class FittedModel:
    """A model that advises, and learns nothing. It is read as the problem reads its policies."""

    def __init__(self, model: Any, problem: Problem) -> None:
        self.policies, self.arms = problem.as_policies([model]), problem.arms

    def act(self, observation: Any) -> int:
        advice = self.policies.advise([observation])
        return int(checks.arm_table("its advice", advice, self.arms, "contexts", "models")[0, 0])

    def update(self, action: int, reward: float, info: Any = None) -> None:
        pass


class Proxy(Part):
    """Holds the seat of an outsider, so that the corral stays compiled."""

    STATE = ()

    def __init__(self) -> None:
        self.arm = 0

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        decision.play(self.arm)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        pass


class Query:
    """One round's observation, as it was when it was asked."""

    def __init__(self, observation: Any) -> None:
        self.observation = copy.deepcopy(observation)


class News(NamedTuple):
    """One reward as an outsider will hear of it, with the query that it answers."""

    query: Query
    arm: int
    reward: float
    info: Mapping[str, Any]


class Outsider:
    """An agent that knows only ``act`` and ``update``. Like a policy, it counts arms from 0.

    Before a late reward it is shown that reward's observation again, and its advice is ignored.
    """

    def __init__(self, name: str, agent: Any, arms: int) -> None:
        self.name, self.agent, self.arms = name, agent, arms
        self.proxy = Proxy()
        self.in_mind: Query | None = None  # its last query, until that has had its reward

    def player(self, seed: int) -> Player:
        return Player(self.proxy, Problem(self.arms), stream("agent", seed), scales_losses=False)

    def ask(self, query: Query) -> None:
        self.in_mind = None
        with self._blamed("could not advise, so no action was chosen"):
            advice = self.agent.act(copy.deepcopy(query.observation))
            self.proxy.arm = checks.arm(advice, self.arms)
        self.in_mind = query

    def teach(self, news: News) -> None:
        in_mind, self.in_mind = self.in_mind, None
        with self._blamed(
            f"could not learn that arm {news.arm}, which it may not have advised, "
            f"paid {news.reward:g}; bobw itself has taken that reward"
        ):
            if in_mind is not news.query and not isinstance(self.agent, FittedModel):
                self.agent.act(copy.deepcopy(news.query.observation))
            self.agent.update(news.arm, news.reward, news.info)

    @contextmanager
    def _blamed(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            kind = next((k for k in (ValueError, TypeError) if isinstance(error, k)), RuntimeError)
            cause = f"{type(error).__name__}: {error}"
            raise kind(f"the specialist {self.name} {what}. {cause}") from error


class AdvisedAgent(AlgorithmAgent):
    """A blackbox that asks its outsiders before each round, and tells them what was played.

    They hear of late rewards when the blackbox does, and in the same order. If one raises, it
    misses that reward alone, and the others miss none.
    """

    def __init__(
        self, algorithm: Algorithm, problem: Problem, seed: int | None, outsiders: list[Outsider]
    ) -> None:
        super().__init__(algorithm, problem, seed, adaptive=True)
        self.outsiders = outsiders
        self._asked = Query(None)
        self._queries: dict[int | None, Query] = {}  # by a ticket's id, or None for an act()
        self._untold: dict[int, News] = {}  # of the settled decisions, by their numbers

    def act(self, observation: Any = None, available: Any = None) -> int:
        with self._lock:
            action = super().act(observation, available)
            self._queries[None] = self._asked
            return action

    def decide(self, observation: Any = None, available: Any = None) -> Ticket:
        with self._lock:
            ticket = super().decide(observation, available)
            self._queries[ticket.id] = self._asked
            return ticket

    def update(
        self, action: int, reward: SupportsFloat, info: Mapping[str, Any] | None = None
    ) -> None:
        with self._lock:
            super().update(action, reward, info)
            self._tell([self._news(None, action, reward, info)])

    def settle(
        self, id: int, reward: SupportsFloat, info: Mapping[str, Any] | None = None
    ) -> Ticket:
        info = copy.deepcopy(info)  # the caller may use it again before it is taught
        with self._lock:
            number, ticket = self.store.find(id).number, super().settle(id, reward, info)
            self._untold[number] = self._news(ticket.id, ticket.action, reward, info)
            return ticket

    def cancel(self, id: int) -> Ticket:
        with self._lock:
            ticket = super().cancel(id)
            del self._queries[ticket.id]
            return ticket

    def _choose(self, checked: DecisionInput) -> int:
        if self._untold:
            self.catch_up()
        self._asked = Query(checked[0])
        for outsider in self.outsiders:
            outsider.ask(self._asked)
        return super()._choose(checked)

    def catch_up(self) -> None:
        super().catch_up()
        self._tell([self._untold.pop(number) for number in sorted(self._untold)])

    def learn_checked_log(self, log: Log) -> None:
        super().learn_checked_log(log)
        observations = [None] * len(log.arms) if log.observations is None else log.observations
        rows = zip(observations, log.arms.tolist(), log.rewards.tolist(), strict=True)
        self._tell(News(Query(seen), arm, reward, {}) for seen, arm, reward in rows)

    def _news(self, id: int | None, action: int, reward: Any, info: Any) -> News:
        arm, reward = int(action) - self.inputs.first_action, float(np.asarray(reward).item())
        info = info if self.inputs.side_map is None else self.inputs.side_map.translated(info)
        return News(self._queries.pop(id), arm, reward, {} if info is None else info)

    def _tell(self, rewards: Iterable[News]) -> None:
        failure = None
        for news in rewards:
            for outsider in self.outsiders:
                try:
                    outsider.teach(news)
                except Exception as error:
                    failure = failure or error
        if failure is not None:
            raise failure
