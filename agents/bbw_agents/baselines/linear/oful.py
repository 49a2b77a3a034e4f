"""OFUL, and CW-OFUL, which is OFUL with a weight on each sample."""

import math

import numpy as np

from bbw_agents.baselines.linear.regression import cross, project, regress
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import assign, dot, scale
from bbw_gym.problem import Problem
from bbw_gym.support import checks
from bbw_gym.support.arrays import Vector
from bbw_gym.support.ignored_parameters import GIVEN, ignores

ALPHA = 0.1  # did well on generated instances, with and without corruption


@ignores("noise", "norm", "delta", radius=GIVEN)
@ignores("delta", noise=0)
def oful(
    problem: Problem,
    *,
    radius: float | None = None,
    ridge: float = 1.0,
    noise: float | None = None,
    norm: float | None = None,
    delta: float = 0.05,
) -> "WeightedOptimism":
    """Plays the arm that is best under the most favourable theta of a confidence ellipsoid.

    With A = ridge I + sum x x' and theta = A^-1 sum x r, it plays the largest

        x' theta + radius sqrt(x' A^-1 x).

    The features x and rewards r are the raw ones: unlike ``linucb``, it adds no constant and
    rescales nothing. Where arms with fixed features meet a context, x also holds each product of
    the two. With no ``radius``, that of each round is the theorem's,

        R sqrt(ln(det A / det(ridge I)) + 2 ln(1 / delta)) + sqrt(ridge) S.

    R is ``noise``, the noise's sub-Gaussian constant, by default half the reward range. S is
    ``norm``, a bound on theta's length, by default the largest size of a reward in that range.

    If R and S hold, the paper bounds the regret by about d sqrt(T) in d dimensions. The rule is
    reconstructed, so that is not claimed for this code.

    Reference: Abbasi-Yadkori, Pál and Szepesvári (2011).
    """
    ridge, noise, prior = _constants(problem, ridge, noise, norm)
    return WeightedOptimism(problem, ridge, math.inf, Radius(radius, noise, prior, delta))


@ignores("delta", radius=GIVEN)
@ignores("delta", noise=0)
@ignores("noise", "norm", radius=GIVEN, budget=None)
def cw_oful(
    problem: Problem,
    *,
    radius: float | None = None,
    alpha: float | None = None,
    ridge: float = 1.0,
    budget: float | None = None,
    noise: float | None = None,
    norm: float | None = None,
    delta: float = 0.05,
) -> "WeightedOptimism":
    """OFUL that gives little weight to a sample which could move its estimate far.

    Each sample enters A and theta with the weight min(1, alpha / sqrt(x' A^-1 x)), where A is from
    before that sample. A corruption of C in all then moves theta by at most alpha C in A's norm.

    C is ``budget``, in the rewards' units. The paper sets alpha C = R sqrt(d) + sqrt(ridge) S, with
    the symbols of ``oful``, so give one of the two. With no ``radius``, that is OFUL's plus
    alpha C.

    The paper bounds the regret by about d sqrt(T) + d C. The rule is reconstructed, so that is not
    claimed for this code. The radius keeps det A, where the paper has an upper bound on it. The
    default is alpha = 0.1, where for an unknown corruption the paper takes C = sqrt(T).

    Reference: He, Zhou, Zhang and Gu (2022).
    """
    ridge, noise, prior = _constants(problem, ridge, noise, norm)
    shift = noise * math.sqrt(_dimension(problem)) + prior  # alpha C
    if budget is not None:
        if alpha is not None:
            raise ValueError("give cw-oful either alpha or budget, since each sets the other")
        alpha = shift / checks.positive("budget", budget)
    alpha = checks.positive("alpha", ALPHA if alpha is None else alpha)
    widened = Radius(radius, noise, prior + shift, delta)
    return WeightedOptimism(problem, ridge, alpha, widened)


def _constants(
    problem: Problem, ridge: float, noise: float | None, norm: float | None
) -> tuple[float, float, float]:
    """The ridge, R, and sqrt(ridge) S."""
    low, high = problem.reward_range
    ridge = checks.positive("ridge", ridge)
    noise = (high - low) / 2 if noise is None else checks.real("noise", noise, 0)
    norm = max(-low, high) if norm is None else checks.positive("norm", norm)
    return ridge, noise, math.sqrt(ridge) * norm


def _dimension(problem: Problem) -> int:
    if problem.features is None:
        return problem.arm_features
    products = problem.features.shape[1] * (problem.context_size + 1)
    return checks.whole("the number of crossed features", products, 1, checks.MAX_DIMENSION)


class Radius(Part):
    """The ellipsoid's radius: a fixed one, or one that grows with ln det A."""

    STATE = ("log_det",)

    def __init__(self, fixed: float | None, noise: float, bias: float, delta: float) -> None:
        self.noise = noise if fixed is None else 0.0
        self.bias = bias if fixed is None else checks.real("radius", fixed, 0)
        self.confidence = -2 * math.log(checks.positive("delta", delta, 1))
        self.log_det = 0.0  # of A / ridge

    def value(self) -> float:
        return self.noise * math.sqrt(self.log_det + self.confidence) + self.bias


class WeightedOptimism(Part):
    """Optimism over weighted ridge regression. With an infinite alpha every weight is 1."""

    STATE = ("theta", "root")

    def __init__(self, problem: Problem, ridge: float, alpha: float, radius: Radius) -> None:
        dimension = _dimension(problem)
        self.alpha, self.radius = alpha, radius
        self.low, self.high = problem.reward_range
        self.fixed = np.zeros(0) if problem.features is None else problem.features.flatten()
        self.context = np.ones(problem.context_size + 1)  # it ends in a constant
        self.products = np.zeros(dimension)
        self.theta = np.zeros(dimension)
        self.root = np.eye(dimension) / math.sqrt(ridge)  # A^-1 = root' root
        self.scores = np.zeros(problem.arms)
        self.weighted = np.zeros(dimension)
        self.work = np.zeros((2, dimension))

    def features(self, decision: Decision, arm: int) -> Vector:
        table = self.fixed if len(self.fixed) else decision.context
        size = len(table) // len(self.scores)
        own = table[arm * size : (arm + 1) * size]
        if size == len(self.theta):
            return own
        assign(self.context[:-1], decision.context)
        cross(self.context, own, self.products)
        return self.products

    def width(self, x: Vector) -> float:
        return math.sqrt(project(self.root, x, self.work[0]))

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        radius = self.radius.value()
        for arm in range(len(self.scores)):
            x = self.features(decision, arm)
            self.scores[arm] = dot(x, self.theta) + radius * self.width(x)
        decision.maximise(self.scores, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        x = self.features(decision, decision.arm)
        reward = self.high - feedback.losses[decision.arm] * (self.high - self.low)
        width = self.width(x)
        weight = self.alpha / width if width > self.alpha else 1.0
        factor = math.sqrt(weight)  # on both x and the reward, it weights their squared error
        assign(self.weighted, x)
        scale(self.weighted, factor)
        _, growth = regress(self.theta, self.root, self.weighted, factor * reward, self.work)
        self.radius.log_det += math.log(growth)
