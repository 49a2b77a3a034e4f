"""What must hold for every registered agent."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

from bbw_gym import Problem, make_agent
from bbw_gym.agent import agent_specs
from bbw_gym.compiled import compilable
from bbw_gym.experiments.runs.loop import RunLoop
from helpers import homes, mean_regret, pairs, small, steps

RAW = {"oful", "cw-oful"}  # which fit the rewards in their own units


@pytest.mark.parametrize(("name", "kind"), pairs())
def test_fused_and_stepped_runs_are_the_same(name, kind, monkeypatch):
    # With 120 rounds every round is a checkpoint, and with beta noise every reward is different,
    # so equal curves mean equal actions. The long run covers more than one compiled call.
    monkeypatch.setattr("bbw_gym.worlds.simulation.fused_loop.ROUNDS_PER_CALL", 1000)
    for horizon, regime in [(120, "corrupted"), (2500, "adversarial")]:
        env = small(kind, horizon, regime=regime, noise="beta")
        agent = make_agent(name, env, seed=3)
        assert compilable(agent.player)
        loop = RunLoop(env, agent)
        fused, pulls = loop.play(3).curve, env.unwrapped.pulls
        assert loop.fused
        actions = list(steps(env, make_agent(name, env, seed=3), 3))
        assert np.array_equal(fused, env.unwrapped.curve)
        assert np.array_equal(pulls, np.bincount(actions, minlength=len(pulls)))


@pytest.mark.parametrize(("name", "kind"), homes())
def test_interpreted_and_compiled_runs_are_the_same(name, kind):
    env = small(kind, 150, noise="beta")
    interpreted = make_agent(name, env, seed=1)
    interpreted.player.anything_that_is_not_a_number = object()  # so it cannot compile
    assert not compilable(interpreted.player)
    assert list(steps(env, interpreted)) == list(steps(env, make_agent(name, env, seed=1)))


@pytest.mark.parametrize(("name", "kind"), [each for each in homes() if each[0] != "uniform"])
def test_agents_learn(name, kind):
    slow = {"bobw-paper": 200_000, "sao": 2_000_000}  # which run with the constants of their proofs
    env = small(kind, slow.get(name, 20_000))
    assert mean_regret(env, name, 2) < mean_regret(env, "uniform", 2) / 2


ANY_NOISE = {
    *("bobw", "restarting", "uniform", "epsilon-greedy", "ucb1", "ucb-n", "barbar", "sw-ucb"),
    *("d-ucb", "linucb", "lints", "squarecb", "oful", "cw-oful", "thompson", "thompson-n"),
}


@pytest.mark.parametrize(("name", "kind"), homes())
def test_under_unbounded_noise_an_agent_learns_or_refuses_when_built(name, kind):
    env = small(kind, 20_000, noise="normal", noise_options={"sd": 0.4})  # a quarter fall outside
    assert agent_specs()[name].serves(env.unwrapped.problem) == (name in ANY_NOISE)
    if name not in ANY_NOISE:
        with pytest.raises(ValueError, match=r"unbounded.*These agents can: bobw.*ucb1"):
            make_agent(name, env)
    elif name != "uniform":
        assert mean_regret(env, name, 2) < mean_regret(env, "uniform", 2) / 2


def test_uniform_learns_nothing():
    env = small("mab", 4000)
    agent = make_agent("uniform", env, seed=0)
    assert np.bincount(list(steps(env, agent))) == pytest.approx([1000] * 4, abs=100)
    assert agent.probabilities.tolist() == [0.25] * 4


@pytest.mark.parametrize(("name", "kind"), homes())
def test_a_pickled_or_copied_agent_goes_on_alike(name, kind):
    env = small(kind, 100)
    agent = make_agent(name, env, seed=0)
    list(steps(env, agent))
    twins = [pickle.loads(pickle.dumps(agent)), copy.deepcopy(agent)]
    expected = list(steps(env, agent, 1))
    assert [list(steps(env, twin, 1)) for twin in twins] == [expected, expected]


@pytest.mark.parametrize(("name", "kind"), homes())
def test_bad_updates_are_refused_and_change_nothing(name, kind):
    env = small(kind, 60)
    agent = make_agent(name, env, seed=0)
    observation, info = env.reset(seed=0)
    actions = []
    for _ in range(60):
        with pytest.raises(RuntimeError, match="needs an act"):
            agent.update(0, 0.5, info)
        actions.append(agent.act(observation))
        observation, reward, _, _, info = env.step(actions[-1])
        for bad in [-0.1, 1.7, np.nan, np.inf, None, "1"]:
            with pytest.raises(ValueError, match="reward"):
                agent.update(actions[-1], bad, info)
        with pytest.raises(ValueError, match=r"but act\(\) chose"):
            agent.update(int(actions[-1] == 0), reward, info)
        agent.update(np.int64(actions[-1]), np.float32(reward), info)
    assert actions == list(steps(env, make_agent(name, env, seed=0)))


@pytest.mark.parametrize(("name", "kind"), [each for each in homes() if each[0] not in RAW])
def test_the_reward_range_changes_no_action(name, kind):
    unit, wide = small(kind), small(kind, reward_range=(-6, 2), gap=3.2)
    runs = [list(steps(env, make_agent(name, env, seed=0))) for env in (unit, wide)]
    assert runs[0] == runs[1]


def test_a_graph_agent_asks_for_its_side_observations():
    env = small("graph")
    agent = make_agent("exp3-g", env, seed=0)
    action = agent.act(env.reset(seed=0)[0])
    _, reward, _, _, info = env.step(action)
    for bad, message in [
        (None, "side observations"),
        ({"side_rewards": [0.5]}, "shape"),
        ({**info, "side_rewards": np.full(6, 0.5)}, "for the same arm"),
        ({**info, "side_mask": ~info["side_mask"]}, "side_mask"),
        ({**info, "side_rewards": np.full(6, np.nan)}, "is nan"),
    ]:
        with pytest.raises(ValueError, match=message):
            agent.update(action, reward, bad)


@pytest.mark.parametrize("name", ["linucb", "exp4"])
@pytest.mark.parametrize("observation", [None, [0.0], [np.nan] * 3])
def test_a_bad_observation_is_refused(name, observation):
    with pytest.raises(ValueError, match="observation"):
        make_agent(name, small("contextual")).act(observation)


def test_an_agent_refuses_a_problem_and_names_those_that_serve_it():
    with pytest.raises(ValueError, match=r"needs features.*These agents can: bobw,.*ucb1"):
        make_agent("exp2", Problem(arms=3))
    with pytest.raises(ValueError, match=r"reveal its own reward.*exp3-g"):
        make_agent("ucb1", gym.make("BBW-Graph-v0", graph="loopless-clique"))


def test_misspellings_get_the_nearest_name():
    with pytest.raises(ValueError, match="did you mean 'thompson'"):
        make_agent("tompson", Problem(arms=3))
    with pytest.raises(TypeError, match="did you mean 'alpha'"):
        make_agent("ucb1", Problem(arms=3), alfa=1)


def test_the_problem_is_frozen_and_holds_no_truth():
    problem = small("linear", regime="corrupted").unwrapped.problem
    with pytest.raises(AttributeError):
        problem.arms = 3
    with pytest.raises(ValueError, match="read-only"):
        problem.features[0, 0] = 3
    assert pickle.dumps(problem) == pickle.dumps(small("linear").unwrapped.problem)
