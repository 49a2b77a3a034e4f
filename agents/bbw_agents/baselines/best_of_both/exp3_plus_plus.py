"""EXP3++, and its extension to graphs."""

import math

import numpy as np

from bbw_agents.baselines.stochastic.averages import Averages
from bbw_agents.estimators import estimator_for
from bbw_agents.learners.exponential import ExponentialWeights
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import add, fill, neighbour_lists, smallest, total
from bbw_gym.problem import Problem
from bbw_gym.support import checks


class GapExploration(Part):
    """Exponential weights, plus exploration of each arm that falls with its estimated gap.

    Each arm is first seen once. Then, in round t with K arms, an arm seen N times has the
    confidence radius sqrt(alpha ln(t K^(1/alpha)) / (2 N)) around its plain mean loss. Its gap is
    estimated as max(0, its lower bound - the least upper bound), and it is explored with

        min(1 / (2 K), sqrt(dim ln K / t) / (2 K), beta ln t / (t gap^2)).

    The learning rate is ``rate`` sqrt(ln K / (dim t)). On a graph only an exploration set gets the
    last term, and the other arms 4 / t^2 in its place.
    """

    STATE = ()
    NOTES = ("opened",)

    def __init__(self, problem: Problem, alpha: float, beta: float, rate: float) -> None:
        arms = problem.arms
        self.alpha, self.beta = checks.positive("alpha", alpha), checks.real("beta", beta, 0)
        self.rate = checks.positive("rate", rate)
        self.estimator = estimator_for(problem)
        self.revealed, self.starts = neighbour_lists(problem.graph)
        self.leader = ExponentialWeights(arms)
        self.averages = Averages(arms)
        self.opened = False  # whether every arm had been seen when it decided
        self.gaps = np.zeros(arms)
        self.explored = np.ones(arms, bool)
        self.covered = np.zeros(arms, bool)
        self.work = np.zeros(arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        arms, t, chances = len(self.gaps), self.averages.rounds + 1, self.work
        self.opened = smallest(self.averages.counts) > 0
        if not self.opened:
            for arm in range(arms):
                chances[arm] = self.averages.counts[arm] == 0
            decision.maximise(chances, rng)
            return
        log_t, dimension = math.log(t), self.estimator.dimension
        self.estimate_gaps(self.alpha * log_t + math.log(arms))
        if len(self.revealed):
            self.pick_exploration_set()
        most = min(1.0, math.sqrt(dimension * math.log(arms) / t)) / (2 * arms)
        for arm in range(arms):
            gap = self.gaps[arm]
            by_gap = self.beta * log_t / (t * gap * gap) if gap > 0 else math.inf
            chances[arm] = min(most, by_gap if self.explored[arm] else 4 / t / t)
        rate = self.rate * math.sqrt(math.log(arms) / (dimension * t))
        add(chances, 1 - total(chances), self.leader.distribution(rate))
        decision.sample(chances, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        self.averages.add(feedback)
        if self.opened:  # the opening rounds leave some arms no chance, so they are not estimated
            fill(self.work, 0.0)
            self.estimator.estimate(decision.probabilities, decision, feedback, self.work)
            self.leader.update(self.work)

    def estimate_gaps(self, confidence: float) -> None:
        least_upper = 1.0
        for arm in range(len(self.gaps)):
            radius = math.sqrt(confidence / (2 * self.averages.counts[arm]))
            least_upper = min(least_upper, self.averages.mean_loss(arm) + radius)
            self.gaps[arm] = self.averages.mean_loss(arm) - radius
        for arm in range(len(self.gaps)):
            self.gaps[arm] = max(0.0, self.gaps[arm] - least_upper)

    def pick_exploration_set(self) -> None:
        """Go through the arms by increasing gap, and take each that no earlier pick reveals."""
        self.covered[:] = False
        for pick in np.argsort(self.gaps, kind="mergesort"):
            self.explored[pick] = not self.covered[pick]
            if self.explored[pick]:
                for arm in self.revealed[self.starts[pick] : self.starts[pick + 1]]:
                    self.covered[arm] = True


def exp3_plus_plus(
    problem: Problem, *, alpha: float = 3.0, beta: float = 256.0, rate: float = 1.0
) -> GapExploration:
    """EXP3++ (Seldin and Slivkins 2014), with the gap estimates of Seldin and Lugosi (2017).

    With ``rate=0.5`` its regret is at most 4 sqrt(K t ln K) against an adversary, and of order
    sum ln^2 t / gap in a stochastic world. The default is EXP3's rate, which halves the regret and
    is the one that reproduces the figures of Zimmert and Seldin (JMLR 22).
    """
    return GapExploration(problem, alpha, beta, rate)


def exp3_g_plus_plus(
    problem: Problem, *, alpha: float = 4.0, beta: float = 320.0, rate: float = 1.0
) -> GapExploration:
    """EXP3.G++ (Rouyer, van der Hoeven, Cesa-Bianchi and Seldin 2022), reconstructed.

    Only the abstract could be consulted. The exploration set, ``alpha``, ``beta``, the 4 / t^2
    outside the set and the opening rounds are reconstructed from the known structure of the
    algorithm, and the paper's guarantee is not claimed for this code. On a directed graph dim is
    the independence number, where the paper's bound has the weak one.
    """
    return GapExploration(problem, alpha, beta, rate)
