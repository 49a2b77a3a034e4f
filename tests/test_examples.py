"""Every example runs, and shows what it says that it shows."""

import runpy
from pathlib import Path

import pytest

from helpers import extra

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(name):
        return runpy.run_path(EXAMPLES / name, run_name="__main__"), capsys.readouterr().out

    return run


@pytest.mark.parametrize("name", ["own_learner.py", "own_candidate_aware.py"])
def test_a_users_part_learns_in_both_worlds(run, name):
    rows = [line.split() for line in run(name)[1].splitlines()[1:]]
    means = {(row[0], row[1]): float(row[3].replace(",", "")) for row in rows}
    for regime in ["stochastic", "adversarial"]:
        assert means[regime, "mine"] < means[regime, "uniform"] / 3


def test_the_safety_net_follows_a_right_model_and_holds_under_a_fooled_one(run):
    outcome = run("safety_net.py")[0]["outcome"]
    assert outcome.loc[4000].min() > 0.48  # the model earns 0.5 while it is right
    alone, netted, relearned = outcome.loc[10_000]
    assert alone < 0.06
    assert netted > 0.26  # the fixed offers earn 0.275, 0.275 and 0.3
    assert relearned > 0.45


def test_look_inside_forgets_and_ends_on_the_best_arm(run):
    names, _ = run("look_inside.py")
    assert names["inside"].restarts
    assert names["agent"].probabilities.argmax() == names["env"].unwrapped.means.argmax()
    assert Path("bbw-inside.png").stat().st_size > 10_000


def test_ppo_learns(run):
    extra("stable_baselines3")
    means = (
        run("ppo_in_three_regimes.py")[0]["results"].summary().set_index(["world", "agent"])["mean"]
    )
    assert means["stochastic", "PPO"] < means["stochastic", "uniform"] / 3
    assert means["stochastic", "PPO"] < means["corrupted", "PPO"]


def test_weighting_recovers_a_policys_value(run):
    names, _ = run("off_policy_value.py")
    error = names["weighted"].sem()
    assert error < 0.02
    assert names["weighted"].mean() == pytest.approx(names["truth"], abs=3 * error)


def test_the_ab_test_reports_both_agents(run):
    outcome = run("ab_test.py")[0]["outcome"]
    assert outcome["agent"].value_counts().to_dict() == {"thompson": 3, "bobw": 3}
    assert outcome["real conversions lost"].between(1, 40_000 * 0.09).all()
