"""The crossed model for a wide context, at a cost that is proportional to its non-zero features."""

import math

import numpy as np

from bbw_agents.baselines.linear.feature_scales import FeatureScales
from bbw_agents.baselines.linear.fixed_features_model import prior_root
from bbw_agents.baselines.linear.regression import add_widths, in_new_basis
from bbw_agents.estimators.arm_coordinates import unit_features
from bbw_gym.agent.algorithm import Decision
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import add, assign, dot, fill
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Vector


class BlockModel(Part):
    """``CrossedModel``, without the covariances between different features of the context.

    Each of those features, and last the constant, has a row of weights for the arms' features, and
    a block that holds their covariance. A mere diagonal would not do: one arm's rewards would then
    seem to tell as much about every other arm.
    """

    STATE = ("features", "weights", "blocks")

    def __init__(self, problem: Problem, deviation: float, intercept: float) -> None:
        self.scales = FeatureScales(problem.observation_space)
        self.features = unit_features(problem)
        # ``add_arm`` overwrites ``features`` with the old ones, and ``inherit`` puts these back.
        self.built_features = self.features.copy()
        size, rank = problem.context_size + 1, self.features.shape[1]
        checks.cells("the model of the crossed features", size, rank, rank)
        roots = np.array([deviation * np.eye(rank), prior_root(problem, deviation, intercept)])
        self.priors = roots @ roots  # of a feature's block, and of the constant's
        self.weights = np.zeros((size, rank))
        self.blocks = np.repeat(self.priors, [size - 1, 1], axis=0)
        self.indices, self.values = np.zeros(size, np.int64), np.zeros(size)
        self.gains = np.zeros((size, rank))
        self.reduced, self.covariance = np.zeros(rank), np.zeros((rank, rank))  # for one context

    def restart(self) -> None:
        for j in range(len(self.weights)):
            self.forget(j)

    def forget(self, j: int) -> None:
        fill(self.weights[j], 0.0)
        for k in range(len(self.reduced)):
            assign(self.blocks[j, k], self.priors[int(j == len(self.weights) - 1), k])

    def knows(self, arm: int) -> bool:
        return True

    def read(self, decision: Decision) -> Indices:
        """The context's non-zero features, with the constant. It also writes ``reduced``."""
        count = self.scales.read_sparse(decision.context, self.indices, self.values)
        self.indices[count], self.values[count] = len(self.weights) - 1, 1.0
        fill(self.reduced, 0.0)
        for i in range(count + 1):
            add(self.reduced, self.values[i], self.weights[self.indices[i]])
        return self.indices[: count + 1]

    def sum_blocks(self, rows: Indices) -> None:
        for k in range(len(self.reduced)):
            fill(self.covariance[k], 0.0)
            for i in range(len(rows)):
                add(self.covariance[k], self.values[i] ** 2, self.blocks[rows[i], k])

    def predict(self, decision: Decision, optimism: float, scores: Vector) -> None:
        self.sum_blocks(self.read(decision))
        for arm in range(len(scores)):
            scores[arm] = dot(self.features[arm], self.reduced)
        add_widths(self.features, self.covariance, optimism, scores)

    def sample(
        self, decision: Decision, spread: float, rng: np.random.Generator, scores: Vector
    ) -> None:
        self.sum_blocks(self.read(decision))
        rest = self.covariance
        for k in range(len(rest)):  # draw each weight, given those before it
            if rest[k, k] > 0:
                add(self.reduced, spread * rng.standard_normal() / math.sqrt(rest[k, k]), rest[k])
                for later in range(k + 1, len(rest)):
                    add(rest[later], -rest[later, k] / rest[k, k], rest[k])
        for arm in range(len(scores)):
            scores[arm] = dot(self.features[arm], self.reduced)

    def fit(self, decision: Decision, arm: int, reward: float) -> float:
        if self.scales.observe(decision.context):
            for j in range(len(self.scales.moved)):
                if self.scales.moved[j]:
                    self.forget(j)
        rows, features, variance = self.read(decision), self.features[arm], 1.0
        error = reward - dot(features, self.reduced)
        for i in range(len(rows)):
            for k in range(len(features)):
                self.gains[i, k] = self.values[i] * dot(self.blocks[rows[i], k], features)
            variance += self.values[i] * dot(self.gains[i], features)
        for i in range(len(rows)):
            add(self.weights[rows[i]], error / variance, self.gains[i])
            for k in range(len(features)):
                add(self.blocks[rows[i], k], -self.gains[i, k] / variance, self.gains[i])
        return error / math.sqrt(variance)

    def inherit(self, old: "BlockModel", arm: int) -> None:
        """A new arm changes the basis, so the evidence so far is written in the new one."""
        self.features[:] = self.built_features
        change = np.linalg.lstsq(old.features, self.features[:arm])[0]
        roots, before, after = (
            np.linalg.cholesky(each).swapaxes(1, 2)
            for each in (old.blocks, old.priors, self.priors)
        )
        for j, weights in enumerate(old.weights):
            kind = int(j == len(roots) - 1)
            self.weights[j], root = in_new_basis(
                weights, roots[j], before[kind], change, after[kind]
            )
            self.blocks[j] = root.T @ root
