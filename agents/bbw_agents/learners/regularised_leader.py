"""The state of follow-the-regularised-leader."""

import numpy as np

from bbw_agents.protocols import NO_CANDIDATE
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import add, fill
from bbw_gym.support.arrays import Vector


class RegularisedLeader(Part):
    """Summed loss estimates. Each subclass is a regulariser that turns them into a distribution."""

    STATE: tuple[str, ...] = ("losses", "weights")

    def __init__(self, size: int) -> None:
        self.losses = np.zeros(size)
        self.weights = np.zeros(size)

    def restart(self, candidate: int) -> None:
        fill(self.losses, 0.0)
        if candidate != NO_CANDIDATE:
            self.losses[candidate] = np.inf  # which every regulariser gives the weight 0

    def update(self, estimates: Vector) -> None:
        add(self.losses, 1.0, estimates)

    def inherit(self, old: "RegularisedLeader", arm: int) -> None:
        """A new arm starts level with the leader."""
        if len(self.losses) > len(old.losses):
            self.losses[arm] = old.losses.min()
