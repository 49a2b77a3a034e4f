"""Schedules that users supply as a table of rounds, or as a class."""

import inspect
from typing import Any

import gymnasium as gym
import numpy as np

from bbw_gym.compiled.numerics import assign
from bbw_gym.schedules.base import Mirroring, RewardAttack, Schedule
from bbw_gym.schedules.setting import Setting
from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix, Vector

METHODS = {
    "apply": "self, round, context, arm, means",
    "mirror_weight": "self, round, context, arm",
    "corrupt": "self, round, context, arm, reward",
}


class Replay(Schedule):
    """Replays a table of rounds x arms, from an array, a DataFrame or a file, in order.

    Row t of ``table`` has the means of round t. For a file or a DataFrame, the further option
    ``columns`` picks the arms' columns, ``names`` names those of a file without a header, and
    ``decimal`` settles an ambiguous decimal mark.
    """

    def __init__(self, setting: Setting, rng: np.random.Generator, *, table: Matrix) -> None:
        super().__init__(setting, rng)
        self.table = table  # it has been through checked_table, once for all episodes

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
    setting.check_affine(table[:, 0])
    return table


def options_of(cls: type[Schedule]) -> list[str] | None:
    """The parameters that follow the setting and the generator; None if any name will do."""
    parameters = list(inspect.signature(cls).parameters.values())
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return None
    positional = [each for each in parameters if each.kind is not each.KEYWORD_ONLY]
    if len(positional) < 2 and not any(each.kind is each.VAR_POSITIONAL for each in positional):
        raise TypeError(f"{cls.__name__}.__init__ must take (self, setting, rng), then its options")
    return [each.name for each in parameters if each not in positional[:2]]


def default_options(cls: type[Schedule]) -> dict[str, Any]:
    """The options that have a default, which may be None."""
    parameters = list(inspect.signature(cls).parameters.values())[2:]
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def check_call(function: Any, rule: str, *arguments: Any, **keywords: Any) -> None:
    """Refuse a function that could not be called like this, before its first round."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(*arguments, **keywords)
    except TypeError as error:
        raise TypeError(f"{rule} ({error})") from None


def check_class(cls: type[Schedule]) -> None:
    """Refuse a class with a method that would never be called, or without the one that would."""
    name, applies = cls.__name__, cls.apply is not Schedule.apply
    if not issubclass(cls, RewardAttack):
        if hasattr(cls, "corrupt"):
            raise TypeError(f"{name} has the method corrupt, so it must subclass RewardAttack")
        if not applies:
            raise TypeError(f"{name} needs the method apply(self, round, context, arm, means)")
    elif cls.corrupt is RewardAttack.corrupt:
        raise TypeError(f"{name} needs the method corrupt(self, round, context, arm, reward)")
    elif applies:
        raise TypeError(f"{name} is a RewardAttack, so it cannot also change the means in apply")
    mirrors = cls.apply is Mirroring.apply
    if mirrors and getattr(cls, "mirror_weight", None) is Mirroring.mirror_weight:
        raise TypeError(f"{name} needs the method mirror_weight({METHODS['mirror_weight']})")
    for method, parameters in METHODS.items():
        if inspect.isfunction(function := inspect.getattr_static(cls, method, None)):
            check_call(function, f"{name}.{method} must take ({parameters})", *parameters.split())


def is_env(thing: Any) -> bool:
    """A schedule that watches an env means the one that is being played, and not a copy."""
    return isinstance(thing, gym.Env)
