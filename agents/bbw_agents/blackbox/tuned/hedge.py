"""The built-in learner of ``bobw``."""

import math

import numpy as np

from bbw_agents.estimators.loss_scale import MeasuredScale
from bbw_agents.learners.exponential import write_exponential_weights
from bbw_agents.protocols import NO_CANDIDATE
from bbw_gym.compiled import Part
from bbw_gym.support.arrays import Vector


class Hedge(Part):
    """Exponential weights on all policies but the candidate, read off the corral's deficits.

    In round t the learning rate is ``learner_rate`` / (noise sqrt(t)).
    """

    STATE = ("round", "candidate")
    INDICES = {"candidate": "weights"}

    def __init__(self, deficits: Vector, scale: MeasuredScale, learner_rate: float) -> None:
        self.deficits, self.scale, self.learner_rate = deficits, scale, learner_rate
        self.round = 1
        self.candidate = NO_CANDIDATE
        self.weights = np.zeros(len(deficits))

    def restart(self, candidate: int) -> None:
        self.candidate = candidate

    def distribution(self) -> Vector:
        deficits, own = self.deficits, self.deficits[self.candidate]
        deficits[self.candidate] = np.inf  # for the moment, so that it gets the weight 0
        rate = self.learner_rate / (self.scale.noise * math.sqrt(self.round))
        write_exponential_weights(deficits, rate, self.weights)
        deficits[self.candidate] = own
        return self.weights

    def update(self, estimates: Vector) -> None:
        self.round += 1
