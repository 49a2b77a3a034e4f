"""What a learner may know: the problem, its feedback graph and its policies."""

from bbw_gym.problem.problem import Problem

__all__ = ["Problem"]
