"""The built-in learner of ``bobw``."""

import math

import numpy as np

from bbw_agents.estimators.scales import MeasuredScale
from bbw_agents.protocols import NO_CANDIDATE
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import decay, scale, smallest, total
from bbw_gym.support.arrays import Vector


class Hedge(Part):
    """Exponential weights on all policies but the candidate, read off the corral's deficits.

    In round t the learning rate is ``boldness`` / (noise sqrt(t)).
    """

    STATE = ("round", "candidate")
    INDICES = {"candidate": "weights"}

    def __init__(self, deficits: Vector, scale: MeasuredScale, boldness: float) -> None:
        self.deficits, self.scale, self.boldness = deficits, scale, boldness
        self.round = 1
        self.candidate = NO_CANDIDATE
        self.weights = np.zeros(len(deficits))

    def restart(self, candidate: int) -> None:
        self.candidate = candidate

    def distribution(self) -> Vector:
        deficits, own = self.deficits, self.deficits[self.candidate]
        deficits[self.candidate] = np.inf
        rate = self.boldness / (self.scale.noise * math.sqrt(self.round))
        least = smallest(deficits)
        for i in range(len(deficits)):
            self.weights[i] = decay(rate * (deficits[i] - least))
        deficits[self.candidate] = own
        scale(self.weights, 1 / total(self.weights))
        return self.weights

    def update(self, estimates: Vector) -> None:
        self.round += 1
