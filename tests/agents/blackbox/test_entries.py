"""The two things that the proof asks of an entry, by enumeration over the arm that is drawn."""

import itertools

import numpy as np
import pytest

from bbw_agents.blackbox.guarantee.entries import entries_for
from bbw_agents.estimators import estimator_for
from bbw_gym import Problem
from helpers import SMALL_PROBLEMS, decision_for, feedback_for

PROBLEMS = SMALL_PROBLEMS | {
    "some loops": Problem(4, graph=[[0, 1, 1, 0], [1, 0, 0, 1], [1, 1, 1, 0], [1, 1, 0, 1]]),
    "revealing arm": Problem(3, graph=[[0, 0, 0], [1, 1, 1], [0, 0, 0]]),
    "collinear": Problem(4, features=[[0, 0], [1, 2], [1, 2], [5, 10]]),
    "nearly collinear": Problem(4, features=[[0, 0], [1, 1], [2, 2 + 1e-5], [0, 3]]),
}
ROOMS = [0, 1e-3, 0.3, 1, 2, 7, 100, 1e6]
GUESSES = [0, 0.05, 0.5, 0.9, 1]


def distributions(arms, rng):
    """Every support, with chances that are alike, skewed, and tiny."""
    for support in list(itertools.product([0, 1], repeat=arms))[1:]:
        for decades in (1, 3, 8, 16):
            chances = support * 10.0 ** rng.uniform(-decades, 0, arms)
            yield chances / chances.sum()


def mean_losses(problem, rng):
    """A row for each world: every corner and a few others, or on features the steepest slopes."""
    if problem.features is None:
        corners = list(itertools.product([0.0, 1.0], repeat=problem.arms))
        return np.vstack([corners, rng.random((3, problem.arms))])
    means = rng.normal(size=(12, problem.features.shape[1])) @ problem.features.T
    means = (means - means.min(axis=1, keepdims=True)) / np.ptp(means, axis=1, keepdims=True)
    return np.vstack([means, 0 * means[0], 1 + 0 * means[0]])


def written(entries, problem, chances, arm, losses, guess, rooms):
    decision, result = decision_for(problem, [0]), np.full(problem.policy_count, np.nan)
    decision.probabilities[:], decision.arm = chances, arm
    entries.write(decision, feedback_for(problem, arm, losses), guess, rooms, result)
    return result


def enumerated(entries, problem, chances, means, guess, rooms, coins):
    """Each policy's mean entry less the regret against it, and its largest entry."""
    mean, largest = 0, -np.inf
    for arm in np.flatnonzero(chances):
        heads = np.ones(problem.arms)
        outcomes = [(means[arm], heads), (1 - means[arm], 0 * heads)] if coins else [(1, means)]
        for chance, losses in outcomes:
            found = written(entries, problem, chances, arm, losses, guess, rooms)
            mean, largest = mean + chances[arm] * chance * found, np.maximum(largest, found)
    return mean - (chances @ means - means[problem.advice([0])]), largest


@pytest.mark.parametrize("name", PROBLEMS)
def test_an_entry_fits_its_room_and_on_average_covers_the_regret(name):
    problem, rng = PROBLEMS[name], np.random.default_rng(0)
    entries, worlds = entries_for(problem, estimator_for(problem)), mean_losses(problem, rng)
    rounding = 1e-9 if problem.features is None else 1e-4  # a pivot may be as small as 1e-12
    for chances, guess in itertools.product(distributions(problem.arms, rng), GUESSES):
        for trial, means in enumerate(rng.choice(worlds, 4)):
            rooms = rng.choice(ROOMS, problem.policy_count)
            coins = problem.graph is None and trial % 2
            excess, largest = enumerated(entries, problem, chances, means, guess, rooms, coins)
            assert excess.min() >= -rounding, (chances, means, guess, rooms)
            assert np.all(largest <= (1 + rooms) * (1 + 1e-12)), (chances, means, guess, rooms)


@pytest.mark.parametrize("name", PROBLEMS)
def test_with_ample_room_the_mean_entry_is_the_regret(name):
    problem, rng = PROBLEMS[name], np.random.default_rng(0)
    entries = entries_for(problem, estimator_for(problem))
    rooms = np.full(problem.policy_count, 1e3)
    for means, guess in itertools.product(mean_losses(problem, rng), GUESSES):
        chances = rng.dirichlet(np.full(problem.arms, 5))
        excess, _ = enumerated(entries, problem, chances, means, guess, rooms, coins=False)
        assert np.abs(excess).max() < 1e-9


@pytest.mark.parametrize("name", [name for name in PROBLEMS if PROBLEMS[name].features is None])
def test_a_loss_that_was_guessed_makes_no_entry(name):
    problem, rng = PROBLEMS[name], np.random.default_rng(0)
    entries = entries_for(problem, estimator_for(problem))
    chances, rooms = rng.dirichlet(np.full(problem.arms, 5)), np.full(problem.policy_count, 1e3)
    for arm in range(problem.arms):
        found = written(entries, problem, chances, arm, np.full(problem.arms, 0.7), 0.7, rooms)
        assert found == pytest.approx(0)


@pytest.mark.parametrize("name", ["features", "collinear", "nearly collinear"])
def test_linear_entries_follow_their_formula_whatever_was_cached(name):
    problem, rng, charged = PROBLEMS[name], np.random.default_rng(0), 0
    estimator = estimator_for(problem)
    entries, x = entries_for(problem, estimator), np.c_[problem.features, np.ones(problem.arms)]
    plans = rng.dirichlet(np.ones(problem.arms), 6) * 0.99 + 0.01 / problem.arms
    plans[0] = np.eye(problem.arms)[0]  # which is singular
    for plan in np.repeat(rng.integers(len(plans), size=150), 4):
        chances, guess, loss = plans[plan], rng.random(), rng.random()
        arm, rooms = rng.choice(problem.arms, p=chances), 10 ** rng.uniform(-1, 1.5, problem.arms)
        if rng.random() < 0.3:  # the corral shares the estimator
            estimator.is_well_conditioned(plans[rng.integers(len(plans))])
        h = x @ np.linalg.pinv(x.T * chances @ x, 1e-12) @ x.T
        most = np.maximum((h - 1) * guess, (1 - h) * (1 - guess))
        charge = np.maximum(0, most - rooms[:, None]) @ chances
        wanted = np.minimum((1 - h[arm]) * (loss - guess), rooms) + charge
        wanted = np.where((charge <= 1) & (plan > 0), wanted, loss)
        found = written(entries, problem, chances, arm, np.full(problem.arms, loss), guess, rooms)
        assert found == pytest.approx(wanted, abs=1e-8)
        charged += plan > 0 and charge.any()
    assert charged > 100
