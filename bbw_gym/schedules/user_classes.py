"""Checks on the schedules that users write as a class."""

import inspect
from typing import Any

from bbw_gym.schedules.base import Mirroring, RewardAttack, Schedule

METHODS = {
    "apply": "self, round, context, arm, means",
    "mirror_weight": "self, round, context, arm",
    "corrupt": "self, round, context, arm, reward",
}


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
