"""Linear Thompson sampling."""

import numpy as np

from bbw_agents.baselines.linear.models import fit_played, forecast_losses, model_for
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import fill
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector


class LinTS(Part):
    """Draws a linear model from its Gaussian posterior, and plays the arm that it likes best.

    The draw is from N(theta, spread^2 A^-1), with A = ridge I + sum x x' and theta the ridge
    estimate (Agrawal and Goyal 2013). With contexts, each arm has a model of its own.

    The default spread of 1/2 is the largest standard deviation that a reward on [0, 1] can have.
    The theory inflates it, at a great cost in practice. The probabilities have no closed form.
    """

    STATE = ()

    def __init__(self, problem: Problem, *, spread: float = 0.5, ridge: float = 1.0) -> None:
        self.spread = checks.real("spread", spread, 0)
        self.model = model_for(problem, ridge)
        self.scores = np.zeros(problem.arms)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        self.model.sample(decision, self.spread, rng, self.scores)
        decision.maximise(self.scores, rng)
        fill(decision.probabilities, 0.0)  # they held only for this one draw

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        fit_played(self.model, decision, feedback)

    def forecast(self, decision: Decision, losses: Vector) -> None:
        forecast_losses(self.model, decision, 0.5, losses)
