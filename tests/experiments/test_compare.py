import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bbw_gym
from helpers import small, steps


def compare(*arguments, **keywords):
    return bbw_gym.compare(*arguments, **{"jobs": 1, "progress": False, **keywords})


class Greedy:
    def __init__(self, problem, seed):
        self.totals, self.pulls = np.ones(problem.arms), np.ones(problem.arms)

    def act(self, observation):
        return np.argmax(self.totals / self.pulls)

    def update(self, action, reward, info=None):
        self.totals[action] += reward
        self.pulls[action] += 1


class OwnLoop(Greedy):
    """Resets the world itself, and runs on past the end, as a vector env makes a learner do."""

    def run(self, env):
        for _ in range(2):
            list(steps(env, self, seed=None))


def test_each_run_is_the_plain_loop_with_its_seed():
    env = small("linear", regime="corrupted", budget=20)
    final = compare(env, ["bobw", Greedy, OwnLoop], seeds=[4, 9]).final()
    assert env.unwrapped.round == 0
    assert len(final) == 6
    for run in final.itertuples():
        problem = env.unwrapped.problem
        named = run.agent == "bobw"
        agent = bbw_gym.make_agent("bobw", env, run.seed) if named else Greedy(problem, run.seed)
        list(steps(env, agent, run.seed))
        world = env.unwrapped
        assert (run.round, run.regret, run.observed_regret) == (
            300,
            world.regret,
            world.observed_regret,
        )


def test_results_depend_neither_on_the_workers_nor_on_the_global_seed():
    worlds = {"a": small("mab"), "b": small("contextual")}
    agents = {"ts": "thompson", "mine": lambda problem, seed: Greedy(problem, seed)}
    np.random.seed(1)  # noqa: NPY002
    alone = compare(worlds, agents, seeds=5, jobs=1)
    pd.testing.assert_frame_equal(alone.table, compare(worlds, agents, seeds=5, jobs=2).table)
    assert list(alone.table) == [
        "world",
        "agent",
        "seed",
        "round",
        "regret",
        "observed_regret",
        "reward",
        "dynamic_regret",
    ]
    assert alone.final().query("world == 'a' and agent == 'ts'")["reward"].nunique() > 3


def test_a_world_and_an_agent_with_one_seed_share_no_randomness():
    env = gym.make("BBW-MAB-v0", means=[0.5, 0.5], horizon=4000)
    agent = bbw_gym.make_agent("uniform", env, seed=0)
    env.reset(seed=0)
    played = [(arm := agent.act(), env.step(arm)[1]) for _ in range(4000)]
    assert abs(np.corrcoef(np.transpose(played))[0, 1]) < 0.05


def test_the_summary_has_students_interval_and_the_worst_seed():
    results = compare(small("mab"), ["exp3"], seeds=6)
    regrets, row = results.final()["regret"], results.summary().iloc[0]
    interval = stats.ttest_1samp(regrets, 0).confidence_interval()
    assert row[["mean", "low", "high"]].tolist() == pytest.approx([regrets.mean(), *interval])
    assert (row["worst"], row["worst_seed"]) == (regrets.max(), regrets.argmax())


def test_the_table_stays_small_for_a_long_horizon():
    rounds = compare(small("mab", 10**6), ["uniform"], seeds=1).table["round"]
    assert 200 < len(rounds) < 400
    assert (rounds.iloc[0], rounds.iloc[-1]) == (1, 10**6)


@pytest.mark.parametrize("log", [False, True])
def test_the_plot_draws_the_means_and_keeps_labels_as_text(log):
    results = compare({r"$\bad$": small("mab")}, {r"_a $\b$": "ucb1", "b": "exp3"}, seeds=3)
    figure = results.plot(log_x=log, log_y=log)
    figure.canvas.draw()
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [r"_a $\b$", "b"]
    ends = [line.get_ydata()[-1] for line in figure.axes[0].lines[:2]]
    assert ends == pytest.approx(results.summary()["mean"].tolist())


def test_an_agent_is_built_once_for_each_run_and_its_error_says_where(capsys):
    def clumsy(problem, seed):
        print(seed)
        agent = Greedy(problem, seed)
        agent.act = lambda observation: 2 * seed
        return agent

    with pytest.raises(ValueError, match="clumsy failed in BBW-MAB-v0 with seed 2, in round 1"):
        compare(small("mab"), [clumsy], seeds=3)
    assert capsys.readouterr().out.split() == ["0", "1", "2"]


def test_outside_agents_are_flagged_where_they_see_hidden_rewards():
    summary = compare(small("graph", graph="loopless-clique"), ["exp3-g", Greedy], 1).summary()
    assert summary["saw_hidden_rewards"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("agents", "keywords", "message"),
    [
        (["ucb"], {}, "did you mean 'ucb1'"),
        (["exp2"], {}, "cannot serve"),
        (["ucb1", "ucb1"], {}, "two agents"),
        ([], {}, "nothing to compare"),
        ([Greedy(bbw_gym.Problem(4), 0)], {}, "pass the class"),
        ([lambda problem, seed: 3], {}, "act and update"),
        (["ucb1"], {"seeds": 0}, "seeds must be"),
        (["ucb1"], {"seeds": [1, 1]}, "different"),
    ],
)
def test_a_bad_comparison_is_refused(agents, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare(small("mab"), agents, **keywords)


def test_agents_from_an_iterator_play_in_every_world():
    worlds = {"first": small("mab", 5), "second": small("mab", 5)}
    assert compare(worlds, iter([Greedy]), seeds=1).final()["world"].tolist() == list(worlds)
