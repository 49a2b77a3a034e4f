"""Graph feedback: the played arm's out-neighbours are seen."""

import numpy as np

from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import neighbour_lists
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector


class GraphEstimator(Part):
    """Importance weighting by the chance that an arm is seen.

        estimate(i) = guess(i) + 1{i was seen} (loss(i) - guess(i)) / P(i is seen)

    On a strongly observable graph the dimension is the independence number and the design is
    uniform. On a weakly observable one they are the size of a dominating set, and uniform on it.
    """

    STATE = ()

    def __init__(self, problem: Problem) -> None:
        graph = problem.feedback_graph
        strong = graph.strongly_observable
        explorers = np.arange(problem.arms) if strong else graph.dominating_set
        self.dimension = float(graph.independence.high if strong else len(explorers))
        self.design = np.bincount(explorers, minlength=problem.arms) / len(explorers)
        self.revealers, self.starts = neighbour_lists(graph.reveals.T)  # of each arm
        # Consecutive arms with the same revealers, as in a clique, form a group with one sum.
        self.group = np.append(0, np.diff(graph.reveals, axis=1).any(axis=0).cumsum())

    def chance_to_see(self, arm: int, probabilities: Vector) -> float:
        chance = 0.0
        for revealer in self.revealers[self.starts[arm] : self.starts[arm + 1]]:
            chance += probabilities[revealer]
        return chance

    def chances_to_see(self, probabilities: Vector, chances: Vector) -> None:
        """Write each arm's chance of being seen."""
        for arm in range(len(chances)):
            same = arm > 0 and self.group[arm] == self.group[arm - 1]
            chances[arm] = chances[arm - 1] if same else self.chance_to_see(arm, probabilities)

    def estimate(
        self, probabilities: Vector, decision: Decision, feedback: Feedback, estimates: Vector
    ) -> None:
        group, chance = -1, 1.0
        for arm in feedback.arms():
            if self.group[arm] != group:
                group, chance = self.group[arm], self.chance_to_see(arm, probabilities)
            estimates[arm] += (feedback.losses[arm] - estimates[arm]) / chance
