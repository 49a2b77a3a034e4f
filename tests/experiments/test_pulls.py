import sqlite3
from contextlib import closing

import gymnasium as gym
import pandas as pd
import pytest

from bbw_gym import Study, compare, load_results
from bbw_gym.studies import formats

AGENT = """
class Walker:
    '''Plays the arm of its seed 100 times, and then each arm in turn.'''
    def __init__(self, problem, seed): self.plays = iter([seed] * 100 + [*range(problem.arms)] * 9)
    def act(self, observation): return next(self.plays)
    def update(self, action, reward, info=None): pass
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "walker.py").write_text(AGENT)
    agents = {"walker": {"name": "walker.py:Walker"}}
    return lambda **world: Study(
        {"seeds": 2, "agents": agents, "worlds": {"w": {"id": "BBW-MAB-v0", **world}}}, tmp_path
    )


def shown(results):
    axes = results.plot_pulls().axes[0]
    labels = [label.get_text() for label in axes.get_yticklabels()]
    return dict(zip(labels, axes.lines[0].get_xdata(), strict=True))


def test_unnamed_arms_go_by_their_index(study, tmp_path):
    study(arms=3, horizon=102).run(tmp_path, jobs=1)
    results = load_results(tmp_path)
    assert results.pulls["pulls"].tolist() == [101, 1, 0, 1, 101, 0]
    assert shown(results) == {"0": 51, "1": 51, "2": 0}


def test_the_figure_counts_the_less_played_arms_together(study, tmp_path):
    means = shown(study(arms=20, horizon=120).run(tmp_path, jobs=1))
    assert (len(means), means["1"], means["(others)"]) == (16, 51, 5)


def test_redrawn_arms_go_by_their_rank_and_have_no_bound(study, tmp_path):
    results = study(means="uniform", arms=3, redraw=True, horizon=102).run(tmp_path, jobs=1)
    assert shown(results) == {"1": 101, "2": 1, "3": 0}
    assert results.lower_bounds() == {}
    fixed = gym.make("BBW-MAB-v0", means="uniform", arms=3, horizon=2)
    assert compare(fixed, "ucb1", 1, 1).lower_bounds()


def test_very_many_arms_take_little_room_and_still_add_up(study, tmp_path):
    results = study(arms=300, horizon=400).run(tmp_path, jobs=1)
    run = results.pulls.query("seed == 1").set_index("arm")["pulls"]
    assert (len(run), run[1], run["(others)"], run.sum()) == (201, 101, 100, 400)
    means = shown(results)
    assert (means["1"], means["2"], means["(others)"]) == (101, 1, 285)


def test_a_run_stored_without_its_plays_is_computed_again(study, tmp_path):
    planned = study(arms=3, horizon=102)
    first = planned.run(tmp_path, jobs=1).pulls
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as connection, connection:
        row = list(connection.execute("SELECT * FROM runs WHERE seed = 1").fetchone()[:-2])
        row[3] = "[]"
        connection.execute(
            "REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", [*row, formats.checksum(*row)]
        )
    pd.testing.assert_frame_equal(planned.run(tmp_path, jobs=1).pulls, first)
    assert planned.computed == 1
