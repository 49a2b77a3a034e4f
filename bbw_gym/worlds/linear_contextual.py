"""The linear contextual bandit."""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bbw_gym.isolation.episodes import cloned
from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix, Vector
from bbw_gym.support.axis_labels import matched
from bbw_gym.worlds.base import World
from bbw_gym.worlds.instance import DEFAULT_HORIZON, Instance, Workshop, arm_count
from bbw_gym.worlds.sealing import read_only
from bbw_gym.worlds.simulation.arm_features import (
    FLOAT32_LIMIT,
    FunctionFeatures,
    PoolFeatures,
    TableFeatures,
    UniformFeatures,
    as_observed,
)
from bbw_gym.worlds.simulation.redraws import Theta

ARMS, DIMENSION = 20, 5
GENERATED_SPAN = 0.75  # of the reward range, so that 'phases' has room to move the means


class LinearContextualWorld(World):
    """Each round brings new features for the arms, and a mean is ``features @ theta``.

    By default there are 20 ``arms`` in ``dim`` = 5 dimensions, and each feature is uniform within
    ±1 / sqrt(dim). The hidden parameter ``theta`` is drawn unless you give it.

    Your own ``features`` need a ``theta``. They are an array of rounds x arms x dimension, a pool
    of items x dimension from which each round draws its ``arms``, or a function ``(round, rng) ->
    arms x dimension``.

    The observation is the round's features, flattened from arms x dimension. Regret is against the
    best arm of each round.

    Examples:
        >>> import gymnasium as gym
        >>> rounds = [[[1, 0], [0, 1]], [[1, 1], [0, 0]]]
        >>> env = gym.make("BBW-LinearContextual-v0", features=rounds, theta=[0.25, 0.5])
        >>> env.reset(seed=0)[0].tolist(), env.unwrapped.means.tolist()
        ([1.0, 0.0, 0.0, 1.0], [0.25, 0.5])
    """

    @staticmethod
    def build(
        workshop: Workshop,
        *,
        features: Any = None,
        theta: Any = None,
        arms: int | None = None,
        dim: int | None = None,
    ) -> Instance:
        if workshop.replayed is not None:
            raise ValueError(
                "the schedule 'table' would replace the means, which here follow each round's "
                "features; give the rounds as features, or use BBW-MAB-v0"
            )
        if theta is None:
            if features is not None:
                raise ValueError("your own features need a theta, for the means features @ theta")
            dim = checks.whole("dim", DIMENSION if dim is None else dim, 1, checks.MAX_DIMENSION)
            return _generated(workshop, arm_count(arms, ARMS), dim)
        features, theta = matched(features=(features, 1), theta=(theta, 0))
        theta = checks.array("theta", theta, "dimension")
        checks.whole("theta's dimension", len(theta), 1, checks.MAX_DIMENSION)
        if dim is not None and dim != len(theta):
            raise ValueError(f"dim is {dim!r}, but theta has {len(theta)} entries")
        if features is None:
            return _uniform(workshop, arm_count(arms, ARMS), theta, constants=0)
        return (_from_function if callable(features) else _from_table)(
            workshop, features, theta, arms
        )

    @property
    def theta(self) -> Vector:
        """This episode's hidden parameter, in units of reward."""
        return read_only(self.simulator.source.theta.copy())


def _generated(workshop: Workshop, arms: int, dim: int) -> Instance:
    """Unless the reward range is centred on 0, a constant first feature centres the means."""
    low, high = workshop.reward_range
    constants = int(low != -high)
    if dim == constants:
        raise ValueError(
            "dim must be at least 2, since the first feature is constant unless reward_range is "
            "centred on 0"
        )
    direction = workshop.rng.standard_normal(dim - constants)
    direction *= GENERATED_SPAN * (high - low) / (2 * np.abs(direction).sum())
    theta = math.sqrt(dim) * np.append([(low + high) / 2] * constants, direction)
    return replace(_uniform(workshop, arms, theta, constants), redraw=partial(Theta, constants))


def _uniform(workshop: Workshop, arms: int, theta: Vector, constants: int) -> Instance:
    corners = np.outer([-1, 1], np.full(len(theta), len(theta) ** -0.5))
    corners[0, :constants] *= -1
    terms = corners * theta
    means = np.array([terms.min(axis=0).sum(), terms.max(axis=0).sum()])
    try:
        limits = checks.scaled("means", means, workshop.reward_range)
    except ValueError:
        raise ValueError(
            f"with this theta the means reach from {means[0]:.6g} to {means[1]:.6g}, so they need "
            f"a reward_range that holds them, unlike {workshop.reward_range}"
        ) from None
    corners = corners.astype(np.float32)
    return _instance(arms, theta, limits, corners, partial(UniformFeatures, workshop.reward_range))


def _from_table(workshop: Workshop, features: Any, theta: Vector, arms: int | None) -> Instance:
    is_pool = len(checks.shape_of(features)) == 2
    table = checks.array(
        "features", features, *(["items"] if is_pool else ["rounds", "arms"]), "dim"
    )
    if table.shape[-1] != len(theta):
        raise ValueError(
            f"theta has {len(theta)} entries, but each arm has {table.shape[-1]} features"
        )
    means = checks.scaled("(features @ theta)", table @ theta, workshop.reward_range)
    limits = np.array([means.min(), means.max()])
    observed = read_only(as_observed("features", table))
    items = observed.reshape(-1, len(theta))
    corners = np.array([items.min(axis=0), items.max(axis=0)])
    if is_pool:
        if arms is None:
            raise ValueError(
                f"features is a pool of {len(table):,} items, so say with arms= how many of them "
                "each round offers. For arms that never change, use BBW-Linear-v0"
            )
        arms = checks.whole("arms", arms, 2, min(len(table), checks.MAX_ARMS))
        return _instance(
            arms, theta, limits, corners, partial(PoolFeatures, items, workshop.reward_range)
        )
    if arms is not None and arms != table.shape[1]:
        raise ValueError(f"arms is {arms!r}, but each round of features has {table.shape[1]}")
    source = partial(TableFeatures, observed.reshape(len(table), -1), workshop.reward_range)
    instance = _instance(arm_count(table.shape[1], ARMS), theta, limits, corners, source)
    return replace(instance, rounds=len(table))


def _from_function(
    workshop: Workshop, function: Callable[..., Any], theta: Vector, arms: int | None
) -> Instance:
    try:
        inspect.signature(function).bind(0, workshop.rng)
    except TypeError:
        raise TypeError("features must be an array, or a function of (round, rng)") from None
    if arms is None:
        first = cloned(function)(0, workshop.rng)
        arms = len(checks.array("in round 0, features", first, "arms", "dimension"))
    corners = np.outer([-1, 1], np.full(len(theta), FLOAT32_LIMIT))
    source = partial(
        FunctionFeatures, function, workshop.horizon or DEFAULT_HORIZON, workshop.reward_range
    )
    instance = _instance(arm_count(arms, ARMS), theta, np.array([0.0, 1.0]), corners, source)
    return replace(instance, code=function)


def _instance(arms: int, theta: Vector, limits: Vector, corners: Matrix, source: Any) -> Instance:
    """``limits`` are the least and the greatest mean, and ``corners`` those of each feature."""
    checks.cells("the arms' features", arms, len(theta))
    return Instance(
        np.outer(limits.round(14), np.ones(arms)),  # so that 0 and 1 are exact
        observations=np.tile(corners, arms),
        theta=theta,
        source=source,
        chosen={"arms": arms, "dim": len(theta)},
    )
