"""Estimators: a file for each kind of feedback."""

from bbw_agents.estimators.bandit import BanditEstimator, PolicyEstimator
from bbw_agents.estimators.graph import GraphEstimator
from bbw_agents.estimators.linear import LinearEstimator
from bbw_agents.protocols import Estimator
from bbw_gym.problem import Problem


def estimator_for(problem: Problem) -> Estimator:
    """The estimator that uses all the structure a problem has."""
    if problem.graph is not None:
        return GraphEstimator(problem)
    if problem.features is not None:
        return LinearEstimator(problem)
    return BanditEstimator(problem) if problem.policies is None else PolicyEstimator(problem)
