"""EXP3, EXP3.G, EXP2 and EXP4: one learner with four estimators."""

import math

from bbw_agents.baselines.adversarial.importance_weighted import (
    ImportanceWeighted,
    SquareRootTuning,
    StandaloneBase,
    Tuning,
    TwoThirdsTuning,
)
from bbw_agents.estimators import estimator_for
from bbw_agents.learners.exponential import ExponentialWeights
from bbw_gym.problem import Problem
from bbw_gym.support import checks


def exponential_weights(problem: Problem, *, rate: float = 1.0) -> StandaloneBase:
    """Exponential weights on importance-weighted losses, with the usual anytime tuning.

    In round t the learning rate is ``rate`` sqrt(ln n / (d t)), for n arms or policies. d is the
    number of arms (EXP3, EXP4), the independence number (EXP3.G) or the rank (EXP2).

    It explores only where its analysis needs that. EXP2 mixes in a G-optimal design with weight
    d times the learning rate, and EXP3.G on a directed or loopless graph the uniform one with twice
    it. On a weakly observable graph EXP3.G plays a dominating set of size d with probability about
    (d ln n / t)^(1/3).

    References: Auer, Cesa-Bianchi, Freund and Schapire (2002); Bubeck, Cesa-Bianchi and Kakade
    (2012); Alon, Cesa-Bianchi, Dekel and Koren (2015).
    """
    estimator = estimator_for(problem)
    size = checks.positive("rate", rate, 1e6) ** 2 * math.log(problem.policy_count)
    explore = estimator.dimension if problem.features is not None else 0.0
    if problem.graph is not None and (
        problem.hides_rewards or not problem.feedback_graph.undirected
    ):
        explore = 2.0
    tuning: Tuning = SquareRootTuning(size / estimator.dimension, explore)
    if problem.weakly_observable:
        tuning = TwoThirdsTuning(size, estimator.dimension)
    leader = ExponentialWeights(problem.policy_count)
    return StandaloneBase(ImportanceWeighted(problem, leader, estimator, tuning))
