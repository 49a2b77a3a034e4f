"""Ridge regression of the reward, on the arms' features or on the context's.

Rewards are centred on the middle of their range, which is where the prior then puts every mean.
Widths are in units of the noise's standard deviation.
"""

import math
from typing import Protocol

import numpy as np
from gymnasium import spaces

from bbw_agents.estimators.geometry import geometry_of
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part, routine
from bbw_gym.compiled.numerics import add, assign, dot, fill
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix, Vector


class RewardModel(Protocol):
    def predict(self, decision: Decision, optimism: float, scores: Vector) -> None:
        """Write each arm's estimated reward, plus ``optimism`` times its width."""

    def sample(
        self, decision: Decision, spread: float, rng: np.random.Generator, scores: Vector
    ) -> None:
        """Write the rewards of a model drawn from the posterior, for noise of that spread."""

    def learn(self, decision: Decision, feedback: Feedback) -> None: ...


def model_for(problem: Problem, ridge: float) -> RewardModel:
    ridge = checks.positive("ridge", ridge)
    return ModelPerArm(problem, ridge) if problem.features is None else SharedModel(problem, ridge)


@routine
def project(root: Matrix, x: Vector, projection: Vector) -> float:
    """Write root @ x, and return x' A^-1 x. Here A^-1 = root' root."""
    for j in range(len(x)):
        projection[j] = dot(root[j], x)
    return dot(projection, projection)


@routine
def regress(theta: Vector, root: Matrix, x: Vector, y: float, work: Matrix) -> float:
    """One step of recursive least squares; leaves A^-1 x in work[1], and returns 1 + x' A^-1 x.

    Updating a square root of A^-1 (Potter's form) keeps it positive however long the run is.
    """
    projection, gain = work[0], work[1]
    variance = 1 + project(root, x, projection)
    fill(gain, 0.0)
    for j in range(len(x)):
        add(gain, projection[j], root[j])
    add(theta, (y - dot(theta, x)) / variance, gain)
    shrink = 1 / (variance + math.sqrt(variance))
    for j in range(len(x)):
        add(root[j], -shrink * projection[j], gain)
    return variance


class SharedModel(Part):
    """One parameter vector for all the arms of a linear problem. Features have length at most 1."""

    STATE = ("features", "theta", "root", "variances")  # theta holds only in that basis

    def __init__(self, problem: Problem, ridge: float) -> None:
        geometry = geometry_of(problem)
        rank = geometry.features.shape[1]
        self.features = geometry.features / math.sqrt(geometry.leverage)
        self.theta = np.zeros(rank)
        self.root = np.eye(rank) / math.sqrt(ridge)
        self.variances = np.square(self.features).sum(axis=1) / ridge  # x' A^-1 x, kept up to date
        self.work = np.zeros((2, rank))

    def predict(self, decision: Decision, optimism: float, scores: Vector) -> None:
        for arm in range(len(scores)):
            width = math.sqrt(max(0.0, self.variances[arm]))
            scores[arm] = dot(self.features[arm], self.theta) + optimism * width

    def sample(
        self, decision: Decision, spread: float, rng: np.random.Generator, scores: Vector
    ) -> None:
        theta = self.work[0]
        assign(theta, self.theta)
        for j in range(len(theta)):
            add(theta, spread * rng.standard_normal(), self.root[j])
        for arm in range(len(scores)):
            scores[arm] = dot(self.features[arm], theta)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        x, y = self.features[decision.arm], 0.5 - feedback.losses[decision.arm]
        variance = regress(self.theta, self.root, x, y, self.work)
        for arm in range(len(self.variances)):
            self.variances[arm] -= dot(self.features[arm], self.work[1]) ** 2 / variance


class ModelPerArm(Part):
    """A parameter vector for each arm, over a constant and the context's features.

    A feature with finite bounds is divided by their distance, so that its unit does not matter.
    """

    STATE = ("origin", "unit", "thetas", "roots")

    def __init__(self, problem: Problem, ridge: float) -> None:
        size = 1 + checks.whole("a context's size", problem.context_size, 1, checks.MAX_DIMENSION)
        checks.cells("the models", problem.arms, size, size)
        box = spaces.flatten_space(problem.observation_space)
        assert isinstance(box, spaces.Box)
        low, high = box.low.astype(np.float64), box.high.astype(np.float64)
        bounded = (low < high) & (np.maximum(-low, high) < 1e30)  # float32's limit means no bound
        self.origin = np.where(bounded, low, 0.0)
        self.unit = np.where(bounded, high, 1.0) - self.origin
        self.thetas = np.zeros((problem.arms, size))
        self.roots = np.tile(np.eye(size) / math.sqrt(ridge), (problem.arms, 1, 1))
        self.x = np.ones(size)
        self.work = np.zeros((2, size))

    def read(self, decision: Decision) -> Vector:
        for j in range(len(decision.context)):
            self.x[j] = (decision.context[j] - self.origin[j]) / self.unit[j]
        return self.x

    def score(self, arm: int, x: Vector, widths: float) -> float:
        width = math.sqrt(project(self.roots[arm], x, self.work[0])) if widths != 0 else 0.0
        return dot(self.thetas[arm], x) + widths * width

    def predict(self, decision: Decision, optimism: float, scores: Vector) -> None:
        x = self.read(decision)
        for arm in range(len(scores)):
            scores[arm] = self.score(arm, x, optimism)

    def sample(
        self, decision: Decision, spread: float, rng: np.random.Generator, scores: Vector
    ) -> None:
        x = self.read(decision)
        for arm in range(len(scores)):
            scores[arm] = self.score(arm, x, spread * rng.standard_normal())

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        arm, y = decision.arm, 0.5 - feedback.losses[decision.arm]
        regress(self.thetas[arm], self.roots[arm], self.read(decision), y, self.work)
