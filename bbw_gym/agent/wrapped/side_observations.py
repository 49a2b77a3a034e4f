"""Applying an env's wrappers to a graph's side observations, which bypass them in ``info``."""

import functools
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bbw_gym.agent.wrapped.wrapper_effects import with_tails
from bbw_gym.support.arrays import Indices, Matrix

MAX_KNOTS = 20_000


@dataclass(frozen=True)
class SideObservationMap:
    """Does to side observations what the wrappers do to the action and to its reward."""

    arms: Indices  # the world's arm for each action
    world_arms: int
    world_range: tuple[float, float]
    reward: Callable[[float], Any] | None
    slack: float = 0.0  # how far ``reward`` may be from the wrappers' own function
    unbounded: bool = False  # whether noise can take a reward out of the world's range

    def translated(self, info: Any) -> Any:
        """A step's ``info``, with its side observations as the wrapped env would give them."""
        if info is None or np.shape(info.get("side_rewards")) != (self.world_arms,):
            return info
        result = {**info, "side_rewards": np.asarray(info["side_rewards"], float)[self.arms]}
        seen = np.ones(len(self.arms), bool)
        if "side_mask" in info:
            seen = result["side_mask"] = np.asarray(info["side_mask"], bool)[self.arms]
        if self.reward is not None:
            values = result["side_rewards"]
            values[seen] = [self.reward(value) for value in values[seen].tolist()]
        return result

    def described(self) -> dict[str, Any]:
        """As data. A file holds no code, so the reward's function is made piecewise linear."""
        knots = self.reward and _knots(self.reward, *self.world_range, self.unbounded)
        return {**vars(self), "reward": knots}

    @classmethod
    def rebuilt(cls, data: Mapping[str, Any]) -> "SideObservationMap":
        """The inverse of ``described``."""
        if (knots := data["reward"]) is None:
            return cls(**data)
        beyond = np.nan if data.get("unbounded") else None  # an agent refuses a reward of NaN
        line = functools.partial(np.interp, xp=knots[0], fp=knots[1], left=beyond, right=beyond)
        low, high = data["world_range"]
        size = _size(knots[1][(low <= knots[0]) & (knots[0] <= high)])
        return cls(**{**data, "reward": line, "slack": 1e-6 * size})


def _size(values: Any) -> float:
    return float(np.max(np.abs(values), where=np.isfinite(values), initial=0.0))


@np.errstate(all="ignore")
def _knots(function: Callable[[float], Any], low: float, high: float, unbounded: bool) -> Matrix:
    """Points of a function, close enough that lines between them err by 1e-8 of its size."""
    grid = (with_tails(low, high) if unbounded else np.linspace(low, high, 65)).tolist()
    points = {x: float(function(x)) for x in grid}
    tolerance = 1e-8 * _size([value for x, value in points.items() if low <= x <= high])
    gaps = list(itertools.pairwise(grid))
    for left, right in gaps:
        middle = (left + right) / 2
        if len(points) < MAX_KNOTS and right - left > 1e-15 * (high - low):
            value = float(function(middle))
            if abs(value - (points[left] + points[right]) / 2) > max(tolerance, 1e-8 * abs(value)):
                points[middle] = value
                gaps += [(left, middle), (middle, right)]
    return np.array(sorted(points.items())).T.copy()
