"""Regret, and its curve over the rounds."""

import functools
from typing import NamedTuple

import numpy as np

from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import largest
from bbw_gym.support.arrays import Indices, Vector

POINTS_PER_AXIS = 150


class Curve(NamedTuple):
    """One episode's running totals, in units of reward, after a few hundred of its rounds."""

    round: Indices
    regret: Vector
    observed_regret: Vector
    reward: Vector


@functools.lru_cache
def checkpoints(horizon: int) -> Indices:
    """Rounds that look evenly spaced on both a linear and a logarithmic axis.

    >>> checkpoints(5).tolist(), int(checkpoints(10**8)[-1])
    ([1, 2, 3, 4, 5], 100000000)
    """
    linear = np.linspace(horizon / POINTS_PER_AXIS, horizon, POINTS_PER_AXIS)
    rounds = np.concatenate([linear, np.geomspace(1, horizon, POINTS_PER_AXIS)])
    return np.unique(rounds.round().clip(1, horizon).astype(np.int64))


class Regret(Part):
    """Pseudo-regret against the best policy in hindsight: a sum of means, not of rewards."""

    def __init__(self, policies: int) -> None:
        self.against = np.zeros(policies)

    def add(self, means: Vector, advice: Indices, arm: int) -> None:
        played = means[arm]
        for policy in range(len(advice)):
            self.against[policy] += means[np.uint64(advice[policy])] - played  # unsigned is faster

    def value(self) -> float:
        return largest(self.against)


class Ledger(Part):
    """An episode's accounts. Its size does not depend on the horizon.

    Under corruption ``regret`` uses the clean means and ``observed`` the means in force.
    Elsewhere they are one and the same.
    """

    def __init__(self, policies: int, horizon: int, span: float, corrupted: bool) -> None:
        self.span = span
        self.corrupted = corrupted
        self.observed = Regret(policies)
        self.regret = Regret(policies) if corrupted else self.observed
        self.reward = 0.0
        self.round = 0
        self.checkpoints = checkpoints(horizon)
        self.totals = np.zeros((3, len(self.checkpoints)))
        self.recorded = 0

    def add(self, clean: Vector, means: Vector, advice: Indices, arm: int, reward: float) -> None:
        self.observed.add(means, advice, arm)
        if self.corrupted:
            self.regret.add(clean, advice, arm)
        self.reward += reward
        self.round += 1
        if self.round == self.checkpoints[self.recorded]:
            self.totals[0, self.recorded] = self.span * self.regret.value()
            self.totals[1, self.recorded] = self.span * self.observed.value()
            self.totals[2, self.recorded] = self.reward
            self.recorded += 1

    def regrets(self) -> tuple[float, float]:
        clean, observed = self.regret.against.max(), self.observed.against.max()
        return self.span * float(clean), self.span * float(observed)

    def curve(self) -> Curve:
        """The checkpoints passed so far, ending with the latest round."""
        earlier = self.checkpoints < self.round
        rounds = np.append(self.checkpoints[earlier], self.round)
        totals = np.column_stack([self.totals[:, earlier], [*self.regrets(), self.reward]])
        return Curve(rounds, *totals)
