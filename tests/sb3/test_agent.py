"""SB3Agent against BaseAlgorithm: each method does what theirs does, or raises."""

import io
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import bbw_gym
from helpers import extra, homes, small, steps

sb3, SB3Agent = extra("stable_baselines3"), extra("bbw_gym.sb3").SB3Agent
callbacks = extra("stable_baselines3.common.callbacks")
DummyVecEnv = sb3.common.vec_env.DummyVecEnv


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return SB3Agent("thompson", small("mab"), seed=0).learn(6)


def future(model):
    return list(steps(small("mab", 30), model.agent))


def test_set_env_moves_the_training(model):
    old, new = model.get_env().envs[0].unwrapped, small("mab")
    model.set_env(new)
    assert model.learn(4, reset_num_timesteps=False).num_timesteps == 10
    assert (old.round, new.unwrapped.round) == (6, 4)
    assert model.learn(3).num_timesteps == 3


def test_an_env_that_does_not_fit_is_refused_and_changes_nothing(model):
    before = model.get_env()
    with pytest.raises(ValueError, match="spaces do not match"):
        model.set_env(small("mab", arms=5))
    with pytest.raises(ValueError, match="one env at a time"):
        model.set_env(DummyVecEnv([lambda: small("mab")] * 2))
    assert model.get_env() is before
    with pytest.raises(ValueError, match="other features"):
        SB3Agent("linucb", small("linear")).set_env(small("linear", instance_seed=1))


@pytest.mark.parametrize("graph", [None, np.eye(3, dtype=bool)])
def test_another_graph_is_refused_before_any_round(graph, tmp_path):
    own = gym.make("BBW-Graph-v0", arms=3, graph=np.ones((3, 3), bool))
    other = gym.make("BBW-MAB-v0", arms=3)
    if graph is not None:
        other = gym.make("BBW-Graph-v0", arms=3, graph=graph)
    model = SB3Agent("ucb-n", own)
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="feedback graph"):
        model.set_env(other)
    with pytest.raises(ValueError, match="feedback graph"):
        SB3Agent.load(tmp_path / "model", other)
    SB3Agent.load(tmp_path / "model", own).set_env(own)
    SB3Agent("thompson", own).set_env(other)  # it reads no graph


@pytest.mark.parametrize("env", [None, small("mab"), DummyVecEnv([lambda: small("mab")])])
@pytest.mark.parametrize("to_buffer", [False, True])
def test_a_loaded_model_goes_on(model, env, to_buffer):
    bbw_gym.make_agent("uniform", small("mab")).save("model")  # which must not hide model.zip
    model.save(file := io.BytesIO() if to_buffer else "model")
    assert Path("model.zip").exists() != to_buffer
    twin = SB3Agent.load(file, env)
    assert (twin.num_timesteps, twin.seed) == (6, 0)
    batch = np.ones((20, 1), np.float32)
    assert twin.predict(batch)[0].tolist() == model.predict(batch)[0].tolist()
    assert future(twin) == future(model)
    if env is None:
        with pytest.raises(ValueError, match="needs an env"):
            twin.learn(1)
        twin.set_env(small("mab"))
    assert twin.learn(2, reset_num_timesteps=False).num_timesteps == 8


def test_the_arguments_of_save_and_load_take_effect(model, capsys):
    model.save("a.bbw", exclude=["num_timesteps"])
    env = model.get_env()
    twin = SB3Agent.load("a.bbw", env, "cpu", {"seed": 5}, True, force_reset=False)
    assert (twin.num_timesteps, twin.seed) == (0, 5)
    assert "Stable-Baselines3" in capsys.readouterr().out
    twin.learn(1, reset_num_timesteps=False)
    assert env.get_attr("round") == [7]
    assert future(SB3Agent.load("a.bbw", seed=1)) != future(SB3Agent.load("a.bbw"))
    assert list(steps(small("mab", 30), bbw_gym.load_agent("a.bbw"))) == future(model)
    with pytest.raises(ValueError, match="cannot include env"):
        model.save("b", include=["env"])
    with pytest.raises(ValueError, match="on the CPU"):
        SB3Agent.load("a.bbw", device="cuda")
    with pytest.raises(TypeError, match="takes no gamma"):
        SB3Agent.load("a.bbw", gamma=0)


def test_a_file_of_the_first_release_loads():
    path, env = Path(__file__).parents[1] / "fixtures/agents-format-1/graph.ucb-n", small("graph")
    model = SB3Agent.load(path, env)
    assert list(steps(env, model.agent)) == list(steps(env, bbw_gym.load_agent(path)))
    with pytest.raises(ValueError, match="pass the env"):
        SB3Agent.load(path)


def test_a_discrete_observation(tmp_path):
    model = SB3Agent("linucb", "FrozenLake-v1", seed=0).learn(10)
    model.save(tmp_path / "lake")
    for each in model, SB3Agent.load(tmp_path / "lake", gym.make("FrozenLake-v1")).learn(2):
        observations = 3, np.int64(3), np.array(3), [3, 4]
        assert [each.predict(o)[0].shape for o in observations] == [(), (), (), (2,)]


def test_parameters_are_a_copy_that_restores_the_agent(model):
    parameters = model.get_parameters()
    model.save("model")
    expected = future(model)
    for source in parameters, parameters, "model":
        model.set_parameters(source)
        assert future(model) == expected
    with pytest.raises(ValueError, match="of thompson on 4 arms, and this is uniform"):
        SB3Agent("uniform", small("mab")).set_parameters(parameters)
    with pytest.raises(ValueError, match="one key"):
        model.set_parameters({"policy": {}})


def test_set_random_seed_seeds_the_agent_and_the_env():
    def pulls(seed):
        model = SB3Agent("thompson", env := small("mab"))
        model.set_random_seed(seed)
        model.learn(40)
        return env.unwrapped.curve.reward.tolist(), env.unwrapped.curve.regret.tolist()

    assert pulls(1) == pulls(1) != pulls(2)


def test_no_log_interval_means_no_logging(model, capsys):
    model.verbose = 1
    model.learn(5, log_interval=None)
    assert capsys.readouterr().out == ""
    model.learn(5, log_interval=2)
    assert capsys.readouterr().out.count("total_timesteps") == 3


@pytest.mark.filterwarnings("ignore:rich is experimental")
def test_their_callbacks_save_models_that_load(model):
    evaluated = sb3.common.monitor.Monitor(small("mab", 5))
    best = callbacks.EvalCallback(evaluated, eval_freq=6, best_model_save_path=".", verbose=0)
    model.learn(10, [callbacks.CheckpointCallback(4, "saved"), best], progress_bar=True)
    paths = "saved/rl_model_4_steps.zip", "saved/rl_model_8_steps", "best_model.zip"
    assert [SB3Agent.load(path).num_timesteps for path in paths] == [4, 8, 6]


def test_a_gymnasium_vector_env_is_refused_with_the_remedy(model):
    envs = bbw_gym.make_vec("BBW-MAB-v0", 1)
    model.save("model")
    uses = (lambda e: SB3Agent("thompson", e), model.set_env, lambda e: SB3Agent.load("model", e))
    for use in uses:
        with pytest.raises(ValueError, match=r"not a Gymnasium vector env.*gym\.make"):
            use(envs)


@pytest.mark.usefixtures("uncompiled")
@pytest.mark.parametrize(("name", "kind"), homes())
def test_a_deterministic_prediction_is_one_action(name, kind):
    model = SB3Agent(name, env := small(kind), seed=0).learn(3)
    observation = env.reset(seed=0)[0]
    actions = [int(model.predict(observation, deterministic=True)[0]) for _ in range(4)]
    model.predict(observation)
    actions += model.predict([observation] * 4, deterministic=True)[0].tolist()
    assert len(set(actions)) == 1


def test_predict_sees_the_agent_as_it_is_now():
    model, one = SB3Agent("thompson", small("mab"), seed=0), np.ones(1, np.float32)

    def predictions():
        return {int(model.predict(one, deterministic=each % 2 == 0)[0]) for each in range(40)}

    assert predictions() == {0, 1, 2, 3}
    arms = np.arange(400) % 4
    model.agent.learn_from(pd.DataFrame({"action": arms, "reward": 0.5 * (arms == 2)}))
    assert predictions() == {2}
    model.agent.add_arm()
    assert predictions() == {2, 4}
    for _ in range(30):
        model.agent.update(model.agent.act(available=[4]), 1.0)
    assert predictions() == {4}
    for _ in range(300):
        model.agent.settle(model.agent.decide(available=[4]).id, 0.0)
    assert predictions() == {2}
    model.agent = bbw_gym.make_agent("uniform", small("mab"), 0)
    assert predictions() == {0, 1, 2, 3}


def test_predict_follows_an_agent_of_ones_own_that_draws_from_outside_itself():
    rng = np.random.default_rng(0)

    class Own:
        arms = (0, 1)

        def act(self, observation):
            return rng.choice(self.arms)

        def update(self, action, reward, info):
            pass

    model, batch = SB3Agent(Own(), small("mab")), np.ones((20, 1), np.float32)
    assert len(set(model.predict(batch, deterministic=True)[0])) == 1
    model.agent.arms = (3,)
    assert set(model.predict(batch, deterministic=True)[0]) == {3}


def test_it_refuses_a_world_of_sets():
    with pytest.raises(ValueError, match="single arms"):
        SB3Agent("bobw", gym.make("BBW-TopK-v0"))
