"""What a linear model of the reward can do, and which of the three suits a problem.

The prior puts every mean at 0, so callers centre their rewards.
Widths are in units of the noise's standard deviation.
"""

import math
from typing import Protocol

import numpy as np

from bbw_agents.baselines.linear.context_model import ContextModel
from bbw_agents.baselines.linear.fixed_features_model import FixedFeaturesModel
from bbw_agents.baselines.linear.regression import FLAT_PRIOR
from bbw_agents.baselines.linear.round_features_model import RoundFeaturesModel
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import routine
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector


class RewardModel(Protocol):
    """A regression of each arm's reward on what the decision shows of it."""

    def predict(self, decision: Decision, optimism: float, scores: Vector) -> None:
        """Write each arm's estimated reward, plus ``optimism`` times its width."""

    def sample(
        self, decision: Decision, spread: float, rng: np.random.Generator, scores: Vector
    ) -> None:
        """Write the rewards of a model drawn from the posterior, for noise of that spread."""

    def fit(self, decision: Decision, arm: int, reward: float) -> float:
        """Take in an arm's reward, and return the error that it was predicted with.

        The error is shrunk by the model's uncertainty, so that its variance is the noise's.
        """

    def knows(self, arm: int) -> bool:
        """Whether the rewards fitted so far bear on this arm."""

    def restart(self) -> None: ...


def model_for(problem: Problem, ridge: float, free_intercept: bool = False) -> RewardModel:
    """The model for a problem's features, before any reward.

    With ``free_intercept`` the prior says nothing of the rewards' common level.
    """
    deviation = 1 / math.sqrt(checks.positive("ridge", ridge))
    if problem.arm_features:
        return RoundFeaturesModel(problem, deviation)
    model = ContextModel if problem.features is None else FixedFeaturesModel
    return model(problem, deviation, FLAT_PRIOR if free_intercept else deviation)


def models_contexts(problem: Problem) -> bool:
    """Whether the arms have no features, and the context has few enough for a model per arm."""
    size = problem.context_size
    fits = size <= checks.MAX_DIMENSION and problem.arms * (size + 1) ** 2 <= checks.MAX_CELLS
    return problem.features is None and not problem.arm_features and size > 0 and fits


def can_model(problem: Problem) -> bool:
    """Whether ``model_for`` has a model for this problem."""
    return problem.features is not None or problem.arm_features > 0 or models_contexts(problem)


@routine
def fit_played(model: RewardModel, decision: Decision, feedback: Feedback) -> None:
    """Fit the played arm's reward, centred on the middle of its range."""
    model.fit(decision, decision.arm, 0.5 - feedback.losses[decision.arm])


@routine
def forecast_losses(model: RewardModel, decision: Decision, centre: float, losses: Vector) -> None:
    """Write each arm's loss, for a model that was fitted to ``centre`` less the loss.

    An arm that the model knows nothing of gets the others' average, since ``centre`` is arbitrary.
    """
    model.predict(decision, 0.0, losses)
    total, known = 0.0, 0
    for arm in range(len(losses)):
        if model.knows(arm):
            total += losses[arm]
            known += 1
    for arm in range(len(losses)):
        losses[arm] = centre - (losses[arm] if model.knows(arm) else total / max(1, known))
