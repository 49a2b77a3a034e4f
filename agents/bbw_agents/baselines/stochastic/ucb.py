"""UCB1 and UCB-N, and the index that their variants share."""

import math

import numpy as np

from bbw_agents.baselines.stochastic.averages import Averages
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part, routine
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector


class UCB(Part):
    """Plays the arm with the highest upper confidence bound.

    In round t the index of an arm seen N times is its mean reward + sqrt(alpha ln t / N). On a
    graph, N counts side observations too, which is UCB-N (Caron et al. 2012).

    The default alpha = 1/2 is Hoeffding's bound, as Garivier and Cappé (2011) tune it. The
    original UCB1 (Auer, Cesa-Bianchi and Fischer 2002) has alpha = 2, and explores more.
    """

    STATE = ()

    def __init__(self, problem: Problem, *, alpha: float = 0.5) -> None:
        self.alpha = checks.real("alpha", alpha, 0)
        self.averages = Averages(problem.arms)
        self.indices = np.zeros(problem.arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        width = self.alpha * math.log(self.averages.rounds + 1)
        write_upper_bounds(self.averages.counts, self.averages.losses, width, self.indices)
        decision.maximise(self.indices, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        self.averages.add(feedback)


@routine
def write_upper_bounds(counts: Vector, losses: Vector, width: float, indices: Vector) -> None:
    """Write sqrt(width / count) less the mean loss for each arm, or infinity for an unseen one."""
    for arm in range(len(indices)):
        count = counts[arm]
        indices[arm] = math.sqrt(width / count) - losses[arm] / count if count > 0 else math.inf
