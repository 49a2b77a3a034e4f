"""The outside of a built-in agent: scores, new arms, logs and files, on top of serving."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bbw_gym.agent.add_arm import carry_over, widened
from bbw_gym.agent.inputs import NOTHING
from bbw_gym.agent.log_handicap import deficits_in
from bbw_gym.agent.saving.agent_file import SavedAgent, write_agent
from bbw_gym.agent.saving.saved_problem import described
from bbw_gym.agent.saving.state import parts_of, restore, state_of, within
from bbw_gym.agent.ticketing import Ticketer
from bbw_gym.agent.tickets import Ids, OpenDecision
from bbw_gym.agent.wrapped.side_observations import SideObservationMap
from bbw_gym.compiled import native
from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log
from bbw_gym.support.arrays import Vector
from bbw_gym.support.randomness import stream

_COUNTERS = ("made", "max_open", "open_arm")


class AlgorithmAgent(Ticketer):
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

    rebuild: Callable[[Problem], "AlgorithmAgent"] | None = None  # the same, for another problem

    @cached_property
    def _forecast(self) -> Callable[[Vector, Vector], None]:
        return native(self.player.forecast)

    def scores(self, observation: Any = None) -> Vector:
        """Each arm's estimated reward, as an array in the order of the actions.

        The estimate comes from the agent's model if it has one, and is otherwise the arm's average.
        An arm that has no reward yet gets the average over all arms, unless the arms have features
        to predict it from. A model of contexts needs the ``observation`` to score for.
        """
        if "scores" not in self.abilities:
            self.require("scores")
        with self._lock, self._undisturbed():
            self.catch_up()
            for agent in self._family():
                if hasattr(agent.algorithm, "forecast"):
                    context, _ = agent.inputs.question(self.inputs.arranged(observation))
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
        self.require("add_arm")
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
            for id, (ticket, number, record) in self.waiting.items():
                record = widened(record, self.notebook, grown.notebook)
                grown.waiting[id] = OpenDecision(grown.ticket(*ticket, record), number, record)
            kept = {name: getattr(self, name) for name in (*_COUNTERS, "_ids", "_lock")}
            self.__dict__ = vars(grown) | kept
            return self.inputs.first_action + self.problem.arms - 1

    def learn_from(self, log: Any, **columns: Any) -> None:
        """Learn from decisions that another policy made.

        The rows count as one batch with no order, and giving them twice counts them twice. Open
        decisions stay as they are.

        Args:
            log: A DataFrame or the path of a file, with a row for each decision. The files of a
                ``DecisionLog`` and of ``open_agent`` need no keywords.
            **columns: ``action``, ``name``, ``reward``, ``propensity`` and ``available`` say what
                those columns are called, and ``features`` lists the observation's columns. ``arms``
                is the number of arms, or their names in the order of their actions. ``decimal`` and
                ``names`` are as for any table.

        Raises:
            ValueError: If a row is bad. The message names the first, and nothing is learned.
        """
        with self._lock:
            self.study(self.checked_log(log, **columns))

    def checked_log(self, log: Any, **columns: Any) -> Log:
        """Read a log and check it against this agent's problem, without learning from it."""
        from bbw_gym.logs.reading import read_log  # pandas is slow to import

        self.require("learn_from")
        return read_log(log, self.problem, self.inputs.first_action, **columns)[0]

    def study(self, log: Log) -> None:
        """Learn from a checked log. It is shuffled, since exports are often sorted by outcome."""
        observations = [None] * len(log.arms) if log.observations is None else log.observations
        questions = map(self.inputs.question, map(self.inputs.arranged, observations))
        contexts, advice = zip(*questions, strict=True)
        if self.problem.policies is not None and log.propensities is None and not self.specialists:
            raise ValueError("to judge policies by a log, this agent needs the log's propensities")
        deficits = deficits_in(log, self.problem, advice)
        self.catch_up()
        decision, feedback = self.player.decision, self.player.feedback
        with self._undisturbed():
            feedback.logged = True
            try:
                for row in stream("log", 0).permutation(len(contexts)).tolist():
                    decision.context[:], decision.arm = contexts[row], log.arms[row]
                    self._update(float(log.rewards[row]), NOTHING)
            finally:
                feedback.logged = False
        for agent in self._family():
            if hasattr(agent.algorithm, "handicap") and len(deficits) == agent.problem.policy_count:
                agent.algorithm.handicap(deficits / (agent.player.high - agent.player.low))

    # Saving

    def save(self, path: str | Path) -> None:
        """Write the agent and its open decisions to a file, which ``load_agent`` opens.

        The file is replaced whole or not at all, so a crash cannot leave half of one.

        Raises:
            ValueError: If the agent has no name, or its parameters hold code, such as a specialist
                of your own. Use pickle for such an agent.
        """
        with self._lock:
            write_agent(self.as_saved(), Path(path))

    def as_saved(self) -> SavedAgent:
        """All that a file holds of it. The arrays are its own, and not copies."""
        if self.recipe is None:
            raise ValueError(
                "only an agent from make_agent can be saved, and one that has a name, since a "
                "file holds no code; use pickle"
            )
        self.catch_up()
        inputs, waiting = self.inputs, self.waiting.values()
        sides = (
            inputs.sides.described() if inputs.sides and self.problem.graph is not None else None
        )
        return SavedAgent(
            *self.recipe,
            problem=described(self.problem) | {"sides": sides, "rows": inputs.rows},
            counters={name: getattr(self, name) for name in _COUNTERS}
            | {"first_action": inputs.first_action},
            state=state_of(self.player),
            tickets=[[*each.ticket, each.number] for each in waiting],
            notes={
                key: np.array([each.record[key] for each in waiting])
                for key in self.notebook.places
            },
        )

    def resume(self, saved: SavedAgent) -> None:
        """Make a newly built agent go on from where a saved one stopped, with ids of its own."""
        self.inputs.first_action = saved.counters["first_action"]
        for path, bring_up_to_date in saved.afresh.items():
            if bring_up_to_date is not None:
                bring_up_to_date(parts_of(self.player)[path])
        fresh_notes = within(saved.afresh, self.notebook.take())
        for row, (id, action, probability, number) in enumerate(saved.tickets):
            notes = {k: v[row] if v.ndim > 1 else v[row].item() for k, v in saved.notes.items()}
            record = self.notebook.checked(notes | fresh_notes)
            self.waiting[id] = OpenDecision(
                self.ticket(id, action, probability, record), number, record
            )
        restore(self.player, saved.state | within(saved.afresh, state_of(self.player)))
        if sides := saved.problem.get("sides"):
            self.inputs.sides = SideObservationMap.rebuilt(sides)
        self.inputs.rows = saved.problem.get("rows")
        for name in _COUNTERS:
            setattr(self, name, saved.counters[name])
        self._ids = Ids()

    def reseed(self, seed: int | None) -> None:
        """Go on with all that it has learned, on the random stream of another seed.

        Its built-in specialists get new streams too. Call this on each copy of an agent, or the
        copies all make the same random choices.
        """
        with self._lock:
            self.catch_up()
            for place, agent in enumerate(self._family()):
                role = f"specialist {place}" if place else "agent"
                agent.player.rng.bit_generator.state = stream(role, seed).bit_generator.state
