"""The accounts of a world that has its own ``step``: the costs that it takes, and its measures."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from bbw_gym.support import checks
from bbw_gym.worlds.measures import REGRETS, Curve, curve_with

Step = TypeVar("Step", bound=Callable[..., Any])
ROUNDING = 1e-12  # as a share of a sum of rewards


def fusable(step: Step) -> Step:
    """Mark a ``step`` that only checks its action and reports what the simulator did."""
    vars(step)["fusable"] = True
    return step


def is_fusable(step: Callable[..., Any]) -> bool:
    return "fusable" in getattr(step, "__dict__", ())


def accounted(step: Callable[..., Any]) -> Callable[..., Any]:
    """A user's ``step``, after each call of which the world's ``OwnAccounts`` are written."""

    @functools.wraps(step, updated=())
    def outermost(world: Any, action: Any) -> Any:
        if type(world).step is not outermost:  # a subclass has called it, and will be accounted
            return step(world, action)
        before, round = world.accounts.reward, world.round
        result = step(world, action)
        if world.round == round or not (isinstance(result, tuple) and len(result) == 5):
            name = type(world).__name__
            raise TypeError(f"{name}.step must call super().step, and return its five values")
        world.own_accounts.add(world, before, result[1])
        return result

    return outermost


class OwnAccounts:
    """One episode's cost and own measures, as they are now and as they were at each checkpoint."""

    def __init__(self, measures: Iterable[str]) -> None:
        self.measures = tuple(measures)
        self.cost = 0.0
        self.rows: list[list[float]] = []

    def add(self, world: Any, before: float, paid: float) -> None:
        """Count a step's payment. ``before`` is the sum of the rewards drawn in earlier steps."""
        accounts, most = world.accounts, world.instance.max_cost
        drawn, slack = accounts.reward - before, ROUNDING * (1 + abs(before) + abs(accounts.reward))
        if not math.isclose(drawn, paid, rel_tol=0, abs_tol=slack):
            if not 0 < drawn - paid <= most + slack:
                raise ValueError(
                    f"in round {accounts.round:,}, {type(world).__name__}.step paid {paid:g} where "
                    f"the world drew {drawn:g}. A step may take a cost from the reward, of at most "
                    f"its Instance's max_cost, which is {most:g}. Make any other change with the "
                    "means, the noise, a schedule or a wrapper"
                )
            self.cost += drawn - paid
        while len(self.rows) < accounts.recorded:
            self.rows.append(self._row(world))

    def _row(self, world: Any) -> list[float]:
        values = (np.asarray(getattr(world, name)).tolist() for name in self.measures)
        named = zip(self.measures, values, strict=True)
        return [self.cost, *(checks.real(f"the measure {name}", value) for name, value in named)]

    def added_to(self, curve: Curve, world: Any) -> Curve:
        """The simulator's curve, with the cost counted and a field for each own measure."""
        cost, *own = np.array([*self.rows[: len(curve.round) - 1], self._row(world)]).T
        regrets = {name: getattr(curve, name) + cost for name in REGRETS}
        return curve_with(
            self.measures, *curve._replace(reward=curve.reward - cost, **regrets), *own
        )
