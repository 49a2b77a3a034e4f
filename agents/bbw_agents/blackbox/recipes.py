"""The blackbox agents, as compositions of parts."""

import math
from collections.abc import Callable
from typing import Any

from bbw_agents.blackbox.corral import OPTIMISM, Corral
from bbw_agents.blackbox.epochs import Epochs
from bbw_agents.blackbox.floors import DeficitFloor, DominatingFloor
from bbw_agents.blackbox.guards import GuardedLearner, built, require
from bbw_agents.blackbox.paper_bases import paper_base
from bbw_agents.blackbox.paper_corral import PaperCorral
from bbw_agents.blackbox.paper_weak_corral import PaperWeakCorral
from bbw_agents.estimators import estimator_for
from bbw_agents.learners.hedge import Hedge
from bbw_agents.protocols import CandidateAware, Learner
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.problem import Problem
from bbw_gym.support import checks

FIRST_EPOCH = 40


def bobw(
    problem: Problem, *, caution: float = 1.0, learner: Callable[[int], Any] | None = None
) -> Epochs:
    """The blackbox with the slack taken out: the default when you don't know the world.

    ``caution`` scales the exploration floor and the optimism. Above 1, unlucky runs in hostile
    worlds are milder, and easy worlds cost more.
    ``learner(n)`` builds your own full-information learner over n arms or policies.
    """
    caution, estimator = checks.real("caution", caution, 0.5, 10), estimator_for(problem)
    weak = problem.weakly_observable
    floor = DominatingFloor(problem, caution) if weak else DeficitFloor(estimator, caution)
    corral = Corral(learner_for(problem, learner), estimator, floor, optimism=caution * OPTIMISM)
    return Epochs(corral, problem.policy_count, FIRST_EPOCH)


def bobw_paper(problem: Problem, *, base: Callable[[Problem], Any] | None = None) -> Epochs:
    """The blackbox as published, with the constants of its proofs (Dann, Wei and Zimmert 2023).

    ``base(problem)`` builds your own stable base. The paper gives no number for the c2 in its
    epoch rule, so the base's is used.
    """
    stable = paper_base(problem, base)
    if stable.c2 > 0 and problem.horizon is None:
        raise ValueError(
            "here the first epoch of bobw-paper depends on the horizon; "
            "give Problem(horizon=...), or use bobw, which needs none"
        )
    corral = (PaperWeakCorral if problem.weakly_observable else PaperCorral)(problem, stable)
    return Epochs(corral, problem.policy_count, 2 * stable.c2 * math.log(problem.horizon or 1))


def with_epochs(
    algorithm: CandidateAware,
    problem: Problem,
    seed: int | None = None,
    *,
    first_epoch: float = FIRST_EPOCH,
) -> AlgorithmAgent:
    """An agent that runs your own candidate-aware algorithm under the epoch rule."""
    require(algorithm, "restart", "choose", "learn")
    epochs = Epochs(algorithm, problem.policy_count, checks.real("first_epoch", first_epoch, 0))
    return AlgorithmAgent(epochs, problem, seed)


def learner_for(problem: Problem, learner: Callable[[int], Any] | None) -> Learner:
    size = problem.policy_count
    return Hedge(size) if learner is None else GuardedLearner(built("learner", learner, size), size)
