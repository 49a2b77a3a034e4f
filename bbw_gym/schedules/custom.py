"""Schedules that users supply: a table of rounds, or a function."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from bbw_gym.compiled.numerics import assign
from bbw_gym.schedules.base import FreshSetting, Schedule, Setting
from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix, Vector
from bbw_gym.support.fresh import Fresh


class Replay(Schedule):
    """Replays a table of rounds x arms, from an array, a DataFrame or a file, in order."""

    def __init__(self, setting: Setting, rng: np.random.Generator, *, table: Matrix) -> None:
        """``table`` has been through :func:`checked_table`, once for all episodes."""
        super().__init__(setting, rng)
        self.table = table

    def apply(self, round: int, context: int, arm: int, means: Vector) -> bool:
        assign(means, self.table[round, context % self.table.shape[1]])
        changed = False
        for i in range(len(means)):
            changed |= means[i] != self.clean[context, i]
        return changed


def checked_table(table: Matrix, setting: Setting) -> Matrix:
    """A user's table on [0, 1], as rounds x contexts x arms. One context stands for all."""
    contexts, arms = setting.means.shape
    if table.shape[1:] not in ((arms,), (contexts, arms)):
        raise ValueError(f"the table must be rounds x {arms} arms, but its shape is {table.shape}")
    if len(table) < setting.horizon:
        raise ValueError(
            f"the table has {len(table):,} rounds, too few for a horizon of {setting.horizon:,}"
        )
    table = checks.scaled("table", table, setting.problem.reward_range).reshape(
        len(table), -1, arms
    )
    setting.check_affine(table[:, 0], first_round=0)
    return table


class UserSchedule(Schedule):
    """Calls ``function(round, means, past_actions)`` for each round's means.

    Rounds count from 0. ``means`` is a fresh copy of the clean means, in units of reward. In the
    corrupted regime, a round whose change the budget can no longer pay for is played clean.
    Each episode works on its own copy of the function's state, and a parameter named ``rng`` gets
    the episode's random stream.
    """

    def __init__(self, setting: Setting, rng: np.random.Generator, function: Callable[..., Any]):
        super().__init__(setting, rng)
        self.setting = setting
        self.function = function
        self.rng = rng
        self.state: Fresh[Callable[..., Any]] | None = None
        self.keywords: dict[str, Any] = {}
        self.actions = np.zeros(1024, np.int64)

    def apply(self, round: int, context: int, arm: int, means: Vector) -> bool:
        table, clean = self.table_for(round, context), self.setting.table(context)
        cost = float(np.abs(table - clean).max())
        changed = cost > 1e-12 and self.spent + cost <= self.setting.budget
        if self.setting.budget == np.inf:
            self.setting.check_affine(table, first_round=round)
        elif changed:
            self.spent += cost
        means[:] = (table if changed else clean)[context % len(clean)]
        if round == len(self.actions):
            self.actions = np.tile(self.actions, 2)
        self.actions[round] = arm
        return changed

    def table_for(self, round: int, context: int) -> Matrix:
        clean = self.setting.in_rewards(context)
        what = f"in round {round}, the schedule's means"
        axes = ("contexts", "arms")[-clean.ndim :]
        table = checks.array(what, self.answer(round, context), *axes)
        if table.shape != clean.shape:
            raise ValueError(f"{what} must have the shape {clean.shape}, not {table.shape}")
        return np.atleast_2d(checks.scaled(what, table, self.setting.problem.reward_range))

    def answer(self, round: int, context: int) -> Any:
        if self.state is None:  # rounds that are each new cannot be gone through a second time
            self.begin(lend=not isinstance(self.setting, FreshSetting))
        try:
            return self.call(round, context)
        except Exception:
            if not (self.state and self.state.lent):
                raise
        self.begin(lend=False)  # it may have tried to write to a large array
        for earlier in range(round):
            self.call(earlier, context)
        return self.call(round, context)

    def begin(self, *, lend: bool) -> None:
        self.state = Fresh(self.function, _is_env, lend=lend)
        rng = inspect.signature(self.function).parameters.get("rng")
        if rng and (rng.default is rng.empty or rng.default is None):
            self.keywords = {"rng": copy.deepcopy(self.rng)}

    def call(self, round: int, context: int) -> Any:
        past_actions = self.actions[:round]
        past_actions.setflags(write=False)
        assert self.state is not None
        with self.state as function:
            return function(round, self.setting.in_rewards(context), past_actions, **self.keywords)


def _is_env(thing: Any) -> bool:
    """A schedule that watches an env means the one that is being played."""
    return isinstance(thing, gym.Env)
