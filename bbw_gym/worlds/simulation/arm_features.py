"""Sources whose arms have new features in each round, and means that are linear in them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bbw_gym.isolation.episodes import EpisodeFunction
from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix, Observation, narrowed
from bbw_gym.worlds.simulation.sources import Fresh, InstanceTables

FLOAT32_LIMIT = float(np.finfo(np.float32).max)


class ArmFeatures(Fresh):
    """A subclass's ``observe`` writes an observation, and an arm's mean is its features @ theta.

    The means come from the features as the agent sees them.
    """

    def __init__(self, reward_range: tuple[float, float], rows: InstanceTables, seed: int) -> None:
        super().__init__(rows, seed)
        self.origin, self.span = reward_range[0], reward_range[1] - reward_range[0]
        self.round = 0

    def restart(self) -> None:
        self.round = 0

    def observe(self, observation: Observation) -> None:
        raise NotImplementedError

    def draw(self, row: int) -> None:
        observation, dimension = self.observations[row], len(self.theta)
        self.observe(observation)
        self.round += 1
        for arm in range(self.means.shape[1]):
            mean = 0.0
            for j in range(dimension):
                mean += float(observation[arm * dimension + j]) * self.theta[j]
            scaled = (mean - self.origin) / self.span
            self.means[row, arm] = max(self.low, min(self.high, scaled))  # against rounding


class UniformFeatures(ArmFeatures):
    """Each feature is uniform between the two rows of the instance's observations."""

    def __init__(self, reward_range: tuple[float, float], rows: InstanceTables, seed: int) -> None:
        super().__init__(reward_range, rows, seed)
        self.least = rows.observations[0].astype(np.float64)
        self.widths = rows.observations[1] - self.least

    def observe(self, observation: Observation) -> None:
        for i in range(len(observation)):
            observation[i] = self.least[i] + self.widths[i] * self.rng.random()


class TableFeatures(ArmFeatures):
    """Round t has row t of a table. After the last round, its row stays."""

    def __init__(
        self, table: Observation, reward_range: tuple[float, float], rows: InstanceTables, seed: int
    ) -> None:
        super().__init__(reward_range, rows, seed)
        self.table = table

    def observe(self, observation: Observation) -> None:
        features = self.table[min(self.round, len(self.table) - 1)]
        for i in range(len(observation)):
            observation[i] = features[i]


class PoolFeatures(ArmFeatures):
    """Each round's arms are different items of a pool, drawn at random."""

    def __init__(
        self, items: Observation, reward_range: tuple[float, float], rows: InstanceTables, seed: int
    ) -> None:
        super().__init__(reward_range, rows, seed)
        self.items = items
        self.order = np.arange(len(items))

    def observe(self, observation: Observation) -> None:
        order, dimension = self.order, len(self.theta)
        for arm in range(self.means.shape[1]):  # the first steps of a Fisher-Yates shuffle
            other = arm + int(self.rng.random() * (len(order) - arm))
            order[arm], order[other] = order[other], order[arm]
            for j in range(dimension):
                observation[arm * dimension + j] = self.items[order[arm], j]


class FunctionFeatures(ArmFeatures):
    """Asks a user's ``function(round, rng)``, on the episode's own copy of its state."""

    def __init__(
        self,
        function: Callable[..., Any],
        horizon: int,
        reward_range: tuple[float, float],
        rows: InstanceTables,
        seed: int,
    ) -> None:
        super().__init__(reward_range, rows, seed)
        self.function = EpisodeFunction(function)
        self.horizon, self.reward_range = horizon, reward_range

    def observe(self, observation: Observation) -> None:
        if self.round == self.horizon:  # nobody will play it, so the function is not asked
            observation[:] = self.observations[1 - self.row]
            return
        answer = self.function.call(self.round, self.rng)
        what, shape = f"in round {self.round}, features", (self.means.shape[1], len(self.theta))
        features = checks.array(what, answer, "arms", "dimension")
        if features.shape != shape:
            raise ValueError(f"{what} must have the shape {shape}, not {features.shape}")
        checks.scaled(f"({what} @ theta)", features @ self.theta, self.reward_range)
        observation[:] = as_observed(what, features).ravel()


def as_observed(what: str, features: Matrix) -> Observation:
    fits = np.abs(features) <= FLOAT32_LIMIT
    checks.everywhere(what, features, fits, "it must be within the range of 32-bit floats")
    return narrowed(features)
