"""The corral as published, for square-root regret."""

import math

import numpy as np

from bbw_agents.blackbox.base_probability import CANDIDATE, OTHERS, base_probability
from bbw_agents.protocols import StableBase
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import assign, draw, scale
from bbw_gym.problem import Problem


class PaperCorral(Part):
    """Algorithm 2 of Dann, Wei and Zimmert: a choice between the candidate and a stable base.

    In round t of an epoch, with q the base's probability and l the loss of the side that played:

        rate = 1 / (sqrt(t) + 8 sqrt(c1)),  barrier = 8 c2,  and each side gets at least 1 / (4 t^2)
        z(side) = 1{the side played} (l + 1) / P(side) - 1
        bonus = sqrt(c1 sum 1/q) + c2 / min q

    The bonus is credited to the base, and pays for its regret while it gets little feedback.
    By Theorem 11, a 1/2-importance-weighting-stable base makes this candidate-aware.
    """

    STATE = ("candidate", "round", "lead", "time", "least_q", "bonus", "q", "overall")
    NOTES = ("side",)
    INDICES = {"candidate": "overall"}

    def __init__(self, problem: Problem, base: StableBase) -> None:
        self.base = base
        self.c1, self.c2 = float(base.c1), float(base.c2)
        loops = np.ones(problem.arms, bool) if problem.graph is None else problem.graph.diagonal()
        self.loopless = np.flatnonzero(~loops)
        self.overall = np.zeros(problem.policy_count)
        self.side = CANDIDATE  # the side that played
        self.clear(0)

    def clear(self, candidate: int) -> None:
        self.candidate = candidate
        self.round = 1
        self.lead = 0.0  # the base's summed z, minus the candidate's
        self.time = 0.0  # the sum of 1/q
        self.least_q = 1.0
        self.bonus = 0.0
        self.q = 0.5

    def restart(self, candidate: int) -> None:
        self.clear(candidate)
        self.base.restart(candidate)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        decision.q = self.q
        decision.propose(self.base.distribution(self.q))
        self.side = OTHERS if rng.random() < self.q else CANDIDATE
        proposal = draw(decision.distribution, rng.random())
        decision.play(proposal if self.side == OTHERS else self.candidate)
        assign(self.overall, decision.distribution)
        scale(self.overall, self.q)
        self.overall[self.candidate] += 1 - self.q
        decision.spread(self.overall, decision.probabilities)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        q, loss = decision.q, self.surrogate_loss(decision, feedback)
        if self.side == OTHERS:
            self.lead += (loss + 1) / q
            self.base.update(decision, feedback)
        else:
            self.lead -= (loss + 1) / (1 - q)
            self.base.skip(decision)
        self.time += 1 / q
        self.least_q = min(self.least_q, q)
        self.bonus = math.sqrt(self.c1 * self.time) + self.c2 / self.least_q
        self.round += 1
        rate = 1 / (math.sqrt(self.round) + 8 * math.sqrt(self.c1))
        least = 0.25 / self.round / self.round
        weight = base_probability(self.lead - self.bonus, rate, 8 * self.c2, 2)
        self.q = least + (1 - 2 * least) * weight

    def surrogate_loss(self, decision: Decision, feedback: Feedback) -> float:
        """The played side's loss, or on a graph that lacks self-loops, Appendix H's stand-in.

        An arm without a self-loop is seen from the other side, so its loss is subtracted there
        instead of being added here. The difference between the sides keeps its mean.
        """
        loss = 0.0
        if decision.arm not in self.loopless:
            loss = feedback.losses[decision.arm]
        for arm in self.loopless:
            if self.side == CANDIDATE and arm != self.candidate:
                loss -= decision.distribution[arm] * feedback.losses[arm]
            if self.side == OTHERS and arm == self.candidate:
                loss -= feedback.losses[arm]
        return loss
