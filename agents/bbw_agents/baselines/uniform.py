"""Play at random."""

import numpy as np

from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.problem import Problem


class Uniform(Part):
    """Plays every arm equally often and learns nothing: any learner should do better."""

    STATE = ()

    def __init__(self, problem: Problem) -> None:
        self.distribution = np.full(problem.arms, 1 / problem.arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        decision.sample(self.distribution, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        pass
