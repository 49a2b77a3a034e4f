"""A linear model of arms whose features are new in each round."""

import math

import numpy as np
from gymnasium import spaces

from bbw_agents.baselines.linear.feature_scales import FeatureScales
from bbw_agents.baselines.linear.regression import FLAT_PRIOR, draw_theta, project, regress
from bbw_gym.agent.algorithm import Decision
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import dot, fill
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector


class RoundFeaturesModel(Part):
    """One parameter vector for arms that are new in each round, over their features and a constant.

    A feature is read in units of its range. The intercept has a flat prior, so a feature's origin
    does not matter. Nothing is cut off, since the best arm is the one with extreme features. When a
    scale moves, which is rare after the first few rounds, the fit starts again.
    """

    STATE = ("theta", "root")

    def __init__(self, problem: Problem, deviation: float) -> None:
        size, box = problem.arm_features, problem.observation_space
        assert isinstance(box, spaces.Box)
        low, high = box.low.reshape(-1, size).min(axis=0), box.high.reshape(-1, size).max(axis=0)
        self.scales = FeatureScales(spaces.Box(low, high, dtype=low.dtype), limit=math.inf)
        self.arms = problem.arms
        self.theta = np.zeros(size + 1)
        self.prior = np.append(np.full(size, deviation), FLAT_PRIOR)  # standard deviations
        self.root = np.diag(self.prior)
        self.x = np.ones(size + 1)
        self.work = np.zeros((2, size + 1))

    def restart(self) -> None:
        fill(self.theta, 0.0)
        for j in range(len(self.prior)):
            fill(self.root[j], 0.0)
            self.root[j, j] = self.prior[j]

    def knows(self, arm: int) -> bool:
        return True

    def features(self, decision: Decision, arm: int) -> Vector:
        size = len(self.x) - 1
        return decision.context[arm * size : (arm + 1) * size]

    def read(self, decision: Decision, arm: int) -> Vector:
        self.scales.read(self.features(decision, arm), self.x)
        return self.x

    def predict(self, decision: Decision, optimism: float, scores: Vector) -> None:
        for arm in range(len(scores)):
            x = self.read(decision, arm)
            width = math.sqrt(project(self.root, x, self.work[0])) if optimism != 0 else 0.0
            scores[arm] = dot(self.theta, x) + optimism * width

    def sample(
        self, decision: Decision, spread: float, rng: np.random.Generator, scores: Vector
    ) -> None:
        theta = self.work[0]
        draw_theta(self.theta, self.root, spread, rng, theta)
        for arm in range(len(scores)):
            scores[arm] = dot(theta, self.read(decision, arm))

    def fit(self, decision: Decision, arm: int, reward: float) -> float:
        moved = False
        for other in range(self.arms):
            moved |= self.scales.observe(self.features(decision, other))
        if moved:
            self.restart()
        x = self.read(decision, arm)
        error, variance = regress(self.theta, self.root, x, reward, self.work)
        return error / math.sqrt(variance)
