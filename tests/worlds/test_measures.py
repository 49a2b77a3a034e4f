import gymnasium as gym
import numpy as np
import pytest

import bbw_gym
from bbw_gym.worlds.measures import MEASURES

HALF = {"schedule": "switch", "schedule_options": {"share": 0.5}}


@pytest.mark.parametrize(
    ("keywords", "regret", "dynamic"),
    [
        ({}, 400, 400),
        (HALF, 0, 200),
        ({"budget": 10}, 400, 400),
        ({"schedule": "phases"}, 400, 400),
    ],
)
def test_dynamic_regret_of_staying_with_the_worse_arm(keywords, regret, dynamic):
    keywords = {"means": [1, 5], "reward_range": (-1, 7), "horizon": 100, **keywords}
    envs = bbw_gym.make_vec("BBW-MAB-v0", 1, **keywords)
    envs.reset(seed=0)
    for _ in range(100):
        envs.step([0])
    assert envs.get_attr("regret") + envs.get_attr("dynamic_regret") == (regret, dynamic)


def test_dynamic_regret_is_against_each_contexts_best_arm_which_no_policy_need_play():
    means = np.array([[0.25, 0.75, 0.5], [1.0, 0.0, 0.5]])
    env = gym.make("BBW-Contextual-v0", means=means, policies=[[2, 2], [0, 1]])
    contexts = [env.reset(seed=0)[0].argmax()] + [env.step(2)[0].argmax() for _ in range(50)]
    assert env.unwrapped.regret == 0
    assert env.unwrapped.dynamic_regret == np.array([0.25, 0.5])[contexts[:-1]].sum()


def test_each_checkpoint_holds_each_measure_as_it_was_in_that_round():
    explicit = {"means": [[0, 1, 2, 3], [2, 0, 0, 1]], "policies": [[2, 0], [0, 1]]}
    env = gym.make("BBW-Contextual-v0", horizon=40, budget=3, reward_range=(-1, 3), **explicit)
    env.reset(seed=0)
    seen = []
    for t in range(40):
        env.step(t % 4)
        seen.append([env.unwrapped.accounts.total(name) for name in MEASURES])
    assert len(set(seen[-1])) == len(MEASURES)
    assert np.transpose(env.unwrapped.curve[1:]).tolist() == seen


def test_the_views_of_results_take_dynamic_regret():
    env = gym.make("BBW-MAB-v0", means=[0, 1], horizon=100, **HALF)

    class Follower:
        def __init__(self, problem, seed):
            self.arms = iter([0] * (50 + seed) + [1] * 50)
            self.act, self.update = lambda _: next(self.arms), lambda *_: None

    results = bbw_gym.compare(env, Follower, 3, 1, False)
    assert list(results.table)[3:] == [
        "round",
        "regret",
        "observed_regret",
        "reward",
        "dynamic_regret",
    ]
    summary = results.summary("dynamic_regret")
    assert summary[["mean", "worst", "worst_seed"]].to_numpy().tolist() == [[1, 2, 2]]
    assert results.curves("dynamic_regret")["mean"].iloc[[49, -1]].tolist() == [0, 1]
