"""Every example runs, and shows what it says that it shows."""

import http.client
import json
import os
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import bbw_gym
from helpers import extra

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def run(name):
    """Run an example as a script, and return its variables."""
    return runpy.run_path(EXAMPLES / name, run_name="__main__")


@pytest.mark.parametrize("name", ["own_learner.py", "own_candidate_aware.py"])
def test_a_users_part_learns_in_both_worlds(name, monkeypatch, capsys):
    compare = bbw_gym.compare
    monkeypatch.setattr(bbw_gym, "compare", lambda *given, seeds: compare(*given, seeds=1))
    run(name)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    means = {(row[0], row[1]): float(row[3].replace(",", "")) for row in rows}
    for regime in ["stochastic", "adversarial"]:
        assert means[regime, "mine"] < means[regime, "uniform"] / 3


def test_the_safety_net_follows_a_right_model_and_holds_under_a_fooled_one():
    outcome = run("safety_net.py")["outcome"]
    assert outcome.loc[4000].min() > 0.48  # the model earns 0.5 while it is right
    alone, netted, relearned = outcome.loc[10_000]
    assert alone < 0.06
    assert netted > 0.26  # the fixed offers earn 0.275, 0.275 and 0.3
    assert relearned > 0.45


def test_look_inside_forgets_and_ends_on_the_best_arm():
    names = run("look_inside.py")
    assert names["inside"].restarts
    assert names["agent"].probabilities.argmax() == names["env"].unwrapped.means.argmax()
    assert Path("bbw-inside.png").stat().st_size > 10_000


def test_a_world_of_ones_own_gives_a_figure_in_under_40_lines(uncompiled):
    assert len((EXAMPLES / "switching_cost.py").read_text().splitlines()) < 40
    results = run("switching_cost.py")["results"]
    cheap, middling, dear = results.select(agents="ucb1").summary()["mean"]
    assert cheap < middling < dear
    assert results.summary("switches")["mean"].min() > 10
    assert Path("switching.pdf").stat().st_size > 5000


def test_ppo_learns():
    extra("stable_baselines3")
    main = runpy.run_path(EXAMPLES / "ppo_in_three_regimes.py")["main"]
    results = main(1500, ["uniform"], seeds=1, jobs=1)
    means = results.summary().set_index(["world", "agent"])["mean"]
    assert means["stochastic", "PPO"] < 0.8 * means["stochastic", "uniform"]
    assert means["stochastic", "PPO"] < means["corrupted", "PPO"]
    assert Path("bbw-ppo.png").stat().st_size > 10_000


def test_the_recurrent_policy_trains_and_meets_the_bandit_agents():
    extra("sb3_contrib")
    final = runpy.run_path(EXAMPLES / "meta_rl.py")["main"](steps=1, seeds=2).final()
    assert set(final["agent"]) == {"recurrent PPO", "thompson", "bobw", "uniform"}
    assert final["round"].tolist() == [30] * 8
    assert list(Path().rglob("events.*"))


def test_weighting_recovers_a_policys_value():
    names = run("off_policy_value.py")
    for label, truth in names["truth"].items():
        row = names["table"].loc[label]
        assert abs(row["value"] - truth) < row["high"] - row["low"] < 0.1


def test_the_ab_test_loses_no_visitor_and_finds_the_new_variant():
    names = run("ab_test.py")
    shown, result = names["shown"], names["result"]
    assert (shown.sum(axis=1) == names["VISITORS"]).all()
    assert shown["control"].min() > 0.13 * names["VISITORS"]
    assert result.winner == shown.iloc[-1].idxmax() == "video"
    assert (result["low"] < names["RATES"]).all()
    assert (names["RATES"] < result["high"]).all()


def test_the_headlines_are_each_days_best_three_of_those_on_offer():
    names = run("headlines.py")
    for day, shown in names["shown"].items():
        best = sorted(shown, key=lambda story: names["STORIES"][story][0])[-3:]
        assert set(names["table"][day].nlargest(3).index) == set(best)
        assert sum(shown.values()) == 3 * names["VISITORS"]
    assert not names["agent"].open_decisions


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the example forks its workers")
def test_two_workers_of_the_web_service_act_as_one_agent(tmp_path):
    def call(route, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", route, json.dumps(body or {}))
            reply = connection.getresponse()
            return reply.status, json.load(reply), int(reply.headers["X-Worker"])

    def reward(ticket):
        return call("/settle", {"id": ticket["id"], "reward": int(ticket["banner"] == "blue")})

    command = [sys.executable, EXAMPLES / "web_service.py", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(server.stdout.readline().rpartition(":")[2])
            with ThreadPoolExecutor(4) as pool:
                offer = {"available": ["red", "blue"]}
                _, tickets, workers = zip(
                    *pool.map(call, ["/decide"] * 80, [offer] * 80), strict=True
                )
                assert len(set(workers)) == 2
                replies = list(pool.map(reward, [t for t in tickets for _ in range(2)]))
            assert sorted(status for status, _, _ in replies) == [200] * 80 + [400] * 80
            scores = call("/scores")[1]
        finally:
            server.terminate()
    assert scores["blue"] > 0.9 > 0.1 > scores["red"]
    history = bbw_gym.read_history(tmp_path / "banners.sqlite").set_index("id")
    assert history["name"].to_dict() == {ticket["id"]: ticket["banner"] for ticket in tickets}
    assert history["reward"].tolist() == (history["name"] == "blue").tolist()
