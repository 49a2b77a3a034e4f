"""Small routines on vectors, written as loops so that compiled code allocates nothing."""

import numpy as np

from bbw_gym.compiled.part import routine, vectorised
from bbw_gym.support.arrays import Indices, Mask, Vector


def neighbour_lists(graph: Mask | None) -> tuple[Indices, Indices]:
    """(neighbours, starts): node i has the neighbours ``neighbours[starts[i]:starts[i + 1]]``."""
    graph = np.zeros((0, 0), bool) if graph is None else graph
    return graph.nonzero()[1].copy(), np.append(0, graph.sum(axis=1).cumsum())


@vectorised
def total(values: Vector) -> float:
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result


@vectorised
def dot(left: Vector, right: Vector) -> float:
    result = 0.0
    for i in range(len(left)):
        result += left[i] * right[i]
    return result


@vectorised
def smallest(values: Vector) -> float:
    result = np.inf
    for i in range(len(values)):
        result = min(result, values[i])
    return result


@vectorised
def largest(values: Vector) -> float:
    result = -np.inf
    for i in range(len(values)):
        result = max(result, values[i])
    return result


@vectorised
def decay(x: float) -> float:
    """exp(-x) for x >= 0, as (a polynomial in x / 4096)^4096. It is exactly 0 from x = 600 on.

    The C library's exp is a call, which keeps a loop from being vectorised. The relative error of
    this one is below 1e-11 up to x = 50, and below 1e-8 beyond.

    >>> round(decay(1.0), 10), decay(np.inf)
    (0.3678794412, 0.0)
    """
    y = -min(x, 600.0) / 4096
    tail = 1 / 24 + y * (1 / 120 + y * (1 / 720 + y * (1 / 5040 + y * (1 / 40320))))
    result = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * tail)))
    for _ in range(12):
        result *= result
    return result if x < 600 else 0.0


@routine
def assign(target: Vector, source: Vector) -> None:
    """Copy the source's entries into the target."""
    for i in range(len(target)):
        target[i] = source[i]


@routine
def fill(target: Vector, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@routine
def scale(target: Vector, factor: float) -> None:
    for i in range(len(target)):
        target[i] *= factor


@routine
def add(target: Vector, factor: float, source: Vector) -> None:
    """Add ``factor * source`` to the target."""
    for i in range(len(target)):
        target[i] += factor * source[i]


@routine
def mix(target: Vector, first: Vector, weight: float, second: Vector) -> None:
    """Write ``(1 - weight) * first + weight * second`` into the target."""
    for i in range(len(target)):
        target[i] = (1 - weight) * first[i] + weight * second[i]


@routine
def share_the_maximum(scores: Vector, probabilities: Vector) -> None:
    """Write the uniform distribution on the highest scores. Scores within 1e-12 are tied."""
    best, ties = largest(scores) - 1e-12, 0
    for i in range(len(scores)):
        ties += scores[i] >= best
    for i in range(len(scores)):
        probabilities[i] = 1 / ties if scores[i] >= best else 0.0


@routine
def draw(probabilities: Vector, uniform: float) -> int:
    """The index that a uniform number in [0, 1) selects; never one of probability 0.

    >>> draw(np.array([0.1] * 10 + [0.0]), 1 - 2**-53)
    9
    """
    chosen = -1
    for i in range(len(probabilities)):
        if probabilities[i] > 0:
            chosen = i
            uniform -= probabilities[i]
            if uniform < 0:
                break
    if chosen < 0:
        raise FloatingPointError("no arm has a positive probability")
    return chosen
