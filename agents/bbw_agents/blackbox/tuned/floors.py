"""Floors: the exploration that lets each policy be seen as often as it needs to be.

A policy's *need* is the least chance with which its loss is to be seen. A floor adds to the chances
of the policies and of their arms until every need is met, and leaves the caller to normalise them.
What the agent explores anyway counts, so a floor often adds nothing.
"""

import numpy as np

from bbw_agents.estimators.graph import GraphEstimator
from bbw_agents.estimators.linear import LinearEstimator
from bbw_gym.agent.algorithm import Decision
from bbw_gym.compiled import Part, routine
from bbw_gym.compiled.numerics import neighbour_lists
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector


class Floor(Part):
    STATE: tuple[str, ...] = ()

    def meet(self, decision: Decision, needs: Vector, chances: Vector) -> None:
        """Add to the policies' chances, and as much to the decision's probabilities."""
        raise NotImplementedError

    def adapt(self, needs: Vector) -> None:
        """Every few rounds, improve how the exploration is shared out, if there is a choice."""


def floor_for(problem: Problem, pooled: bool) -> Floor:
    """The floor that uses all the structure that a problem has."""
    if problem.graph is not None:
        return GraphFloor(problem)
    if problem.features is not None:
        return LinearFloor(problem)
    return ArmFloor(1 / problem.arms if pooled else 1.0)


@routine
def play_each(decision: Decision, share: float, needs: Vector, chances: Vector) -> None:
    """Play each policy's arm with at least this share of the policy's need, if it is on offer."""
    for p in range(len(decision.advice)):
        arm = np.uint64(decision.advice[p])
        short = share * needs[p] - decision.probabilities[arm]
        if short > 0 and decision.offer[arm]:
            chances[p] += short
            decision.probabilities[arm] += short


class ArmFloor(Floor):
    """For plain arms and for policies, which are seen when their arm is played."""

    STATE = ()

    def __init__(self, share: float) -> None:
        self.share = share

    def meet(self, decision: Decision, needs: Vector, chances: Vector) -> None:
        play_each(decision, self.share, needs, chances)


class GraphFloor(Floor):
    """For each arm that is seen too seldom, adds to the chance of an arm that reveals it.

    That is the arm itself if it has a self-loop. If not, it is an arm of a dominating set, or on a
    strongly observable graph the other arm with the greatest need. The more an arm without a
    self-loop is played, the more the others' estimates depend on its loss. So its need moves
    towards the greatest of theirs, in proportion to its chance of being played.
    """

    STATE = ()

    def __init__(self, problem: Problem) -> None:
        graph = problem.feedback_graph
        self.graph = GraphEstimator(problem)
        self.loops = graph.reveals.diagonal().copy()
        self.strong = bool(graph.strongly_observable)
        self.revealers = np.where(self.loops, np.arange(problem.arms), graph.revealers)
        self.revealed, self.starts = neighbour_lists(graph.reveals)
        self.seen_chances = np.zeros(problem.arms)

    def meet(self, decision: Decision, needs: Vector, chances: Vector) -> None:
        if decision.restricted:
            play_each(decision, 1.0, needs, chances)
            return
        played, seen_chances = decision.probabilities, self.seen_chances
        self.graph.chances_to_see(played, seen_chances)
        first, second = two_greatest(needs[: len(seen_chances)])
        for arm in range(len(seen_chances)):
            need, revealer = needs[arm], self.revealers[arm]
            if not self.loops[arm]:
                other = second if arm == first else first
                need += min(1.0, played[arm]) * (needs[other] - need)
                revealer = other if self.strong else revealer
            short = need - seen_chances[arm]
            if short > 0:
                chances[revealer] += short
                played[revealer] += short
                for seen in self.revealed[self.starts[revealer] : self.starts[revealer + 1]]:
                    seen_chances[seen] += short


@routine
def two_greatest(values: Vector) -> tuple[int, int]:
    """The places of the greatest value and of the next. Of equal ones, the earlier comes first."""
    first, second = (0, 1) if values[0] >= values[1] else (1, 0)
    for i in range(2, len(values)):
        if values[i] > values[first]:
            first, second = i, first
        elif values[i] > values[second]:
            second = i
    return first, second


class LinearFloor(Floor):
    """Each arm x is played with a share of its need, so that x' V^-1 x <= 1 / need for all arms.

    V sums share need x x' over the arms. The shares follow the needs by the multiplicative rule for
    optimal designs, share <- share need x' V^-1 x.
    """

    STATE = ("shares",)

    def __init__(self, problem: Problem) -> None:
        self.linear = LinearEstimator(problem)
        self.shares = np.minimum(1, self.linear.dimension * self.linear.design + 1 / problem.arms)
        self.weights = np.zeros(problem.arms)
        self.leverages = np.zeros(problem.arms)

    def meet(self, decision: Decision, needs: Vector, chances: Vector) -> None:
        if decision.restricted:
            play_each(decision, 1.0, needs, chances)
            return
        for arm in range(len(self.shares)):
            short = max(0.0, self.shares[arm] * needs[arm] - decision.probabilities[arm])
            chances[arm] += short
            decision.probabilities[arm] += short

    def adapt(self, needs: Vector) -> None:
        for arm in range(len(self.shares)):
            self.weights[arm] = self.shares[arm] * needs[arm]
        self.linear.leverages(self.weights, self.leverages)
        least = 0.01 / len(self.shares)  # so that a share can soon grow again
        for arm in range(len(self.shares)):
            self.shares[arm] = max(least, self.weights[arm] * self.leverages[arm])
