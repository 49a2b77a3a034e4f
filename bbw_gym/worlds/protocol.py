"""What runs, results and studies need of a world."""

from typing import Any, Protocol

import gymnasium as gym

from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Indices
from bbw_gym.worlds.measures import Curve


class PlayableWorld(Protocol):
    """A Gymnasium env with these members can be run. ``World`` is one, and it need not be the base.

    It may also have any of ``World``'s ``MEASURES``, ``arm_names``, ``lai_robbins``,
    ``fused_loop``, ``constants`` and ``user_variables``.

    Attributes:
        problem: What an agent may know of the world.
        horizon: The number of rounds in an episode.
    """

    problem: Problem
    horizon: int

    @property
    def round(self) -> int:
        """The number of rounds played in this episode."""

    @property
    def curve(self) -> Curve:
        """This episode's measures so far."""

    @property
    def pulls(self) -> Indices:
        """How often each arm has been played in this episode."""

    def settings(self) -> dict[str, Any]:
        """Return the world's keywords as plain data, for reports to state."""


_MEMBERS = ("problem", "horizon", "round", "curve", "pulls", "settings")


def playable(env: gym.Env[Any, Any]) -> PlayableWorld:
    """The world inside an env and its wrappers. An env that measures no regret is refused."""
    world: Any = getattr(env, "unwrapped", None)
    if lacking := [name for name in _MEMBERS if not hasattr(type(world), name)]:
        lacking = [name for name in lacking if not hasattr(world, name)]
    if lacking:
        raise TypeError(
            f"regret needs the true means, so this takes a BBW world from gym.make, not {env!r}, "
            f"which lacks {', '.join(lacking)}"
        )
    found: PlayableWorld = world
    return found
