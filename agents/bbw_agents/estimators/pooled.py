"""Bandit feedback where the arms are new in each round, so that an arm's number means nothing."""

import numpy as np

from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import dot
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector


class PooledEstimator(Part):
    """Gives each of the K arms the estimate of uniform play, and so explores them as one policy.

    estimate(i) = mean guess + (loss - guess(played)) / (K P(played))
    """

    STATE = ()

    def __init__(self, problem: Problem) -> None:
        self.dimension = 2.0  # uniform play, and a specialist's
        self.design = np.full(problem.arms, 1 / problem.arms)

    def estimate(
        self,
        probabilities: Vector,
        decision: Decision,
        feedback: Feedback,
        guess: Vector,
        estimates: Vector,
    ) -> None:
        arm = decision.arm
        weight = self.design[arm] / probabilities[arm]
        estimates[:] = dot(self.design, guess) + weight * (feedback.losses[arm] - guess[arm])
