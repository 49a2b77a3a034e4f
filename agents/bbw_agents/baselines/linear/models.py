"""What a linear model of the reward can do, and which one suits a problem.

The prior puts every mean at 0, so callers centre their rewards.
Widths are in units of the noise's standard deviation.
"""

import math
from typing import Protocol

import numpy as np

from bbw_agents.baselines.linear.block_model import BlockModel
from bbw_agents.baselines.linear.context_model import ContextModel
from bbw_agents.baselines.linear.crossed_model import CrossedModel
from bbw_agents.baselines.linear.diagonal_model import DiagonalModel
from bbw_agents.baselines.linear.feature_scales import FeatureScales
from bbw_agents.baselines.linear.fixed_features_model import FixedFeaturesModel
from bbw_agents.baselines.linear.regression import FLAT_PRIOR
from bbw_agents.baselines.linear.round_features_model import RoundFeaturesModel
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import routine
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix, Vector

QUICK_CONTEXT = 80  # the most features of a context on which the full regression is quick
QUICK_PRODUCTS = 400  # the same, for the products of a context's and the arms' features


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


def model_for(problem: Problem, ridge: float, specialist: bool = False) -> RewardModel:
    """The model for all of a problem's features, before any reward.

    It is the full regression if that fits in memory, and otherwise drops covariances. A
    ``specialist`` takes the full regression only if it is quick, and its prior says nothing of the
    rewards' common level.
    """
    deviation = 1 / math.sqrt(checks.positive("ridge", ridge))
    intercept = FLAT_PRIOR if specialist else deviation
    if problem.arm_features:
        return RoundFeaturesModel(problem, deviation)
    if not problem.context_size:
        return FixedFeaturesModel(problem, deviation, intercept)
    wide = is_wide(problem.arms, problem.context_size, problem.features, specialist)
    if problem.features is not None:
        return (BlockModel if wide else CrossedModel)(problem, deviation, intercept)
    if wide:
        scales = FeatureScales(problem.observation_space)
        return DiagonalModel(problem.arms, scales, deviation, intercept)
    return ContextModel(problem, deviation, intercept)


def is_wide(arms: int, context_size: int, features: Matrix | None, specialist: bool) -> bool:
    """Whether the full regression on a context is too dear."""
    if features is not None:
        products = (features.shape[1] + 1) * (context_size + 1)
        return bool(products > (QUICK_PRODUCTS if specialist else checks.MAX_DIMENSION))
    most = QUICK_CONTEXT if specialist else checks.MAX_DIMENSION
    return context_size > most or arms * (context_size + 1) ** 2 > checks.MAX_CELLS


def models_contexts(problem: Problem) -> bool:
    """Whether the observation is a context, and not the features of that round's arms."""
    return problem.context_size > 0 and not problem.arm_features


def can_model(problem: Problem) -> bool:
    """Whether ``model_for`` has a model for this problem."""
    return problem.features is not None or problem.context_size > 0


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
