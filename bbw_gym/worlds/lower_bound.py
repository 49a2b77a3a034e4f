"""The lower bound of Lai and Robbins."""

import numpy as np

from bbw_gym.support.arrays import Vector


def lai_robbins(means: Vector) -> float:
    """The c for which c ln T is the least possible regret, as T grows, on Bernoulli arms.

    >>> round(lai_robbins(np.array([0.9, 0.8])), 3)
    2.252
    """
    from scipy.special import rel_entr  # which is slow to import

    best = means.max()
    worse = means[means < best]
    return float(np.sum((best - worse) / (rel_entr(worse, best) + rel_entr(1 - worse, 1 - best))))
