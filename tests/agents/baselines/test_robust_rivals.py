"""What is particular to the rivals for corruption and change. test_rivals.py has their rules."""

import itertools

import numpy as np
import pytest

import robust_transcriptions as plain
from bbw_gym import Problem, load_agent, make_agent
from bbw_gym.agent.loading import migrated, restored
from helpers import mean_regret, small, steps


@pytest.mark.parametrize(
    ("name", "transcription", "parameters"),
    [
        ("oful", plain.oful, {}),
        ("oful", plain.oful, {"radius": 1, "ridge": 3}),
        ("cw-oful", plain.cw_oful, {"ridge": 0.5, "budget": 30}),
        ("cw-oful", plain.cw_oful, {"radius": 1.5, "alpha": 0.2}),
    ],
)
def test_oful_follows_its_rule_on_fresh_arms_and_raw_rewards(name, transcription, parameters):
    problem = Problem(6, arm_features=3, reward_range=(-3, 2), horizon=150)
    rng = np.random.default_rng(0)
    rounds = rng.uniform(-1, 1, (151, 6, 3))
    agent = make_agent(name, problem, seed=0, **parameters)
    twin = transcription(problem, rounds[0], **parameters)
    expected = next(twin)
    for features, following in itertools.pairwise(rounds):
        arm = agent.act(features)
        assert agent.probabilities == pytest.approx(expected)
        rewards = features @ [0.5, -0.3, 0.1] + rng.uniform(-1, 1)
        agent.update(arm, rewards[arm])
        expected = twin.send((arm, 1 - rewards, following))


def test_cw_oful_takes_alpha_or_budget():
    with pytest.raises(ValueError, match="either alpha or budget"):
        make_agent("cw-oful", Problem(2, arm_features=2), alpha=0.2, budget=10)


def test_oful_fits_a_late_reward_to_the_features_that_earned_it():
    agent = make_agent("oful", Problem(2, arm_features=2), seed=0)
    early = agent.decide([[2, 0], [0, 0]])
    agent.decide([[0, 5], [0, 1]])
    agent.settle(early.id, 1.0)
    assert agent.algorithm.theta == pytest.approx([2 / (1 + 4), 0])


@pytest.mark.parametrize(("repeats", "rate"), [(1, 1.0), (10, 2.0)])
def test_ftpl_plays_and_counts_by_the_papers_integral(repeats, rate):
    agent = make_agent("ftpl", Problem(3), seed=0, repeats=repeats, rate=rate)
    ftpl = agent.algorithm
    ftpl.losses[:], ftpl.round = [7, 5, 9], 16
    expected = plain.ftpl_probabilities(ftpl.losses, 16, rate)
    arms, counts = np.transpose([(agent.act(), ftpl.count) for _ in range(6000)])
    for arm, p in enumerate(expected):
        assert np.mean(arms == arm) == pytest.approx(p, abs=0.02)
        assert counts[arms == arm].mean() == pytest.approx(1 / p, rel=0.1)
        assert counts[arms == arm].var() == pytest.approx((1 - p) / p**2 / repeats, rel=0.3)


def test_ftpl_weights_a_late_loss_by_its_own_decisions_count():
    agent = make_agent("ftpl", Problem(5), seed=0, repeats=10)
    decisions = [(agent.decide(), agent.algorithm.count) for _ in range(6)]
    expected = np.zeros(5)
    for ticket, count in decisions:
        agent.settle(ticket.id, 0.25)
        expected[ticket.action] += 0.75 * count
    assert len({count for _, count in decisions}) > 1
    assert agent.algorithm.losses == pytest.approx(expected)
    assert agent.algorithm.round == 7


def test_barbar_weights_a_reward_from_an_earlier_epoch_by_its_own_probability():
    env = small("mab", 300, gap=0.9)
    agent = make_agent("barbar", env, seed=0, scale=0.001)
    early = agent.decide()
    list(steps(env, agent))
    barbar, before = agent.algorithm, agent.algorithm.rewards.copy()
    assert barbar.distribution[early.action] != pytest.approx(0.25)
    agent.settle(early.id, 1.0)
    assert barbar.rewards - before == pytest.approx(4 / barbar.length * np.eye(4)[early.action])


def test_a_window_keeps_no_trace_of_a_wild_reward():
    agent = make_agent("sw-ucb", Problem(2, reward_range=(-1e30, 1)), seed=0, window=10, xi=100)
    for round in range(30):
        agent.update(agent.act(), -1e30 if round == 1 else -1e10)
    window = agent.algorithm
    assert window.losses == pytest.approx(1e-20 * window.counts, rel=1e-6, abs=0)


@pytest.mark.parametrize("name", ["sw-ucb", "d-ucb", "exp3.s"])
def test_a_change_is_followed(name):
    env = small("mab", 20_000, schedule="switch", schedule_options={"share": 0.5})
    assert mean_regret(env, name, 2) < 0  # it beats every fixed arm


@pytest.mark.parametrize("name", ["sw-ucb", "d-ucb", "exp3.s", "barbar"])
def test_without_a_horizon_it_plans_for_100_000_rounds(name):
    def actions(horizon):
        agent = make_agent(name, Problem(3, horizon=horizon), seed=0)
        return list(steps(small("mab", 400, arms=3, noise="beta"), agent))

    assert actions(None) == actions(100_000) != actions(2)


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("oful", "radius", -1),
        ("oful", "ridge", 0),
        ("oful", "delta", 2),
        ("cw-oful", "alpha", 0),
        ("cw-oful", "budget", np.nan),
        ("barbar", "scale", 0),
        ("sw-ucb", "window", 10**9),
        ("sw-ucb", "changes", 0),
        ("d-ucb", "gamma", 1.5),
        ("exp3.s", "gamma", 0),
        ("ftpl", "repeats", 0.5),
    ],
)
def test_a_bad_parameter_is_refused_by_name(name, parameter, value):
    with pytest.raises(ValueError, match=f"^{parameter} must"):
        make_agent(name, Problem(3, features=np.eye(3)), **{parameter: value})


@pytest.mark.parametrize(
    ("name", "ruler", "idle"),
    [
        ("epsilon-greedy", {"epsilon": 0.1}, {"scale": 2}),
        ("epsilon-greedy", {"epsilon": 0}, {"scale": 1.0}),  # which is the default
        ("tsallis-inf", {"estimator": "iw"}, {"threshold": 2}),
        ("squarecb", {"scale": 0}, {"ridge": 2}),
        ("exp3.s", {"gamma": 1.0}, {"alpha": 0.1}),
        ("sw-ucb", {"window": 1}, {"xi": 0.1}),
        *((name, {"noise": 0}, {"delta": 0.1}) for name in ("oful", "cw-oful")),
        ("sw-ucb", {"window": 5}, {"changes": 2}),
        ("d-ucb", {"gamma": 0.9}, {"changes": 2}),
        ("exp3.s", {"gamma": 0.1}, {"changes": 2}),
        *(("oful", {"radius": 1}, {each: 0.1}) for each in ("noise", "norm", "delta")),
        *(("cw-oful", {"radius": 1}, {each: 0.1}) for each in ("noise", "norm", "delta")),
    ],
)
def test_a_parameter_that_would_have_no_effect_is_refused(name, ruler, idle, tmp_path):
    problem = Problem(3, arm_features=2)
    with pytest.raises(ValueError, match=f"with {min(ruler)}.*{min(idle)}.* no effect"):
        make_agent(name, problem, **ruler, **idle)
    make_agent(name, problem, **idle)
    make_agent(name, problem, **ruler).save(tmp_path / "agent")
    load_agent(tmp_path / "agent")


def test_a_scale_that_the_graph_leaves_with_no_effect_is_refused():
    problem = Problem(3, graph=np.ones((3, 3), bool), horizon=1000)
    with pytest.raises(ValueError, match=r"a scale of up to 0\.141 has no effect"):
        make_agent("adaptive-exp3-g", problem, scale=0.14)
    assert make_agent("adaptive-exp3-g", problem, scale=0.15).algorithm.rate_rule.c > 1


def test_a_released_file_opens_although_it_holds_a_parameter_with_no_effect():
    saved = make_agent("epsilon-greedy", Problem(3), epsilon=0.1).as_saved()
    saved.parameters["scale"] = 2.0
    assert restored(migrated(saved, 2), None).recipe == ("epsilon-greedy", {"epsilon": 0.1})
