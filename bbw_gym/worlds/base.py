"""What every world shares: it is made from its keywords, and then sealed."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from bbw_gym.isolation.variables import Scope, is_users
from bbw_gym.problem import Problem
from bbw_gym.problem.input_checks import can_name
from bbw_gym.problem.policies import FunctionPolicies
from bbw_gym.schedules.catalogue import Plan
from bbw_gym.schedules.setting import Setting
from bbw_gym.schedules.user_classes import default_options
from bbw_gym.support import checks
from bbw_gym.support.arrays import bounds
from bbw_gym.support.plain_data import plain
from bbw_gym.support.randomness import stream
from bbw_gym.worlds.instance import Instance, Workshop
from bbw_gym.worlds.measures import MEASURES, Measured
from bbw_gym.worlds.playing import Playable
from bbw_gym.worlds.registration import WORLDS
from bbw_gym.worlds.replayed_table import replayed_table
from bbw_gym.worlds.sealing import read_only
from bbw_gym.worlds.simulation.noise import law_of

SEALED = frozenset(
    {"horizon", "noise", "redraw", "plan", "instance", "problem", "advice", "arm_names", "means"}
    | {"schedule", "accounts", "simulator", "round", "rounds_left", "corruption_spent", "curve"}
    | {"finished_curve"}
    | (MEASURES.keys() & vars(Measured))
)


class World(Playable):
    """A bandit world: a Gymnasium env that knows its true means, and so can measure regret.

    Make one with ``gym.make``, and reach it as ``env.unwrapped``. Every world takes the keywords
    below. Each also has keywords of its own, which describe its instance: the arms, their mean
    rewards and any structure that links them. A subclass reads those in its ``build``. No setting
    can be changed once the world is made.

    Args:
        horizon: The number of rounds in an episode, after which it is truncated. By default it is
            10,000, or the length of a replayed table.
        regime: ``stochastic``, in which the means stay as they are; ``corrupted``, in which a
            schedule changes them within a budget; or ``adversarial``, in which it has no budget. A
            schedule or a budget implies its regime.
        schedule: How the means change: a name from ``bbw list``, a ``Schedule`` class, or a
            callable ``(round, means, past_actions) -> means``, which may also take ``rng``. A
            callable with a parameter named ``reward`` returns the reward to pay instead.
        schedule_options: The schedule's parameters.
        budget: The most corruption in an episode, in widths of the reward range.
        reward_range: The lowest and highest reward.
        noise: How a reward is drawn around its mean: ``bernoulli``, ``beta``, ``gaussian``,
            ``normal``, ``student`` or ``none``. A table's default is ``none``. With ``normal`` and
            ``student`` the range bounds only the means.
        noise_options: The noise law's parameters.
        instance_seed: Picks the generated instance. It survives ``reset``, unless it is redrawn.
        redraw: Whether each reset draws the means of a generated instance anew, from its seed.
        render_mode: ``ansi`` or ``rgb_array``.

    Attributes:
        problem: What an agent may know of this world, as a ``Problem``.
        arm_names: The arms' names in the order of their actions. It is empty if they have none.
        regret: How much more the best fixed arm or policy would have earned so far, on average. In
            a world that has contexts but no policies, the comparison is with each round's best arm.
            In the corrupted regime it is measured on the clean means.
        observed_regret: As ``regret``, but always on the means that the schedule put in force.
        dynamic_regret: The regret against the best arm of each round.
    """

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
        noise_options: Mapping[str, Any] | None = None,
        instance_seed: int = 0,
        redraw: bool = False,
        render_mode: str | None = None,
        **instance_keywords: Any,
    ) -> None:
        checks.known_keywords("keyword", instance_keywords, self.keywords())
        if render_mode is not None:
            checks.one_of("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.plan = Plan(regime, schedule, schedule_options, budget, self.default_adversary)
        usual_noise = "none" if self.plan.schedule == "table" else self.default_noise
        self.noise = usual_noise if noise is None else noise
        reward_range = checks.reward_range(reward_range)
        self._law = law_of(self.noise, noise_options, reward_range[1] - reward_range[0])
        table, replayed_names = replayed_table(self.plan, reward_range)
        if horizon is not None:
            horizon = checks.whole("horizon", horizon, 1, checks.MAX_HORIZON)
        self.redraw = checks.flag("redraw", redraw)

        instance_seed = checks.whole("instance_seed", instance_seed, 0)
        workshop = Workshop(
            stream("instance", instance_seed), reward_range, table, horizon, self.redraw
        )
        self.instance = instance = type(self).build(workshop, **instance_keywords)
        self.horizon = workshop.horizon_for(instance)
        if self.redraw and (instance.redraw is None or table is not None):
            raise ValueError(
                "redraw=True draws a generated instance anew at each reset, but here the means "
                "come from what you gave; leave that out, or leave redraw out"
            )
        given = checks.defaults_of(type(self).build) | instance_keywords | dict(instance.chosen)
        given["instance_seed"] = instance_seed
        self._given = plain({name: value for name, value in given.items() if value is not None})
        self.observation_space = spaces.Box(*bounds(instance.observations), dtype=np.float32)
        contexts = instance.context_space
        if contexts is None and (instance.policies is not None or len(instance.theta)):
            contexts = self.observation_space
        self.arm_names = instance.arm_names or replayed_names  # empty where arms have none
        arms = instance.means.shape[1]
        self.problem = Problem(
            self.arm_names if can_name(self.arm_names) and len(self.arm_names) == arms else arms,
            reward_range=reward_range,
            horizon=self.horizon,
            graph=instance.graph,
            features=instance.features,
            policies=instance.policies,
            observation_space=contexts,
            arm_features=len(instance.theta),
            unbounded_noise=self._law.unbounded,
        )
        self.action_space = self.problem.action_space
        self._source_rows = instance.rows(self.problem)
        self.advice = self._source_rows.advice
        self._setting = Setting(
            instance.means, self.problem, self.horizon, self.plan.budget, arm_names=self.arm_names
        )
        self.plan.fit(table, self._setting)
        if instance.arm_names and replayed_names and instance.arm_names != replayed_names:
            raise ValueError(
                f"the arms are {instance.arm_names[:10]}, but the replayed table's columns are "
                f"{replayed_names[:10]}; give both the same labels in the same order"
            )
        self._arms = self.problem.arms
        self._underway = self._begin(seed=0)  # so that a bad schedule is refused now
        self._freeze_tables()
        # Writing these would do nothing here, but a user's subclass may give them a meaning.
        idle = {*self.keywords(), "action_space", "observation_space"} - {"render_mode"}
        built_in = f"{type(self).__module__}:{type(self).__name__}" in WORLDS.values()
        self._sealed = SEALED | idle if built_in else SEALED

    def _freeze_tables(self) -> None:
        for table in (
            *self._source_rows,
            *vars(self.instance).values(),
            *vars(self.problem).values(),
        ):
            if isinstance(table, np.ndarray):
                read_only(table)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            object.__setattr__(self, name, value)
        self._freeze_tables()  # a copied array is writable again

    @classmethod
    def keywords(cls) -> list[str]:
        """List every keyword that ``gym.make`` takes for this world."""
        return checks.keywords_of(cls.build) + checks.keywords_of(World.__init__)

    def settings(self) -> dict[str, Any]:
        """Return each keyword that is in force with its value, defaults included, as plain data.

        A large table is given by its size, and code by its name.
        """
        plan = self.plan
        settings = {
            "horizon": self.horizon,
            "reward_range": self.problem.reward_range,
            "noise": self.noise,
            "noise_options": dict(self._law.options) or None,
            "regime": plan.regime,
            "schedule": plan.schedule,
            "schedule_options": default_options(plan.build) | plan.options or None,
            "budget": plan.budget if plan.budget < np.inf else None,
            "redraw": self.redraw,
        }
        present = {name: value for name, value in settings.items() if value is not None}
        return {**copy.deepcopy(self._given), **plain(present)}

    def unchanging(self) -> dict[int, Any]:
        """The large things that no episode changes, as a ``deepcopy`` memo that shares them."""
        things = [
            self.instance,
            self.problem,
            self._source_rows,
            self._setting,
            self.spec,
            self.plan,
        ]
        things += [*self._source_rows, self.problem.graph, self._sealed]
        things += [*self.plan.options.values(), *vars(self._setting).values()]
        if isinstance(policies := self.problem.policies, FunctionPolicies):
            models = (each for each in policies.functions if hasattr(each, "predict"))
            things += [model for model in models if not is_users(type(model))]
        return {id(thing): thing for thing in things}

    def policy_state(self) -> list[Scope]:
        """Where the user's code is. It alone can change inside the shared problem and instance."""
        if self.instance.code is not None:
            return [Scope("features", {"": self.instance.code})]
        policies = self.problem.policies
        if is_users(type(policies)):
            return [Scope("policies", policies), Scope("their class", {"": type(policies)})]
        is_code = isinstance(policies, FunctionPolicies)
        return [Scope("policies", policies, ["functions"])] if is_code else []


def world_of(env: gym.Env[Any, Any]) -> World:
    """The world inside an env and its wrappers. Any other kind of env is refused."""
    world = getattr(env, "unwrapped", None)
    if not isinstance(world, World):
        raise TypeError(
            f"regret needs the true means, so this takes a BBW world from gym.make, not {env!r}"
        )
    return world
