"""A reset with no seed restarts an episode's parts in place."""

import copy
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import bbw_gym
from bbw_gym.compiled import Part
from bbw_gym.schedules import Schedule
from bbw_gym.schedules.catalogue import regime_of

UNIFORM = {"id": "BBW-Contextual-v0", "means": "uniform", "contexts": 3, "redraw": True}
OPTIONS = {"targeted": {"window": 3, "threshold": 1}, "adaptive": {"block": 4}}


def play(env, rounds, arm=None):
    return [env.step(t % 4 if arm is None else arm)[0] for t in range(rounds)]


def state(part):
    fields = part.fields().items()
    return {
        name: state(each) if isinstance(each, Part) else np.asarray(each).tolist()
        for name, each in fields
        if name not in ("rng", "scratch")
    }


@pytest.mark.parametrize("name", sorted(regime_of().keys() - {"table"}))
def test_a_restarted_schedule_is_the_one_that_the_new_means_would_build(name):
    budget = 3 if regime_of()[name] == "corrupted" else None
    keywords = {"schedule": name, "schedule_options": OPTIONS.get(name), "budget": budget}
    world = gym.make(**UNIFORM, **keywords, horizon=14)
    world.reset(seed=0)
    episode = world._episode
    for _ in range(3):
        play(world, 14)
        for stage in episode.stages:  # interpreted, which saves compiling each of them
            stage()
        episode.rounds_left = 14
        anew = replace(world._setting, means=world.means.copy())
        built, _ = world.plan.start(anew, np.random.default_rng(0))
        assert state(episode.schedule) == state(built)


def test_a_restarted_episode_counts_from_nothing_and_leaves_earlier_arrays_alone():
    world = gym.make("BBW-MAB-v0", means="uniform", arms=4, redraw=True, noise="none", budget=1e9)
    world.reset(seed=0)
    simulator = world.simulator
    for rounds in (400, 7, 30):
        means = world.means
        paid = [world.step(1)[1] for _ in range(rounds)]
        assert paid == pytest.approx([means.max() + means.min() - means[1]] * rounds)
        assert world.regret == pytest.approx(rounds * (means.max() - means[1]))
        assert world.corruption_spent == pytest.approx(rounds * np.ptp(means))
        assert simulator.pulls.tolist() == [0, rounds, 0, 0]
        held = means, world.curve, world.finished_curve or ()
        kept = copy.deepcopy(held)
        world.reset(), world.reset()
        assert world.simulator is simulator
        assert not np.array_equal(world.means, means)
        assert data_equivalence(held, kept, exact=True)
        assert data_equivalence(world.finished_curve, held[1], exact=True)
    world.reset(seed=1)
    assert data_equivalence(world.finished_curve, held[1], exact=True)


def test_listed_features_start_again_from_their_first_round():
    rounds = np.arange(12).reshape(3, 4, 1) / 16
    world = gym.make("BBW-LinearContextual-v0", features=rounds, theta=[1])
    for _ in range(2):
        assert np.array_equal([world.reset()[0], *play(world, 2)], rounds[:, :, 0])


def test_with_one_seed_all_agents_meet_the_same_later_episodes():
    def met(arm):
        world = gym.make(**UNIFORM, horizon=9, noise="beta")
        return [(world.reset(seed=s)[0], world.means, play(world, 9, arm)) for s in (3, None, None)]

    assert data_equivalence(met(0), met(1), exact=True)


def test_a_new_np_random_steers_the_episodes_that_follow():
    def later(seed, steer):
        world = gym.make(**UNIFORM)
        world.reset(seed=seed), world.reset()
        world.np_random = np.random.default_rng(steer)
        assert world.np_random_seed == -1
        return [(world.reset(), world.means.tolist())[1] for _ in range(2)]

    assert later(0, 5) == later(1, 5) != later(0, 6)


def test_a_users_class_is_built_for_each_episode():
    class Mine(Schedule):
        def __init__(self, setting, rng):
            super().__init__(setting, rng)
            self.note = lambda: None  # keeps it interpreted

        def apply(self, round, context, arm, means):
            pass

    world = gym.make("BBW-MAB-v0", schedule=Mine)
    first, second = ((world.reset(), world.schedule)[1] for _ in range(2))
    assert first is not second


@pytest.mark.parametrize("shift", [0, 1])
def test_a_wrapper_is_still_checked_if_the_world_restarts_before_the_agent_learns(shift):
    class Shifting(gym.Wrapper):
        def step(self, action):
            return self.env.step((action + shift) % 20)

    env = Shifting(gym.make("BBW-Graph-v0", horizon=1))
    agent = bbw_gym.make_agent("ucb-n", env, 0)
    action = agent.act(env.reset(seed=0)[0])
    _, reward, _, _, info = env.step(action)
    env.reset()
    if shift:
        with pytest.raises(ValueError, match="changed an action"):
            agent.update(action, reward, info)
    else:
        agent.update(action, reward, info)
