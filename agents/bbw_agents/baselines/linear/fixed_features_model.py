"""A linear model of arms whose features are fixed."""

import math

import numpy as np

from bbw_agents.baselines.linear.regression import draw_theta, in_new_basis, project, regress
from bbw_agents.estimators.arm_coordinates import geometry_of, unit_features
from bbw_gym.agent.algorithm import Decision
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import add, assign, dot, fill
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Matrix, Vector


def prior_root(problem: Problem, deviation: float, intercept: float) -> Matrix:
    """The root of a prior on theta. Along the constant, its deviation is ``intercept``."""
    geometry = geometry_of(problem)
    constant = geometry.design @ geometry.features  # the direction of theta that lifts all arms
    return deviation * np.eye(len(constant)) + (intercept - deviation) * np.outer(
        constant, constant
    )


class FixedFeaturesModel(Part):
    """One parameter vector for all the arms of a linear problem. Features have length at most 1."""

    STATE = ("features", "theta", "root", "variances")  # theta depends on the features' basis

    def __init__(self, problem: Problem, deviation: float, intercept: float) -> None:
        self.features = unit_features(problem)
        rank = self.features.shape[1]
        # ``add_arm`` overwrites ``features`` with the old ones, and ``inherit`` puts these back.
        self.built_features = self.features.copy()
        self.theta = np.zeros(rank)
        self.prior = prior_root(problem, deviation, intercept)
        self.root = self.prior.copy()
        # x' A^-1 x, kept up to date. Calling restart here would run its loops interpreted.
        self.variances = np.square(self.features @ self.prior).sum(axis=1)
        self.work = np.zeros((2, rank))

    def restart(self) -> None:
        fill(self.theta, 0.0)
        for j in range(len(self.root)):
            assign(self.root[j], self.prior[j])
        for arm in range(len(self.variances)):
            self.variances[arm] = project(self.root, self.features[arm], self.work[0])

    def predict(self, decision: Decision, optimism: float, scores: Vector) -> None:
        for arm in range(len(scores)):
            width = math.sqrt(max(0.0, self.variances[arm]))
            scores[arm] = dot(self.features[arm], self.theta) + optimism * width

    def sample(
        self, decision: Decision, spread: float, rng: np.random.Generator, scores: Vector
    ) -> None:
        theta = self.work[0]
        draw_theta(self.theta, self.root, spread, rng, theta)
        for arm in range(len(scores)):
            scores[arm] = dot(self.features[arm], theta)

    def contrast(self, arm: int, variances: Vector) -> None:
        """Write the variance of each arm's estimate less this arm's. It is never quite 0."""
        projection, gain = self.work[0], self.work[1]
        own = project(self.root, self.features[arm], projection)
        fill(gain, 0.0)
        for j in range(len(gain)):
            add(gain, projection[j], self.root[j])
        for other in range(len(variances)):
            both = own + self.variances[other]
            variances[other] = max(1e-12 * own, both - 2 * dot(self.features[other], gain))

    def fit(self, decision: Decision, arm: int, reward: float) -> float:
        error, variance = regress(self.theta, self.root, self.features[arm], reward, self.work)
        for other in range(len(self.variances)):
            self.variances[other] -= dot(self.features[other], self.work[1]) ** 2 / variance
        return error / math.sqrt(variance)

    def knows(self, arm: int) -> bool:
        return True

    def inherit(self, old: "FixedFeaturesModel", arm: int) -> None:
        """A new arm changes the basis, so the evidence so far is written in the new one."""
        self.features[:] = self.built_features
        change = np.linalg.lstsq(old.features, self.features[:arm])[0]
        self.theta[:], self.root[:] = in_new_basis(
            old.theta, old.root, old.prior, change, self.prior
        )
        self.variances[:] = np.square(self.features @ self.root.T).sum(axis=1)
