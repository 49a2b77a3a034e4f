"""The Gymnasium side of every world."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from bbw_gym.compiled import native
from bbw_gym.problem import Problem
from bbw_gym.schedules.base import Setting
from bbw_gym.schedules.catalogue import Plan
from bbw_gym.support import checks
from bbw_gym.support.arrays import Observation
from bbw_gym.support.randomness import stream
from bbw_gym.worlds.instance import Instance, Workshop
from bbw_gym.worlds.ledger import Curve, Ledger
from bbw_gym.worlds.noise import NOISE_LAWS
from bbw_gym.worlds.simulator import Simulator

DEFAULT_HORIZON = 10_000


class World(gym.Env[Observation, Any]):
    """A bandit world. Subclasses build the instance; further keywords go to their ``build``.

    Args:
        horizon: The number of rounds in an episode, after which it is truncated. By default
            10,000, or the length of a replayed table.
        regime: ``stochastic``, ``corrupted`` or ``adversarial``.
        schedule: How the means change: a name from ``bbw list``, or a callable
            ``(round, means, past_actions) -> means``.
        schedule_options: The schedule's parameters.
        budget: The most corruption in an episode, in widths of the reward range.
        reward_range: The lowest and highest reward.
        noise: ``bernoulli``, ``beta``, ``gaussian`` or ``none``.
        instance_seed: Picks the generated instance. ``reset(seed)`` never changes the instance.
        render_mode: ``ansi`` or ``rgb_array``.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 10}
    default_adversary: ClassVar[str] = "phases"
    default_noise: ClassVar[str] = "bernoulli"
    build: ClassVar[Callable[..., Instance]]

    def __init__(
        self,
        *,
        horizon: int | None = None,
        regime: str | None = None,
        schedule: str | Callable[..., Any] | None = None,
        schedule_options: Mapping[str, Any] | None = None,
        budget: float | None = None,
        reward_range: tuple[float, float] = (0.0, 1.0),
        noise: str | None = None,
        instance_seed: int = 0,
        render_mode: str | None = None,
        **instance_keywords: Any,
    ) -> None:
        checks.known_keywords("keyword", instance_keywords, self.keywords())
        if render_mode is not None:
            checks.one_of("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.noise = checks.one_of(
            "noise", self.default_noise if noise is None else noise, NOISE_LAWS
        )
        self.plan = Plan(regime, schedule, schedule_options, budget, self.default_adversary)
        reward_range = checks.reward_range(reward_range)
        table, replayed_names = self.plan.read_table(reward_range)
        if horizon is None:
            horizon = DEFAULT_HORIZON if table is None else len(table)
        self.horizon = checks.whole("horizon", horizon, 1, checks.MAX_HORIZON)

        rng = stream("instance", checks.whole("instance_seed", instance_seed, 0))
        workshop = Workshop(rng, reward_range, table)
        self.instance = instance = type(self).build(workshop, **instance_keywords)
        self.problem = Problem(
            instance.means.shape[1],
            reward_range=reward_range,
            horizon=self.horizon,
            graph=instance.graph,
            features=instance.features,
            policies=instance.policies,
            observation_space=None if instance.policies is None else _box(instance.observations),
        )
        self.action_space = self.problem.action_space
        self.observation_space = _box(instance.observations)
        self.advice = self.problem.advice_table(instance.observations)
        self.finished_curve: Curve | None = None
        self._setting = Setting(instance.means, self.problem, self.horizon, self.plan.budget)
        self.plan.fit(table, self._setting)
        self.arm_names = instance.arm_names or replayed_names  # empty where arms have none
        self._arms = self.problem.arms
        self._constant = instance.observations[0] if len(instance.observations) == 1 else None
        self._begin(seed=0)  # so that a bad schedule is refused now
        self._play: Callable[[int], float] | None = None
        self.rounds_left = 0

    @classmethod
    def keywords(cls) -> list[str]:
        """Every keyword that ``gym.make`` takes for this world."""
        return checks.keywords_of(cls.build) + checks.keywords_of(World.__init__)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=None if seed is None else checks.whole("a seed", seed, 0))
        if self.round:
            self.finished_curve = self.curve
        self._begin(seed=int(self.np_random.integers(2**63)))
        self._play = native(self.simulator.play)
        self.rounds_left = self.horizon
        return self.instance.observations[self.simulator.context].copy(), {}

    def _begin(self, seed: int) -> None:
        low, high = self.problem.reward_range
        self.schedule = self.plan.start(self._setting, stream("schedule", seed))
        corrupted = self.plan.regime == "corrupted"
        self.ledger = Ledger(self.problem.policy_count, self.horizon, high - low, corrupted)
        self.simulator = Simulator(
            self.instance, self.problem, self.advice, self.schedule, self.ledger, self.noise, seed
        )

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._play is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        if not self.rounds_left:
            raise gym.error.ResetNeeded(
                f"the episode ended at its horizon of {self.horizon:,} rounds; call reset()"
            )
        if type(action) is not int or not 0 <= action < self._arms:
            action = checks.arm(action, self._arms)
        reward = float(self._play(action))
        self.rounds_left -= 1
        observation = self._constant
        if observation is None:
            observation = self.instance.observations[self.simulator.context]
        return observation.copy(), reward, False, not self.rounds_left, {}

    def unchanging(self) -> dict[int, Any]:
        """The large things that no episode changes, as a ``deepcopy`` memo that shares them."""
        things = [self.instance, self.problem, self.advice, self._setting, self.spec, self.plan]
        things += [self.instance.means, self.instance.graph]
        return {id(thing): thing for thing in things}

    def render(self) -> Any:
        from bbw_gym.worlds import rendering  # matplotlib is slow to import

        if self.render_mode is None:
            gym.logger.warn("to render, pass render_mode='ansi' or 'rgb_array' to gym.make")
            return None
        return rendering.as_text(self) if self.render_mode == "ansi" else rendering.as_image(self)

    @property
    def round(self) -> int:
        """The number of rounds played in this episode."""
        return self.ledger.round

    @property
    def means(self) -> Any:
        """The clean mean rewards: one for each arm, or contexts x arms."""
        return self._setting.in_rewards()

    @property
    def regret(self) -> float:
        """Pseudo-regret against the best fixed arm or policy; if corrupted, on the clean means."""
        return self.ledger.regrets()[0]

    @property
    def observed_regret(self) -> float:
        """The same on the means in force. It differs from ``regret`` only under corruption."""
        return self.ledger.regrets()[1]

    @property
    def corruption_spent(self) -> float:
        """How much of the budget has gone."""
        return self.schedule.spent

    @property
    def curve(self) -> Curve:
        """This episode's regret so far. The episode before it is in ``finished_curve``."""
        return self.ledger.curve()


def world_of(env: gym.Env[Any, Any]) -> World:
    world = getattr(env, "unwrapped", None)
    if not isinstance(world, World):
        raise TypeError(
            f"regret needs the true means, so this takes a BBW world from gym.make, not {env!r}"
        )
    return world


def _box(observations: Observation) -> "spaces.Box[Any]":
    """The smallest box around the observations, with any side of zero width opened up."""
    low, high = observations.min(axis=0), observations.max(axis=0)
    flat = low == high
    low, high = np.where(flat, np.minimum(low, 0), low), np.where(flat, np.maximum(high, 1), high)
    return spaces.Box(low, high, dtype=np.float32)
