"""The top-k world. The tests of all worlds give its ids to both env checkers."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import bbw_gym
from bbw_gym.schedules import RewardAttack
from bbw_gym.schedules.catalogue import regime_of
from bbw_gym.worlds.simulation.noise import NOISE_LAWS
from helpers import Halves, extra
from set_helpers import MEANS, all_sets, top_k

pytestmark = pytest.mark.usefixtures("uncompiled")
SETS = all_sets(5, 2)
ACTIONS = SETS[np.random.default_rng(0).integers(len(SETS), size=60)]
TABLE = np.random.default_rng(1).random((60, 5))
OPTIONS = {
    "table": {"table": TABLE},
    "adaptive": {"block": 10},
    "targeted": {"window": 10, "threshold": 9},
}


def item_rewards(env, actions=ACTIONS):
    env.reset(seed=0)
    rows = []
    for t, action in enumerate(actions, 1):
        _, reward, terminated, truncated, info = env.step(action)
        assert (terminated, truncated) == (False, t == env.unwrapped.horizon)
        assert np.array_equal(info["item_mask"], action)
        assert abs(reward - info["item_rewards"] @ action) < 1e-9
        rows.append(info["item_rewards"])
    return np.array(rows)


def regret_on(table):
    return (SETS @ table.sum(axis=0)).max() - (ACTIONS * table).sum()


@pytest.mark.parametrize("regime", ["stochastic", "corrupted", "adversarial"])
def test_the_accounts_are_those_of_all_sets(regime):
    clean, table = np.tile(8 * MEANS - 2, (60, 1)), 8 * TABLE - 2
    changes = {"schedule": lambda t, means, past_actions: table[t]}
    keywords = {"stochastic": {}, "corrupted": {**changes, "budget": 60}, "adversarial": changes}
    env = top_k(means=clean[0], reward_range=(-2, 6), noise="none", **keywords[regime])
    in_force = clean if regime == "stochastic" else table
    judged, world = in_force if regime == "adversarial" else clean, env.unwrapped
    assert item_rewards(env) == pytest.approx(ACTIONS * in_force)
    assert world.regret == pytest.approx(regret_on(judged))
    assert world.observed_regret == pytest.approx(regret_on(in_force))
    best = (judged @ SETS.T).max(axis=1).sum()
    assert world.dynamic_regret == pytest.approx(best - (ACTIONS * judged).sum())
    assert np.array_equal(world.pulls, ACTIONS.sum(axis=0))
    if regime == "corrupted":
        assert world.corruption_spent == pytest.approx(np.abs(TABLE - MEANS).max(axis=1).sum())


def test_the_highest_scores_are_played_and_of_equal_ones_the_earlier():
    env = top_k()
    env.reset(seed=0)
    for scores, items in [([0] * 5, [0, 1]), ([-1, 0, 0, 0, 7], [1, 4]), (MEANS, [1, 3])]:
        assert np.flatnonzero(env.step(scores)[4]["item_mask"]).tolist() == items


@pytest.mark.parametrize("noise", NOISE_LAWS)
def test_each_item_draws_its_own_noise_around_its_mean(noise):
    paid = item_rewards(top_k(1500, noise=noise), [[0, 0, 0, 1, 1]] * 1500)[:, 3:]
    assert np.all(np.abs(paid.mean(axis=0) - MEANS[3:]) <= 4 * paid.std(axis=0) / 1500**0.5 + 1e-9)
    if noise != "none":
        assert abs(np.corrcoef(paid.T)[0, 1]) < 0.1


@pytest.mark.parametrize("schedule", sorted(set(regime_of()) - {"attack"}))
def test_each_schedule_changes_the_rewards_within_its_budget(schedule):
    keywords = {"budget": 5} if regime_of()[schedule] == "corrupted" else {}
    env = top_k(schedule=schedule, schedule_options=OPTIONS.get(schedule), noise="none", **keywords)
    best = np.tile([0, 1, 0, 1, 0], (60, 1))
    changes = np.abs(item_rewards(env, best) - best * MEANS).max(axis=1).sum()
    assert changes > 0.1
    if "budget" in keywords:
        assert changes - 1e-9 <= env.unwrapped.corruption_spent <= 5
        assert env.unwrapped.regret == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("schedule", ["attack", lambda reward: 0])
def test_a_schedule_for_one_arm_is_refused_with_the_reason(schedule):
    with pytest.raises(ValueError, match=r"attacks one arm.*Use flip"):
        top_k(schedule=schedule, budget=5)


def test_a_function_sees_each_earlier_set():
    actions = np.tile(ACTIONS, (18, 1))  # more rounds than the history has room for at first
    played = np.nonzero(actions)[1].reshape(-1, 2)

    def punish(t, means, past_actions):
        assert np.array_equal(past_actions, played[:t])
        means[past_actions[-1:]] = 0
        return means

    paid = item_rewards(top_k(len(actions), schedule=punish, noise="none"), actions)
    assert np.allclose(paid[1:], actions[1:] * (1 - actions[:-1]) * MEANS)


class Silences(RewardAttack):
    def corrupt(self, round, context, arm, reward):
        return 0.0 if arm == 1 else reward


def test_a_class_sees_the_set_in_play_and_an_attack_each_item():
    expected = ACTIONS * MEANS / np.maximum(1, ACTIONS.cumsum(axis=1))
    assert item_rewards(top_k(schedule=Halves, noise="none")) == pytest.approx(expected)
    attacked = top_k(schedule=Silences, noise="none", budget=60)
    assert item_rewards(attacked) == pytest.approx(ACTIONS * MEANS * [1, 0, 1, 1, 1])


@pytest.mark.parametrize("keywords", [{"gap": 0.25}, {"means": "uniform"}])
@pytest.mark.parametrize("redraw", [False, True])
def test_redraw_moves_the_best_set_and_the_accounts_follow(keywords, redraw):
    env, best_sets = top_k(arms=5, redraw=redraw, **keywords), set()
    for seed in range(12):
        env.reset(seed=seed)
        means = np.ravel(env.unwrapped.means)
        best_sets.add((SETS @ means).argmax())
        env.step(SETS[0])
        regret = (SETS @ means).max() - SETS[0] @ means
        assert [env.unwrapped.regret, env.unwrapped.dynamic_regret] == pytest.approx([regret] * 2)
        if "gap" in keywords:
            assert np.sort(means) - means.min() == pytest.approx([0, 0, 0, 0.25, 0.25])
    assert (len(best_sets) > 1) == redraw


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_the_picture_depends_on_each_played_item(mode):
    env, pictures = top_k(render_mode=mode, means=[0.5] * 5, noise="none"), []
    for action in SETS[[0, 0, 1]]:
        item_rewards(env, [action])
        pictures.append(env.render())
    assert np.array_equal(pictures[0], pictures[1])
    assert not np.array_equal(pictures[0], pictures[2])


@pytest.mark.parametrize("k", [0, -1, 5, 6, 1.5, "2", True])
def test_a_bad_k_is_refused(k):
    for make in (top_k, lambda k: bbw_gym.Problem(5, k=k)):
        with pytest.raises((TypeError, ValueError), match=r"^k must"):
            make(k=k)


@pytest.mark.parametrize(
    "action", [1, [0, 1], [[1, 1, 0, 0, 0]], [1, 1, 0, 0, np.nan], [np.inf] * 5, ["a"] * 5, None]
)
def test_a_bad_action_changes_nothing(action):
    env, twin = top_k(noise="beta").unwrapped, top_k(noise="beta").unwrapped
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match="5 finite scores"):
        env.step(action)
    assert [env.step(each)[1:4] for each in ACTIONS] == [twin.step(each)[1:4] for each in ACTIONS]
    assert env.regret == twin.regret


def test_ppo_learns_the_best_set():
    sb3, env = extra("stable_baselines3"), top_k(64, means=[0.1, 0.1, 0.9, 0.1, 0.9])
    options = {"gamma": 0, "n_steps": 128, "n_epochs": 2, "learning_rate": 0.01, "device": "cpu"}
    model = sb3.PPO("MlpPolicy", env, seed=0, **options).learn(640)
    observation, _ = env.reset(seed=0)
    for _ in range(64):
        env.step(model.predict(observation)[0])
    assert env.unwrapped.regret < 64 * 0.96 / 2  # half of what random play has


def test_gymnasium_makes_a_vector_env_where_ours_refuses():
    with pytest.raises((TypeError, ValueError), match="single arms"):
        bbw_gym.make_vec("BBW-TopK-v0", 2)
    envs = gym.make_vec("BBW-TopK-v0", 2, "sync", means=MEANS, k=2, noise="none")
    envs.reset(seed=0)
    assert envs.step(SETS[:2])[1] == pytest.approx(SETS[:2] @ MEANS)


def test_an_action_with_labels_is_read_by_them():
    means = pd.Series({"a": 0.1, "b": 0.2, "c": 0.8, "d": 0.9})
    env = gym.make("BBW-TopK-v0", means=means, k=2)
    env.reset(seed=0)
    info = env.step(pd.Series({"d": 1, "c": 1, "b": 0, "a": 0}))[4]
    assert (info["item_mask"].tolist(), env.unwrapped.regret) == ([False, False, True, True], 0)
