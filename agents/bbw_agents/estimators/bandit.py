"""Bandit feedback: only the played arm is seen."""

import numpy as np

from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import assign
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector


class BanditEstimator(Part):
    """Plain importance weighting.

    With P(i) the chance that arm i was played with:

        estimate(i) = guess(i) + 1{i was played} (loss - guess(i)) / P(i)
    """

    STATE = ()

    def __init__(self, problem: Problem) -> None:
        self.dimension = float(problem.arms)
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
        assign(estimates, guess)
        estimates[arm] += (feedback.losses[arm] - guess[arm]) / probabilities[arm]
