"""The arms of a linear problem, in coordinates that are safe to compute in."""

import functools
import math
from typing import NamedTuple

import numpy as np

from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Matrix, Vector

DESIGN_TOLERANCE = 0.01


class Geometry(NamedTuple):
    """Features of full rank that span the constant too, and a design to explore them with.

    Under the design the features' second moment is the identity. ``leverage`` is their largest
    squared length. No design makes it less than the rank, and this one is within 1% of that.
    """

    features: Matrix
    design: Vector
    leverage: float


def geometry_of(problem: Problem) -> Geometry:
    """Append a constant, drop redundant directions, and find a G-optimal design.

    Without the constant, a loss of the form 1 - reward would not be linear in the features.

    >>> geometry_of(Problem(3, features=[[0, 0], [1e6, 2e6], [2e6, 4e6]])).features.shape
    (3, 2)
    """
    return _geometry(problem.affine_basis().tobytes(), problem.arms)


def unit_features(problem: Problem) -> Matrix:
    """The geometry's features, scaled so that the longest has the length 1."""
    geometry = geometry_of(problem)
    return geometry.features / math.sqrt(geometry.leverage)


@functools.lru_cache(maxsize=32)  # each seed builds its own agent, and the design takes a while
def _geometry(raw_basis: bytes, arms: int) -> Geometry:
    basis = np.frombuffer(raw_basis).reshape(arms, -1)
    rank = basis.shape[1]
    design = np.full(arms, 1 / arms)
    while True:  # Titterington's multiplicative algorithm, which converges from any such start
        root = np.linalg.cholesky(basis.T @ (design[:, np.newaxis] * basis))
        features = basis @ np.linalg.inv(root).T
        leverages = np.square(features).sum(axis=1)
        if leverages.max() <= (1 + DESIGN_TOLERANCE) * rank:
            return Geometry(features, design, float(leverages.max()))
        design *= leverages / (design @ leverages)
