import base64
import io
import re

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bbw_gym
from bbw_gym.reports.gif import shown_arms


class InTurn:
    def __init__(self, problem=None, seed=None):
        self.round = 0

    def act(self, observation):
        return self.round % 2

    def update(self, action, reward, info=None):
        self.round += 1


def world(**keywords):
    return gym.make("BBW-MAB-v0", **{"means": [0.2, 0.7, 0.5], "horizon": 200} | keywords)


def test_an_object_is_filmed_with_its_averages_and_left_as_it_was():
    env, agent = world(noise="none"), InTurn()
    film = bbw_gym.animate(env, agent)
    assert film.rounds[:5].tolist() == [1, 2, 3, 4, 5]
    assert film.plays[-1].tolist() == [100, 100, 0]
    np.testing.assert_allclose(film.estimates[-1], [0.2, 0.7, np.nan])
    assert film.totals[-1] == pytest.approx(50)
    assert "average" in film.estimates_label
    assert agent.round == env.unwrapped.round == 0


@pytest.mark.parametrize("name", ["thompson", "exp3"])
def test_the_run_is_that_of_compare(name):
    run = bbw_gym.compare(world(), name, [3], jobs=1)
    film = bbw_gym.animate(world(), name, seed=3)
    assert film.plays[-1].tolist() == run.pulls["pulls"].tolist()
    assert film.totals[-1] == run.final()["regret"].item()
    made = bbw_gym.make_agent(name, world(), seed=3)
    for _ in range(2):
        assert bbw_gym.animate(world(), made, seed=3).plays.tolist() == film.plays.tolist()


@pytest.mark.parametrize("scores", [lambda _, seen: [1, 2, 3], lambda _: [1, 2, 3], [1, 2, 3]])
def test_scores_are_shown_where_there_are_any(scores):
    film = bbw_gym.animate(world(), type("Scored", (InTurn,), {"scores": scores}))
    assert film.estimates[-1].tolist() == [1, 2, 3]
    assert "scores" in film.estimates_label


def test_the_means_are_those_in_force():
    def swap(round, means, past_actions):
        return means if round < 100 else means[::-1]

    film = bbw_gym.animate(world(schedule=swap, regime="adversarial"), InTurn)
    np.testing.assert_allclose(film.means[[0, -1]], [[0.2, 0.7, 0.5], [0.5, 0.7, 0.2]])


def test_one_context_is_followed():
    env = gym.make("BBW-Contextual-v0", horizon=200, noise="none")
    film = bbw_gym.animate(env, InTurn, context=1)
    assert 0 < film.plays[-1].sum() < 200
    np.testing.assert_allclose(film.estimates[-1, :2], env.unwrapped.means[1, :2])


def test_of_many_arms_the_best_and_the_played_are_shown():
    film = bbw_gym.animate(world(means=np.linspace(0, 1, 500)), InTurn)
    assert {0, 1, 499} <= set(shown_arms(film))
    assert len(shown_arms(film)) == 20


def test_the_notebook_and_the_file_get_the_same_gif(tmp_path):
    means = pd.Series({r"$\nothing$": 0.2, "<b>": 0.7})
    film = bbw_gym.animate(world(means=means), InTurn, frames=5, title=r'"><b>$\no$')
    page = film._repr_html_()
    gif = base64.b64decode(re.search('base64,(.*)"', page)[1])
    assert "<b>" not in page
    assert film.save(tmp_path / "run.gif").read_bytes() == gif
    assert Image.open(io.BytesIO(gif)).n_frames == 5
    with pytest.raises(ValueError, match=r"end in \.gif"):
        film.save(tmp_path / "run.mp4")


def test_what_cannot_be_shown_is_refused():
    with pytest.raises(ValueError, match="follows one context"):
        bbw_gym.animate(gym.make("BBW-LinearContextual-v0"), InTurn)
    with pytest.raises(ValueError, match="a wrapper changes"):
        bbw_gym.animate(gym.wrappers.TransformReward(world(), lambda r: r + 1), InTurn)
    with pytest.raises(ValueError, match="each of the 3 arms"):
        bbw_gym.animate(world(), type("Scored", (InTurn,), {"scores": [1]}))
