"""Each floor lets every policy be seen as often as it needs to be."""

import numpy as np
import pytest

from bbw_agents.blackbox.tuned.floors import floor_for
from bbw_gym import Problem
from helpers import SMALL_PROBLEMS, decision_for


def met(problem, chances, needs, offer=None, floor=None):
    """The arms' chances after the floor, which must agree with the policies'."""
    decision, chances = decision_for(problem, [0]), chances.copy()
    if offer is not None:
        decision.offer[:], decision.restricted = offer, True
    decision.spread(chances, decision.probabilities)
    (floor or floor_for(problem, pooled=False)).meet(decision, needs, chances)
    assert np.bincount(decision.advice, chances, problem.arms) == pytest.approx(
        decision.probabilities
    )
    return decision.probabilities


def seen_chances(problem, played):
    return (played if problem.graph is None else played @ problem.graph)[problem.advice([0])]


def cases(problem):
    rng, size = np.random.default_rng(0), problem.policy_count
    for _ in range(30):
        yield rng.dirichlet(np.full(size, 0.1)), 10 ** rng.uniform(-4, -0.5, size)


@pytest.mark.parametrize("name", [name for name in SMALL_PROBLEMS if name != "features"])
def test_a_floor_meets_every_need_and_adds_no_more_than_is_short(name):
    problem = SMALL_PROBLEMS[name]
    for chances, needs in cases(problem):
        before = np.bincount(problem.advice([0]), chances, problem.arms)
        played = met(problem, chances, needs)
        assert np.all(played >= before)
        # An arm without a self-loop has its own need only as far as it is not played.
        loops = True if problem.graph is None else problem.graph.diagonal()
        least = needs if np.all(loops) else needs * np.where(loops, 1, 1 - np.minimum(1, played))
        assert np.all(seen_chances(problem, played) >= least * (1 - 1e-12))
        most = needs.max() if problem.hides_rewards else needs
        assert played.sum() <= 1 + np.maximum(0, most - seen_chances(problem, before)).sum() + 1e-12


def test_a_loopless_arm_that_is_played_is_seen_as_often_as_the_others_need():
    problem, needs = SMALL_PROBLEMS["loopless"], np.array([0.001, 0.02, 0.05, 0.01])
    assert seen_chances(problem, met(problem, np.eye(4)[0], needs))[0] == pytest.approx(0.05)


def test_the_linear_floor_bounds_each_leverage_once_it_has_adapted():
    problem = SMALL_PROBLEMS["features"]
    x = np.c_[problem.features, np.ones(problem.arms)]
    for chances, needs in cases(problem):
        floor = floor_for(problem, pooled=False)
        for _ in range(60):
            floor.adapt(needs)
        played = met(problem, chances, needs, floor=floor)
        leverages = (x @ np.linalg.inv(x.T * played @ x) * x).sum(axis=1)
        assert np.all(leverages * needs <= 1.02)
        assert floor.shares.sum() <= 3.01  # the dimension


@pytest.mark.parametrize("name", ["arms", "policies", "cliques", "features"])
def test_a_floor_plays_each_arm_on_offer_and_no_other(name):
    problem = SMALL_PROBLEMS[name]
    offer, advice = np.arange(problem.arms) != 2, problem.advice([0])
    for chances, needs in cases(problem):
        played = met(problem, chances * offer[advice], needs, offer)
        assert played[2] == 0
        assert np.all(played[advice] >= needs * offer[advice] * (1 - 1e-12))


def test_pooled_arms_share_one_need():
    problem = Problem(4)
    played = met(problem, np.eye(4)[0], np.full(4, 0.2), floor=floor_for(problem, pooled=True))
    assert played == pytest.approx([1, 0.05, 0.05, 0.05])
