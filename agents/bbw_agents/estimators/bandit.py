"""Bandit feedback: only the played arm is seen. The estimates are for arms, policies or a pool."""

import numpy as np

from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import dot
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
        self, probabilities: Vector, decision: Decision, feedback: Feedback, estimates: Vector
    ) -> None:
        arm = decision.arm
        estimates[arm] += (feedback.losses[arm] - estimates[arm]) / probabilities[arm]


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
        self, probabilities: Vector, decision: Decision, feedback: Feedback, estimates: Vector
    ) -> None:
        arm = decision.arm
        loss, weight = feedback.losses[arm], 1 / probabilities[arm]
        for i in range(len(estimates)):
            estimates[i] += (decision.advice[i] == arm) * weight * (loss - estimates[i])


class PooledEstimator(Part):
    """Gives each of the K arms the estimate of uniform play, and so explores them as one policy.

    It is for arms that are new in each round, where an arm's number means nothing.

        estimate(i) = mean guess + (loss - guess(played)) / (K P(played))
    """

    STATE = ()

    def __init__(self, problem: Problem) -> None:
        self.dimension = 2.0  # uniform play, and a specialist's
        self.design = np.full(problem.arms, 1 / problem.arms)

    def estimate(
        self, probabilities: Vector, decision: Decision, feedback: Feedback, estimates: Vector
    ) -> None:
        arm = decision.arm
        weight, error = self.design[arm] / probabilities[arm], feedback.losses[arm] - estimates[arm]
        estimates[:] = dot(self.design, estimates) + weight * error
