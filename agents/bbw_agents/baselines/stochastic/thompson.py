"""Thompson sampling, with a Beta posterior or a Gaussian one."""

import math

import numpy as np

from bbw_agents.baselines.stochastic.averages import Averages
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import fill
from bbw_gym.problem import Problem
from bbw_gym.support import checks


def thompson(problem: Problem, *, prior: float = 1.0) -> "BetaThompson | GaussianThompson":
    """Draws each arm's mean from its posterior, and plays the best draw.

    It is ``BetaThompson`` where the rewards are bounded, and ``GaussianThompson`` where the noise
    is unbounded. The default ``prior`` of 1 is flat, and only the Beta posterior takes another.
    On a graph, side observations count too, which is TS-N (Liu, Buccapatnam and Shroff 2018).
    The probabilities have no closed form.
    """
    prior = checks.positive("prior", prior)
    if not problem.unbounded_noise:
        return BetaThompson(problem.arms, prior)
    if prior != 1:
        raise ValueError("prior sets a Beta prior, which unbounded noise cannot have; leave it out")
    return GaussianThompson(problem.arms)


class BetaThompson(Part):
    """An arm's mean loss has the posterior Beta(prior + summed losses, prior + summed rewards).

    A reward between 0 and 1 counts as that fraction of a success.
    """

    STATE = ()

    def __init__(self, arms: int, prior: float) -> None:
        self.prior = prior
        self.averages = Averages(arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        best, least = 0, math.inf
        for arm in range(len(self.averages.counts)):
            losses, count = self.averages.losses[arm], self.averages.counts[arm]
            loss = rng.beta(self.prior + losses, self.prior + (count - losses))
            if loss < least and decision.offer[arm]:
                best, least = arm, loss
        decision.play(best)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        self.averages.add(feedback)


class GaussianThompson(Part):
    """Each arm has normal noise of its own unknown size, with a flat prior on its mean and size.

    Each arm is first seen three times. After N losses with the average m, whose squared distances
    from m sum to S, its mean loss has the posterior

        m + sqrt(S / (N (N - 2))) Student's t with N - 2 degrees of freedom.

    This is the prior alpha = -1/2 of Honda and Takemura (2014), as other authors restate it.
    We add one rule: S is taken to be 1 while an arm's losses are all equal, so that a few equal
    ones do not rule the arm out for good.
    """

    STATE = ("counts", "means", "squares")

    def __init__(self, arms: int) -> None:
        self.counts, self.means, self.squares = np.zeros(arms), np.zeros(arms), np.zeros(arms)
        self.scores = np.zeros(arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        for arm in range(len(self.scores)):
            count, squares = self.counts[arm], self.squares[arm] if self.squares[arm] > 0 else 1.0
            if count < 3:
                self.scores[arm] = math.inf
            else:
                spread = math.sqrt(squares / (count * (count - 2)))
                self.scores[arm] = spread * rng.standard_t(count - 2) - self.means[arm]
        decision.maximise(self.scores, rng)
        fill(decision.probabilities, 0.0)  # they held only for this one draw

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        for arm in feedback.arms():
            error = feedback.losses[arm] - self.means[arm]
            self.counts[arm] += 1
            self.means[arm] += error / self.counts[arm]
            self.squares[arm] += error * (feedback.losses[arm] - self.means[arm])
