"""The agent around an algorithm: it checks the input, keeps open decisions, and can be saved."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, SupportsFloat, TypeAlias, cast

import numpy as np

from bbw_gym.agent.add_arm import carry_over, widened
from bbw_gym.agent.algorithm import Algorithm, Player
from bbw_gym.agent.decision_store import DecisionStore, IdCounter, MemoryStore, Status
from bbw_gym.agent.inputs import EVERY_ARM, NO_ADVICE, NOTHING, Inputs, check_update
from bbw_gym.agent.learned_logs import rows_of, unlearned_rows
from bbw_gym.agent.log_handicap import deficits_in
from bbw_gym.agent.policy_record import PolicyRecord
from bbw_gym.agent.propensities import PropensityEstimator
from bbw_gym.agent.quick_calls import LateCalls, PlainCalls
from bbw_gym.agent.saved_store import restored_store, save_store
from bbw_gym.agent.saving.agent_file import SavedAgent, holds_code, write_agent
from bbw_gym.agent.saving.saved_problem import described
from bbw_gym.agent.saving.state import NoteFields, Notes, parts_of, restore, state_of, within
from bbw_gym.agent.specialist_record import SpecialistRecord
from bbw_gym.agent.specs import (
    ABILITIES,
    ABILITIES_BY_PLAY,
    need_to_play,
    needs_of_rewards,
    refuse_unable,
    refuse_unmet,
)
from bbw_gym.agent.tickets import Ticket
from bbw_gym.agent.wrapped.env_view import EnvView
from bbw_gym.agent.wrapped.round_check import RoundCheck
from bbw_gym.agent.wrapped.side_observations import SideObservationMap
from bbw_gym.compiled import compile_deferred, native
from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log
from bbw_gym.support import checks, forks
from bbw_gym.support.arrays import Indices, Mask, Vector
from bbw_gym.support.randomness import stream

MAX_OPEN = 100_000
MAX_OPEN_NUMBERS = 50_000_000  # in the notes of all the open decisions together

_NO_CONTEXT = nullcontext()

# An observation, and what an algorithm is told of it: the context, the advice and the offer.
DecisionInput: TypeAlias = tuple[Any, Vector, Indices, Mask]
PlainPair: TypeAlias = tuple[Callable[[], int], Callable[[float], None]]


class AlgorithmAgent:
    """What ``make_agent`` returns: an algorithm, with all that is needed to use it.

    In a loop, call ``act`` and then ``update``. Where rewards come late or out of order, call
    ``decide`` and later ``settle``. Its methods may be called from several threads. It runs
    compiled if all its algorithm's parts allow that, and otherwise interpreted.

    It reads whatever its ``problem`` describes, and ignores any other structure that the world has.

    An *adaptive* algorithm, such as ``bobw``, measures the rewards' scale itself and watches them
    for change. Its losses are the rewards negated. It learns from late rewards just before its next
    decision, in the order of their own decisions, so the order in which a batch is settled does not
    matter.

    Any other algorithm gets losses on [0, 1], and so refuses unbounded noise, unless ``any_noise``
    or its class's ``ANY_NOISE`` says that it needs only the losses' means to lie there.

    Attributes:
        problem: What the agent knows of its task, with the arms that have been added.
        specialists: The agents that advise it, by name. Only ``bobw`` has any.
    """

    PLAYS: tuple[str, ...] = ("arm",)
    player_class: type[Player] = Player
    inputs_class: type[Inputs] = Inputs

    def __init__(
        self,
        algorithm: Algorithm,
        problem: Problem,
        seed: int | None = None,
        *,
        adaptive: bool = False,
        any_noise: bool = False,
    ) -> None:
        needs = needs_of_rewards(adaptive, any_noise or getattr(algorithm, "ANY_NOISE", False))
        refuse_unmet(
            type(algorithm).__name__, [need_to_play(self.PLAYS), *needs], problem, own=True
        )
        self.algorithm, self.problem = algorithm, problem
        self.player = self.player_class(algorithm, problem, stream("agent", seed), not adaptive)
        self.defers_learning = adaptive  # whether settled rewards wait for the next decision
        self.inputs = self.inputs_class(problem)
        self.store: DecisionStore = MemoryStore(self.inputs, 0, IdCounter(0))
        self.recipe: tuple[str, dict[str, Any]] | None = None  # its name and parameters
        self.rebuild: Callable[[Problem], AlgorithmAgent] | None = None  # for another problem
        self.abilities: frozenset[str] = frozenset()
        self.specialists: dict[str, Any] = {}
        self.open_arm: int | None = None  # the arm of an act() that awaits its update()
        self.round_check: RoundCheck | None = None
        self.expiry: tuple[float, float] | None = None  # expire_after and expired_reward
        self.policy_record = PolicyRecord(problem)
        self.specialist_record = SpecialistRecord([], [], [], 0)
        self._propensities = PropensityEstimator(self.player)
        self._plain: PlainPair | None = None  # ``_plain_calls``, which is slower to look up
        self._lock = threading.RLock()
        forks.watch(self, self._lock, in_child=AlgorithmAgent._part_from_parent)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())
        forks.watch(self, self._lock, in_child=AlgorithmAgent._part_from_parent)

    def _part_from_parent(self, child: int) -> None:
        """After a fork, take ids of its own, and a random stream that follows from the old one."""
        seed = int(self.player.rng.integers(2**62)) + child
        self.player.rng.bit_generator.state = stream("fork", seed).bit_generator.state
        if isinstance(self.store, MemoryStore):
            self.store.ids = IdCounter()

    def attach_to(self, view: EnvView) -> None:
        """Read actions, observations and rewards as an env's wrappers present them."""
        self.inputs.first_action, self.inputs.side_map = view.first_action, view.side_map
        self.inputs.feature_rows = view.feature_rows if self.problem.arm_features else None
        self.round_check = view.round_check(self.problem)

    # The player's methods, each compiled when it is first used

    @cached_property
    def _act(self) -> Callable[[Vector, Indices, Mask], int]:
        return native(self.player.act)

    @cached_property
    def _update(self) -> Callable[[float, Vector], None]:
        return native(self.player.update)

    @cached_property
    def _update_late(self) -> Callable[[float, Vector, int, int], None]:
        return native(LateCalls(self.player).update)

    @cached_property
    def _plain_calls(self) -> PlainPair | None:
        """Quicker forms of ``_act`` and ``_update``, if a round has only an arm and a reward."""
        has_structure = self.problem.graph is not None or self.problem.features is not None
        if (
            has_structure
            or not self.inputs.ignores_observations
            or type(self) is not AlgorithmAgent
        ):
            return None
        calls = PlainCalls(self.player)
        return native(calls.act), native(calls.update)

    @cached_property
    def _forecast(self) -> Callable[[Vector, Vector], None]:
        return native(self.player.forecast)

    def precompile(self) -> None:
        """Compile what deciding and learning need. It makes a decision, so use a spare agent."""
        self.round_check, decision = None, self.player.decision
        context, advice = np.ones(len(decision.context)), np.zeros_like(decision.advice)
        self._draw((None, context, advice, EVERY_ARM))
        native(LateCalls(self.player).update)
        compile_deferred(self.player)

    # Rewards that come at once

    @property
    def probabilities(self) -> Vector | None:
        """Each arm's probability in the last decision.

        It is ``None`` before the first decision, and for an agent whose probabilities have no
        closed form, such as Thompson sampling.
        """
        probabilities = self.player.decision.probabilities
        return probabilities.copy() if probabilities.any() else None

    def act(self, observation: Any = None, available: Any = None) -> int:
        """Choose an arm and return its action. Report its reward to ``update``.

        Acting again before ``update`` abandons the earlier action.

        Args:
            observation: The context, if the problem has one.
            available: Limits this choice to some arms. Give their names, their actions, or a mask
                with True or False for each arm.

        Raises:
            ValueError: If the observation or the available arms are not valid, or this agent cannot
                limit its arms.
        """
        (lock := self._lock).acquire()  # a with block would take twice as long
        try:
            store, plain = self.store, self._plain
            if plain is None or available is not None or store.unlearned or store.silence:
                self._plain = self._plain_calls
                return self._choose(self._checked_input(observation, available))
            self.open_arm = None
            self.open_arm = arm = plain[0]()
            return self.inputs.first_action + arm
        finally:
            lock.release()

    def update(
        self, action: int, reward: SupportsFloat, info: Mapping[str, Any] | None = None
    ) -> None:
        """Learn from the reward of the last ``act``.

        Args:
            action: The action that ``act`` returned.
            reward: What it paid, within the problem's reward range.
            info: What the env's ``step`` returned. It is needed only on a feedback graph, where it
                holds the other revealed rewards as ``side_rewards``.

        Raises:
            RuntimeError: If no ``act`` is waiting for its reward.
            ValueError: If the action is another, or the reward is outside the range.
        """
        (lock := self._lock).acquire()
        try:
            arm, inputs, plain = self.open_arm, self.inputs, self._plain
            if arm is None or type(action) is not int or action != inputs.first_action + arm:
                check_update(action, None if arm is None else inputs.first_action + arm)
            if plain and type(reward) is float and inputs.lowest <= reward <= inputs.highest:
                plain[1](reward)
            else:
                if self.round_check is not None:
                    self.round_check.confirm()
                self._update(*inputs.outcome(cast(int, arm), reward, info))
            self.open_arm = None
        finally:
            lock.release()

    def _checked_input(self, observation: Any, available: Any) -> DecisionInput:
        if self.inputs.ignores_observations and available is None:
            return observation, NOTHING, NO_ADVICE, EVERY_ARM
        observation = self.inputs.arranged(observation)
        context, advice = self.inputs.context_and_advice(observation)
        if self.policy_record.wants_examples:
            self.policy_record.consider(observation, advice)
        if available is None:
            return observation, context, advice, EVERY_ARM
        self._require("available")
        return observation, context, advice, self.inputs.offer(available)

    def _choose(self, checked: DecisionInput) -> int:
        """Learn from all that has been settled, and then return the algorithm's action."""
        if self.store.unlearned or self.store.silence:
            self.presume_failures()
            self._mark_untested()
        observation, context, advice, offer = checked
        self.open_arm = None  # if choosing fails, there is nothing to learn from
        self.open_arm = arm = int(self._act(context, advice, offer))
        if self.round_check is not None:
            self.round_check.chose(observation, arm)
        return self.inputs.first_action + arm

    # Rewards that come late

    @cached_property
    def max_open(self) -> int:
        """How many decisions may be open at once: 100,000, or fewer for a large problem.

        Assign to it to change the limit.
        """
        size = sum(np.size(getattr(*place)) for place in self.note_fields.places.values())
        return max(1, min(MAX_OPEN, MAX_OPEN_NUMBERS // size))

    @cached_property
    def note_fields(self) -> NoteFields:
        """The fields that the algorithm's parts list in their ``NOTES``."""
        return NoteFields(self.player)

    @property
    def open_decisions(self) -> list[Ticket]:
        """The tickets that are not settled yet, oldest first."""
        with self._lock:
            self._expire_overdue()
            return [each.ticket for each in self.store.all()]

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
            ValueError: If the observation or the available arms are not valid, or this agent cannot
                limit its arms.
        """
        forks.notice()
        with self._lock:
            self._expire_overdue()
            if (count := len(self.store)) >= self.max_open:
                raise RuntimeError(
                    f"{count:,} decisions are open, which is the limit. Settle some (with the "
                    "lowest reward, if that is what silence means), cancel some, or raise max_open"
                )
            checked = self._checked_input(observation, available)
            self.store.start_deciding(observation)
            probability, notes = self._draw(checked)
            ticket = self.store.add(probability, notes)
            self.store.note_opening(int(notes["player.decision.arm"]))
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
            self._expire_overdue()
            return self.close_decision(id, "settled", reward, info)

    def cancel(self, id: int) -> Ticket:
        """Close a decision without learning from it, and return its ticket.

        If silence means failure, let the decision ``expire`` instead. Cancelling only the failures
        would bias the agent.

        Raises:
            ValueError: If the id is unknown or closed.
        """
        return self.close_decision(id, "cancelled")

    def close_decision(
        self, id: int, status: Status, reward: Any = None, info: Mapping[str, Any] | None = None
    ) -> Ticket:
        """Close an open decision. Unless it is cancelled, the algorithm learns from the reward."""
        with self._lock:
            store, outcome = self.store, None
            ticket, number, *_ = decision = store.find(id)
            arm, age = ticket.action - self.inputs.first_action, store.made - 1 - number
            if status != "cancelled":
                if self.round_check is not None and status == "settled" and age == 0:
                    self.round_check.confirm()  # only the latest decision's round can be checked
                outcome = self.inputs.outcome(arm, reward, info)
            store.remove(decision, status, outcome)
            store.note_closing(number, arm, decision.notes, outcome)
            if (silence := store.silence) and outcome and outcome[0] != silence.reward:
                store.time_success(silence, decision)
            if not self.defers_learning:
                self.catch_up()
            return ticket

    # Rewards that never come

    def expire(self, older_than: float, reward: float) -> list[Ticket]:
        """Settle the decisions that have been open too long, and return their tickets.

        From then on the agent knows what silence is worth, and counts open decisions as evidence.

        Args:
            older_than: The seconds for which a decision must have been open.
            reward: What each is settled with, which is what silence is worth.

        Raises:
            ValueError: If the age or the reward is not valid, or the problem has a feedback graph.
        """
        age, reward = checks.real("older_than", older_than, 0.0), self.expired_reward(reward)
        with self._lock:
            self.store.count_silence_as(reward)
            return [self.close_decision(id, "expired", reward) for id in self.store.overdue(age)]

    def expired_reward(self, reward: Any) -> float:
        """Check a reward that decisions are to expire with."""
        if self.problem.graph is not None:
            raise ValueError(
                "decisions cannot expire on a feedback graph, for want of side rewards"
            )
        return self.inputs.outcome(0, reward, None)[0]

    def _expire_overdue(self) -> None:
        if self.expiry:
            for id in self.store.overdue(self.expiry[0]):
                self.close_decision(id, "expired", self.expiry[1])

    def presume_failures(self) -> None:
        """Learn from all that is settled, and from open decisions that are presumed failed."""
        self.store.presume_failures()
        self.catch_up()

    def _mark_untested(self) -> None:
        if (silence := self.store.silence) and "min_share" in self.abilities:
            shares = self.player.shares
            shares.apply, shares.untested[:] = True, False
            shares.untested[silence.untested(self.player.counts)] = True

    def keep_min_share(self, share: float) -> None:
        """From now on, give each arm on offer at least this probability."""
        usual = self.problem.plays == "arm" and not self.problem.hides_rewards
        if "min_share" not in self.abilities or not usual:
            self._require("min_share")
        if share * self.problem.arms > 1 + 1e-12:
            raise ValueError(f"{self.problem.arms} arms cannot each have a min_share of {share:g}")
        self.player.shares.apply, self.player.shares.least = True, share
        if hasattr(self.algorithm, "accept_linear_regret"):
            self.algorithm.accept_linear_regret()

    # Learning from closed decisions

    def catch_up(self) -> None:
        """Learn from the decisions that were settled."""
        if self.store.unlearned:
            self.learn_settled(self.store.start_learning())

    def learn_settled(self, oldest_open: int) -> None:
        """Learn from each settled decision with its own notes, in the order they were made."""
        store, decision = self.store, self.player.decision
        latest, open_count = decision.probabilities.copy(), len(store)
        with self._keeping_open_act():
            for number in sorted(store.unlearned):
                notes, (reward, side_rewards) = store.unlearned.pop(number)
                overtaken = max(0, min(number - oldest_open, open_count))
                self.note_fields.write(notes)
                self._update_late(reward, side_rewards, store.made - 1 - number, overtaken)
        decision.probabilities[:] = latest

    def replay_decision(self, notes: Notes) -> None:
        """Repeat a decision that a copy made, and end with its notes whatever is drawn here."""
        offer = notes["player.decision.offer"] if notes["player.decision.restricted"] else EVERY_ARM
        self._mark_untested()
        self._act(notes["player.decision.context"], notes["player.decision.advice"], offer)
        self.note_fields.write(notes)
        self.store.note_opening(int(notes["player.decision.arm"]))

    def _draw(self, checked: DecisionInput) -> tuple[float, Notes]:
        """Choose an arm. Return its probability, and the notes that learning from it will need."""
        open_arm = self.open_arm
        with self._keeping_open_act():
            try:
                self._choose(checked)
            finally:
                self.open_arm = open_arm
            notes = self.note_fields.read()
            return self._probability_in(notes), notes

    def _probability_in(self, notes: Notes) -> float:
        arm = int(notes["player.decision.arm"])
        if not (probability := notes["player.decision.probabilities"][arm]):
            probability = self._propensities.estimate(arm)
            self.note_fields.write(notes)
        return min(1.0, float(probability))

    def _keeping_open_act(self) -> AbstractContextManager[None]:
        """Work on another decision without losing the notes of an ``act`` that awaits a reward."""
        return _NO_CONTEXT if self.open_arm is None else self.note_fields.preserved()

    # What only some agents can do

    def scores(self, observation: Any = None) -> Vector:
        """Each arm's estimated reward, as an array in the order of the actions.

        The estimate comes from the agent's model if it has one, and is otherwise the arm's average.
        An arm that has no reward yet gets the average over all arms, unless the arms have features
        to predict it from. A model of contexts needs the ``observation`` to score for.

        Raises:
            ValueError: If this agent has no scores, or the observation is not valid.
        """
        if "scores" not in self.abilities:  # its specialists need not have this ability
            self._require("scores")
        with self._lock, self._keeping_open_act():
            self._expire_overdue()
            self.presume_failures()
            for agent in self.with_specialists():
                if hasattr(agent.algorithm, "forecast"):
                    context, _ = agent.inputs.context_and_advice(self.inputs.arranged(observation))
                    agent._forecast(context, rewards := np.zeros(self.problem.arms))
                    return rewards
            return self.player.averages()

    def add_arm(self, name: str | None = None, features: Any = None) -> int:
        """Add an arm after the others, and return its action.

        All that has been learned stays, and open decisions can still be settled. To retire an arm,
        leave it out of ``available``.

        Args:
            name: The new arm's name. It is needed exactly if the other arms have names.
            features: Its row of features. It is needed exactly if the others have fixed features.

        Raises:
            ValueError: If this agent cannot grow, as on a feedback graph or where its parameters
                hold code.
        """
        self._require("add_arm")
        if self.rebuild is None:
            raise ValueError(
                "this agent's parameters hold code, which was made for the arms that it has; "
                "make a new agent, and let it learn_from the log"
            )
        with self._lock:
            grown = self.rebuild(self.problem.with_arm(name, features))
            self.catch_up()
            carry_over(self.player, grown.player)
            grown.inputs.first_action = self.inputs.first_action
            if not self.problem.arm_features:
                grown.inputs.observation_space = self.inputs.observation_space
            old, new = self.note_fields, grown.note_fields
            notes = ((each.ticket.id, widened(each.notes, old, new)) for each in self.store.all())
            self.store.inputs = grown.inputs
            self.store.replace_notes(notes, new.read())
            keys = "store", "max_open", "open_arm", "expiry", "_lock"
            kept = {key: getattr(self, key) for key in keys}
            grown.policy_record = self.policy_record
            self.__dict__ = vars(grown) | kept
            return self.inputs.first_action + self.problem.arms - 1

    def learn_from(self, log: Any, **columns: Any) -> None:
        """Learn from decisions that another policy made.

        The rows count as one batch with no order. If the log has a column ``id`` with a different
        value in each row, the rows that an earlier call has learned are skipped. Open decisions
        stay as they are.

        Args:
            log: A DataFrame or the path of a file, with a row for each decision. The files of a
                ``DecisionLog`` and of ``open_agent`` need no keywords.
            **columns: ``action``, ``name``, ``reward``, ``propensity`` and ``available`` say what
                those columns are called, and ``features`` lists the observation's columns. ``arms``
                is the number of arms, or their names in the order of their actions. ``decimal`` and
                ``names`` are as for any table. ``propensity`` may be a number, which every row
                then has. ``count`` names a column of how many decisions each row totals, and the
                reward is then their number of successes.

        Raises:
            ValueError: If a row is bad. The message names the first, and nothing is learned. Also
                if rows that were learned already now have other rewards.
        """
        with self._lock:
            self.learn_checked_log(self.checked_log(log, **columns))

    def checked_log(self, log: Any, **columns: Any) -> Log:
        """Read a log and check it against this agent's problem, without learning from it."""
        from bbw_gym.logs.reading import read_log  # pandas is slow to import

        self._require("learn_from")
        return read_log(log, self.problem, self.inputs.first_action, **columns)[0]

    def learn_checked_log(self, log: Log) -> Log:
        """Learn from the rows of a checked log that are new to this agent, and return those."""
        if (rows := rows_of(log)) is None:
            self._learn_batch(log)
            return log
        own = self.store.own_rows(int(rows["id"].min()), int(rows["id"].max()))
        is_new, number, source = unlearned_rows(rows, self.store.learned_logs(), own)
        new = log if is_new.all() else log.take(np.flatnonzero(is_new))
        if is_new.any():
            self._learn_batch(new)
            self.store.keep_learned_log(number, source)
        return new

    def _learn_batch(self, log: Log) -> None:
        """The rows are shuffled, since exports are often sorted by outcome."""
        observations = [None] * len(log.arms) if log.observations is None else log.observations
        arranged = list(map(self.inputs.arranged, observations))
        contexts, advice = zip(*map(self.inputs.context_and_advice, arranged), strict=True)
        if self.problem.policies is not None and log.propensities is None and not self.specialists:
            raise ValueError("to judge policies by a log, this agent needs the log's propensities")
        deficits = deficits_in(log, self.problem, advice)
        for observation, arms in zip(arranged, advice, strict=True):
            if self.policy_record.wants_examples:
                self.policy_record.consider(observation, arms)
        self.catch_up()
        decision, feedback = self.player.decision, self.player.feedback
        with self._keeping_open_act():
            feedback.logged = True
            try:
                for row in log.shuffled_rows(stream("log", 0)):
                    decision.context[:], decision.arm = contexts[row], log.arms[row]
                    self._update(float(log.rewards[row]), NOTHING)
            finally:
                feedback.logged = False
        for agent in self.with_specialists():
            if hasattr(agent.algorithm, "handicap") and len(deficits) == agent.problem.policy_count:
                agent.algorithm.handicap(deficits / agent.player.loss_unit)

    def _require(self, ability: str) -> None:
        """Refuse, unless this agent and each one that runs inside it has an ability."""
        if ability not in ABILITIES_BY_PLAY[self.problem.plays]:
            raise ValueError(
                f"in this {self.problem.kind} problem, no agent can {ABILITIES[ability]}"
            )
        for agent in self.with_specialists():
            if ability not in agent.abilities:
                name = agent.recipe[0] if agent.recipe else type(agent.algorithm).__name__
                name = name if agent is self else f"the specialist {name}"
                refuse_unable(name, ability, self.problem.plays)
        if self.problem.hides_rewards:
            raise ValueError(
                f"{ability} needs every arm to reveal its own reward, unlike this graph"
            )

    def with_specialists(self) -> Iterator["AlgorithmAgent"]:
        """This agent, and every agent of this class that advises it, at any depth."""
        yield self
        for agent in self.specialists.values():
            if isinstance(agent, AlgorithmAgent):
                yield from agent.with_specialists()

    # Saving

    def save(self, path: str | Path) -> None:
        """Write the agent and its open decisions to a file, which ``load_agent`` opens.

        The file is replaced whole or not at all, so a crash cannot leave half of one.

        Raises:
            ValueError: If the agent has no name, has a specialist that learns in plain Python, or
                has code in another parameter than ``specialists``. Use pickle for such an agent.
            OSError: If the file cannot be written.
        """
        with self._lock:
            write_agent(self.as_saved(), Path(path))

    def as_saved(self, with_store: bool = True) -> SavedAgent:
        """All that a file holds of it. The arrays are its own, and not copies.

        A durable agent's snapshot leaves out the store: the open decisions and the learned logs.
        """
        if self.recipe is None:
            raise ValueError(
                "only an agent from make_agent can be saved, and one that has a name, since a "
                "file holds no code; use pickle"
            )
        self.catch_up()
        inputs = self.inputs
        side_map = None if self.problem.graph is None else inputs.side_map
        (name, parameters), specialists = self.recipe, None
        if holds_code(parameters.get("specialists")):
            parameters = parameters | {"specialists": self.specialist_record.kinds}
            specialists = self.specialist_record.as_saved()
        problem = described(self.problem)
        problem |= {"sides": side_map and side_map.described(), "rows": inputs.feature_rows}
        counters = {
            "max_open": self.max_open,
            "open_arm": self.open_arm,
            "first_action": inputs.first_action,
            "expiry": self.expiry,
            "policies": self.policy_record.as_saved(),
            "specialists": specialists,
        }
        saved = SavedAgent(name, parameters, problem, counters, state_of(self.player), [], {})
        save_store(self.store, self.note_fields, saved, whole=with_store)
        return saved

    def resume(self, saved: SavedAgent) -> None:
        """Make a newly built agent go on from where a saved one stopped, with ids of its own."""
        self.inputs.first_action = saved.counters["first_action"]
        self.max_open, self.open_arm = saved.counters["max_open"], saved.counters["open_arm"]
        for path, bring_up_to_date in saved.afresh.items():
            if bring_up_to_date is not None:
                bring_up_to_date(parts_of(self.player)[path])
        self.store = restored_store(saved, self.note_fields, self.inputs)
        self.expiry = saved.counters.get("expiry")
        restore(self.player, saved.state | within(saved.afresh, state_of(self.player)))
        if side_map := saved.problem.get("sides"):
            self.inputs.side_map = SideObservationMap.rebuilt(side_map)
        self.inputs.feature_rows = saved.problem.get("rows")

    def reseed(self, seed: int | None) -> None:
        """Go on with all that it has learned, on the random stream of another seed.

        Its built-in specialists get new streams too. Call this on each copy of an agent, or the
        copies all make the same random choices.

        Raises:
            ValueError: If the seed is not valid.
        """
        with self._lock:
            self.catch_up()
            for place, agent in enumerate(self.with_specialists()):
                role = f"specialist {place}" if place else "agent"
                agent.player.rng.bit_generator.state = stream(role, seed).bit_generator.state
