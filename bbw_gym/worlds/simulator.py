"""One episode of any world."""

import numpy as np

from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import assign, fill, neighbour_lists
from bbw_gym.problem import Problem
from bbw_gym.schedules.base import Schedule
from bbw_gym.support.arrays import Indices, Vector
from bbw_gym.support.randomness import stream
from bbw_gym.worlds import noise
from bbw_gym.worlds.instance import Instance
from bbw_gym.worlds.ledger import Ledger


class Simulator(Part):
    """A table of means, a schedule that changes it, a noise law and a graph of what is revealed.

    Contexts have a random stream of their own, so that with one seed all agents meet the same ones.
    """

    def __init__(
        self,
        instance: Instance,
        problem: Problem,
        advice: Indices,
        schedule: Schedule,
        ledger: Ledger,
        noise_law: str,
        seed: int,
    ) -> None:
        self.clean = instance.means
        self.advice = advice
        self.apply_schedule = schedule.apply
        self.ledger = ledger
        self.law = noise.NOISE_LAWS.index(noise_law)
        self.low, self.high = problem.reward_range
        self.revealed, self.starts = neighbour_lists(instance.graph)
        thresholds = instance.context_thresholds
        self.thresholds = np.zeros(0) if thresholds is None else thresholds
        self.noise_rng = stream("noise", seed)
        self.context_rng = stream("contexts", seed) if len(self.clean) > 1 else self.noise_rng

        self.context = self.next_context()
        self.pulls = np.zeros(problem.arms, np.int64)
        self.finished = 0  # rounds from which the agent has learned, counted by the runner
        # What the last round left behind:
        self.last_context = self.context
        self.means = instance.means[self.context].copy()
        self.changed = False
        self.side_rewards = np.zeros(len(self.starts) - 1)

    def play(self, arm: int) -> float:
        self.changed = self.apply_schedule(self.ledger.round, self.context, arm, self.means)
        reward = self.reward(arm)
        if len(self.revealed):
            fill(self.side_rewards, 0.0)
            for other in self.revealed[self.starts[arm] : self.starts[arm + 1]]:
                self.side_rewards[other] = reward if other == arm else self.reward(other)
        self.ledger.add(
            self.clean[self.context], self.means, self.advice[self.context], arm, reward
        )
        self.pulls[arm] += 1
        self.last_context = self.context
        self.context = self.next_context()
        return reward

    def report(self, side_rewards: Vector) -> int:
        """Copy out the last round's side rewards, and return the coming context."""
        assign(side_rewards, self.side_rewards)
        return self.context

    def reward(self, arm: int) -> float:
        share = noise.sample(self.law, self.means[arm], self.noise_rng)
        return max(self.low, min(self.high, (1 - share) * self.low + share * self.high))

    def next_context(self) -> int:
        if len(self.clean) == 1:
            return 0
        uniform = self.context_rng.random()
        if len(self.thresholds) == 0:
            return int(uniform * len(self.clean))
        return int(np.searchsorted(self.thresholds, uniform, side="right"))
