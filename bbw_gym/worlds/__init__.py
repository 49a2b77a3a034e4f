"""The worlds: one simulator, and a file for each way of setting it up.

The classes for writing a world load when they are first used, because they bring numba with them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bbw_gym.worlds.base import World
    from bbw_gym.worlds.instance import Instance, Workshop
    from bbw_gym.worlds.measures import Curve, Measure
    from bbw_gym.worlds.protocol import PlayableWorld
    from bbw_gym.worlds.simulation.redraws import Redraw
    from bbw_gym.worlds.simulation.sources import Fresh

__all__ = ["Curve", "Fresh", "Instance", "Measure", "PlayableWorld", "Redraw", "Workshop", "World"]

_MODULES = {
    "Curve": "measures",
    "Fresh": "simulation.sources",
    "Instance": "instance",
    "Measure": "measures",
    "PlayableWorld": "protocol",
    "Redraw": "simulation.redraws",
    "Workshop": "instance",
    "World": "base",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'bbw_gym.worlds' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
