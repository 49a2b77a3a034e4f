"""Guards stand between a schedule and the simulator. They check its numbers and keep its budget."""

import math
from typing import Any

import numpy as np

from bbw_gym.compiled import routine
from bbw_gym.compiled.numerics import add, assign, dot
from bbw_gym.schedules.base import RewardAttack, Schedule
from bbw_gym.schedules.errors import BadShare, NotAffine
from bbw_gym.schedules.mean_tables import TIE
from bbw_gym.schedules.setting import AFFINE_TOLERANCE, Setting
from bbw_gym.support.arrays import Vector


@routine
def in_range(share: float) -> bool:
    """Rounding error at either end is forgiven, and NaN is not."""
    return -TIE < share < 1 + TIE


@routine
def _is_no_answer(result: Any) -> bool:
    return result is None or isinstance(result, (bool, np.bool_))


class Guard(Schedule):
    """The accounts, and the checks that all guards share."""

    def __init__(self, setting: Setting, rng: np.random.Generator) -> None:
        super().__init__(setting, rng)
        self.budget = setting.budget
        self.scratch = np.zeros(setting.problem.arms)
        # Corruption may leave the linear model, but an adversary may not.
        self.basis = setting.basis if setting.budget == math.inf else setting.basis[:0]

    def pays(self, cost: float) -> bool:
        """Charge for a change, unless it is none or the budget cannot cover it."""
        if cost <= TIE or self.spent + cost > self.budget:
            return False
        self.spent += cost
        return True

    def allows(self, round: int, means: Vector, cost: float) -> bool:
        """Whether changed means may be played. An adversary pays nothing."""
        if self.budget < math.inf:
            return self.pays(cost)
        if cost > TIE and len(self.basis):
            rest, misfit = self.scratch, 0.0
            assign(rest, means)
            for direction in range(len(self.basis)):
                add(rest, -dot(self.basis[direction], means), self.basis[direction])
            for arm in range(len(rest)):
                misfit = max(misfit, abs(rest[arm]))
            if misfit > AFFINE_TOLERANCE:
                raise NotAffine(round, misfit)
        return cost > TIE

    def check_untouched(self, context: int) -> None:
        """Compare the clean means with their copy. Where each round is new, they are writable."""
        for arm in range(len(self.scratch)):
            if self.clean[context, arm] != self.scratch[arm]:
                raise ValueError("the schedule wrote to self.clean, on which regret is measured")


class MeansGuard(Guard):
    """Hands a user's schedule the clean means, and checks what it makes of them."""

    def __init__(self, setting: Setting, rng: np.random.Generator, rule: Schedule) -> None:
        super().__init__(setting, rng)
        self.rule = rule

    def apply(self, round: int, context: int, arm: int, means: Vector) -> bool:
        clean, cost = self.clean[context], 0.0
        assign(self.scratch, clean)
        assign(means, clean)
        if not _is_no_answer(self.rule.apply(round, context, arm, means)):
            raise TypeError("apply must change its means in place, and not return new ones")
        self.check_untouched(context)
        for i in range(len(means)):
            if not in_range(means[i]):
                raise BadShare(round, -1, i, means[i])
            means[i] = min(1.0, max(0.0, means[i]))
            cost = max(cost, abs(means[i] - clean[i]))
        if self.allows(round, means, cost):
            return True
        assign(means, clean)
        return False


class RewardGuard(Guard):
    """Pays for what an attack changes. A change that the budget cannot cover is not made."""

    def __init__(self, setting: Setting, rng: np.random.Generator, rule: RewardAttack) -> None:
        super().__init__(setting, rng)
        graph = setting.problem.graph
        if graph is not None and not graph.diagonal().any():
            raise ValueError(
                "this schedule attacks the played arm's reward, and in this graph no arm reveals "
                "its own, so no learner would notice; use one that changes the means, like 'front'"
            )
        self.rule = rule
        self.bounded = not setting.problem.unbounded_noise

    def restart(self) -> None:
        self.spent = 0.0
        self.rule.restart()

    def corrupt(self, round: int, context: int, arm: int, reward: float) -> float:
        assign(self.scratch, self.clean[context])
        wanted = self.rule.corrupt(round, context, arm, reward)
        self.check_untouched(context)
        if wanted is None:
            raise BadShare(round, -1, -1, None)
        share = float(wanted + 0.0)  # adding unwraps a value that might have been None
        if not (in_range(share) if self.bounded else math.isfinite(share)):
            raise BadShare(round, -1, -1, share)
        return share if self.pays(abs(share - reward)) else reward
