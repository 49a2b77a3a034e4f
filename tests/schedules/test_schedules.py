import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbw_gym
from bbw_gym.experiments.runs.loop import run_episode
from bbw_gym.schedules.catalogue import regime_of
from helpers import SMALL, small, steps

MEANS = np.array([0.25, 0.375, 0.75])
MIRROR = 1 - MEANS


def mirror(round, means, past_actions):
    return means.max() + means.min() - means


def tables(schedule, actions, **keywords):
    """The means in force in each round, read through noiseless full information."""
    keywords |= {"means": MEANS, "graph": "full-information", "noise": "none"}
    env = gym.make("BBW-Graph-v0", schedule=schedule, horizon=len(actions), **keywords)
    env.reset(seed=0)
    return np.array([env.step(action)[4]["side_rewards"] for action in actions])


def mirrored(schedule, actions, **keywords):
    rows = tables(schedule, actions, **keywords)
    flipped = (rows == MIRROR).all(axis=1)
    assert (rows[~flipped] == MEANS).all()
    return np.flatnonzero(flipped).tolist()


def test_front_bursts_and_random_mirror_as_many_rounds():
    assert mirrored("front", [0] * 200, budget=10.4) == list(range(20))
    assert mirrored("bursts", [0] * 200, budget=10.4) == [t for t in range(200) if t % 20 < 2]
    scattered = mirrored("random", [0] * 2000, budget=100.4)
    assert len(scattered) == 200
    assert np.histogram(scattered, 4, (0, 2000))[0] == pytest.approx([50] * 4, abs=20)


def test_targeted_waits_for_ninety_of_the_last_hundred():
    actions = [2] * 100 + [0] * 100 + [2] * 100
    assert mirrored("targeted", actions, budget=12) == [*range(90, 111), 290, 291, 292]


def test_attack_hits_only_a_played_best_arm_and_pays_only_for_that():
    rows = tables("attack", [0, 2, 1, 2, 2], budget=1.2)
    assert rows[:, 2].tolist() == [0.75, 0.25, 0.75, 0.25, 0.75]
    assert (rows[:, :2] == MEANS[:2]).all()


def test_phases_grow_geometrically():
    shifts = [0.25 * (-1) ** n for n in range(9) for _ in range(math.ceil(1.6**n))]
    assert np.array_equal(tables("phases", [0] * len(shifts)), np.add.outer(shifts, MEANS))
    low_first = tables("phases", [0] * len(shifts), schedule_options={"first": "low"})
    assert np.array_equal(low_first, np.add.outer(np.negative(shifts), MEANS))


def test_switch_mirrors_the_first_twentieth():
    assert mirrored("switch", [0] * 200) == list(range(10))


def test_drift_follows_the_cosine():
    w = (1 + np.cos(2 * np.pi * np.arange(100) / 40))[:, np.newaxis] / 2
    assert tables("drift", [0] * 100) == pytest.approx(w * MEANS + (1 - w) * MIRROR)


def test_adaptive_punishes_the_last_block():
    actions = [2] * 100 + [0] * 100 + [0, 2] * 50 + [2] * 100 + [0]
    assert mirrored("adaptive", actions) == [*range(100, 200), 400]


def test_a_table_sets_the_arms_and_the_horizon_and_is_replayed_in_order():
    table = [[10, 0]] * 50 + [[0, 10]] * 50
    options = {"schedule": "table", "schedule_options": {"table": table}}
    env = gym.make("BBW-MAB-v0", reward_range=(0, 10), **options)
    env.reset(seed=0)
    outcomes = [env.step(action) for action in [0] * 50 + [1] * 50]
    assert {outcome[1] for outcome in outcomes} == {10}
    assert outcomes[-1][3]
    assert env.unwrapped.regret == -500


def test_a_callable_sees_the_round_the_clean_means_and_only_past_actions():
    def echo(round, means, past_actions):
        assert (means.tolist(), past_actions.tolist()) == (MEANS.tolist(), [2, 1][:round])
        means[0] = round / 4
        return means

    assert tables(echo, [2, 1, 0])[:, 0].tolist() == [0, 0.25, 0.5]


def test_a_parameter_named_rng_gets_the_episodes_stream():
    env = gym.make("BBW-MAB-v0", arms=2, noise="none", schedule=lambda t, m, _, rng: rng.random(2))

    def rewards(seed):
        env.reset(seed=seed)
        return [env.step(0)[1] for _ in range(3)]

    assert rewards(0) == rewards(0)
    assert len({*rewards(0), *rewards(1)}) == 6


@pytest.mark.parametrize("kind", SMALL)
def test_a_callable_gives_what_the_named_schedule_gives(kind):
    worlds = {
        name: small(kind, 1100, schedule=s, budget=20.1) for name, s in enumerate(["front", mirror])
    }
    final = bbw_gym.compare(worlds, ["ucb1"], seeds=1, jobs=1, progress=False).final()
    assert final.iloc[0, 3:].tolist() == pytest.approx(final.iloc[1, 3:].tolist())


@pytest.mark.parametrize("kind", SMALL)
@pytest.mark.parametrize("schedule", regime_of())
def test_every_schedule_runs_in_every_world_fused_and_stepped(kind, schedule):
    options = {}
    if schedule == "table":
        options["table"] = np.multiply.outer(np.linspace(0, 1, 1500), small(kind).unwrapped.means)
    env = small(kind, 1500, schedule=schedule, schedule_options=options)
    fused = run_episode(env, bbw_gym.make_agent("bobw", env, 0), 0)
    changed = [
        env.unwrapped.simulator.changed for _ in steps(env, bbw_gym.make_agent("bobw", env, 0))
    ]
    assert np.array_equal(fused, env.unwrapped.curve)
    assert any(changed)


@pytest.mark.parametrize("schedule", ["front", "bursts", "random", "targeted", "attack", mirror])
@given(
    means=st.lists(st.integers(0, 100), min_size=2, max_size=5, unique=True),
    budget=st.floats(0, 60),
    horizon=st.integers(1, 250),
    seed=st.integers(0, 99),
)
def test_no_corruption_schedule_overspends(schedule, means, budget, horizon, seed):
    means = np.array(means) / 100
    keywords = {"graph": "full-information", "noise": "none", "horizon": horizon}
    env = gym.make("BBW-Graph-v0", means=means, schedule=schedule, budget=budget, **keywords)
    env.reset(seed=seed)
    actions = np.where(np.random.default_rng(seed).random(horizon) < 0.95, means.argmax(), 0)
    spent = sum(np.abs(env.step(action)[4]["side_rewards"] - means).max() for action in actions)
    assert env.unwrapped.corruption_spent == pytest.approx(spent)
    assert env.unwrapped.corruption_spent <= budget
    if schedule in ("front", "bursts", "random"):  # these spend all that they can
        assert spent > min(budget, horizon * np.ptp(means)) - np.ptp(means) - 1e-9


@pytest.mark.parametrize(
    ("kind", "keywords", "message"),
    [
        ("mab", {"schedule": "table"}, "needs schedule_options"),
        ("mab", {"schedule": "table", "schedule_options": {"table": [[0.5] * 3]}}, "x 4 arms"),
        ("mab", {"schedule": "table", "schedule_options": {"table": [[0.5] * 4]}}, "too few"),
        (
            "mab",
            {"schedule": "table", "schedule_options": {"table": [[2] * 4] * 9}},
            "reward_range",
        ),
        ("linear", {"schedule": "table", "schedule_options": {"table": np.eye(6)}}, "not affine"),
        ("linear", {"schedule": lambda t, m, _: m ** (t + 1)}, "round 1 are not affine"),
        ("mab", {"schedule": lambda t, m, _: m + t}, r"round 1, the schedule's means\[0\]"),
        ("mab", {"schedule": lambda t, m, _: m[:2]}, "must have the shape"),
        ("mab", {"schedule": lambda t, m, _: None}, "must have the shape"),
        ("mab", {"schedule": mirror, "regime": "stochastic"}, "has no schedule"),
        ("mab", {"schedule": "attack", "gap": 0}, "change nothing"),
    ],
)
def test_a_bad_schedule_is_refused(kind, keywords, message):
    def play():
        env = small(kind, 5, **keywords)
        list(steps(env, bbw_gym.make_agent("uniform", env, 0)))

    with pytest.raises(ValueError, match=message):
        play()
