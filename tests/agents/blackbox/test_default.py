"""What the specialists are for, and rewards that could upset a measured scale."""

import math

import gymnasium as gym
import numpy as np
import pytest

from bbw_gym import Problem, make_agent
from helpers import SMALL, FirstArm, mean_regret, small


def test_bobw_learns_from_features_without_policies():
    problem, rng = (
        Problem(2, observation_space=gym.spaces.Box(-1, 1, (2,))),
        np.random.default_rng(0),
    )
    agent, rewards = make_agent("bobw", problem, seed=0), []
    for context in rng.uniform(-1, 1, (5000, 2)).astype(np.float32):
        arm = agent.act(context)
        rewards.append(float(arm == (context[0] > 0)))
        agent.update(arm, rewards[-1])
    assert np.mean(rewards) > 0.95


@pytest.mark.parametrize("kind", SMALL)
def test_bobw_follows_a_switch_and_so_beats_every_fixed_policy(kind):
    env = small(kind, 20_000, schedule="switch", schedule_options={"share": 0.3})
    assert mean_regret(env, "bobw") < -500


def test_a_specialist_that_is_always_wrong_costs_little():
    env = gym.make("BBW-MAB-v0", means=[0.2, 0.4, 0.4, 0.6], horizon=5000)
    alone = mean_regret(env, "bobw", specialists=[])
    assert mean_regret(env, "bobw", specialists=[FirstArm]) - alone < math.sqrt(4 * 5000)


STRUCTURES = {
    "arms": {},
    "features": {"features": [[1, 0], [0, 1], [-1, 0.2]]},
    "contexts": {"observation_space": gym.spaces.Box(0, 1, (1,), np.float64)},
}


def actions(name, kind, rewards):
    agent, played = make_agent(name, Problem(3, reward_range=None, **STRUCTURES[kind]), 0), []
    for context, row in zip(
        np.random.default_rng(1).random((len(rewards), 1)), rewards, strict=True
    ):
        played.append(agent.act(context))
        assert agent.probabilities is None or abs(agent.probabilities.sum() - 1) < 1e-9
        agent.update(played[-1], row[played[-1]])
    return played


def noisy(rounds):
    return np.random.default_rng(0).normal([0, 1, 0], 0.5, (rounds, 3))


@pytest.mark.parametrize("kind", STRUCTURES)
@pytest.mark.parametrize("name", ["bobw", "restarting"])
class TestAMeasuredScale:
    def test_has_no_unit_and_no_origin(self, name, kind):
        expected = actions(name, kind, noisy(200))
        for unit, origin in [(1e-12, 0), (1e12, 0), (1, 1e6)]:
            assert actions(name, kind, origin + unit * noisy(200)) == expected

    def test_waits_through_constant_rewards(self, name, kind):
        played = actions(name, kind, np.vstack([np.zeros((300, 3)), noisy(700)]))
        assert set(played[:300]) == {0, 1, 2}
        assert played[-200:].count(1) > 160
