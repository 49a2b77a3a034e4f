"""The vector env's copies of a world, and the compiled loops that must keep up with them."""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from bbw_gym.compiled import native
from bbw_gym.support.arrays import Mask
from bbw_gym.worlds.base import World
from bbw_gym.worlds.simulation.sources import observations_of
from bbw_gym.worlds.vector.compiled_loops import Batch, RestartLoop, StepLoop


class Copies:
    """Steps and resets the copies, in compiled code wherever that gives what they would do."""

    def __init__(self, world: World, count: int) -> None:
        self.worlds = tuple(copy.deepcopy(world, world.constants()) for _ in range(count))
        self.batch = Batch(world, count)
        self._unstarted = set(range(count))
        self._changed: set[int] = set()
        self._restarts_in_place = np.zeros(count, bool)
        self._step: Callable[[], int] | None = None
        self._restart: Callable[[], None] | None = None
        for row, each in enumerate(self.worlds):
            each.report_changes(self._changed, row)

    def have_started(self) -> bool:
        self._sync()
        return not self._unstarted

    def step(self) -> int:
        """Play the batch's actions, as ``StepLoop.step`` does."""
        if self._step is None:
            self._step = native(StepLoop(self.batch, self.worlds).step)
        return self._step()

    def reset(self, mask: Mask, seeds: Sequence[int | None] | None = None) -> None:
        self._sync()
        due = mask & self._restarts_in_place
        if seeds is not None:
            due &= [seed is None for seed in seeds]
        for row in np.flatnonzero(mask & ~due).tolist():
            self.worlds[row].reset(seed=None if seeds is None else seeds[row])
        self._sync()
        if due.any():
            if self._restart is None:
                self._restart = native(RestartLoop(self.batch, self.worlds).run)
            self.batch.due[:] = due
            self._restart()
        self.batch.ended[mask] = False

    def _sync(self) -> None:
        """Follow the copies that were reset in Python or given a generator, by us or by a user."""
        while self._changed:
            world = self.worlds[row := self._changed.pop()]
            self._restarts_in_place[row] = world.restarts_in_place()
            if rounds := world.take_rounds():
                simulator = world.simulator
                self.batch.observations[row] = observations_of(simulator.source)[simulator.context]
                self.batch.rounds_left[row] = rounds
                self._unstarted.discard(row)
                self._step = self._restart = None
