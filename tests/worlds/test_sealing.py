import copy
import pickle

import gymnasium as gym
import pytest

import bbw_gym
from bbw_gym.experiments.runs.loop import run_episode
from bbw_gym.worlds.base import World
from bbw_gym.worlds.mab import MultiArmedWorld
from helpers import SMALL, small


@pytest.mark.parametrize("kind", SMALL)
def test_a_world_refuses_every_write_that_it_could_not_honour(kind):
    world = small(kind, 10).unwrapped
    world.reset(seed=0)
    public = {name for name in {*dir(world), *world.keywords()} if not name.startswith("_")}
    data = {name for name in public if not callable(getattr(world, name, None))}
    honoured = {*dir(gym.Env), "finished_curve", "default_noise", "default_adversary", "MEASURES"}
    envs = bbw_gym.make_vec(**SMALL[kind])
    for target, more in [(world, ["action_space"]), (envs, ["num_envs", "envs", "render_mode"])]:
        for name in [*(data - honoured), *more]:
            with pytest.raises(AttributeError, match=f"{name} cannot be changed"):
                setattr(target, name, 1000)
            with pytest.raises(AttributeError, match=f"{name} cannot be changed"):
                delattr(target, name)
    with pytest.raises(AttributeError, match="budget cannot be changed"):
        world.plan.budget = 3
    assert [world.step(0)[3] for _ in range(10)] == [False] * 9 + [True]


@pytest.mark.parametrize("kind", SMALL)
@pytest.mark.parametrize(
    "clone", [lambda x: x, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_worlds_tables_are_read_only_and_so_are_a_copys(kind, clone):
    world = clone(small(kind).unwrapped)
    instance, problem = world.instance, world.problem
    tables = [world.means, world.advice, instance.means, instance.observations]
    for table in tables + [each for each in (problem.graph, problem.features) if each is not None]:
        with pytest.raises(ValueError, match="read-only"):
            table[0] = 0
    with pytest.raises(AttributeError, match="horizon cannot be changed"):
        world.horizon = 1000


def test_a_users_own_attributes_stay_writable():
    class Mine(MultiArmedWorld):
        pass

    world, wrapper = Mine(), gym.Wrapper(small("mab"))
    world.budget = world.reward = wrapper.horizon = wrapper.unwrapped.note = 3
    assert (world.budget, world.reward, wrapper.horizon, wrapper.unwrapped.note) == (3, 3, 3, 3)
    with pytest.raises(AttributeError, match="horizon cannot be changed"):
        world.horizon = 1000


@pytest.mark.parametrize("where", ["instance", "wrapper", "class", "base class"])
def test_a_patched_step_is_never_fused_away(where, monkeypatch):
    world, calls = small("graph", 20), []
    env = gym.wrappers.OrderEnforcing(world)
    assert world.step_is_fusable()
    owner = {"instance": world, "wrapper": env, "class": type(world), "base class": World}[where]
    original = owner.step

    def step(*arguments):
        calls.append(arguments)
        return original(*arguments)

    step.__module__ = World.__module__  # as functools.wraps would leave it
    monkeypatch.setattr(owner, "step", step)
    run_episode(env, bbw_gym.make_agent("uniform", env, 0), 0)
    assert len(calls) == 20


def test_an_agents_patched_act_is_never_fused_away():
    env = gym.make("BBW-MAB-v0", means=[0, 1], horizon=20)
    agent, calls = bbw_gym.make_agent("uniform", env, 0), []
    original = agent.act
    agent.act = lambda observation: calls.append(observation) or original(observation)
    run_episode(env, agent, 0)
    assert len(calls) == 20
