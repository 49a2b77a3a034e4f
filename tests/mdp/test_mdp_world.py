"""The MDP world. The tests of all worlds give its ids to both env checkers."""

import itertools
import time

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import bbw_gym
from bbw_gym.schedules import RewardAttack
from bbw_gym.schedules.catalogue import regime_of
from bbw_gym.worlds.simulation.noise import NOISE_LAWS
from bbw_gym.wrappers import RecordRegret
from helpers import Halves
from mdp_helpers import MEANS, TRANSITIONS, mdp, play
from mdp_transcriptions import action_values, best_value, policy_value

pytestmark = pytest.mark.usefixtures("uncompiled")
POLICY = np.array([[1, 0, 0], [0, 0, 1], [1, 0, 1]])
BEST = action_values(TRANSITIONS, MEANS, 3).argmax(axis=2)
TABLE = np.random.default_rng(1).random((60, 3, 2))
REFUSED = ["attack", "targeted", "flip", "target", "top-n"]
OPTIONS = {"table": {"table": TABLE}, "adaptive": {"block": 10}}


def tables_of(env):
    truth = env.unwrapped.instance.mdp
    return truth.transitions, np.reshape(env.unwrapped.means, (truth.states, truth.actions))


def mean_measures(env, policy):
    """The exact means of the three regrets. Seeds are tried until every run has been met."""
    world, runs = env.unwrapped, {}
    for seed in range(3000):
        states, actions, _ = play(env, policy, seed)
        chance = TRANSITIONS[states[:, :-1], actions[:, :-1], states[:, 1:]].prod()
        measures = world.regret, world.observed_regret, world.dynamic_regret
        assert runs.setdefault(states.tobytes(), (chance, measures))[1] == measures
        chances, found = zip(*runs.values(), strict=True)
        if sum(chances) > 1 - 1e-9:
            return np.array(chances) @ found
    raise AssertionError("some possible runs never happen")


@pytest.mark.parametrize("policy", [POLICY, BEST, 1 - BEST])
@pytest.mark.parametrize("regime", ["stochastic", "corrupted", "adversarial"])
def test_the_mean_regret_of_a_fixed_policy_is_that_of_dynamic_programming(regime, policy):
    clean, table = np.array([8 * MEANS - 2] * 2), 8 * TABLE[:2] - 2
    changes = {"schedule": lambda t, means, past_actions: table[t]}
    keywords = {"stochastic": {}, "corrupted": {**changes, "budget": 2}, "adversarial": changes}
    env = mdp(2, means=clean[0], reward_range=(-2, 6), **keywords[regime])
    in_force = clean if regime == "stochastic" else table
    judged = in_force if regime == "adversarial" else clean

    def regret(means):
        return best_value(TRANSITIONS, means, 3) - policy_value(
            TRANSITIONS, means, np.eye(2)[policy]
        )

    expected = regret(judged.sum(axis=0)), regret(in_force.sum(axis=0)), sum(map(regret, judged))
    assert mean_measures(env, policy) == pytest.approx(expected, abs=1e-9)


def test_river_swim_has_its_published_values():
    transitions, means = tables_of(env := mdp(1, mdp="river-swim"))
    assert best_value(transitions, means, 20) == pytest.approx(3.397264, abs=5e-7)
    uniform = policy_value(transitions, means, np.full((20, 6, 2), 0.5))
    assert uniform == pytest.approx(0.043789, abs=5e-7)
    assert play(env, np.zeros((20, 6), int))[2].sum() == pytest.approx(0.1)
    assert env.unwrapped.regret == pytest.approx(3.397264 - 0.1, abs=5e-7)


def test_only_one_way_down_the_deep_sea_finds_the_prize():
    env, returns = mdp(1, mdp="deep-sea", steps=4), []
    for actions in itertools.product(range(2), repeat=4):
        returns.append(play(env, np.tile(actions, (16, 1)).T)[2].sum())
        assert env.unwrapped.regret == pytest.approx(0.99 - returns[-1], abs=1e-9)
    assert max(returns) == pytest.approx(0.99)
    assert sorted(returns)[-2] == pytest.approx(0)
    assert best_value(*tables_of(mdp(mdp="deep-sea")), 10) == pytest.approx(0.99)


def test_the_next_states_follow_the_transitions():
    states, actions, _ = play(env := mdp(1500), POLICY)
    counts = np.zeros(TRANSITIONS.shape)
    np.add.at(counts, (states[:, :-1], actions[:, :-1], states[:, 1:]), 1)
    expected = counts.sum(axis=2, keepdims=True) * TRANSITIONS
    assert np.all(np.abs(counts - expected) <= 4 * np.sqrt(expected * (1 - TRANSITIONS)))
    assert np.array_equal(env.unwrapped.pulls, np.bincount((2 * states + actions).ravel()))


@pytest.mark.parametrize("noise", NOISE_LAWS)
def test_each_reward_has_its_pairs_mean(noise):
    states, actions, rewards = play(mdp(500, noise=noise), POLICY)
    for pair in np.unique(2 * states + actions):
        paid = rewards[2 * states + actions == pair]
        assert abs(paid.mean() - MEANS.flat[pair]) <= 4 * paid.std() / len(paid) ** 0.5 + 1e-9
        assert (paid.std() > 1e-9) == (noise != "none")


@pytest.mark.parametrize("world", [{}, {"mdp": "river-swim"}, {"mdp": "deep-sea", "steps": 3}])
def test_gymnasium_accepts_the_named_mdps_and_a_users_own(world):
    check_env(mdp(**world).unwrapped)


def test_a_seed_begins_a_run_and_a_plain_reset_its_next_episode():
    env = mdp(3, noise="beta")
    first, world = play(env, POLICY), env.unwrapped
    regret = world.regret
    assert (world.round, len(set(first[2][:, 0]))) == (3, 3)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    assert env.reset()[0].tolist() == [0, 0]
    assert (world.round, world.regret, world.finished_curve.regret[-1]) == (0, 0, regret)
    ends = [env.step(0)[2:4] for _ in range(3)]
    assert ends == [(False, False), (False, False), (True, False)]
    with pytest.raises(gym.error.ResetNeeded, match="last step"):
        env.step(0)
    env.reset(), env.reset()  # an episode without a step does not count
    assert world.round == 1
    env.step(0)
    assert np.array_equal(play(env, POLICY), first)
    assert not np.array_equal(play(env, POLICY, seed=1), first)


@pytest.mark.parametrize("schedule", [None, lambda t, means, past_actions: means])
def test_the_unplayed_steps_of_an_episode_earn_the_lowest_reward(schedule):
    env, values = mdp(2, schedule=schedule), action_values(TRANSITIONS, MEANS, 3)
    env.reset(seed=0)
    state = env.step(0)[0][1]
    env.reset()
    lost = values[0, 0].max() - values[0, 0, 0] + values[1, state].max()
    assert (env.unwrapped.round, env.unwrapped.regret) == (1, pytest.approx(lost))
    env.step(0), env.reset()
    assert (env.unwrapped.round, env.unwrapped.finished_curve.round[-1]) == (0, 2)


@pytest.mark.parametrize("redraw", [False, True])
def test_redraw_moves_the_means_and_the_accounts_follow(redraw):
    env, seen = mdp(3, mdp="generated", redraw=redraw), set()
    for seed in range(4):
        env.reset(seed=seed)
        transitions, means = tables_of(env)
        seen.add(means.tobytes())
        values = action_values(transitions, means, 6)
        states, actions, _ = play(env, np.zeros((6, 8), int), seed)
        gaps = (values.max(axis=2, keepdims=True) - values)[range(6), states, actions]
        assert env.unwrapped.regret == pytest.approx(gaps.sum())
    assert len(seen) == (4 if redraw else 1)


@pytest.mark.parametrize("schedule", sorted(set(regime_of()) - set(REFUSED)))
def test_each_schedule_changes_the_rewards_within_its_budget(schedule):
    keywords = {"budget": 5} if regime_of()[schedule] == "corrupted" else {}
    options = OPTIONS.get(schedule)
    env = mdp(60, schedule=schedule, schedule_options=options, noise="none", **keywords)
    states, actions, rewards = play(env, BEST)
    changes = np.abs(rewards - MEANS[states, actions]).max(axis=1).sum()
    assert changes > 0.1
    if "budget" in keywords:
        assert changes - 1e-9 <= env.unwrapped.corruption_spent <= 5
        assert env.unwrapped.regret == pytest.approx(0, abs=1e-9)


class Silences(RewardAttack):
    def corrupt(self, round, context, arm, reward):
        return 0.0


@pytest.mark.parametrize("schedule", [*REFUSED, lambda reward: 0, Silences])
def test_a_schedule_that_answers_an_arm_is_refused_with_the_reason(schedule):
    with pytest.raises(ValueError, match="means are set before each episode"):
        mdp(schedule=schedule, budget=5)


def test_a_function_sees_the_table_of_means_and_the_visited_pairs():
    states, actions, _ = play(mdp(1030), POLICY)
    pairs = 2 * states + actions  # of more episodes than the history has room for at first

    def punish(t, means, past_actions):
        assert means.shape == MEANS.shape
        assert np.array_equal(past_actions, pairs[:t])
        means.flat[past_actions[-1:].ravel()] = 0
        return means

    rewards = play(mdp(1030, schedule=punish, noise="none"), POLICY)[2]
    is_new = (pairs[1:, :, np.newaxis] != pairs[:-1, np.newaxis]).all(axis=2)
    assert rewards[1:] == pytest.approx(is_new * MEANS.flat[pairs[1:]])


def test_a_class_sees_the_pairs_of_the_last_episode():
    states, actions, rewards = play(mdp(schedule=Halves, noise="none"), POLICY)
    pairs = 2 * states + actions
    assert rewards[1:] == pytest.approx(
        MEANS.flat[pairs[1:]] / (1 + (pairs[1:] == pairs[:-1, 1:2]))
    )


@pytest.mark.parametrize("table", [TABLE, TABLE.reshape(60, 6)])
def test_a_table_is_replayed_an_episode_a_row(table):
    env = mdp(60, schedule="table", schedule_options={"table": table}, noise="none")
    states, actions, rewards = play(env, POLICY)
    assert rewards == pytest.approx(TABLE[np.arange(60)[:, np.newaxis], states, actions])


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_the_picture_depends_on_what_was_played(mode):
    env, pictures = mdp(2, render_mode=mode), []
    env.reset(seed=0), env.render(), env.step(0), env.render()
    for policy in (POLICY, POLICY, 1 - POLICY):
        play(env, policy)
        pictures.append(env.render())
    assert np.array_equal(pictures[0], pictures[1])
    assert not np.array_equal(pictures[0], pictures[2])


def test_the_regret_of_the_run_so_far_is_recorded_at_each_episodes_end():
    env = RecordRegret(mdp(2))
    for seed in (0, None):
        env.reset(seed=seed)
        *early, last = (env.step(0)[4] for _ in range(3))
        assert early == [{}, {}]
        assert last["regret"] == pytest.approx(env.unwrapped.regret)
        assert last["regret"] > 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"transitions": 0.9 * TRANSITIONS}, "must be 1"),
        ({"transitions": 2 * TRANSITIONS - 1 / 3}, "negative"),
        ({"transitions": TRANSITIONS * np.nan}, "nan"),
        ({"transitions": TRANSITIONS.swapaxes(0, 1)}, r"shape is \(2, 3, 3\)"),
        ({"transitions": np.broadcast_to(0.0, (10**4, 9, 10**4))}, "shape"),
        ({"means": MEANS.ravel()}, "shape"),
        ({"means": MEANS + 1}, "reward_range"),
        ({"steps": None}, "needs transitions, means and steps"),
        ({"steps": 0}, "steps"),
        ({"steps": 10**9}, "past the limit"),
        ({"states": 3}, "states"),
        ({"mdp": "river"}, "river-swim"),
        ({"mdp": "deep-sea", "states": 4}, "states"),
        ({"mdp": "deep-sea", "steps": 1000}, "past the limit"),
        ({"mdp": "river-swim", "states": 10**6}, "past the limit"),
        ({"mdp": "generated", "states": 5000, "steps": 1}, "past the limit"),
        ({"mdp": "generated", "actions": 1}, "actions"),
    ],
)
def test_a_bad_mdp_is_refused_at_once(keywords, message):
    start = time.process_time()
    with pytest.raises((TypeError, ValueError), match=message):
        mdp(**keywords)
    assert time.process_time() - start < 1


@pytest.mark.parametrize("action", [2, -1, 0.5, "a", None, [0, 1]])
def test_a_bad_action_changes_nothing(action):
    env, twin = mdp(noise="beta").unwrapped, mdp(noise="beta").unwrapped
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises((TypeError, ValueError), match="action"):
        env.step(action)
    assert [env.step(1)[1:4] for _ in range(3)] == [twin.step(1)[1:4] for _ in range(3)]


def test_gymnasium_makes_a_vector_env_where_ours_refuses():
    with pytest.raises((TypeError, ValueError), match="single arms"):
        bbw_gym.make_vec("BBW-MDP-v0", 2)
    envs = gym.make_vec("BBW-MDP-v0", 2, "sync", steps=2)
    envs.reset(seed=0)
    for _ in range(8):  # each episode is followed by a step that only resets
        envs.step(np.array([0, 1]))
    assert envs.get_attr("round") == (3, 3)


@pytest.mark.parametrize(("limit", "regret"), [(1, 7.5), (2, 5.0), (3, 2.5), (4, 2.5)])
def test_a_time_limit_ends_each_episode_and_not_the_run(limit, regret):
    class Stays:
        def __init__(self, problem, seed):
            pass

        def act(self, observation):
            return int(observation[0] > 0)

        def update(self, action, reward, info):
            pass

    class Runs(Stays):
        def run(self, env):
            for _ in range(5):
                observation, ended = env.reset()[0], False
                while not ended:
                    observation, _, *ends, _ = env.step(self.act(observation))
                    ended = any(ends)

    tables = {"transitions": np.ones((1, 2, 1)), "means": [[0.0, 0.5]], "steps": 3}
    env = gym.make("BBW-MDP-v0", **tables, horizon=5, max_episode_steps=limit)
    final = bbw_gym.compare(env, [Stays, Runs], seeds=1, jobs=1).final()
    assert final["round"].tolist() == [5, 5]
    assert final["regret"].tolist() == pytest.approx([regret] * 2)
