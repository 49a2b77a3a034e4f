import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

import bbw_gym

ID = "BBW-LinearContextual-v0"
THETA = np.array([0.5, -0.25, 0.125])
ROUNDS = np.random.default_rng(0).uniform(-1, 1, (30, 4, 3))


def make(**keywords):
    return gym.make(ID, **{"theta": THETA, "reward_range": (-1, 1), "noise": "none"} | keywords)


def play(env, seed=0):
    """Each round's features and means, and what arm 1 was paid."""
    world, rounds = env.unwrapped, []
    observation, _ = env.reset(seed=seed)
    for _ in range(world.horizon):
        features, means = observation.reshape(world.problem.arms, -1), world.means
        observation, reward, *_ = env.step(1)
        assert observation in env.observation_space
        rounds.append((features, means, reward))
    return [np.array(each) for each in zip(*rounds, strict=True)]


@pytest.mark.parametrize(
    "keywords",
    [
        {"arms": 4},
        {"features": ROUNDS},
        {"features": ROUNDS[:, 0], "arms": 4},
        {"features": lambda round, rng: rng.uniform(-1, 1, (4, 3))},
    ],
)
def test_means_are_linear_and_regret_is_against_each_rounds_best_arm(keywords):
    env = make(horizon=30, **keywords)
    features, means, rewards = play(env)
    assert len(np.unique(features, axis=0)) == 30
    assert means == pytest.approx(features @ THETA)
    assert rewards == pytest.approx(means[:, 1])
    regret = (means.max(axis=1) - rewards).sum()
    assert (env.unwrapped.regret, env.unwrapped.dynamic_regret) == pytest.approx((regret, regret))
    assert np.array_equal(play(env)[0], features)
    assert (env.unwrapped.problem.kind, env.unwrapped.problem.arm_features) == (
        "linear-contextual",
        3,
    )
    check_env(env.unwrapped)


def test_generated_features_are_uniform_in_their_cube():
    features = play(make(horizon=300))[0] * np.sqrt(3)
    quantiles = np.quantile(features, [0, 0.25, 1], axis=(0, 1))
    assert pytest.approx(np.tile([-1, -0.5, 1], (3, 1)), abs=0.04) == quantiles.T


@pytest.mark.parametrize("reward_range", [(0, 1), (-2, 2), (5, 9)])
@pytest.mark.parametrize("redraw", [False, True])
def test_a_generated_theta_gives_linear_means_within_the_range(reward_range, redraw):
    env, thetas = make(theta=None, reward_range=reward_range, horizon=20, redraw=redraw), []
    for seed in range(2):
        features, means, _ = play(env, seed)
        thetas.append(env.unwrapped.theta)
        assert features @ env.unwrapped.theta == pytest.approx(means)
        shares = (means - reward_range[0]) / np.ptp(reward_range)
        assert 1 / 8 < shares.min() < 0.3 < 0.7 < shares.max() < 7 / 8
    assert np.allclose(*thetas) != redraw


@pytest.mark.parametrize("features", [ROUNDS, lambda round, rng: ROUNDS[round]])
def test_rounds_come_in_order_and_none_is_asked_for_after_the_last(features):
    assert np.array_equal(play(make(features=features, horizon=30))[0], ROUNDS)


def test_the_horizon_is_the_number_of_rounds_given():
    assert make(features=ROUNDS).unwrapped.horizon == 30


def test_a_pool_offers_different_items_each_as_often_and_is_matched_by_label():
    pool = pd.DataFrame({"size": np.arange(6) / 8, "price": 0.0})
    theta = pd.Series({"price": 0.0, "size": 1.0})
    items = 8 * play(make(features=pool, theta=theta, arms=3, horizon=600))[1]
    assert all(len(set(offered)) == 3 for offered in items.round())
    for arm in range(3):
        assert np.bincount(items[:, arm].round().astype(int)) == pytest.approx([100] * 6, abs=30)


def test_a_function_starts_each_run_from_the_state_that_was_given():
    calls = []

    def features(round, rng):
        calls.append(round)
        return [[0, 0, 0], [0, 0, len(calls) / 8]]

    env = make(features=features, horizon=4)
    assert play(env)[2].tolist() == play(env)[2].tolist() == [1 / 64, 2 / 64, 3 / 64, 4 / 64]
    results = bbw_gym.compare(env, ["uniform"], seeds=[3], jobs=1, progress=False)
    assert results.final()["regret"].item() <= 10 / 64
    assert calls == []


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"reward_range": (0, 1)}, "means reach from -0.505181 to 0.505181"),
        ({"dim": 4}, "theta has 3 entries"),
        ({"features": ROUNDS, "theta": None}, "need a theta"),
        ({"features": ROUNDS, "arms": 5}, "each round of features has 4"),
        ({"features": ROUNDS, "horizon": 31}, "30 rounds, too few"),
        ({"features": ROUNDS[..., :2]}, "each arm has 2 features"),
        ({"features": 9 * ROUNDS}, "within reward_range"),
        ({"features": ROUNDS[0]}, "pool of 4 items"),
        ({"features": ROUNDS[0], "arms": 5}, "from 2 to 4"),
        ({"features": lambda rng: 0}, r"function of \(round, rng\)"),
        ({"features": lambda round, rng: np.ones((4, 2))}, r"shape \(4, 3\)"),
        ({"features": lambda round, rng: np.full((4, 3), np.nan)}, "in round 0.*finite"),
        ({"features": lambda round, rng: np.full((4, 3), 9)}, "in round 0.*reward_range"),
        ({"theta": None, "dim": 1, "reward_range": (0, 1)}, "at least 2"),
        ({"theta": None, "dim": 2000, "arms": 10**6}, "past the limit"),
        ({"theta": np.full(5, 5**-0.5), "schedule": "phases"}, "span the whole"),
        ({"schedule": "table", "schedule_options": {"table": [[0, 1]]}}, "would replace"),
    ],
)
def test_bad_instances_are_refused(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make(**keywords)
