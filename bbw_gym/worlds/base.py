"""What every bandit world shares: its keywords, its episodes, and what can be read of them."""

import copy
import inspect
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from bbw_gym.agent.algorithm import Player
from bbw_gym.compiled import native
from bbw_gym.isolation.ownership import is_users
from bbw_gym.isolation.variables import Scope
from bbw_gym.problem import Problem
from bbw_gym.problem.input_checks import can_name
from bbw_gym.problem.policies import FunctionPolicies
from bbw_gym.problem.problem import STRUCTURE
from bbw_gym.schedules.base import Schedule
from bbw_gym.schedules.catalogue import Plan
from bbw_gym.schedules.guards import MeansGuard, RewardGuard
from bbw_gym.schedules.setting import Setting
from bbw_gym.schedules.user_classes import default_options
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Observation, bounds
from bbw_gym.support.plain_data import plain
from bbw_gym.support.randomness import seeded_globals, stream
from bbw_gym.support.text import printable
from bbw_gym.worlds.instance import Instance, Workshop
from bbw_gym.worlds.lower_bound import lai_robbins
from bbw_gym.worlds.measures import REGRETS, Curve, Measure
from bbw_gym.worlds.own_step import OwnAccounts, accounted, fusable, is_fusable
from bbw_gym.worlds.registration import WORLDS
from bbw_gym.worlds.replayed_table import replayed_table
from bbw_gym.worlds.sealing import Sealed, read_only
from bbw_gym.worlds.simulation.accounts import Accounts
from bbw_gym.worlds.simulation.episode import Episode, Stage, is_built_in
from bbw_gym.worlds.simulation.fused_loop import FusedLoop, FusedRun
from bbw_gym.worlds.simulation.noise import NoisyArms, law_of
from bbw_gym.worlds.simulation.simulator import Simulator, round_player
from bbw_gym.worlds.simulation.sources import UNUSED_RNG, RandomRows

SEALED = frozenset(
    {"horizon", "noise", "redraw", "plan", "instance", "problem", "advice", "arm_names", "means"}
    | {"schedule", "accounts", "simulator", "round", "rounds_left", "corruption_spent", "curve"}
    | {"finished_curve", "pulls", "lai_robbins", "own_accounts", *REGRETS}
)


class World(Sealed, gym.Env[Observation, Any]):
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
            ``student`` the range bounds only the means. It may also be a function
            ``(mean, rng) -> reward``.
        noise_options: The noise law's parameters, each as one number or as one for each arm.
        instance_seed: Picks the generated instance. It survives ``reset``, unless it is redrawn.
        redraw: Whether each reset draws the means of a generated instance anew, from its seed.
        render_mode: ``ansi`` or ``rgb_array``.
        **instance_keywords: The world's own keywords, which go to its ``build``.

    Attributes:
        problem: What an agent may know of this world, as a ``Problem``.
        arm_names: The arms' names in the order of their actions. It is empty if they have none.
        MEASURES: A subclass's own measures, as a ``Measure`` by name. Each is an attribute of the
            world, which ``reset`` sets to 0 and the subclass's ``step`` adds to.

    Raises:
        ValueError: If a keyword's value is not valid, or does not go with the others.
        TypeError: If a keyword is unknown or of the wrong type, or ``build`` returns no
            ``Instance``.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 10}
    MEASURES: ClassVar[Mapping[str, Measure]] = {}
    default_adversary: ClassVar[str] = "phases"
    default_noise: ClassVar[str] = "bernoulli"
    loop_class: ClassVar[type] = FusedLoop
    build: ClassVar[Callable[..., Instance]]
    own_accounts: OwnAccounts

    def __init_subclass__(cls) -> None:
        for name, measure in cls.MEASURES.items():
            if name in (*SEALED, *Curve._fields, "world", "agent", "seed") or hasattr(World, name):
                raise ValueError(
                    f"{cls.__name__}'s measure {name!r} needs a name that is not taken"
                )
            if not (name.isidentifier() and isinstance(measure, Measure)):
                raise TypeError(f"{cls.__name__}.MEASURES must give a Measure for each attribute")
        if "build" in vars(cls):
            parameters = inspect.signature(cls.build).parameters.values()
            if sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters) != 1:
                raise TypeError(
                    f"{cls.__name__}.build must be a @staticmethod of (workshop, *, keywords)"
                )
        if cls.MEASURES or not is_fusable(cls.step):
            cls.step = accounted(cls.step)  # type: ignore[method-assign]

    def __init__(
        self,
        *,
        horizon: int | None = None,
        regime: str | None = None,
        schedule: str | Callable[..., Any] | None = None,
        schedule_options: Mapping[str, Any] | None = None,
        budget: float | None = None,
        reward_range: tuple[float, float] = (0.0, 1.0),
        noise: str | Callable[..., Any] | None = None,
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
        table, replayed_names = replayed_table(self.plan, reward_range)
        if horizon is not None:
            horizon = checks.whole("horizon", horizon, 1, checks.MAX_HORIZON)
        self.redraw = checks.flag("redraw", redraw)

        instance_seed = checks.whole("instance_seed", instance_seed, 0)
        workshop = Workshop(
            stream("instance", instance_seed), reward_range, table, horizon, self.redraw
        )
        built_in = f"{type(self).__module__}:{type(self).__name__}" in WORLDS.values()
        with nullcontext() if built_in else seeded_globals(instance_seed, "instance's globals"):
            self.instance = instance = type(self).build(workshop, **instance_keywords)
        if not isinstance(instance, Instance):
            raise TypeError(f"{type(self).__name__}.build must return an Instance: {instance!r}")
        self.horizon = workshop.horizon_for(instance)
        if self.redraw and (instance.redraw is None or table is not None):
            raise ValueError(
                "redraw=True draws a generated instance anew at each reset, but here the means "
                "come from what you gave; leave that out, or leave redraw out. A world of your "
                "own needs a Redraw in its Instance"
            )
        given = checks.defaults_of(type(self).build) | instance_keywords | dict(instance.chosen)
        given["instance_seed"] = instance_seed
        self._given = plain({name: value for name, value in given.items() if value is not None})
        self.observation_space = spaces.Box(
            *bounds(instance.observations), dtype=instance.observations.dtype.type
        )
        self.arm_names = instance.arm_names or replayed_names
        self._arms = instance.means.shape[1]
        noisy = NoisyArms(self._arms, self.arm_names, reward_range)
        self._law = law_of(self.noise, noise_options, noisy)
        drawn = self._problem(reward_range)
        self.problem = self._disclosed(drawn)
        self.action_space, self._graph = self.problem.action_space, drawn.graph
        self._tables = instance.tables(drawn)
        self.advice = self._tables.advice
        known = instance.means, drawn, self.horizon, self.plan.budget
        self._setting = self._extended_setting(Setting(*known, arm_names=self.arm_names))
        self.plan.fit(table, self._setting)
        if instance.arm_names and replayed_names and instance.arm_names != replayed_names:
            raise ValueError(
                f"the arms are {instance.arm_names[:10]}, but the replayed table's columns are "
                f"{replayed_names[:10]}; give both the same labels in the same order"
            )
        self._restarts_in_place = False
        self._earlier_curve: Curve | None = None  # of an episode that the accounts do not hold
        self._listener: tuple[set[int], int] | None = None
        self._episode = self._build_episode(seed=0)  # so that a bad schedule is refused now
        self._clear_own_accounts()
        self._freeze_tables()
        # Writing these would do nothing here, but a user's subclass may give them a meaning.
        idle = {*self.keywords(), "action_space", "observation_space"} - {"render_mode"}
        self._sealed = SEALED | idle if built_in else SEALED

    def _problem(self, reward_range: tuple[float, float]) -> Problem:
        instance, names = self.instance, self.arm_names
        contexts: Any = instance.context_space
        if contexts is None and (instance.policies is not None or len(instance.theta)):
            contexts = self.observation_space
        return Problem(
            names if can_name(names) and len(names) == self._arms else self._arms,
            reward_range=reward_range,
            horizon=self.horizon,
            graph=instance.graph,
            features=instance.features,
            policies=instance.policies,
            observation_space=contexts,
            arm_features=len(instance.theta),
            unbounded_noise=self._law.unbounded,
        )

    def _disclosed(self, drawn: Problem) -> Problem:
        """What agents are told. Their range is that of what is left after any cost."""
        (low, high), cost = drawn.reward_range, self.instance.max_cost
        return drawn.keeping(STRUCTURE, (low - cost, high)) if cost else drawn

    def _extended_setting(self, setting: Setting) -> Setting:
        """A subclass may add to what schedules are told. Each new ``Episode`` calls this again."""
        return setting

    def _freeze_tables(self) -> None:
        for table in (*self._tables, *vars(self.instance).values(), *vars(self.problem).values()):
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
            "reward_range": self._setting.problem.reward_range,
            "noise": self.noise,
            "noise_options": self._law.settings() or None,
            "regime": plan.regime,
            "schedule": plan.schedule,
            "schedule_options": default_options(plan.build) | plan.options or None,
            "budget": plan.budget if plan.budget < np.inf else None,
            "redraw": self.redraw,
        }
        present = {name: value for name, value in settings.items() if value is not None}
        return {**copy.deepcopy(self._given), **plain(present)}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode, and return its first observation and ``info``.

        Args:
            seed: Fixes the episode's noise, contexts and schedule. Without one, the random streams
                go on from where the last episode left them.
            options: It is ignored, since worlds have no options for a reset.

        Raises:
            ValueError: If the seed is not valid.
        """
        in_place = seed is None and self._restarts_in_place
        if self._has_own_step() or not in_place:
            self._earlier_curve = self.curve if self.round else self.finished_curve
        if in_place:
            self._episode.restart()
        else:
            super().reset(seed=None if seed is None else checks.whole("a seed", seed, 0))
            self._rebuild()
        self._clear_own_accounts()
        episode = self._episode
        episode.rounds_left = self.horizon
        self._tell_listener()
        observation, nothing = episode.observations[episode.simulator.context], np.zeros(self._arms)
        unseen = {"side_rewards": nothing, "side_mask": nothing.astype(bool)}
        return observation.copy(), {} if self._graph is None else unseen

    def _rebuild(self) -> None:
        self._restarts_in_place = False
        self._episode = episode = self._build_episode(seed=int(self.np_random.integers(2**63)))
        self._prepare(episode)

    def _prepare(self, episode: Episode) -> None:
        """Compile what ``step`` calls, and find out whether the episode can restart in place."""
        episode.play = round_player(episode.simulator, episode.caller)
        parts = filter(None, [episode.simulator.source, episode.redraw])
        has_users_code = any(map(callable, [self.plan.schedule, self.instance.code, self.noise]))
        self._restarts_in_place = not has_users_code and all(map(is_built_in, parts))

    def _clear_own_accounts(self) -> None:
        vars(self).update(dict.fromkeys(self.MEASURES, 0), own_accounts=OwnAccounts(self.MEASURES))

    def _has_own_step(self) -> bool:
        return not is_fusable(type(self).step)

    def _build_episode(self, seed: int) -> Episode:
        rows, setting, redraw = self._tables, self._setting, None
        if self.redraw and self.instance.redraw:
            redraw = self.instance.redraw(rows, stream("redraw", seed))
            native(redraw.draw)()
            rows, setting = redraw.within(rows), replace(setting, means=redraw.means, fixed=False)
        source = self.instance.source(rows, seed)
        setting = self._extended_setting(source.setting(setting))
        rng = UNUSED_RNG if self.plan.schedule is None else stream("schedule", seed)
        schedule, caller = self.plan.start(setting, rng)
        noise = self._law.start(stream("noise", seed))
        simulator = self._simulator(setting, seed, source, schedule, noise)
        return Episode(simulator, schedule, setting, caller, redraw)

    def _simulator(
        self, setting: Setting, seed: int, source: Any, schedule: Any, noise: Any
    ) -> Simulator:
        problem = setting.problem
        accounts = Accounts(self.advice.shape[1], self.horizon, problem.span, self.plan.regime)
        return Simulator(source, problem, schedule, accounts, noise)

    @property
    def np_random(self) -> np.random.Generator:
        """Seeds the random streams. Assign one, and the next episode takes new streams from it."""
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        vars(gym.Env)["np_random"].fset(self, value)
        self._restarts_in_place = False
        self._tell_listener()

    def restarts_in_place(self) -> bool:
        """Whether a reset with no seed would only run ``restart_stages``, and build nothing."""
        return self._restarts_in_place

    def restart_stages(self) -> tuple[Stage, ...]:
        return self._episode.stages

    def report_changes(self, changed: set[int], name: int) -> None:
        """From now on, add the name to that set at each reset and each new ``np_random``."""
        self._listener = changed, name

    def _tell_listener(self) -> None:
        if self._listener:
            changed, name = self._listener
            changed.add(name)

    @fusable
    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Play an arm for one round.

        Args:
            action: The arm's number, counted from 0.

        Returns:
            Gymnasium's five values, which are the next observation, the reward, ``terminated``,
                ``truncated`` and ``info``. An episode never terminates. It is truncated at the
                horizon, and then needs a ``reset``.

        Raises:
            gymnasium.error.ResetNeeded: If no episode is under way.
            ValueError: If the action is not one of the world's.
        """
        episode = self._episode
        if (play := episode.play) is None or not (left := episode.rounds_left):
            raise self._reset_needed()
        if type(action) is not int or not 0 <= action < self._arms:
            action = checks.arm(action, self._arms)
        reward = float(play(action))
        episode.rounds_left = left - 1
        observation = episode.only_observation
        if observation is None:
            observation = episode.observations[episode.simulator.context]
        if self._graph is None:
            return observation.copy(), reward, False, left == 1, {}
        side_rewards = episode.simulator.side_rewards.copy()
        info = {"side_rewards": side_rewards, "side_mask": self._graph[action].copy()}
        return observation.copy(), reward, False, left == 1, info

    def _reset_needed(self) -> Exception:
        if self._episode.play is None:
            return gym.error.ResetNeeded("call reset() before step()")
        if self.rounds_left:
            return gym.error.ResetNeeded("a vector env or a run is playing this episode")
        return gym.error.ResetNeeded(
            f"the episode ended at its horizon of {self.horizon:,} rounds; call reset()"
        )

    def step_is_fusable(self) -> bool:
        """Whether nobody has overridden or patched ``step``, on this world or on a class of it."""
        owners = (self, *(cls for cls in type(self).__mro__ if cls not in gym.Env.__mro__))
        return all(is_fusable(vars(each)["step"]) for each in owners if "step" in vars(each))

    def fused_loop(self, player: Player) -> FusedRun | None:
        """What plays the rest of the episode in compiled code, unless ``step`` must be called."""
        if not self.step_is_fusable():
            return None
        loop = self.loop_class(self.simulator, player)
        return FusedRun(loop, self.play_round, self.take_rounds(), self.problem.rewards_per_round)

    @property
    def play_round(self) -> Callable[[int], float]:
        """What a loop that takes over from ``step`` calls. It checks no action."""
        episode = self._episode
        return episode.play if episode.caller and episode.play else episode.simulator.play

    def take_rounds(self) -> int:
        """Give the episode's remaining rounds to a compiled loop, and return how many they are."""
        rounds, self._episode.rounds_left = self._episode.rounds_left, 0
        return rounds

    def render(self) -> Any:
        """Show each arm's plays and means, as text or as an image, by the ``render_mode``."""
        from bbw_gym.worlds import rendering  # matplotlib is slow to import

        if self.render_mode is None:
            gym.logger.warn("to render, pass render_mode='ansi' or 'rgb_array' to gym.make")
            return None
        scene = rendering.Scene(
            self.simulator,
            self.horizon,
            self.plan.regime,
            tuple(map(printable, self.arm_names)),
            self._place(),
        )
        return rendering.as_text(scene) if self.render_mode == "ansi" else rendering.as_image(scene)

    def _place(self) -> str:
        """Where the last round was played, to follow its number in a picture's headline."""
        contextual = isinstance(self.simulator.source, RandomRows) and len(self.advice) > 1
        return f", context {self.simulator.last_context}" if contextual else ""

    @property
    def simulator(self) -> Simulator:
        return self._episode.simulator

    @property
    def schedule(self) -> Schedule:
        """The object that changes this episode's means or rewards, such as one of your class."""
        schedule = self._episode.schedule
        return schedule.rule if isinstance(schedule, MeansGuard | RewardGuard) else schedule

    @property
    def accounts(self) -> Accounts:
        return self._episode.simulator.accounts

    @property
    def rounds_left(self) -> int:
        """The rounds that this episode has yet to play."""
        return self.horizon - self.round if self._episode.play else 0

    @property
    def round(self) -> int:
        """The number of rounds played in this episode."""
        return self.accounts.round

    @property
    def means(self) -> Any:
        """The clean mean rewards, before any schedule: one for each arm, or contexts x arms."""
        return read_only(self._episode.setting.in_rewards(self.simulator.context))

    @property
    def corruption_spent(self) -> float:
        """How much of the budget this episode has used, in widths of the reward range."""
        return self._episode.schedule.spent

    @property
    def curve(self) -> Curve:
        """This episode's measures so far. The episode before it is in ``finished_curve``."""
        curve = self.accounts.curve()
        return self.own_accounts.added_to(curve, self) if self._has_own_step() else curve

    @property
    def finished_curve(self) -> Curve | None:
        """The curve of the last episode before this one that had any rounds."""
        held = None if self._has_own_step() else self.accounts.finished_curve()
        return held or self._earlier_curve

    @property
    def pulls(self) -> Indices:
        """How often each arm has been played in this episode."""
        return self.simulator.pulls.copy()

    @property
    def regret(self) -> float:
        """How much more the best fixed arm or policy would have earned so far, on average.

        In a world that has contexts but no policies, the comparison is with each round's best arm.
        In the corrupted regime it is measured on the clean means.
        """
        return self.accounts.total("regret") + self.own_accounts.cost

    @property
    def observed_regret(self) -> float:
        """As ``regret``, but always on the means that the schedule put in force."""
        return self.accounts.total("observed_regret") + self.own_accounts.cost

    @property
    def dynamic_regret(self) -> float:
        """The regret against the best arm of each round."""
        return self.accounts.total("dynamic_regret") + self.own_accounts.cost

    @property
    def lai_robbins(self) -> float | None:
        """The constant of that lower bound, in one instance of stochastic Bernoulli arms."""
        setting = self.problem.kind, self.plan.regime, self.noise, self.redraw
        if setting != ("mab", "stochastic", "bernoulli", False) or len(self.advice) > 1:
            return None
        return self.accounts.span * lai_robbins(self.instance.means[0])

    def constants(self) -> dict[int, Any]:
        """The large things that no episode changes, as a ``deepcopy`` memo that shares them."""
        things = [self.instance, self.problem, self._graph, self.spec, self._sealed]
        things += [self._tables, *self._tables, self._setting, *vars(self._setting).values()]
        things += [self.plan, *self.plan.options.values()]
        if isinstance(policies := self.problem.policies, FunctionPolicies):
            models = (each for each in policies.functions if hasattr(each, "predict"))
            things += [model for model in models if not is_users(type(model))]
        return {id(thing): thing for thing in things}

    def user_variables(self) -> list[Scope]:
        """The user's policies, which lie inside the constants and can change after all."""
        policies = self.problem.policies
        if is_users(type(policies)):
            return [Scope(policies), Scope({"class": type(policies)})]
        return [Scope(policies, ["functions"])] if isinstance(policies, FunctionPolicies) else []


def single_arm_world_of(env: gym.Env[Any, Any], what: str) -> World:
    """Like ``world_of``, for something that works only where a round plays one arm."""
    if (world := world_of(env)).problem.plays != "arm":
        raise ValueError(f"{what} takes worlds with single arms, not {world.problem.kind} worlds")
    return world


def world_of(env: gym.Env[Any, Any]) -> World:
    """The ``World`` inside an env and its wrappers, for what needs more than ``playable`` gives."""
    world = getattr(env, "unwrapped", None)
    if not isinstance(world, World):
        raise TypeError(
            f"this needs the true means, so it takes a BBW world from gym.make, not {env!r}"
        )
    return world
