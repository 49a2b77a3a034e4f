"""The agents that model arms which are new in each round."""

import gymnasium as gym
import numpy as np
import pytest

import specialist_transcriptions as plain
from bbw_gym import Problem, make_agent
from bbw_gym.experiments.runs.loop import run_episode
from helpers import mean_regret, steps

PROBLEM = Problem(4, arm_features=3, observation_space=gym.spaces.Box(-9.0, 9.0, (12,), "f8"))
THETA = np.array([0.1, -0.2, 0.05])


def rounds(count):
    """Features with an odd origin, of which one grows at last; and the arms' rewards."""
    rng = np.random.default_rng(0)
    for round in range(count):
        features = rng.uniform(-1, 1, (4, 3)) * [1, 1, 0.1 if round < 30 else 1]
        yield features + np.array([3, 0, 0]), 0.5 + features @ THETA + rng.uniform(-0.1, 0.1, 4)


def linucb(means, covariance, round):
    scores = means + 1.25 * np.sqrt(covariance.diagonal())
    best = scores >= scores.max() - 1e-9
    return best / best.sum()


def squarecb(means, covariance, round):
    chances = 1 / (4 + 5 * np.sqrt(4 * round) * (means.max() - means))
    best = means >= means.max() - 1e-9
    return chances + (1 - chances.sum()) * best / best.sum()


@pytest.mark.parametrize("rule", [linucb, squarecb])
def test_it_plays_as_its_transcription(rule):
    agent, model = make_agent(rule.__name__, PROBLEM, 0), plain.OnFreshArms(PROBLEM, None)
    for round, (features, rewards) in enumerate(rounds(120), 1):
        arm = agent.act(features)
        assert np.allclose(agent.probabilities, rule(*model.posterior(features), round), atol=1e-6)
        agent.update(arm, rewards[arm])
        model.rescale(features)
        model.record(features, arm, rewards[arm] - 0.5)
    assert 30 < len(model.rewards) < 90  # the fit began again when the feature grew


def test_lints_draws_from_the_posterior():
    agent, model = make_agent("lints", PROBLEM, 0), plain.OnFreshArms(PROBLEM, None)
    for features, rewards in rounds(25):
        agent.update(arm := agent.act(features), rewards[arm])
        model.rescale(features)
        model.record(features, arm, rewards[arm] - 0.5)
    means, covariance = model.posterior(features)
    draws = np.random.default_rng(0).multivariate_normal(means, covariance / 4, 20_000)
    wanted = np.bincount(draws.argmax(axis=1), minlength=4) / 20_000
    found = np.bincount([agent.act(features) for _ in range(1500)], minlength=4) / 1500
    assert np.allclose(found, wanted, atol=0.04)


def world(change=lambda x: x, theta=THETA, horizon=300, **keywords):
    features = change(np.random.default_rng(1).uniform(-1, 1, (horizon, 5, 3)))
    return gym.make(
        "BBW-LinearContextual-v0",
        features=features,
        theta=theta,
        reward_range=(-0.5, 0.5),
        noise="gaussian",
        noise_options={"sd": 0.05},
        **keywords,
    )


@pytest.mark.parametrize("name", ["linucb", "bobw"])
def test_neither_units_nor_origins_nor_idle_features_matter(name):
    def padded(x):
        return np.dstack([x, 2 * x[..., :1], 0 * x[..., :1], 1 + 0 * x[..., :1]])

    def actions(origin, unit):
        env = gym.wrappers.TransformObservation(
            world(horizon=100),
            lambda x: (x.reshape(5, 3) + np.array(origin, float)) * unit,
            gym.spaces.Box(-np.inf, np.inf, (5, 3), np.float64),
        )
        return list(steps(env, make_agent(name, env, 0)))

    assert actions([0, 512, -8], [2.0**20, 1, 2.0**-20]) == actions(0, 1)
    idle = mean_regret(world(padded, [*THETA, 0, 0, 0]), name, 1)
    assert idle < mean_regret(world(), "uniform", 1) / 4


def test_bobw_recovers_from_flipped_rewards():
    env = world(horizon=600, schedule="flip", schedule_options={"rounds": 150})

    def regret_afterwards(name):
        curve = run_episode(env, make_agent(name, env, 0), 0)
        return curve.regret[-1] - np.interp(150, curve.round, curve.regret)

    assert regret_afterwards("bobw") < regret_afterwards("linucb") / 3
