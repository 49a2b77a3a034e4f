"""The contextual world keeps no table of contexts x contexts, and plays as if it did."""

import pickle
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest

import bbw_gym
from bbw_gym.problem import one_hot_rows

ID = "BBW-Contextual-v0"


def test_memory_is_linear_in_the_contexts(tmp_path):
    def use(contexts):
        env = gym.make(ID, contexts=contexts, policy_count=4)
        agent = bbw_gym.make_agent("exp4", env, 0)
        agent.save(tmp_path / "agent")
        observation, _ = env.reset(seed=0)
        assert bbw_gym.load_agent(tmp_path / "agent").act(observation) == agent.act(observation)
        return pickle.dumps(env)

    use(300)  # which compiles
    tracemalloc.start()
    use(8000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 8000


def plain_loop(env):
    agent, (observation, _), seen = bbw_gym.make_agent("exp4", env, 0), env.reset(seed=0), []
    for _ in range(20):
        observation, reward, *_ = env.step(action := agent.act(observation))
        agent.update(action, reward)
        seen.append([*observation, action])
    return seen


def under_a_wrapper(env):
    return plain_loop(gym.wrappers.TransformObservation(env, np.negative, None))


def in_a_vector(env):
    copies = gym.make_vec(ID, 2, contexts=300, horizon=50)
    return [copies.reset(seed=0)[0], copies.step(np.array([0, 1]))[0]]


def fused(env):
    results = bbw_gym.compare(env, ["squarecb"], seeds=1, jobs=1, progress=False)
    return results.final()["reward"].to_numpy()


def nearest(env):
    return env.unwrapped.problem.advice(np.random.default_rng(0).random(300))


@pytest.mark.parametrize("play", [plain_loop, under_a_wrapper, in_a_vector, fused, nearest])
def test_it_plays_as_with_the_table(play, monkeypatch):
    without = play(gym.make(ID, contexts=300, horizon=1000))
    monkeypatch.setattr(one_hot_rows, "MAX_WRITTEN_OUT", 300)
    assert np.array_equal(play(gym.make(ID, contexts=300, horizon=1000)), without)


def test_an_agents_file_with_the_whole_table_opens(tmp_path, monkeypatch):
    def opened():
        return bbw_gym.open_agent(tmp_path / "agent", "exp4", gym.make(ID, contexts=300), 0)

    with monkeypatch.context() as patch:
        patch.setattr(one_hot_rows, "MAX_WRITTEN_OUT", 300)
        with opened() as agent:
            ticket = agent.decide(np.eye(300)[5])
    with opened() as agent:
        assert agent.settle(ticket.id, 1.0) == ticket
