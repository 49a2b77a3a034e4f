"""Recursive ridge regression, for the models that keep all their weights' covariances.

A fit is an estimate ``theta`` and a matrix ``root``. With A the prior's precision plus the sum of
x x' over the samples, A^-1 = root' root. Updating that square root (Potter's form) keeps A^-1
positive however long the run is.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bbw_gym.compiled import routine
from bbw_gym.compiled.numerics import add, assign, dot, fill
from bbw_gym.support.arrays import Matrix, Vector

Floats: TypeAlias = NDArray[np.floating[Any]]  # what numpy's solvers return

FLAT_PRIOR = 1000.0  # a standard deviation so large that the prior has no effect


@routine
def project(root: Matrix, x: Vector, projection: Vector) -> float:
    """Write root @ x, and return x' A^-1 x."""
    for j in range(len(x)):
        projection[j] = dot(root[j], x)
    return dot(projection, projection)


@routine
def draw_theta(
    theta: Vector, root: Matrix, spread: float, rng: np.random.Generator, drawn: Vector
) -> None:
    """Write a draw from the posterior N(theta, spread^2 A^-1)."""
    assign(drawn, theta)
    for j in range(len(drawn)):
        add(drawn, spread * rng.standard_normal(), root[j])


@routine
def regress(theta: Vector, root: Matrix, x: Vector, y: float, work: Matrix) -> tuple[float, float]:
    """Take in one sample, and return its error and 1 + x' A^-1 x.

    It leaves A^-1 x in work[1].
    """
    projection, gain = work[0], work[1]
    variance = 1 + project(root, x, projection)
    fill(gain, 0.0)
    for j in range(len(x)):
        add(gain, projection[j], root[j])
    error = y - dot(theta, x)
    add(theta, error / variance, gain)
    shrink = 1 / (variance + math.sqrt(variance))
    for j in range(len(x)):
        add(root[j], -shrink * projection[j], gain)
    return error, variance


@routine
def forget(theta: Vector, root: Matrix, j: int, deviation: float, work: Matrix) -> None:
    """Make the fit what it would be if feature j had always been 0.

    That is to condition on theta[j] = 0, and then to give theta[j] its prior again.
    """
    column, gain = work[0], work[1]
    for i in range(len(theta)):
        column[i] = root[i, j]
    length = math.sqrt(dot(column, column))
    fill(gain, 0.0)
    for i in range(len(theta)):
        add(gain, column[i] / length, root[i])
    add(theta, -theta[j] / length, gain)
    theta[j] = 0.0
    for i in range(len(theta)):
        add(root[i], -column[i] / length, gain)
        root[i, j] = deviation * column[i] / length


@routine
def add_widths(features: Matrix, covariance: Matrix, optimism: float, scores: Vector) -> None:
    """Add to each arm's score ``optimism`` times its deviation, for weights of this covariance."""
    for arm in range(len(scores)):
        variance = 0.0
        for k in range(len(covariance)):
            variance += features[arm, k] * dot(covariance[k], features[arm])
        scores[arm] += optimism * math.sqrt(max(0.0, variance))


@routine
def cross(left: Vector, right: Vector, products: Vector) -> None:
    """Write the product of each pair of entries, in the order of ``np.kron``."""
    for j in range(len(left)):
        for k in range(len(right)):
            products[j * len(right) + k] = left[j] * right[k]


def in_new_basis(
    theta: Vector, root: Matrix, prior: Matrix, change: Floats, new_prior: Matrix
) -> tuple[Floats, Floats]:
    """The fit as it would be if each x had been x @ change. The priors are given as roots."""
    precision = np.linalg.inv(root.T @ root)
    evidence = change.T @ (precision - np.linalg.inv(prior.T @ prior)) @ change
    total = evidence + np.linalg.inv(new_prior.T @ new_prior)
    new_theta = np.linalg.solve(total, change.T @ precision @ theta)
    return new_theta, np.linalg.inv(np.linalg.cholesky(total))
