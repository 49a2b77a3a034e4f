"""Recursive ridge regression, which every linear model here is fitted by.

A fit is an estimate ``theta`` and a matrix ``root``. With A the prior's precision plus the sum of
x x' over the samples, A^-1 = root' root. Updating that square root (Potter's form) keeps A^-1
positive however long the run is.
"""

import math

import numpy as np

from bbw_gym.compiled import routine
from bbw_gym.compiled.numerics import add, assign, dot, fill
from bbw_gym.support.arrays import Matrix, Vector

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
