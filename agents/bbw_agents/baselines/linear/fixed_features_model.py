"""A linear model of arms whose features are fixed."""

import math

import numpy as np

from bbw_agents.baselines.linear.regression import draw_theta, project, regress
from bbw_agents.estimators.arm_coordinates import geometry_of
from bbw_gym.agent.algorithm import Decision
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import add, assign, dot, fill
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector


class FixedFeaturesModel(Part):
    """One parameter vector for all the arms of a linear problem. Features have length at most 1."""

    STATE = ("features", "theta", "root", "variances")  # theta depends on the features' basis

    def __init__(self, problem: Problem, deviation: float, intercept: float) -> None:
        geometry = geometry_of(problem)
        rank = geometry.features.shape[1]
        self.features = geometry.features / math.sqrt(geometry.leverage)
        # ``add_arm`` overwrites ``features`` with the old ones, and ``inherit`` puts these back.
        self.built_features = self.features.copy()
        self.theta = np.zeros(rank)
        constant = geometry.design @ geometry.features  # the direction of theta that lifts all arms
        self.prior = deviation * np.eye(rank) + (intercept - deviation) * np.outer(
            constant, constant
        )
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
        precision = np.linalg.inv(old.root.T @ old.root)
        evidence = change.T @ (precision - np.linalg.inv(old.prior.T @ old.prior)) @ change
        total = evidence + np.linalg.inv(self.prior.T @ self.prior)
        self.root[:] = np.linalg.inv(np.linalg.cholesky(total))
        self.theta[:] = np.linalg.solve(total, change.T @ precision @ old.theta)
        self.variances[:] = np.square(self.features @ self.root.T).sum(axis=1)
