"""A linear model of arms that have fixed features, in rounds that have a context."""

import math

import numpy as np

from bbw_agents.baselines.linear.feature_scales import FeatureScales
from bbw_agents.baselines.linear.fixed_features_model import prior_root
from bbw_agents.baselines.linear.regression import (
    add_widths,
    cross,
    draw_theta,
    forget,
    in_new_basis,
    regress,
)
from bbw_agents.estimators.arm_coordinates import unit_features
from bbw_gym.agent.algorithm import Decision
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import add, assign, dot, fill
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector


class CrossedModel(Part):
    """One parameter vector, over each product of a context's feature and an arm's feature.

    Both sides include a constant. The context's comes last, so the last weights are those of the
    arms' features alone.
    """

    STATE = ("features", "theta", "root")

    def __init__(self, problem: Problem, deviation: float, intercept: float) -> None:
        self.scales = FeatureScales(problem.observation_space)
        self.features = unit_features(problem)
        # ``add_arm`` overwrites ``features`` with the old ones, and ``inherit`` puts these back.
        self.built_features = self.features.copy()
        self.x, rank = np.ones(problem.context_size + 1), self.features.shape[1]
        self.theta, self.deviation = np.zeros(len(self.x) * rank), deviation
        self.prior = deviation * np.eye(len(self.theta))
        self.prior[-rank:, -rank:] = prior_root(problem, deviation, intercept)
        self.root = self.prior.copy()
        self.products = np.zeros(len(self.theta))
        self.work = np.zeros((2, len(self.theta)))
        self.reduced, self.covariance = np.zeros(rank), np.zeros((rank, rank))  # for one context

    def restart(self) -> None:
        fill(self.theta, 0.0)
        for j in range(len(self.root)):
            assign(self.root[j], self.prior[j])

    def knows(self, arm: int) -> bool:
        return True

    def reduce(self, weights: Vector) -> Vector:
        """The weights that the arms' features have in the context ``x``."""
        reduced, rank = self.reduced, len(self.reduced)
        fill(reduced, 0.0)
        for j in range(len(self.x)):
            if self.x[j] != 0:
                add(reduced, self.x[j], weights[j * rank : (j + 1) * rank])
        return reduced

    def score(self, weights: Vector, scores: Vector) -> None:
        reduced = self.reduce(weights)
        for arm in range(len(scores)):
            scores[arm] = dot(self.features[arm], reduced)

    def predict(self, decision: Decision, optimism: float, scores: Vector) -> None:
        self.scales.read(decision.context, self.x)
        self.score(self.theta, scores)
        if optimism == 0:
            return
        covariance = self.covariance
        for k in range(len(covariance)):
            fill(covariance[k], 0.0)
        for j in range(len(self.root)):
            reduced = self.reduce(self.root[j])
            for k in range(len(covariance)):
                add(covariance[k], reduced[k], reduced)
        add_widths(self.features, covariance, optimism, scores)

    def sample(
        self, decision: Decision, spread: float, rng: np.random.Generator, scores: Vector
    ) -> None:
        self.scales.read(decision.context, self.x)
        draw_theta(self.theta, self.root, spread, rng, self.work[0])
        self.score(self.work[0], scores)

    def fit(self, decision: Decision, arm: int, reward: float) -> float:
        if self.scales.observe(decision.context):
            rank = len(self.reduced)
            for j in range(len(self.theta) - rank):
                if self.scales.moved[j // rank]:
                    forget(self.theta, self.root, j, self.deviation, self.work)
        self.scales.read(decision.context, self.x)
        cross(self.x, self.features[arm], self.products)
        error, variance = regress(self.theta, self.root, self.products, reward, self.work)
        return error / math.sqrt(variance)

    def inherit(self, old: "CrossedModel", arm: int) -> None:
        """A new arm changes the basis, so the evidence so far is written in the new one."""
        self.features[:] = self.built_features
        change = np.kron(np.eye(len(self.x)), np.linalg.lstsq(old.features, self.features[:arm])[0])
        self.theta[:], self.root[:] = in_new_basis(
            old.theta, old.root, old.prior, change, self.prior
        )
