"""Linear feedback: one arm's loss says something about all the others."""

import math

import numpy as np

from bbw_agents.estimators.arm_coordinates import geometry_of
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part, routine
from bbw_gym.compiled.numerics import add, assign, dot, fill, scale
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Matrix, Vector

LEAST_PIVOT = 1e-12  # of a well-conditioned S, whose entries are at most the dimension


class LinearEstimator(Part):
    """The least-squares estimate of every arm's loss, from the loss of the played arm a.

        estimate(i) = guess(i) + x_i' S^-1 x_a (loss - guess(a)),  with S = sum_j P(j) x_j x_j'

    The guess must be affine in the features, as a constant is.
    """

    STATE = ()

    def __init__(self, problem: Problem) -> None:
        geometry = geometry_of(problem)
        arms, rank = geometry.features.shape
        self.dimension = geometry.leverage
        self.design = geometry.design
        self.columns = geometry.features.T.copy()  # so that the inner loops run over the arms
        self.weighted = np.zeros(arms)
        self.root = np.zeros((rank, rank))
        self.factorised = np.zeros(arms)  # the P for which the root was computed
        self.least_pivot = 0.0  # near 0 if that S is nearly singular
        self.theta = np.zeros(rank)
        self.whitened = np.zeros((rank, arms))  # root^-1 columns

    def estimate(
        self, probabilities: Vector, decision: Decision, feedback: Feedback, estimates: Vector
    ) -> None:
        arm, theta = decision.arm, self.theta
        self.require_full_rank(probabilities)
        for j in range(len(theta)):
            theta[j] = self.columns[j, arm] * (feedback.losses[arm] - estimates[arm])
        solve_lower(self.root, theta)
        solve_upper(self.root, theta)
        for j in range(len(theta)):
            add(estimates, theta[j], self.columns[j])

    def leverages(self, probabilities: Vector, leverages: Vector) -> None:
        """Write x_i' S^-1 x_i for each arm, which bounds the variance of its estimate."""
        self.require_full_rank(probabilities)
        fill(leverages, 0.0)
        for j in range(len(self.root)):
            row = self.whitened[j]
            assign(row, self.columns[j])
            for k in range(j):
                add(row, -self.root[j, k], self.whitened[k])
            scale(row, 1 / self.root[j, j])
            for i in range(len(leverages)):
                leverages[i] += row[i] * row[i]

    def products(self, arm: int, products: Vector) -> None:
        """Write x_i' S^-1 x_arm for each arm i. Call ``leverages`` first."""
        fill(products, 0.0)
        for j in range(len(self.whitened)):
            add(products, self.whitened[j, arm], self.whitened[j])

    def is_well_conditioned(self, probabilities: Vector) -> bool:
        self.factorise(probabilities)
        return self.least_pivot > LEAST_PIVOT

    def require_full_rank(self, probabilities: Vector) -> None:
        self.factorise(probabilities)
        if not self.least_pivot > 0:
            raise FloatingPointError("the distribution does not explore every direction")

    def factorise(self, probabilities: Vector) -> None:
        """Cholesky's S = root root'. At these sizes LAPACK's overhead exceeds the arithmetic."""
        if are_equal(probabilities, self.factorised):
            return
        assign(self.factorised, probabilities)
        self.least_pivot = math.inf
        root, columns, weighted = self.root, self.columns, self.weighted
        for j in range(len(root)):
            for i in range(len(weighted)):
                weighted[i] = probabilities[i] * columns[j, i]
            for k in range(j):
                rest = dot(weighted, columns[k]) - dot(root[j, :k], root[k, :k])
                root[j, k] = rest / root[k, k]
            pivot = dot(weighted, columns[j]) - dot(root[j, :j], root[j, :j])
            self.least_pivot = min(self.least_pivot, pivot)
            if not pivot > 0:
                return
            root[j, j] = math.sqrt(pivot)


@routine
def are_equal(left: Vector, right: Vector) -> bool:
    same = 0
    while same < len(left) and left[same] == right[same]:
        same += 1
    return same == len(left)


@routine
def solve_lower(root: Matrix, vector: Vector) -> None:
    """Replace the vector by root^-1 vector, for a lower triangular root."""
    for j in range(len(vector)):
        vector[j] = (vector[j] - dot(root[j, :j], vector[:j])) / root[j, j]


@routine
def solve_upper(root: Matrix, vector: Vector) -> None:
    """Replace the vector by root'^-1 vector, for a lower triangular root."""
    for j in range(len(vector) - 1, -1, -1):
        vector[j] /= root[j, j]
        add(vector[:j], -vector[j], root[j, :j])
