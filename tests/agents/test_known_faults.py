"""Faults that bandit libraries are known for, each sought in every registered agent."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bbw_gym import make_agent
from bbw_gym.experiments.runs.loop import run_episode
from helpers import homes, small, steps

SAMPLERS = {"thompson", "thompson-n", "lints", "ftpl"}  # whose probabilities have no closed form
OPTIMISTS = {"linucb", "oful", "cw-oful"}  # which draw only to break a tie


def two_arms(kind, means, horizon):
    instance = {
        "mab": {"id": "BBW-MAB-v0", "means": means},
        "graph": {"id": "BBW-Graph-v0", "means": means, "graph": "bandit"},
        "linear": {"id": "BBW-Linear-v0", "features": np.eye(2), "theta": means},
        "contextual": {"id": "BBW-Contextual-v0", "means": [means], "policies": [[0], [1]]},
    }
    return gym.make(**instance[kind], horizon=horizon, noise="none")


def assert_valid(name, agent, action):
    probabilities = agent.probabilities
    assert action in range(agent.problem.arms)
    if name in SAMPLERS:
        assert probabilities is None
    else:
        assert probabilities.min() >= 0
        assert probabilities.sum() == pytest.approx(1, abs=1e-9)
        assert probabilities[action] > 0


@pytest.mark.parametrize(("name", "kind"), homes())
@pytest.mark.parametrize("means", [[0, 1], [1, 0]])
def test_a_long_extreme_run_neither_overflows_nor_prefers_losses(name, kind, means):
    env = two_arms(kind, means, 200_000)
    agent = make_agent(name, env, seed=0)
    share = run_episode(env, agent, 0).reward[-1] / 200_000
    assert_valid(name, agent, agent.act(env.reset()[0]))
    assert share == pytest.approx(0.5, abs=0.01) if name == "uniform" else share > 0.8


@pytest.mark.parametrize(("name", "kind"), homes())
@settings(max_examples=6)
@given(
    arms=st.integers(2, 12),
    gap=st.sampled_from([0.01, 0.3, 0.99]),
    schedule=st.sampled_from([None, "adaptive", "phases", "attack"]),
    seed=st.integers(0, 999),
)
def test_probabilities_are_valid_in_every_round(name, kind, arms, gap, schedule, seed):
    env = small(kind, 200, arms=arms, gap=gap, schedule=schedule, instance_seed=seed)
    agent = make_agent(name, env, seed)
    for action in steps(env, agent, seed):
        assert_valid(name, agent, action)


@pytest.mark.parametrize(("name", "kind"), homes())
def test_ties_do_not_go_to_the_first_arm(name, kind):
    env = two_arms(kind, [0.5, 0.5], 100)
    observation, _ = env.reset(seed=0)
    firsts = [make_agent(name, env, seed).act(observation) for seed in range(150)]
    assert np.mean(firsts) == pytest.approx(0.5, abs=0.14)


@pytest.mark.parametrize("name", [name for name, kind in homes() if kind == "linear"])
@pytest.mark.parametrize(
    ("features", "theta"),
    [
        ([[1, 2], [2, 4], [9, 18]], [0.1, 0]),  # collinear
        ([[0.1, 0], [0.1, 0], [0.9, 0], [0, 0]], [1, 1]),  # duplicate and zero
        ([[1, 0, 0, 0, 2], [0, 1, 3, 0, 0]], [0.9, 0.1, 0, 0, 0]),  # fewer arms than dimensions
        ([[1e6, 1e-6], [9e6, 0], [2e6, 3e-6]], [1e-7, 0]),
    ],
)
def test_a_singular_design_is_learned_like_any_other(name, features, theta):
    env = gym.make("BBW-Linear-v0", features=features, theta=theta, horizon=100_000)
    run_episode(env, make_agent(name, env, seed=0), 0)
    assert env.unwrapped.simulator.pulls[env.unwrapped.means.argmax()] > 75_000


@pytest.mark.parametrize("name", ["linucb", "lints", "squarecb"])
def test_the_scale_of_a_contexts_features_does_not_matter(name):
    def actions(scale):
        env = small("contextual", context_features=scale * np.eye(3), noise="beta")
        return list(steps(env, make_agent(name, env, seed=0)))

    assert actions(1) == actions(1e6)


@pytest.mark.parametrize(("name", "kind"), homes())
def test_only_the_agents_own_seed_matters(name, kind):
    def actions(seed, global_seed):
        np.random.seed(global_seed)  # noqa: NPY002
        env = small(kind, 60, noise="beta")
        return list(steps(env, make_agent(name, env, seed)))

    assert actions(0, 1) == actions(0, 2)
    varies = any(actions(seed, 1) != actions(0, 1) for seed in (1, 2, 3))
    assert varies == (kind != "linear" or name not in OPTIMISTS)
