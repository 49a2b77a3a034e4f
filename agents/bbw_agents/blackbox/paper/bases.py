"""The paper's stable bases. c1 and c2 are read off the last line of each proof.

The bases run on all policies but the candidate, and their sizes are those of the whole problem,
which can only be larger. EXP2 and the weak-graph EXP3 explore with a design on all arms.
"""

import math
from collections.abc import Callable
from typing import Any

from bbw_agents.baselines.adversarial.importance_weighted import (
    ImportanceWeighted,
    SquareRootTuning,
    TwoThirdsTuning,
)
from bbw_agents.blackbox.user_part_checks import CheckedBase
from bbw_agents.estimators import estimator_for
from bbw_agents.learners.exponential import ExponentialWeights
from bbw_agents.learners.tsallis import Tsallis
from bbw_agents.protocols import Leader, StableBase
from bbw_gym.problem import Problem
from bbw_gym.support import checks


def paper_base(problem: Problem, base: str | Callable[[Problem], Any] | None = None) -> StableBase:
    """The user's own base, or one of the paper's for this problem: the named one, or the first."""
    if not isinstance(base, str | None):
        return CheckedBase(base, problem)
    bases = _bases_for(problem)
    name = next(iter(bases)) if base is None else base
    return bases[checks.one_of("base for this problem:", name, bases)](problem)


def _bases_for(problem: Problem) -> dict[str, Callable[[Problem], StableBase]]:
    """Plain arms are both a class of policies and a graph. EXP4's c1 is far the smaller."""
    if problem.features is not None:
        return {"exp2": lambda problem: exp2_base(problem, ExponentialWeights(problem.arms))}
    if problem.policies is not None:
        return {"exp4": exp4_base}
    if problem.graph is None:
        return {"exp4": exp4_base, "tsallis": tsallis_base}
    return {"exp3-g": weak_graph_base} if problem.weakly_observable else {"tsallis": tsallis_base}


def exp2_base(problem: Problem, leader: Leader) -> ImportanceWeighted:
    """Algorithm 9: regret <= 7 sqrt(d ln n sum 1/q) + 2 d ln n / min q."""
    estimator = estimator_for(problem)
    d, log_n = estimator.dimension, math.log(problem.policy_count)
    tuning = SquareRootTuning(log_n / d, explore=d)
    return ImportanceWeighted(
        problem, leader, estimator, tuning, c1=49 * d * log_n, c2=2 * d * log_n
    )


def exp4_base(problem: Problem) -> ImportanceWeighted:
    """Algorithm 10: regret <= 2 sqrt(K ln n sum 1/q), for K arms and n policies."""
    estimator = estimator_for(problem)
    k, log_n = estimator.dimension, math.log(problem.policy_count)
    leader, tuning = ExponentialWeights(problem.policy_count), SquareRootTuning(log_n / k)
    return ImportanceWeighted(problem, leader, estimator, tuning, c1=4 * k * log_n, c2=0.0)


def tsallis_base(problem: Problem) -> ImportanceWeighted:
    """Algorithm 11: regret <= 18 sqrt((1 + m) ln K sum 1/q), on a strongly observable graph.

    m is the smaller of the weak independence number and ln K times the independence number.
    The printed exponent 1 - 1/ln K is not positive for K = 2, so it is floored at 1/2.
    """
    log_k, m, loopless = math.log(problem.arms), float(problem.arms), None
    if problem.graph is not None:
        graph, loopless = problem.feedback_graph, ~problem.graph.diagonal()
        m = min(graph.weak_independence.high, graph.independence.high * log_k)
    leader = Tsallis(problem.arms, exponent=max(0.5, 1 - 1 / log_k))
    estimator, tuning = estimator_for(problem), SquareRootTuning(log_k / (1 + m))
    c1 = 324 * (1 + m) * log_k
    return ImportanceWeighted(problem, leader, estimator, tuning, c1=c1, c2=0.0, loopless=loopless)


def weak_graph_base(problem: Problem) -> ImportanceWeighted:
    """Algorithm 12: regret <= 6 (d ln K)^(1/3) (sum q^(-1/2))^(2/3) + 4 d ln K / min q."""
    estimator = estimator_for(problem)
    size = estimator.dimension * math.log(problem.arms)
    leader = ExponentialWeights(problem.arms)
    tuning = TwoThirdsTuning(math.log(problem.arms), estimator.dimension)
    return ImportanceWeighted(problem, leader, estimator, tuning, c1=216 * size, c2=4 * size)
