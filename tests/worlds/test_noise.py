import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats


def drawn(noise, options):
    env = gym.make(
        "BBW-MAB-v0", means=[2, 0], reward_range=(-2, 3), noise=noise, noise_options=options
    )
    env.reset(seed=0)
    return np.array([env.step(0)[1] for _ in range(4000)])


@pytest.mark.parametrize(
    ("noise", "options", "law"),
    [
        ("normal", None, stats.norm(2, 1)),
        ("normal", {"sd": 7}, stats.norm(2, 7)),
        ("student", None, stats.t(3, 2, 3**-0.5)),
        ("student", {"df": 4, "sd": 2}, stats.t(4, 2, 2**0.5)),
        ("student", {"df": 1.5, "scale": 0.3}, stats.t(1.5, 2, 0.3)),
        ("gaussian", {"sd": 0.1}, stats.norm(2, 0.1)),
        ("beta", {"concentration": 50}, stats.beta(40, 10, -2, 5)),
    ],
)
def test_rewards_follow_the_law_in_units_of_reward(noise, options, law):
    assert stats.kstest(drawn(noise, options), law.cdf).statistic < 0.025


@pytest.mark.parametrize(
    ("noise", "options", "message"),
    [
        ("normal", {"std": 1}, "did you mean 'sd'"),
        ("bernoulli", {"sd": 1}, "option of the noise 'bernoulli'"),
        ("normal", {"sd": -1}, "sd must be"),
        ("normal", {"sd": float("nan")}, "sd must be"),
        ("normal", 0.1, "must be a dict"),
        ("student", {"df": 1}, "no mean"),
        ("student", {"df": 2}, "give its scale"),
        ("student", {"sd": 1, "scale": 1}, "one or the other"),
    ],
)
def test_bad_options_are_refused(noise, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gym.make("BBW-MAB-v0", noise=noise, noise_options=options)


def draws(env, arm, count=4000):
    env.reset(seed=0)
    return np.array([env.step(arm)[1] for _ in range(count)])


@pytest.mark.parametrize("law", ["normal", "gaussian", "student"])
def test_each_arm_may_have_its_own_spread(law):
    options = {"sd": [0, 0.2, 0.8]} | ({"df": [3, 30, 9]} if law == "student" else {})
    keywords = {"means": [4, 5, 6], "reward_range": (0, 10), "noise_options": options}
    env = gym.make("BBW-MAB-v0", noise=law, **keywords)
    assert [draws(env, arm).std() for arm in range(3)] == pytest.approx([0, 0.2, 0.8], 0.05, 1e-9)
    assert env.unwrapped.settings()["noise_options"] == options


def test_spreads_follow_the_arms_names_and_reach_side_rewards():
    means, sd = pd.Series({"a": 0.5, "b": 0.25}), pd.Series({"b": 0, "a": 1})
    keywords = {"means": means, "graph": np.ones((2, 2)), "noise_options": {"sd": sd}}
    env = gym.make("BBW-Graph-v0", noise="normal", **keywords)
    env.reset(seed=0)
    assert (env.step(0)[4]["side_rewards"] == [0.5, 0.25]).tolist() == [False, True]


@pytest.mark.parametrize(
    ("sd", "cause"), [([1, 1, 1], "3 entries for 2 arms"), ([1, -1], r"sd\[1\] is -1")]
)
def test_bad_spreads_are_refused(sd, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make("BBW-MAB-v0", arms=2, noise="normal", noise_options={"sd": sd})


def test_a_function_is_a_noise_law_in_units_of_reward():
    def laplace(mean, rng):
        return mean + rng.laplace(0, 3)

    env = gym.make("BBW-MAB-v0", means=[2, 8], reward_range=(0, 10), noise=laplace)
    rewards = draws(env, 1)
    assert (rewards.mean(), rewards.std()) == pytest.approx((8, 3 * 2**0.5), 0.05)
    assert rewards[:9].tolist() == draws(env, 1, 9).tolist()
    assert env.unwrapped.problem.unbounded_noise


@pytest.mark.parametrize(("reward", "bounded"), [(1.5, True), (np.nan, False), ("1", False)])
def test_a_noise_functions_rewards_are_checked(reward, bounded):
    env = gym.make("BBW-MAB-v0", noise=lambda mean, rng: reward, noise_options={"bounded": bounded})
    assert env.unwrapped.problem.bounded == bounded
    with pytest.raises(ValueError, match="the noise function's reward must be a finite number"):
        draws(env, 0, 1)
