"""Contextual feedback: a loss is seen for every policy that advised the played arm."""

import numpy as np

from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector


class PolicyEstimator(Part):
    """Importance weighting for each policy, by the chance of the arm that it advised.

    For policy i:

        estimate(i) = guess(i) + 1{i advised the played arm} (loss - guess(i)) / P(that arm)
    """

    STATE = ()

    def __init__(self, problem: Problem) -> None:
        self.dimension = float(min(problem.arms, problem.policy_count))
        self.design = np.full(problem.policy_count, 1 / problem.policy_count)

    def estimate(
        self,
        probabilities: Vector,
        decision: Decision,
        feedback: Feedback,
        guess: Vector,
        estimates: Vector,
    ) -> None:
        arm = decision.arm
        loss, weight = feedback.losses[arm], 1 / probabilities[arm]
        for i in range(len(estimates)):
            estimates[i] = guess[i] + (decision.advice[i] == arm) * weight * (loss - guess[i])
