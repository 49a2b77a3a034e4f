"""However a context's features are measured, the linear agents earn the same."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import specialist_transcriptions as plain
from bbw_agents.baselines.linear.feature_scales import FeatureScales
from bbw_agents.baselines.linear.regression import forget, regress
from bbw_gym import Problem, load_agent, make_agent
from helpers import extra, serve, steps

ROUNDS = 3000


def agent_for(name, rows, arms=3, bound=np.inf):
    box = gym.spaces.Box(-bound, bound, rows.shape[1:], np.float64)
    return make_agent(name, Problem(arms, observation_space=box), seed=0)


def play(agent, rows, labels):
    played = []
    for row, label in zip(rows, labels.tolist(), strict=True):
        played.append(agent.act(row))
        agent.update(played[-1], float(played[-1] == label))
    return np.array(played)


def wine(rounds=ROUNDS):
    rows, labels = extra("sklearn.datasets").load_wine(return_X_y=True)
    drawn = np.random.default_rng(0).integers(len(rows), size=rounds)
    return rows[drawn], labels[drawn]


def wine_table(factor=1):
    table = extra("sklearn.datasets").load_wine(as_frame=True).frame
    table.iloc[5, :-1] *= factor
    return gym.make("BBW-Dataset-v0", data=table, label="target", horizon=ROUNDS)


@pytest.mark.parametrize("name", ["linucb", "lints", "squarecb", "restarting", "bobw"])
def test_units_origins_and_loose_bounds_change_no_action(name):
    rows = np.random.default_rng(0).normal(size=(300, 3))
    labels = rows.argmax(axis=1)
    expected = play(agent_for(name, rows), rows, labels)
    assert np.mean(expected == labels) > 0.6
    for other, bound in [(rows * [1e-6, 1, 1e6], np.inf), (rows + 1.7e9, np.inf), (rows, 1e12)]:
        assert np.array_equal(play(agent_for(name, rows, bound=bound), other, labels), expected)


def wild_in(round, factor):
    return lambda rows: np.where(np.arange(len(rows))[:, None] == round, factor * rows, rows)


CHANGES = {
    "a small unit": lambda rows: rows * 0.001,
    "a wild first row": wild_in(0, 1e6),
    "a wild second row": wild_in(1, -1e6),
    "a wild later row": wild_in(500, 1e300),
    "a timestamp": lambda rows: np.c_[rows, 1.7e9 + 60 * np.arange(len(rows))],
}


@pytest.mark.parametrize("change", CHANGES)
def test_wine_is_learned_whatever_is_done_to_it(change):
    rows, labels = wine()
    rows = CHANGES[change](rows)
    assert np.mean(play(agent_for("linucb", rows), rows, labels) == labels) > 0.955


def test_a_wild_row_in_a_table_does_no_harm_though_rewards_come_late():
    env = wine_table(1000)
    agent = make_agent("linucb", env, seed=0)
    serve(env, agent, ROUNDS, delay=20)
    assert earned(env, agent.act) > 0.97


def earned(env, policy, rounds=500):
    observation, total = env.reset(seed=1)[0], 0.0
    for _ in range(rounds):
        observation, reward, *_ = env.step(policy(observation))
        total += reward
    return total / rounds


@pytest.mark.parametrize("wrap", [False, True], ids=["a wild row", "NormalizeObservation"])
def test_wine_is_learned_as_a_world(wrap):
    env = gym.wrappers.NormalizeObservation(wine_table()) if wrap else wine_table(1000)
    env = gym.wrappers.RecordEpisodeStatistics(env)
    list(steps(env, agent_for("linucb", np.zeros((1, 13)))))
    assert env.return_queue[0] / ROUNDS > 0.955


def hard_features(kind):
    rng = np.random.default_rng(0)
    if kind == "rare":
        category = rng.integers(30, size=ROUNDS)
        return 3 + 1e-4 * np.eye(30)[category], category % 2
    if kind == "heavy":
        rows = rng.standard_cauchy((ROUNDS, 3))
        return rows, 1 * (rows[:, 0] > rows[:, 1])
    rows = 1e-6 * rng.normal(size=(ROUNDS, 3))
    if kind == "rising":
        rows[:, 0] = np.arange(ROUNDS) % 600 - 300
    else:
        rows[:1000, 0] = 0
    return rows, 1 * (rows[:, 0] > 0)


@pytest.mark.parametrize("kind", ["rare", "heavy", "rising", "constant at first"])
def test_hard_features_are_learned(kind):
    rows, labels = hard_features(kind)
    right = play(agent_for("linucb", rows, arms=2), rows, labels) == labels
    assert right[-1000:].mean() > 0.93


def test_scales_move_as_their_transcription():
    rows = np.column_stack(
        [hard_features(kind)[0][:, 0] for kind in ("rare", "heavy", "rising", "constant")]
        + [np.arange(ROUNDS) % 2 * 1e9, np.arange(ROUNDS)]
    )
    rows[0, 0], rows[700, 4] = 1e9, 5
    box = gym.spaces.Box(np.array([-1e9] * 4 + [0, 0]), np.full(6, 1e9), dtype=np.float64)
    scales, twins = FeatureScales(box), list(map(plain.Feature, box.low, box.high))
    for row in rows:
        moved = list(map(plain.Feature.moves, twins, row))
        assert (scales.observe(row) & scales.moved).tolist() == moved
    assert scales.origin.tolist() == [twin.origin for twin in twins]
    assert scales.unit.tolist() == [twin.unit for twin in twins]


def test_flags_are_read_as_they_are():
    scales, x = FeatureScales(gym.spaces.Box(0, 1, (3,))), np.zeros(3)
    for row in 1.0 * (np.random.default_rng(0).random((200, 3)) < [0.02, 0.5, 0.98]):
        scales.read(row, x)
        assert np.array_equal(x, row)
        assert not scales.observe(row)


def test_forgetting_a_feature_is_ridge_regression_with_its_past_at_zero():
    rng = np.random.default_rng(0)
    rows, targets = rng.random((40, 4)), rng.random(40)
    theta, root, work = np.zeros(4), 2 * np.eye(4), np.zeros((2, 4))
    for t in range(40):
        if t == 25:
            forget(theta, root, 1, 2.0, work)
        regress(theta, root, rows[t], targets[t], work)
    rows[:25, 1] = 0
    inverse = np.linalg.inv(np.eye(4) / 4 + rows.T @ rows)
    assert np.allclose(root.T @ root, inverse)
    assert np.allclose(theta, inverse @ rows.T @ targets)


@pytest.mark.parametrize("moment", [0, 3, 100])
def test_choosing_and_saving_change_nothing_that_is_learned(moment, tmp_path):
    rows, labels = wine(300)
    agent, twin = agent_for("linucb", rows), agent_for("linucb", rows)
    play(agent, rows[:moment], labels[:moment]), play(twin, rows[:moment], labels[:moment])
    for _ in range(20):
        agent.act(rows[0]), twin.act(1e6 * rows[1])
    twin.save(tmp_path / "a")
    rest = rows[moment:], labels[moment:]
    assert np.array_equal(play(load_agent(tmp_path / "a"), *rest), play(agent, *rest))


def test_an_agent_from_format_1_keeps_the_scales_of_its_bounds(tmp_path):
    fixtures = Path(__file__).parents[2] / "fixtures"
    load_agent(fixtures / "agents-format-1" / "contextual.linucb").save(tmp_path / "a")
    scales, x = load_agent(tmp_path / "a").algorithm.model.scales, np.zeros(3)
    for row in np.random.default_rng(0).normal(0, 5, (20, 3)):
        scales.observe(row)
        scales.read(row, x)
        assert np.array_equal(x, row)
