"""Arms that are new in each round, as wrappers present them."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers

from bbw_gym import load_agent, make_agent
from bbw_gym.agent import problem_of
from bbw_gym.experiments.runs.loop import run_episode
from helpers import steps

ORDER = np.array([2, 0, 3, 1])


def world():
    return gym.make("BBW-LinearContextual-v0", arms=4, dim=3, horizon=120, noise="none")


def observed(env, change):
    shape = change(np.zeros((4, 3))).shape
    space = spaces.Box(-np.inf, np.inf, shape, np.float64)
    return wrappers.TransformObservation(env, lambda x: change(x.reshape(4, 3)), space)


def reordered(env, order=ORDER):
    return wrappers.TransformAction(env, lambda a: int(order[a]), spaces.Discrete(len(order)))


CARRIED = {
    "actions": (reordered, 3),
    "actions and rows": (lambda env: observed(reordered(env), lambda x: x[ORDER]), 3),
    "units": (lambda env: observed(env, lambda x: x * [1, 1e3, -1e-3] + 7), 3),
    "more": (lambda env: reordered(observed(env, lambda x: np.hstack([x, x**2]))), 6),
}


@pytest.mark.parametrize("name", CARRIED)
def test_features_are_carried_through_wrappers_and_files(name, tmp_path):
    wrap, dimension = CARRIED[name]
    env = wrap(world())
    agent = make_agent("restarting", env, 0)
    assert agent.problem.arm_features == dimension
    chance = run_episode(world(), make_agent("uniform", world(), 0), 0).regret[-1]
    assert run_episode(env, agent, 0).regret[-1] < chance / 5
    agent.save(tmp_path / "agent")
    assert list(steps(env, load_agent(tmp_path / "agent"), 1)) == list(steps(env, agent, 1))


def test_an_agent_of_fewer_arms_sees_their_rows():
    agent = make_agent("linucb", env := reordered(world(), ORDER[:2]), 0)
    agent.act(observation := env.reset(seed=0)[0])
    assert agent.player.decision.context.tolist() == [*observation[6:9], *observation[:3]]


def test_a_problem_alone_does_not_promise_rows_that_are_out_of_order():
    problem = problem_of(reordered(world()))
    assert problem.arm_features == 0
    with pytest.raises(ValueError, match="moves the actions and not the rows"):
        make_agent("linucb", problem)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: observed(env, lambda x: x[::-1]),
        lambda env: observed(env, lambda x: x.T),
        lambda env: observed(env, lambda x: x * np.arange(1, 5)[:, None]),
        lambda env: wrappers.FrameStackObservation(env, 2),
        wrappers.NormalizeObservation,
    ],
)
def test_features_that_cannot_be_told_apart_are_withheld(wrap):
    env = wrap(world())
    with pytest.raises(ValueError, match=r"arm_features: \w+Observation changes"):
        make_agent("bobw", env)
    with pytest.raises(ValueError, match=r"arm_features: \w+Observation changes"):
        run_episode(env, make_agent("linucb", world()), 0)


def test_a_wrapper_that_changes_features_unannounced_is_caught():
    class Reversing(gym.Wrapper):
        def step(self, action):
            observation, *rest = self.env.step(action)
            return observation[::-1], *rest

    env = Reversing(world())
    with pytest.raises(ValueError, match="Reversing changed an observation"):
        run_episode(env, make_agent("linucb", env), 0)
