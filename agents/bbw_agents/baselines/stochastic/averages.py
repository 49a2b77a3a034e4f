"""Each arm's average loss."""

import numpy as np

from bbw_gym.agent.algorithm import Feedback
from bbw_gym.compiled import Part


class Averages(Part):
    """How often each arm has been seen, side observations included, and its summed loss."""

    STATE = ("rounds", "counts", "losses")

    def __init__(self, arms: int) -> None:
        self.rounds = 0
        self.counts = np.zeros(arms)
        self.losses = np.zeros(arms)

    def add(self, feedback: Feedback) -> None:
        self.rounds += 1
        for arm in feedback.arms():
            self.counts[arm] += 1
            self.losses[arm] += feedback.losses[arm]

    def mean_loss(self, arm: int) -> float:
        """The average loss, or 0 for an arm that has not been seen."""
        return float(self.losses[arm] / max(1.0, self.counts[arm]))
