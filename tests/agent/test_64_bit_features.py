"""Worlds whose features need 64 bits, which the release of format 2 rounded to 32.

That release wrote ``fixtures/rounded-format-2``: a ``bobw`` that had played 20 rounds of each of
``WORLDS``, as the file of ``open_agent`` and as that of ``SB3Agent``.
"""

import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from bbw_gym import make_agent, open_agent, read_history
from helpers import extra, steps

pytestmark = pytest.mark.usefixtures("uncompiled")

FIXTURES = Path(__file__).parents[1] / "fixtures" / "rounded-format-2"
ROWS = np.array([[0.1, 0.2], [0.3, 0.7], [0.6, 0.1], [0.2, 0.4]])
WORLDS = {
    "Dataset": {"data": pd.DataFrame({"x": ROWS[:, 0], "y": list("abab")}), "label": "y"},
    "Contextual": {"means": ROWS, "policies": np.eye(4, dtype=int), "context_features": ROWS},
    "LinearContextual": {"features": ROWS, "theta": [0.5, 0.3], "arms": 2},
}
each_world = pytest.mark.parametrize("kind", WORLDS)


def world(kind, **changes):
    return gym.make(f"BBW-{kind}-v0", horizon=20, **WORLDS[kind] | changes)


class Unchanged(gym.Wrapper):
    def step(self, action):
        return self.env.step(action)


@each_world
def test_a_wrapper_that_changes_nothing_changes_no_regret(kind):
    envs = world(kind), Unchanged(world(kind))
    for env in envs:
        assert env.observation_space.dtype == np.float64
        list(steps(env, make_agent("bobw", env, 0)))
    assert envs[0].unwrapped.regret == envs[1].unwrapped.regret


@each_world
def test_a_durable_file_with_rounded_features_goes_on(kind, tmp_path):
    env, path = world(kind), shutil.copy(FIXTURES / f"{kind}.sqlite", tmp_path)
    with open_agent(path, "bobw", env) as agent:
        list(steps(env, agent))
    assert len(read_history(path)) == 40


def test_features_that_differ_by_more_than_rounding_are_refused(tmp_path):
    path = shutil.copy(FIXTURES / "Contextual.sqlite", tmp_path)
    with pytest.raises(ValueError, match="holds another agent"):
        open_agent(path, "bobw", world("Contextual", context_features=ROWS * (1 + 1e-6)))


@each_world
def test_an_sb3_file_with_rounded_features_goes_on(kind):
    extra("stable_baselines3")
    model = extra("bbw_gym.sb3").SB3Agent.load(FIXTURES / f"{kind}.zip", world(kind))
    assert model.learn(5, reset_num_timesteps=False).num_timesteps == 25
