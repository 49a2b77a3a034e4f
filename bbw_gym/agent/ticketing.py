"""Decisions whose rewards come late and out of order."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, SupportsFloat

import numpy as np

from bbw_gym.agent.algorithm import Algorithm
from bbw_gym.agent.inputs import EVERY_ARM
from bbw_gym.agent.saving.state import Notebook, Record
from bbw_gym.agent.serving import Question, Server
from bbw_gym.agent.tickets import (
    Ids,
    Lesson,
    OpenDecision,
    Ticket,
    estimated_probability,
    in_turn,
    refuse_if_full,
)
from bbw_gym.compiled import native
from bbw_gym.problem import Problem
from bbw_gym.support import checks

MAX_OPEN = 100_000
MAX_OPEN_NUMBERS = 50_000_000  # in all their records together


class Ticketer(Server):
    """A server that keeps the notes of each open decision, and puts them back to learn from it."""

    def __init__(
        self,
        algorithm: Algorithm,
        problem: Problem,
        seed: int | None = None,
        *,
        adaptive: bool = False,
        any_noise: bool = False,
    ) -> None:
        super().__init__(algorithm, problem, seed, adaptive=adaptive, any_noise=any_noise)
        self.waiting: dict[int, OpenDecision] = {}  # by id, oldest first
        self.made = 0  # how many tickets it has given out
        self._ids = Ids(0)
        self._settled: dict[int, Lesson] = {}  # and not yet learned from, by their numbers

    @cached_property
    def max_open(self) -> int:
        """How many decisions may be open at once: 100,000, or fewer for a large problem.

        Assign to it to change the limit.
        """
        record = sum(np.size(getattr(*place)) for place in self.notebook.places.values())
        return max(1, min(MAX_OPEN, MAX_OPEN_NUMBERS // record))

    @cached_property
    def notebook(self) -> Notebook:
        """What takes a decision's notes from the algorithm's parts, and puts them back."""
        return Notebook(self.player)

    @cached_property
    def _repeats(self) -> Callable[[int], int]:
        return native(self.player.repeats)

    def rehearse(self) -> None:
        """Compile what deciding and learning need. It makes a decision, so use a spare agent."""
        self._witness, decision = None, self.player.decision
        context, advice = np.ones(len(decision.context)), np.zeros_like(decision.advice)
        self.draw((None, context, advice, EVERY_ARM))
        native(self.player.update)

    def answer(self, question: Question) -> int:
        """Decide a checked question, after learning from all that has been settled."""
        if self._settled:
            self.catch_up()
        return Server.answer(self, question)  # super() would slow every round

    def decide(self, observation: Any = None, available: Any = None) -> Ticket:
        """Choose an arm whose reward may come late, and return a ticket for ``settle``.

        Any number of decisions up to ``max_open`` may be open, and they may be settled in any
        order. Where the arm's probability has no closed form, the ticket's is estimated from 500
        more draws.

        Args:
            observation: The context, if the problem has one.
            available: Limits this choice to some arms, as for ``act``.

        Raises:
            RuntimeError: If ``max_open`` decisions are open already.
        """
        with self._lock:
            refuse_if_full(len(self.waiting), self.max_open)
            action, chance, record = self.draw(self.question(observation, available))
            ticket = self.ticket(self._ids.take(), action, chance, record)
            self.waiting[ticket.id] = OpenDecision(ticket, self.made, record)
            self.made += 1
            return ticket

    def draw(self, question: Question) -> tuple[int, float, Record]:
        """An action, its probability, and the notes that learning from it will need."""
        decision, open_arm = self.player.decision, self.open_arm
        with self._undisturbed():
            try:
                action = self.answer(question)
            finally:
                self.open_arm = open_arm
            record, chance = self.notebook.take(), decision.probabilities[decision.arm]
            if not chance:
                chance = estimated_probability(self.player, self._repeats)
                self.notebook.put_back(record)
        return action, min(1.0, float(chance)), record

    def redraw(self, record: Record) -> None:
        """Go through a decision that a twin made, and end with its notes whatever is drawn here."""
        context, advice, offer = (
            record[f"player.decision.{name}"] for name in ("context", "advice", "offer")
        )
        self._act(context, advice, offer if record["player.decision.restricted"] else EVERY_ARM)
        self.notebook.put_back(record)

    def ticket(self, id: int, action: int, probability: float, record: Record) -> Ticket:
        """A decision's ticket, with the arm's name and the offer as a user knows them."""
        ticket, names = Ticket(id, action, probability), self.problem.arm_names
        first = self.inputs.first_action
        ticket.arms = names or range(first, first + self.problem.arms)
        if names:
            ticket.name = names[action - first]
        if record["player.decision.restricted"]:
            offered = np.flatnonzero(record["player.decision.offer"]).tolist()
            ticket.available = tuple(names[arm] if names else first + arm for arm in offered)
        return ticket

    def settle(
        self, id: int, reward: SupportsFloat, info: Mapping[str, Any] | None = None
    ) -> Ticket:
        """Give an open decision its reward, and return its ticket.

        The reward is weighted by the probabilities that the decision was drawn with.

        Args:
            id: The ticket's id.
            reward: What the decision paid, within the problem's reward range.
            info: On a feedback graph, the other revealed rewards, as for ``update``.

        Raises:
            ValueError: If the id is unknown or closed, or the reward is outside the range. Nothing
                is changed.
        """
        with self._lock:
            ticket, number, record = self._find(id)
            self.confirm(number)
            outcome = self.inputs.outcome(ticket.action - self.inputs.first_action, reward, info)
            self._settled[number] = Lesson(record, *outcome)
            del self.waiting[ticket.id]
            if not self.adaptive:
                self.catch_up()
            return ticket

    def confirm(self, number: int) -> None:
        """Refuse the latest decision's reward, if an env's wrappers changed its round unseen."""
        if self._witness is not None and number == self.made - 1:
            self._witness.confirm()

    def cancel(self, id: int) -> Ticket:
        """Close a decision without learning from it, and return its ticket.

        If silence means failure, settle the decision with the lowest reward instead. Cancelling
        only the failures would bias the agent.
        """
        with self._lock:
            return self.waiting.pop(self._find(id).ticket.id).ticket

    @property
    def open_decisions(self) -> list[Ticket]:
        """The tickets that are not settled yet, oldest first."""
        with self._lock:
            return [each.ticket for each in self.waiting.values()]

    def catch_up(self) -> None:
        """Learn from the decisions that were settled."""
        oldest = next((each.number for each in self.waiting.values()), self.made)
        self.teach(in_turn(self._settled, self.made, oldest, len(self.waiting)))

    def teach(self, lessons: Iterable[Lesson]) -> None:
        """Learn from each lesson with its own notes, and leave the latest decision's in place."""
        feedback, latest = self.player.feedback, self.player.decision.probabilities.copy()
        with self._undisturbed():
            for record, reward, side_rewards, feedback.delay, feedback.overtaken in lessons:
                self.notebook.put_back(record)
                self._update(reward, side_rewards)
        feedback.delay = feedback.overtaken = 0
        self.player.decision.probabilities[:] = latest

    def _find(self, id: int) -> OpenDecision:
        if checks.whole("a decision's id", id, 0) not in self.waiting:
            raise ValueError(f"decision {id} {self._ids.fate(id)}")
        return self.waiting[id]

    @contextmanager
    def _undisturbed(self) -> Iterator[None]:
        """Work on another decision, and leave the notes of an unanswered ``act`` as they were."""
        notes = None if self.open_arm is None else self.notebook.take()
        try:
            yield
        finally:
            if notes is not None:
                self.notebook.put_back(notes)
