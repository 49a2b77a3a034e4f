"""Checks that are slow to run or to compile. Exact tests in tests/ cover the same code.

Run: pytest benchmarks/test_long_runs.py
"""

import gymnasium as gym
import numpy as np
import pytest

from bbw_agents.evidence.published import published
from bbw_agents.evidence.reproduce import reproduce
from bbw_gym import make_agent
from bbw_gym.experiments.runs.loop import run_episode
from bbw_gym.experiments.suite.catalogue import FAMILIES
from helpers import SMALL, mean_regret, small
from mdp_helpers import assert_compiled_run_equals_stepped, mdp
from outlier_helpers import STRUCTURES, WILD, assert_not_drowned


@pytest.mark.parametrize("kind", SMALL)
def test_bobw_beats_the_adversarial_specialist_and_resists_phases(kind):
    rival = {"mab": "exp3", "graph": "exp3-g", "linear": "exp2", "contextual": "exp4"}[kind]
    for schedule in [None, "phases"]:
        env = small(kind, 50_000, gap=0.15, schedule=schedule)
        assert mean_regret(env, "bobw", 15) < 0.75 * mean_regret(env, rival, 15)


def test_bobw_stays_logarithmic_with_two_best_arms():
    short, long = (
        gym.make("BBW-MAB-v0", means=[0.6, 0.6, 0.3, 0.3], horizon=t) for t in (3e4, 3e5)
    )
    assert mean_regret(long, "bobw", 8) < 1.6 * mean_regret(short, "bobw", 8)


@pytest.mark.parametrize("instance_seed", [1, 2])
def test_a_tie_does_not_let_a_third_arm_leap_into_the_lead(instance_seed):
    world = gym.make("BBW-Linear-v0", gap=0.08, instance_seed=instance_seed).unwrapped
    features, middling = world.problem.features.copy(), np.argsort(world.means)[8]
    theta = np.linalg.lstsq(features, world.means)[0]
    lift = world.means.max() - world.means[middling]
    features[middling, 1:] += lift * theta[1:] / (theta[1:] @ theta[1:])
    env = gym.make("BBW-Linear-v0", features=features, theta=theta, horizon=400_000)
    assert mean_regret(env, "bobw", 4) < 300


@pytest.mark.parametrize("name", ["psrl", "ucbvi", "bobw"])
@pytest.mark.parametrize("known", [True, False])
def test_a_compiled_run_in_an_mdp_equals_a_stepped_one(name, known):
    env = mdp(300, schedule="front", budget=10, known_transitions=known)
    assert_compiled_run_equals_stepped(name, env)


def test_published_figures_are_reproduced():
    """published.py has every figure, and more seeds."""
    figures = [each for each in published() if each.world.get("gap") == 0.25 or each.unit != 1]
    table = reproduce(figures, seeds=100, jobs=1)
    assert len(table) == 21
    assert table["explained"].all(), table.query("not explained")
    assert (table["ours"] < 1.35 * table["published"]).all()


@pytest.mark.parametrize("name", ["bobw", "restarting"])
@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(("wild", "on_best"), WILD)
@pytest.mark.parametrize(("rounds", "delay"), [([0], 0), ([5, 600, 2000], 20)])
def test_a_few_wild_rewards_do_not_drown_the_rest(name, structure, wild, on_best, rounds, delay):
    assert_not_drowned(name, structure, wild, on_best, rounds, delay)


def test_tied_actions_in_seldom_reached_states_do_not_exhaust_the_ledger():
    env = FAMILIES["wide-gap"].make("mdp", 30_000)
    for seed in range(3):
        run_episode(env, agent := make_agent("bobw", env, seed), seed)
        assert agent.algorithm.handed_over == 0
