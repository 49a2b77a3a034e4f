"""The horizon that a baseline's constants are tuned for."""

from bbw_gym.problem import Problem

ASSUMED_HORIZON = 100_000


def planned_horizon(problem: Problem) -> int:
    """The problem's horizon, or 100,000 if it has none. At least 2, so that its log is positive."""
    return max(2, problem.horizon or ASSUMED_HORIZON)
