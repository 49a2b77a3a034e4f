import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bbw_agents.estimators import estimator_for
from bbw_agents.estimators.arm_coordinates import geometry_of
from bbw_gym import Problem
from bbw_gym.problem.policies import TablePolicies
from helpers import decision_for, feedback_for

ARMS = 6


def random_problem(kind, rng):
    if kind == "graph":
        graph = rng.random((ARMS, ARMS)) < 0.4
        graph[rng.integers(ARMS, size=ARMS), np.arange(ARMS)] = True
        return Problem(ARMS, graph=graph)
    if kind == "cliques":
        return Problem(ARMS, graph=np.kron(np.eye(2), np.ones((3, 3))))
    if kind == "linear":
        return Problem(ARMS, features=rng.normal(size=(ARMS, 3)))
    if kind == "contextual":
        return Problem(ARMS, policies=TablePolicies(rng.integers(ARMS, size=(9, 1)), [[0]]))
    return Problem(ARMS)


@pytest.mark.parametrize("kind", ["mab", "graph", "cliques", "linear", "contextual"])
@given(seed=st.integers(0, 10**6), q=st.floats(0.01, 1))
def test_estimates_are_unbiased(kind, seed, q):
    rng = np.random.default_rng(seed)
    problem = random_problem(kind, rng)
    size = problem.policy_count
    losses, guess = rng.random(ARMS), rng.random(size)
    if kind == "linear":  # affine, with a constant that the features lack
        losses, guess = (rng.random() + problem.features @ rng.normal(size=3) for _ in range(2))
    estimator, decision = estimator_for(problem), decision_for(problem, [0])
    chances, estimates = np.zeros(ARMS), np.zeros(size)
    decision.spread(q * rng.dirichlet(np.full(size, 3)), chances)

    mean = (1 - q) * guess  # the rounds without feedback
    for arm in np.flatnonzero(chances):
        decision.arm = arm
        estimates[:] = guess
        estimator.estimate(chances, decision, feedback_for(problem, arm, losses), estimates)
        mean += chances[arm] * estimates
    assert mean == pytest.approx(losses[decision.advice])


@pytest.mark.parametrize("kind", ["mab", "cliques", "contextual"])
def test_the_design_is_uniform_where_no_policy_is_special(kind):
    problem = random_problem(kind, np.random.default_rng(0))
    size = problem.policy_count
    assert estimator_for(problem).design == pytest.approx([1 / size] * size)


@pytest.mark.parametrize(
    ("features", "rank"),
    [
        ([[1, 2], [2, 4], [3, 6]], 2),
        ([[0, 0], [0, 0], [0, 0]], 1),
        ([[1, 0], [1, 0], [0, 1]], 2),
        ([[1, 2, 3, 4], [4, 1, 0, 2]], 2),
        ([[1e6, 1e-6], [2e6, 0], [0, 3e-6], [5e6, 1e-6]], 3),
        (np.random.default_rng(0).normal(size=(40, 7)), 8),
    ],
)
def test_the_design_is_nearly_optimal_on_features_of_full_rank(features, rank):
    basis, design, leverage = geometry_of(Problem(len(features), features=features))
    assert basis.T @ np.diag(design) @ basis == pytest.approx(np.eye(rank))
    assert rank - 1e-9 <= np.square(basis).sum(axis=1).max() == leverage <= 1.01 * rank
    assert design.sum() == pytest.approx(1)
