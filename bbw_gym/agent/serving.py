"""Choosing an arm, and learning from a reward that comes at once."""

import threading
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, Self, SupportsFloat, TypeAlias, cast

import numpy as np

from bbw_gym.agent.algorithm import Algorithm, Player
from bbw_gym.agent.inputs import EVERY_ARM, NO_ADVICE, NOTHING, Inputs
from bbw_gym.agent.specs import needs_of_rewards, refuse_unable, refuse_unmet
from bbw_gym.agent.wrapped.env_view import EnvView
from bbw_gym.agent.wrapped.round_check import RoundCheck
from bbw_gym.compiled import native
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Indices, Mask, Vector
from bbw_gym.support.randomness import stream

# An observation, and what an algorithm is told of it: the context, the advice and the offer.
Question: TypeAlias = tuple[Any, Vector, Indices, Mask]


class Server:
    """The part of ``AlgorithmAgent`` that every algorithm has: ``act`` and ``update``."""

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
        refuse_unmet(type(algorithm).__name__, needs, problem, own=True)
        self.algorithm = algorithm
        self.adaptive = adaptive
        self.problem = problem
        self.player = Player(algorithm, problem, stream("agent", seed), adaptive)
        self.inputs = Inputs(problem)
        self.recipe: tuple[str, dict[str, Any]] | None = None  # its name and parameters
        self.abilities: frozenset[str] = frozenset()
        self.specialists: dict[str, Any] = {}  # the agents that run inside it, by name
        self.open_arm: int | None = None  # of an act() that awaits its update()
        self._witness: RoundCheck | None = None
        self._lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def enter(self, view: EnvView) -> None:
        """Get ready to play through an env's wrappers."""
        self.inputs.first_action, self.inputs.sides = view.first_action, view.sides
        self.inputs.rows = view.rows if self.problem.arm_features else None
        self._witness = view.witness(self.problem)

    def take_seat_of(self, other: "Server") -> None:
        """Read observations and rewards as another does, which may have fewer arms."""
        self.inputs.sides = other.inputs.sides
        if self.problem.arms == other.problem.arms:
            self._witness = other._witness
        if not self.problem.arm_features:
            self.inputs.observation_space = other.inputs.observation_space

    @cached_property
    def _act(self) -> Callable[[Vector, Indices, Mask], int]:
        return native(self.player.act)

    @cached_property
    def _update(self) -> Callable[[float, Vector], None]:
        return native(self.player.update)

    def interpret(self) -> None:
        """From now on run ``act`` and ``update`` as plain Python, which checks every index."""
        vars(self).update(_act=self.player.act, _update=self.player.update)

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
        """
        with self._lock:
            return self.answer(self.question(observation, available))

    def question(self, observation: Any, available: Any) -> Question:
        """Check what a decision is asked for. It changes nothing."""
        if self.inputs.is_blind and available is None:
            return observation, NOTHING, NO_ADVICE, EVERY_ARM
        observation = self.inputs.arranged(observation)
        context, advice = self.inputs.question(observation)
        offer = EVERY_ARM
        if available is not None:
            self.require("available")
            offer = self.inputs.offer(available)
        return observation, context, advice, offer

    def answer(self, question: Question) -> int:
        """Decide a checked question, and return the action."""
        observation, context, advice, offer = question
        self.open_arm = None  # if choosing fails, there is nothing to learn from
        self.open_arm = arm = int(self._act(context, advice, offer))
        if self._witness is not None:
            self._witness.chose(observation, arm)
        return self.inputs.first_action + arm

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
        with self._lock:
            arm = self.open_arm
            check_answers(action, None if arm is None else self.inputs.first_action + arm)
            assert arm is not None
            if self._witness is not None:
                self._witness.confirm()
            reward, side_rewards = self.inputs.outcome(arm, reward, info)
            self._update(reward, side_rewards)
            self.open_arm = None

    # What only some agents can do

    def require(self, ability: str) -> None:
        """Refuse, unless this agent and each one that runs inside it has an ability."""
        for agent in self._family():
            if ability not in agent.abilities:
                name = agent.recipe[0] if agent.recipe else type(agent.algorithm).__name__
                refuse_unable(name if agent is self else f"the specialist {name}", ability)
        if self.problem.hides_rewards:
            raise ValueError(
                f"{ability} needs every arm to reveal its own reward, unlike this graph"
            )

    def _family(self) -> Iterator[Self]:
        yield self
        for agent in self.specialists.values():
            if isinstance(agent, Server):
                yield from cast(Self, agent)._family()


def check_answers(action: Any, chosen: int | None) -> None:
    """Refuse an ``update`` that is not for the action that the last ``act`` chose."""
    if chosen is None:
        raise RuntimeError("update() needs an act() before it, and takes one reward per act()")
    if not (action == chosen if type(action) is int else np.array_equal(action, chosen)):
        raise ValueError(f"update() got the action {action!r}, but act() chose {chosen}")
