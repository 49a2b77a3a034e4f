import functools
import re

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box
from scipy import stats

import bbw_gym
from bbw_gym import Problem
from bbw_gym.evaluation.evaluate import evaluate
from bbw_gym.evaluation.weighting import weighted_mean
from bbw_gym.problem.policies import TablePolicies

MEANS = np.array([[0.7, 0.4, 0.2], [0.2, 0.3, 0.6]])
CHANCES = np.array([[0.6, 0.2, 0.2], [0.6, 0.3, 0.1]])
NAMES = np.array(["blue", "green", "red"])


def logged(rows=3000, chances=CHANCES, means=MEANS, seed=0):
    rng = np.random.default_rng(seed)
    context = rng.integers(2, size=rows)
    arms = (rng.random((rows, 1)) > np.cumsum(chances, axis=1)[context, :-1]).sum(axis=1)
    rewards = (rng.random(rows) < means[context, arms]) * 1.0
    propensities = np.array(chances)[context, arms]
    return pd.DataFrame(
        {"action": arms, "reward": rewards, "propensity": propensities, "x0": context * 1.0}
    )


def named(log):
    return log.assign(action=NAMES[log["action"]])


def rule(observation):
    return 2 if observation[0] else 0


class Stubborn:
    """Draws one arm and keeps to it."""

    def __init__(self, problem, seed):
        self.rng, self.arm, self.rounds = np.random.default_rng(seed), None, 0

    def act(self, observation, available=None):
        self.arm = int(self.rng.integers(3)) if self.arm is None else self.arm
        return self.arm if available is None or available[self.arm] else int(available.argmax())

    def update(self, action, reward, info=None):
        self.rounds += 1


class First(Stubborn):
    def act(self, observation):
        return 0


def test_the_formulas_on_a_log_worked_by_hand():
    log = pd.DataFrame(
        {"action": [0, 0, 1, 1], "reward": [1.0, 0, 0, 0], "propensity": [0.25, 0.75, 0.25, 0.75]}
    )
    row = evaluate(pd.concat([log] * 10, ignore_index=True), 0).loc[0]
    assert row["value"] == pytest.approx(4 / (4 + 4 / 3))
    assert row["effective"] == pytest.approx(10 * (4 + 4 / 3) ** 2 / (16 + 16 / 9))
    assert (row["logged"], row["method"], row["note"]) == (0.25, "weighting", "")


@pytest.mark.parametrize("wins", [0, 4, 50])
def test_equal_weights_give_the_beta_quantiles(wins):
    _, low, high, _ = weighted_mean(np.ones(200), (np.arange(200) < wins) * 1.0, (0, 1))
    assert low == pytest.approx(stats.beta.ppf(0.025, wins, 200.5 - wins) if wins else 0, abs=3e-4)
    assert high == pytest.approx(stats.beta.ppf(0.975, wins + 0.5, 200 - wins), abs=3e-4)


@pytest.mark.parametrize("sigma", [0, 1.5])
def test_the_interval_covers_rare_and_heavy_rewards(sigma):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        weights = np.where(rng.random(800) < 0.1, 10.0, 1.0)
        rewards = (rng.random(800) < 0.03) * rng.lognormal(-(sigma**2) / 2, sigma, 800)
        _, low, high, _ = weighted_mean(weights, rewards, (0, 1))
        covered += low <= 0.03 <= high
    assert 0.92 <= covered / 400 <= 0.99


def test_every_way_to_write_a_policy_agrees():
    class Classifier:
        def predict(self, frame):
            return np.where(frame["x0"] > 0, "red", "blue")

    class Regressor:
        def predict(self, frame):
            return MEANS[frame["x0"].astype(int)]

    def reusing(observation, out=np.zeros(3)):  # noqa: B008
        out[:] = np.eye(3)[rule(observation)]
        return out

    ways = [rule, Classifier(), Regressor(), reusing, lambda x: NAMES[rule(x)]]
    problem = bbw_gym.Problem(NAMES.tolist(), observation_space=Box(0, 1, (1,)))
    table = evaluate(named(logged()), ways, problem=problem)
    assert list(table.index) == ["rule", "Classifier", "Regressor", "reusing", "<lambda>"]
    assert table["value"].nunique() == 1
    assert table["low"].iloc[0] < 0.65 < table["high"].iloc[0] < 0.72
    arms = {"index": 2, "name": "red", "list": [0, 0, 1], "dict": {"red": 1.0}}
    assert evaluate(named(logged()), arms, problem=problem)["value"].nunique() == 1


def test_offers_condition_a_distribution_and_stop_an_absent_arm():
    log = logged(chances=[[0.5, 0.5, 0], [0.2, 0.3, 0.5]])
    log["available"] = [[0, 1, 2] if x else [0, 1] for x in log["x0"]]

    def last(observation, available):
        return np.flatnonzero(available)[-1]

    table = evaluate(log, {"mix": [0.1, 0.1, 0.8], "last": last, "two": 2, "agent": Stubborn})
    assert table["value"].iloc[:2].tolist() == pytest.approx([0.54, 0.5], abs=0.03)
    assert "not on offer" in table.loc["two", "note"]
    assert 0.4 < table.loc["agent", "value"] < 0.65


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        (logged(chances=[[0.5, 0.5, 0]] * 2), "never took arm 2"),
        (logged(chances=[[0.5, 0.2, 0.3], [1, 0, 0]]), "propensity 1"),
        (logged(chances=[[0.5, 0.2, 0.3], [0.5, 0.5, 0]]), "mean weight"),
        (logged().assign(propensity=0.05), "propensities are wrong"),
        (logged(300, chances=[[0.5, 0.49, 0.01]] * 2), "effective sample"),
    ],
)
def test_a_log_that_cannot_answer_gives_no_number(log, reason):
    table = evaluate(log, {"two": 2})
    assert table[["value", "low", "high"]].isna().all(axis=None)
    assert reason in table.loc["two", "note"]
    assert "no answer" in str(table)


def test_a_small_region_without_the_arm_is_found_and_the_others_are_answered():
    log = logged(20_000, chances=[[0.4, 0.3, 0.3]] * 2)
    log["x0"] = np.random.default_rng(1).random(len(log))
    corner = log["x0"] > 0.96
    log.loc[corner, ["action", "propensity"]] = [[n % 2, 0.5] for n in range(corner.sum())]
    table = evaluate(log, [0, 2, Stubborn], runs=2)
    assert table["value"].isna().tolist()[:2] == [False, True]
    assert "entry 0" in table.loc[2, "note"]


def test_a_few_blind_rows_widen_the_interval():
    log = logged()
    blind = log.assign(propensity=log["propensity"].mask((log.index < 50) & (log.action == 0), 1))
    before, after = evaluate(log, 2).loc[2], evaluate(blind, 2).loc[2]
    share = (blind["propensity"] == 1).mean()
    assert after["high"] == pytest.approx(before["high"] + share * (1 - before["high"]))
    assert "blind" in after["note"]


def test_honest_logs_raise_no_alarm():
    for seed in range(30):
        assert (evaluate(logged(500, seed=seed), [0, 1, rule])["note"] == "").all()


@pytest.mark.parametrize("features", [[], ["x0"]])
def test_replay_undoes_the_logging_policy_even_with_tiny_propensities(features):
    log = logged(6000, chances=[[0.8, 0.1, 0.1], [0.1, 0.45, 0.45]])
    log.loc[:2, "propensity"] = 1e-5
    log = log[["action", "reward", "propensity", *features]]
    row = evaluate(log, First, runs=5).loc["First"]
    assert row["low"] < 0.45 < row["high"] < 0.52  # the matching rows average 0.64
    assert row["rounds"] == 600
    assert "600 rounds; 3 propensities raised" in row["note"]


def test_the_interval_includes_the_agents_own_randomness_and_a_made_agent_is_copied():
    log = logged(means=np.array([[0.9, 0.5, 0.1]] * 2)).drop(columns="x0")
    made = Stubborn(None, 0)
    table = evaluate(log, {"made": made, "maker": lambda problem, seed: Stubborn(problem, seed)})
    assert (table["high"] - table["low"] > 0.2).all()
    assert (made.arm, made.rounds) == (None, 0)


def test_built_in_agents_learn_under_replay_and_repeat_with_the_seed():
    log = logged(1500, means=np.array([[0.1, 0.1, 0.9]] * 2)).drop(columns="x0")
    made = bbw_gym.make_agent("thompson", bbw_gym.Problem(3), 0)
    maker = functools.partial(bbw_gym.make_agent, "thompson")
    table = evaluate(log, {"name": "thompson", "maker": maker, "made": made}, runs=3)
    assert (table["value"] > 0.75).all()
    assert table.loc["name"].equals(table.loc["maker"])
    assert not made.player.counts.any()


@pytest.mark.parametrize(
    ("log", "entrants", "message"),
    [
        (logged(99).drop(columns="propensity"), 0, "no propensities"),
        (named(logged(99)).replace("red", "uniform"), "uniform", "both an agent and an arm"),
        (logged(99), "thomson", "thompson"),
        (named(logged(99)), "thomson", "did you mean 'thompson'"),
        (named(logged(99)), "gren", "did you mean 'green'"),
        (named(logged(99)), {"mine": {"gren": 1.0}}, "did you mean 'green'"),
        (logged(99), {"mine": [0.5, 0.4, 0.4]}, "'mine'.*sum to 1"),
        (logged(99), {"mine": [0.5, 0.5]}, "2 probabilities for 3 arms"),
        (logged(99), lambda x: -1, "must be an arm"),
        (logged(99), lambda x, seed=0: 0, "as a policy or as a maker"),
        (logged(99), [lambda x: 0, lambda x: 1], "same name"),
        (logged(99), bbw_gym.make_agent("thompson", bbw_gym.Problem(4)), "problem="),
        (logged(99), {}, "nothing to evaluate"),
    ],
)
def test_mistakes_are_named(log, entrants, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(log, entrants)


@pytest.mark.parametrize("noise", [0, 1e-6])
def test_replay_of_a_log_without_noise_allows_for_rewards_that_it_lacks(noise):
    arms = np.arange(400) % 2
    rewards = arms + np.random.default_rng(0).random(400) * noise * (1 - 2 * arms)
    log = pd.DataFrame({"action": arms, "reward": rewards})
    row = evaluate(log, "ucb1", propensity=0.5, runs=2).iloc[0]
    assert 0.01 < row["value"] - row["low"] < 0.03  # 200 wins in a row allow a rate of 0.9875


@pytest.mark.parametrize("seed", range(4))
def test_replay_does_not_blame_exact_propensities_for_being_uneven(seed):
    rng = np.random.default_rng(seed)
    chances = np.repeat(rng.dirichlet(np.full(34, 0.3), 20) * 0.998 + 0.002 / 34, 500, axis=0)
    arms = (rng.random((10_000, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
    log = pd.DataFrame({"action": arms, "reward": rng.random(10_000) < 0.05})
    log["propensity"] = chances[np.arange(10_000), arms]
    note = evaluate(log, "thompson", runs=2)["note"].iloc[0]
    assert re.match("over its first|no answer: replay gives only", note)


def test_a_paired_difference_is_narrow_where_policies_mostly_agree():
    entrants = {"old": [0.5, 0.3, 0.2], "new": [0.5, 0.25, 0.25], "same": [0.5, 0.3, 0.2]}
    table = evaluate(logged(), entrants | {"agent": First, "none": 5}, versus="old", runs=2)
    new, agent = table.loc["new"], table.loc["agent"]
    assert new["difference"] == pytest.approx(new["value"] - table.loc["old", "value"])
    assert new["difference_low"] < 0.0025 < new["difference_high"]
    assert new["difference_high"] - new["difference_low"] < (new["high"] - new["low"]) / 4
    assert not table.loc[["old", "same"], "difference":"difference_high"].any(axis=None)
    assert agent["difference_low"] == agent["low"] - table.loc["old", "high"]
    assert np.isnan(table.loc["none", "difference"])
    with pytest.raises(ValueError, match="not one of the entrants"):
        evaluate(logged(99), entrants, versus="older")


@pytest.mark.parametrize("model", [None, "linear"])
def test_differences_and_doubly_robust_values_cover(model):
    covered = np.zeros(2)
    for seed in range(100):
        log = logged(600, means=MEANS / 4, seed=seed)
        row = evaluate(log, [rule, 1], versus=1, reward_model=model).loc["rule"]
        holds_difference = row["difference_low"] < 0.3 / 4 < row["difference_high"]
        covered += [row["low"] < 0.65 / 4 < row["high"], holds_difference]
    assert (covered >= 92).all()


def test_a_reward_model_narrows_the_interval_and_a_wrong_one_adds_no_bias():
    class Memoriser:
        def fit(self, features, rewards):
            self.known = dict(zip(features[:, 0], rewards, strict=True))

        def predict(self, features):
            return [self.known.get(x, 9.0) for x in features[:, 0]]

    log, rng = logged(chances=[[0.1, 0.1, 0.8]] * 2), np.random.default_rng(1)
    log["x0"] = np.linspace(0, 10, len(log))
    log["reward"] = log["x0"] + log["action"] + rng.normal(0, 0.2, len(log))
    plain, linear, wrong = (
        evaluate(log, 0, reward_model=model).loc[0] for model in (None, "linear", Memoriser())
    )
    assert linear["method"] == "doubly robust"
    assert linear["value"] == pytest.approx(5, abs=0.05)
    assert linear["high"] - linear["low"] < (plain["high"] - plain["low"]) / 2
    assert wrong["value"] == pytest.approx(plain["value"])  # it never saw the rows that it predicts


def test_the_interval_covers_a_very_heavy_tail():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        rewards = (rng.random(500) < 0.2) * rng.lognormal(-4.5, 3, 500)
        _, low, high, _ = weighted_mean(np.ones(500), rewards, (0, 1))
        covered += low <= 0.2 <= high
    assert covered >= 188


def test_a_few_uneven_weights_allow_for_the_luck_that_kept_the_arm_in_play():
    weights, rewards = np.tile([1.0, 1, 1, 1, 10, 10], 6), np.tile([0.0, 1], 18)
    uneven = weighted_mean(weights, rewards, (0, 1))
    assert uneven.low < stats.beta.ppf(0.025, uneven.effective / 2, uneven.effective / 2 + 1.5)


@pytest.mark.parametrize("form", ["no observations", "a table of policies"])
def test_a_policy_gets_the_features_as_an_array_whatever_the_problem(form):
    log = pd.DataFrame({"x0": [0.0, 0.5, 1.0] * 40, "action": [0, 1] * 60, "propensity": 0.5})
    log["reward"] = log["action"] == (log["x0"] > 0.7)
    problem = {
        "no observations": Problem(2),
        "a table of policies": Problem(2, policies=TablePolicies([[0, 1], [1, 1]], [[0], [1]])),
    }[form]
    entrants = {"rule": lambda observation: int(observation[0] > 0.7), "uniform": "uniform"}
    table = evaluate(log, entrants, problem=problem, runs=2)
    assert table.loc["rule", "value"] == 1
    alone = evaluate(log, "uniform", problem=problem, runs=2)
    assert table.loc["uniform", "value"] == alone.loc["uniform", "value"]


def test_an_env_is_refused_as_the_problem():
    for judge in functools.partial(evaluate, entrants=0), bbw_gym.readout:
        with pytest.raises(TypeError, match="must be a Problem"):
            judge(logged(), problem=gym.make("BBW-MAB-v0"))
