"""How far a log puts each fixed arm or policy behind, for algorithms that sum estimated losses.

Such an algorithm cannot take the log's rows as its own rounds. An arm that the log rarely played
would get a wild estimate, and one that it never played an estimate with no evidence behind it, and
either could take as many rounds to work off as the log has rows. So each policy is only put as far
behind as uniform play would have put it, in the rounds that give the same evidence.
"""

from collections.abc import Sequence

import numpy as np

from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log
from bbw_gym.support.arrays import Indices, Vector


def deficits_in(log: Log, problem: Problem, advice: Sequence[Indices]) -> Vector:
    """How far each policy trails the best, in summed reward. Doubt counts in its favour.

    With m a policy's weighted mean, N its effective number of rows, * the policy whose
    m - sd / sqrt(N) is highest, and v = 1 / N + 1 / N*:

        deficit = (2 arms / v) max(0, m* - m - sd sqrt(v))
    """
    size = problem.policy_count
    if log.propensities is None and (problem.context_size or problem.policies is not None):
        return np.zeros(size)  # the log may have chosen by context, and nothing can undo that
    weights = np.ones(len(log.arms)) if log.propensities is None else 1 / log.propensities
    terms = np.column_stack([weights, weights**2, weights * log.rewards]) * log.sizes[:, None]
    sums = np.zeros((size, 3))
    if problem.policies is None:
        np.add.at(sums, log.arms, terms)
    else:
        for row, arm in enumerate(log.arms):
            sums[advice[row] == arm] += terms[row]
    deficits, seen = np.zeros(size), sums[:, 0] > 0
    if seen.any():
        total, squares, paid = sums[seen].T
        means, per_row = paid / total, squares / total**2
        sd = np.sqrt(np.cov(log.rewards, fweights=log.sizes, ddof=0))
        best = np.argmax(means - sd * np.sqrt(per_row))
        variance = per_row + per_row[best]
        gaps = np.maximum(0, means[best] - means - sd * np.sqrt(variance))
        deficits[seen] = 2 * problem.arms / variance * gaps
    return deficits
