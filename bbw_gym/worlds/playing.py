"""The episodes of a world: reset, step, render, and what can be read meanwhile."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np

from bbw_gym.compiled import native
from bbw_gym.problem import Problem
from bbw_gym.schedules.base import Schedule
from bbw_gym.schedules.catalogue import Plan
from bbw_gym.schedules.guards import MeansGuard, RewardGuard
from bbw_gym.schedules.setting import Setting
from bbw_gym.support import checks
from bbw_gym.support.arrays import Observation
from bbw_gym.support.randomness import stream
from bbw_gym.worlds.instance import Instance
from bbw_gym.worlds.measures import Curve, Measured
from bbw_gym.worlds.sealing import Sealed, read_only
from bbw_gym.worlds.simulation.accounts import Accounts
from bbw_gym.worlds.simulation.episode import Episode, Stage, is_built_in
from bbw_gym.worlds.simulation.noise import Law, Noise
from bbw_gym.worlds.simulation.simulator import Simulator, round_player
from bbw_gym.worlds.simulation.sources import UNUSED_RNG, InstanceTables, RandomRows

Step = TypeVar("Step", bound=Callable[..., Any])
_fusable_steps: set[Callable[..., Any]] = set()


def fusable(step: Step) -> Step:
    """Mark a ``step`` that only checks its action and reports what the simulator did."""
    _fusable_steps.add(step)
    return step


class Playable(Sealed, Measured, gym.Env[Observation, Any]):
    """Plays the episodes of a world. ``World`` sets the attributes below from its keywords."""

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 10}

    horizon: int
    redraw: bool
    plan: Plan
    instance: Instance
    problem: Problem
    advice: Any
    arm_names: tuple[str, ...]
    _law: Law
    _source_rows: InstanceTables
    _setting: Setting
    _arms: int
    _underway: Episode
    _goes_on = False
    _earlier_curve: Curve | None = None  # from before this episode's parts were built
    _listener: tuple[set[int], int] | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode, and return its first observation and ``info``.

        Args:
            seed: Fixes the episode's noise, contexts and schedule. Without one, the random streams
                go on from where the last episode left them.
            options: It is ignored, since worlds have no options for a reset.
        """
        if seed is None and self._goes_on:
            self._underway.restart()
        else:
            super().reset(seed=None if seed is None else checks.whole("a seed", seed, 0))
            self._rebuild()
        episode = self._underway
        episode.rounds_left = self.horizon
        self._note_change()
        return episode.observations[episode.simulator.context].copy(), {}

    def _rebuild(self) -> None:
        self._goes_on = False
        self._earlier_curve = self.curve if self.round else self.finished_curve
        self._underway = episode = self._begin(seed=int(self.np_random.integers(2**63)))
        episode.play = round_player(episode.simulator, episode.caller)
        parts = filter(None, [episode.simulator.source, episode.redraw])
        has_users_code = callable(self.plan.schedule) or self.instance.code is not None
        self._goes_on = not has_users_code and all(map(is_built_in, parts))

    def _begin(self, seed: int) -> Episode:
        low, high = self.problem.reward_range
        rows, setting, redraw = self._source_rows, self._setting, None
        if self.redraw and self.instance.redraw:
            redraw = self.instance.redraw(rows, stream("redraw", seed))
            native(redraw.draw)()
            rows, setting = redraw.within(rows), replace(setting, means=redraw.means, fixed=False)
        source = self.instance.source(rows, seed)
        setting = source.setting(setting)
        rng = UNUSED_RNG if self.plan.schedule is None else stream("schedule", seed)
        schedule, caller = self.plan.start(setting, rng)
        accounts = Accounts(self.advice.shape[1], self.horizon, high - low, self.plan.regime)
        noise = Noise(self._law, stream("noise", seed))
        simulator = Simulator(source, self.problem, schedule, accounts, noise)
        return Episode(simulator, schedule, setting, caller, redraw)

    @property
    def np_random(self) -> np.random.Generator:
        """Seeds the random streams. Assign one, and the next episode takes new streams from it."""
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        vars(gym.Env)["np_random"].fset(self, value)
        self._goes_on = False
        self._note_change()

    def restarts_in_place(self) -> bool:
        """Whether a reset with no seed would only run ``restart_stages``, and build nothing."""
        return self._goes_on

    def restart_stages(self) -> tuple[Stage, ...]:
        return self._underway.stages

    def report_changes(self, changed: set[int], name: int) -> None:
        """From now on, add the name to that set at each reset and each new ``np_random``."""
        self._listener = changed, name

    def _note_change(self) -> None:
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
        """
        episode = self._underway
        if (play := episode.play) is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        if not episode.rounds_left:
            if self.rounds_left:
                raise gym.error.ResetNeeded("a vector env or a run is playing this episode")
            raise gym.error.ResetNeeded(
                f"the episode ended at its horizon of {self.horizon:,} rounds; call reset()"
            )
        if type(action) is not int or not 0 <= action < self._arms:
            action = checks.arm(action, self._arms)
        reward = float(play(action))
        episode.rounds_left -= 1
        observation = episode.constant
        if observation is None:
            observation = episode.observations[episode.simulator.context]
        return observation.copy(), reward, False, not episode.rounds_left, {}

    def step_is_fusable(self) -> bool:
        """Whether nobody has overridden or patched ``step``, on this world or on a class of it."""
        owners = (self, *(cls for cls in type(self).__mro__ if cls not in gym.Env.__mro__))
        return all(vars(each)["step"] in _fusable_steps for each in owners if "step" in vars(each))

    @property
    def play_round(self) -> Callable[[int], float]:
        """What a loop that takes over from ``step`` calls. It checks no action."""
        episode = self._underway
        return episode.play if episode.caller and episode.play else episode.simulator.play

    def hand_over(self) -> int:
        """Give the episode's remaining rounds to a compiled loop, and return how many they are."""
        rounds, self._underway.rounds_left = self._underway.rounds_left, 0
        return rounds

    def render(self) -> Any:
        """Show each arm's plays and means, as text or as an image, by the ``render_mode``."""
        from bbw_gym.worlds import rendering  # matplotlib is slow to import

        if self.render_mode is None:
            gym.logger.warn("to render, pass render_mode='ansi' or 'rgb_array' to gym.make")
            return None
        contextual = isinstance(self.simulator.source, RandomRows) and len(self.advice) > 1
        scene = rendering.Scene(
            self.simulator, self.horizon, self.plan.regime, self.arm_names, contextual
        )
        return rendering.as_text(scene) if self.render_mode == "ansi" else rendering.as_image(scene)

    @property
    def simulator(self) -> Simulator:
        return self._underway.simulator

    @property
    def schedule(self) -> Schedule:
        """The object that changes this episode's means or rewards, such as one of your class."""
        schedule = self._underway.schedule
        return schedule.rule if isinstance(schedule, MeansGuard | RewardGuard) else schedule

    @property
    def accounts(self) -> Accounts:
        return self._underway.simulator.accounts

    @property
    def rounds_left(self) -> int:
        """The rounds that this episode has yet to play."""
        return self.horizon - self.round if self._underway.play else 0

    @property
    def round(self) -> int:
        """The number of rounds played in this episode."""
        return self.accounts.round

    @property
    def means(self) -> Any:
        """The clean mean rewards, before any schedule: one for each arm, or contexts x arms."""
        return read_only(self._underway.setting.in_rewards(self.simulator.context))

    @property
    def corruption_spent(self) -> float:
        """How much of the budget this episode has used, in widths of the reward range."""
        return self._underway.schedule.spent

    @property
    def curve(self) -> Curve:
        """This episode's measures so far. The episode before it is in ``finished_curve``."""
        return self.accounts.curve()

    @property
    def finished_curve(self) -> Curve | None:
        """The curve of the last episode before this one that had any rounds."""
        return self.accounts.finished_curve() or self._earlier_curve
