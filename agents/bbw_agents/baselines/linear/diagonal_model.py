"""A linear model whose cost is proportional to the number of features that are not 0."""

import math
from typing import Protocol

import numpy as np

from bbw_gym.agent.algorithm import Decision
from bbw_gym.compiled import Part, vectorised
from bbw_gym.compiled.numerics import dot, fill, scale
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Mask, Matrix, Vector

CROWD = 3.0  # the squared length of the features beyond which they share their prior


class SparseReader(Protocol):
    """Turns a context into features, most of which may be 0."""

    moved: Mask  # for each feature, whether the last ``observe`` changed its meaning

    def observe(self, context: Vector) -> bool:
        """Take in a context, and say whether any feature changed its meaning."""

    def read_sparse(self, context: Vector, indices: Indices, values: Vector) -> int:
        """Write the features that are not 0, and return how many there are."""


class DiagonalModel(Part):
    """Bayesian regression that keeps each weight's variance, and drops their covariances.

    With e a sample's error, v the variances and S = c + sum v x^2, each weight moves by
    v x e / S, and its variance falls by (v x)^2 / S. So the steps are normalised, and are largest
    for the features that have been seen least.

    The *crowding* c = max(1, sum x^2 / ``CROWD``) in effect divides the prior variances. Without
    it, a context with many features would be taken to have a wildly uncertain reward.

    The weights have a row for each feature of the context, and a last row for the constant. They
    have a column for each arm.
    """

    STATE = ("weights", "variances")

    def __init__(self, arms: int, reader: SparseReader, deviation: float, intercept: float) -> None:
        self.reader, size = reader, len(reader.moved) + 1
        checks.cells("the models", arms, size)
        self.prior = np.append(np.full(size - 1, deviation), intercept) ** 2
        self.weights = np.zeros((size, arms))
        self.variances = np.repeat(self.prior[:, np.newaxis], arms, axis=1)
        self.indices, self.values = np.zeros(size, np.int64), np.zeros(size)
        self.spreads = np.zeros(arms)  # the variances of the arms' estimates, for one context

    def restart(self) -> None:
        for j in range(len(self.prior)):
            self.forget(j)

    def forget(self, j: int) -> None:
        fill(self.weights[j], 0.0)
        fill(self.variances[j], self.prior[j])

    def knows(self, arm: int) -> bool:
        last = len(self.prior) - 1
        return bool(self.variances[last, arm] != self.prior[last])

    def read(self, decision: Decision) -> Indices:
        """The features that are not 0, with the constant. Their values go to ``values``."""
        count = self.reader.read_sparse(decision.context, self.indices, self.values)
        self.indices[count], self.values[count] = len(self.prior) - 1, 1.0
        return self.indices[: count + 1]

    def crowding(self, count: int) -> float:
        return max(1.0, dot(self.values[:count], self.values) / CROWD)

    def predict(self, decision: Decision, optimism: float, scores: Vector) -> None:
        rows = self.read(decision)
        sum_rows(self.weights, self.variances, rows, self.values, scores, self.spreads)
        scale(self.spreads, 1 / self.crowding(len(rows)))
        for arm in range(len(scores)):
            scores[arm] += optimism * math.sqrt(self.spreads[arm])

    def sample(
        self, decision: Decision, spread: float, rng: np.random.Generator, scores: Vector
    ) -> None:
        self.predict(decision, 0.0, scores)
        for arm in range(len(scores)):
            scores[arm] += spread * math.sqrt(self.spreads[arm]) * rng.standard_normal()

    def fit(self, decision: Decision, arm: int, reward: float) -> float:
        if self.reader.observe(decision.context):
            for j in range(len(self.reader.moved)):
                if self.reader.moved[j]:
                    self.forget(j)
        rows, values = self.read(decision), self.values
        weights, variances = self.weights, self.variances
        crowding = self.crowding(len(rows))
        column, error, variance = np.uint64(arm), reward, crowding
        for i in range(len(rows)):
            row = np.uint64(rows[i])  # an unsigned index is quicker
            error -= weights[row, column] * values[i]
            variance += variances[row, column] * values[i] ** 2
        precision = 1 / variance
        for i in range(len(rows)):
            row = np.uint64(rows[i])
            gain = variances[row, column] * values[i]
            weights[row, column] += gain * precision * error
            variances[row, column] -= gain * precision * gain
        return error / math.sqrt(variance / crowding)


@vectorised
def sum_rows(
    weights: Matrix, variances: Matrix, rows: Indices, x: Vector, means: Vector, spreads: Vector
) -> None:
    """Write each column's sum of weight * x, and of variance * x^2, over these rows."""
    fill(means, 0.0)
    fill(spreads, 0.0)
    last = len(rows) - 1
    for i in range(0, len(rows), 3):  # three rows at a time, which is quicker where they are short
        j, k = min(i + 1, last), min(i + 2, last)
        p, q, r = np.uint64(rows[i]), np.uint64(rows[j]), np.uint64(rows[k])
        a, b, c = x[i], x[j] * (j > i), x[k] * (k > j)
        for n in range(len(means)):
            means[n] += weights[p, n] * a + weights[q, n] * b + weights[r, n] * c
            spreads[n] += variances[p, n] * a**2 + variances[q, n] * b**2 + variances[r, n] * c**2
