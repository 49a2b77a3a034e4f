"""The compiled loops of the vector env. Each goes over the copies, which have a row each."""

from collections.abc import Sequence

import numpy as np

from bbw_gym.compiled import Part
from bbw_gym.worlds.base import World
from bbw_gym.worlds.measures import MEASURES


class Batch(Part):
    """A row of each array for every copy."""

    def __init__(self, world: World, copies: int) -> None:
        self.arms, self.horizon = world.problem.arms, world.horizon
        self.actions = np.zeros(copies, np.int64)
        self.rounds_left = np.zeros(copies, np.int64)
        self.observations = np.zeros((copies, world.instance.observations.shape[1]))
        self.rewards = np.zeros(copies)
        self.side_rewards = np.zeros((copies, len(world.simulator.side_rewards)))
        self.totals = np.zeros((copies, len(MEASURES)))  # of the last episode that ended
        self.ended = np.zeros(copies, bool)  # in the last step, and not reset since
        self.due = np.zeros(copies, bool)  # to be restarted


class StepLoop(Part):
    """Plays the copies' current episodes."""

    def __init__(self, batch: Batch, worlds: Sequence[World]) -> None:
        simulators = [each.simulator for each in worlds]
        self.batch = batch
        self.plays = tuple(each.play_round for each in worlds)
        self.observers = tuple(each.write_observations for each in simulators)
        self.writes = tuple(each.accounts.write for each in simulators)
        self.observations_change = (
            len(simulators[0].source.means) > 1 or batch.side_rewards.size > 0
        )

    def step(self) -> int:
        """Step the copies that have not ended, and count those that now do; -1 for a bad action."""
        batch, ending = self.batch, 0
        for row in range(len(batch.actions)):
            if not batch.ended[row] and not 0 <= batch.actions[row] < batch.arms:
                return -1
        for row in range(len(batch.actions)):
            if batch.ended[row]:
                batch.rewards[row] = 0.0
                continue
            batch.rewards[row] = self.plays[row](batch.actions[row])
            batch.rounds_left[row] -= 1
            if self.observations_change:
                self.observers[row](batch.observations[row], batch.side_rewards[row])
            if batch.rounds_left[row] == 0:
                self.writes[row](batch.totals[row])
                batch.ended[row] = True
                ending += 1
        return ending


class RestartLoop(Part):
    """Starts the next episode of each copy that is due, as its own ``reset()`` would."""

    def __init__(self, batch: Batch, worlds: Sequence[World]) -> None:
        self.batch = batch
        self.stages = tuple(stage for each in worlds for stage in each.restart_stages())
        self.stages_each = len(self.stages) // len(worlds)
        self.observers = tuple(each.simulator.write_observations for each in worlds)

    def run(self) -> None:
        batch = self.batch
        for row in range(len(batch.due)):
            if batch.due[row]:
                for stage in range(row * self.stages_each, (row + 1) * self.stages_each):
                    self.stages[stage]()
                self.observers[row](batch.observations[row], batch.side_rewards[row])
                batch.rounds_left[row] = batch.horizon
