"""The corral as published for T^(2/3) regret, with its estimator repaired."""

import math

import numpy as np

from bbw_agents.blackbox.base_probability import CANDIDATE, OTHERS, base_probability
from bbw_agents.protocols import StableBase
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import draw, fill
from bbw_gym.problem import Problem


class PaperWeakCorral(Part):
    """Algorithm 5 of Dann, Wei and Zimmert: the corral for weakly observable graphs.

    Playing a side does not show its loss, so the corral pays for rounds of exploration, in which it
    plays an arm that reveals a side's choice. In round t of an epoch, with w the base's weight:

        rate = 1 / (t^(2/3) + 8 c1^(1/3)),  barrier = 8 c2
        gamma = max(sqrt(rate) w^(2/3), rate w^(1/3)),  q = (1 - gamma) w
        z(side) = 1{it was explored} 2 l / gamma
        bonus = c1^(1/3) (sum q^(-1/2))^(2/3) + c2 / min q

    Two repairs, which are ours and unproved. The pseudocode explores the side drawn from the
    weights and sets z = l / gamma, whose mean is the side's weight times its loss. Here the side is
    drawn uniformly, which removes the bias and keeps the second moment of order 1 / gamma that the
    proof uses. It also defines gamma and q through each other; here gamma uses w.
    """

    STATE = ("candidate", "round", "lead", "time", "least_q", "bonus", "gamma", "q")
    NOTES = ("side", "probed", "probe_chance")
    INDICES = {"candidate": "revealers", "probed": "revealers"}

    def __init__(self, problem: Problem, base: StableBase) -> None:
        self.base = base
        self.c1, self.c2 = float(base.c1), float(base.c2)
        self.revealers = problem.feedback_graph.revealers
        self.side = CANDIDATE  # the side that played, or was explored
        self.probed = 0  # the arm whose loss an exploring round reveals
        self.probe_chance = 0.0  # the chance of exploring that side, or 0 if it did not explore
        self.clear(0)

    def clear(self, candidate: int) -> None:
        self.candidate = candidate
        self.round = 0
        self.lead = 0.0  # the base's summed z, minus the candidate's
        self.time = 0.0  # the sum of q^(-1/2)
        self.least_q = 1.0
        self.bonus = 0.0
        self.plan()

    def plan(self) -> None:
        self.round += 1
        rate = 1 / (math.pow(self.round, 2 / 3) + 8 * math.pow(self.c1, 1 / 3))
        weight = base_probability(self.lead - self.bonus, rate, 8 * self.c2, 3)
        self.gamma = max(math.sqrt(rate) * math.pow(weight, 2 / 3), rate * math.pow(weight, 1 / 3))
        self.q = (1 - self.gamma) * weight

    def restart(self, candidate: int) -> None:
        self.clear(candidate)
        self.base.restart(candidate)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        decision.q = self.q
        decision.propose(self.base.distribution(self.q))
        explores = rng.random() < self.gamma
        self.side = (
            OTHERS if rng.random() < (0.5 if explores else self.q / (1 - self.gamma)) else CANDIDATE
        )
        proposal = draw(decision.distribution, rng.random())
        choice = proposal if self.side == OTHERS else self.candidate
        decision.play(self.revealers[choice] if explores else choice)
        self.probed = choice
        self.probe_chance = self.gamma / 2 if explores else 0.0

        chances = decision.probabilities
        fill(chances, 0.0)
        for arm in range(len(chances)):
            chances[arm] += self.q * decision.distribution[arm]
            chances[self.revealers[arm]] += self.gamma / 2 * decision.distribution[arm]
        chances[self.candidate] += 1 - self.gamma - self.q
        chances[self.revealers[self.candidate]] += self.gamma / 2

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        if self.probe_chance > 0:
            z = feedback.losses[self.probed] / self.probe_chance
            self.lead += z if self.side == OTHERS else -z
        if self.side == OTHERS and self.probe_chance == 0:
            self.base.update(decision, feedback)
        else:
            self.base.skip(decision)
        self.time += 1 / math.sqrt(decision.q)
        self.least_q = min(self.least_q, decision.q)
        self.bonus = math.pow(self.c1 * self.time**2, 1 / 3) + self.c2 / self.least_q
        self.plan()
