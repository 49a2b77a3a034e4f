"""The specialist inside ``bobw``: trust the averages, and forget them when the world changes."""

from collections.abc import Callable

import numpy as np

from bbw_agents.baselines.changing.change_test import FALLS, FALLS_AND_RISES, ChangeTest
from bbw_agents.baselines.changing.exploration_rules import ProbabilityMatching, UpperBounds
from bbw_agents.baselines.changing.forecasters import ArmForecaster, Forecaster, LinearForecaster
from bbw_agents.baselines.linear.diagonal_model import DiagonalModel
from bbw_agents.baselines.linear.models import can_model, model_for, models_contexts
from bbw_agents.baselines.linear.random_trees import RandomTrees
from bbw_agents.baselines.linear.regression import FLAT_PRIOR
from bbw_agents.constants import CONSTANTS, Constants
from bbw_agents.estimators.loss_scale import MeasuredScale
from bbw_agents.estimators.outlier_limits import OutlierLimits
from bbw_gym.agent.algorithm import Algorithm, Decision, Feedback
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.specs import ABILITIES
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import fill
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector

READS = ("graph", "features", "observation_space")
UNTESTED = 5  # of an arm's first rewards in a model of contexts, which cannot show a change


def forecaster_for(problem: Problem, scale: MeasuredScale, constants: Constants) -> Forecaster:
    """A linear model if the problem has features to fit one to, and else the arms' averages."""
    if not can_model(problem):
        return ArmForecaster(problem, scale, constants.sharpness, constants.taper)
    model = model_for(problem, 1.0, specialist=True)
    if not problem.context_size:
        return LinearForecaster(
            model, ProbabilityMatching(problem.arms, constants.spread, constants.taper), scale
        )
    width = constants.round_features_width if problem.arm_features else constants.context_width
    return LinearForecaster(model, UpperBounds(problem.arms, width), scale)


def tree_forecaster(problem: Problem, scale: MeasuredScale, constants: Constants) -> Forecaster:
    """A linear model of the nodes of random trees that a context falls in."""
    nodes = RandomTrees(problem.context_size)
    model = DiagonalModel(problem.arms, nodes, 1.0, FLAT_PRIOR)
    return LinearForecaster(model, UpperBounds(problem.arms, constants.tree_width), scale)


class Restarting(Part):
    """Runs a forecaster, and starts it afresh whenever its errors show that the world has changed.

    It is quick in a world that holds still between a few changes. It has no defence against an
    adversary, and it cannot notice a change in an arm that it has stopped playing.

    It plays by losses that ``OutlierLimits`` has limited. Its forecasts are of the whole losses.
    """

    STATE = ("restarts",)

    def __init__(
        self,
        problem: Problem,
        constants: Constants = CONSTANTS,
        build: Callable[[Problem, MeasuredScale, Constants], Forecaster] = forecaster_for,
    ) -> None:
        self.scale = MeasuredScale(problem.unbounded_noise)
        self.limits, self.withheld = OutlierLimits(problem.arms), WithheldLosses(problem.arms)
        self.forecaster = build(problem, self.scale, constants)
        # A model of contexts is never quite right. As it plays better, it keeps earning more than
        # it forecasts, so there only a fall is taken for a change.
        shifts = FALLS if models_contexts(problem) else FALLS_AND_RISES
        self.test = ChangeTest(problem.arms, constants.threshold, shifts)
        # Of many arms, some start with luck. Their next rewards would look like a fall.
        self.untested = UNTESTED if models_contexts(problem) else 0
        self.restarts = 0

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        self.forecaster.choose(decision, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        limits = self.limits
        limits.observe(feedback)
        self.scale.observe(limits.limited)
        if not feedback.logged:  # a log's rows have no order, so they cannot show a change
            self.test.tick(feedback.overtaken)
        changed = self.scale.shrinkage < 1 or limits.widened  # outliers have spoilt its averages
        for arm in feedback.arms():
            loss = limits.limited.losses[arm] - limits.credits[arm]
            self.withheld.add(arm, feedback.losses[arm] - loss)
            error = self.forecaster.learn(decision, arm, loss)
            if self.withheld.counts[arm] <= self.untested:
                error = 0.0
            changed |= not feedback.logged and self.test.fires(arm, error, arm == decision.arm)
        if changed:
            self.restarts += 1
            self.forecaster.restart()
            self.test.restart()
            self.withheld.restart()

    def forecast(self, decision: Decision, losses: Vector) -> None:
        self.forecaster.forecast(decision, losses)
        for arm in range(len(losses)):
            losses[arm] += self.withheld.means[arm]


class WithheldLosses(Part):
    """For each arm, the average part of its losses that the forecaster was not given."""

    STATE = ("counts", "means")

    def __init__(self, arms: int) -> None:
        self.counts, self.means = np.zeros(arms), np.zeros(arms)

    def restart(self) -> None:
        fill(self.counts, 0.0)
        fill(self.means, 0.0)

    def add(self, arm: int, withheld: float) -> None:
        self.counts[arm] += 1
        self.means[arm] += (withheld - self.means[arm]) / self.counts[arm]


class Detrended(Part):
    """Runs a forecaster that never forgets, on the losses less their recent level.

    Where all the rewards rise and fall together, it sees a world that holds still.
    """

    STATE = ()

    def __init__(self, problem: Problem) -> None:
        self.scale = MeasuredScale(problem.unbounded_noise)
        self.limits = OutlierLimits(problem.arms)
        self.forecaster = forecaster_for(problem, self.scale, CONSTANTS)

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        self.forecaster.choose(decision, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        limits = self.limits
        limits.observe(feedback)
        level = self.scale.guess(limits.limited)
        self.scale.observe(limits.limited)
        for arm in feedback.arms():
            loss = limits.limited.losses[arm] - limits.credits[arm]
            self.forecaster.learn(decision, arm, loss - level + self.scale.origin)
        if self.scale.shrinkage < 1 or limits.widened:  # outliers have spoilt its model
            self.forecaster.restart()


def restarting(
    problem: Problem, seed: int | None, *, threshold: float = CONSTANTS.threshold
) -> AlgorithmAgent:
    """Thompson sampling in closed form, or on contexts LinUCB, with restarts.

    It forgets everything when the evidence for a change passes ``threshold`` + ln t. Its widths
    follow the rewards that it sees, so it needs no reward range. Nothing is proved about it.
    """
    constants = CONSTANTS._replace(threshold=checks.positive("threshold", threshold))
    return AlgorithmAgent(Restarting(problem, constants), problem, seed, adaptive=True)


def steady(problem: Problem, seed: int | None) -> AlgorithmAgent:
    """``Detrended`` as an agent. It is only a specialist of ``bobw``, and not in the catalogue."""
    problem = problem.keeping(READS)
    return _specialist(Detrended(problem), problem, seed)


def trees(problem: Problem, seed: int | None) -> AlgorithmAgent:
    """``restarting`` on random trees, for rewards that are not linear. It is only a specialist."""
    problem = problem.keeping(READS)
    return _specialist(Restarting(problem, CONSTANTS, tree_forecaster), problem, seed)


def _specialist(algorithm: Algorithm, problem: Problem, seed: int | None) -> AlgorithmAgent:
    agent = AlgorithmAgent(algorithm, problem, seed, adaptive=True)
    agent.abilities = frozenset(ABILITIES)
    return agent
