"""A world whose arms are new in each round is one source, and nothing else."""

import copy

import numpy as np
import pytest

import bbw_gym
from bbw_gym.experiments.results.facts import WorldFacts
from bbw_gym.experiments.runs.loop import run_episode
from bbw_gym.worlds.base import World
from bbw_gym.worlds.instance import Instance
from bbw_gym.worlds.simulation.sources import Fresh
from bbw_gym.worlds.vector import VectorWorld
from helpers import steps

ROUNDS = 60


class Eighths(Fresh):
    """Each arm's mean is drawn afresh from 1/8 to 5/8, and the observation shows them all."""

    def draw(self, row):
        for arm in range(self.means.shape[1]):
            self.means[row, arm] = (1 + int(5 * self.rng.random())) / 8
            self.observations[row, arm] = self.means[row, arm]


class FreshWorld(World):
    default_noise = "none"

    @staticmethod
    def build(workshop, *, greatest=5 / 8):
        limits = np.array([[1 / 8] * 3, [greatest] * 3])
        return Instance(limits, observations=limits.astype(np.float32), source=Eighths)


def lower_the_best(clean, arms):
    means = clean.copy()
    hit = clean[range(ROUNDS), arms] == clean.max(axis=1)
    means[hit, arms[hit]] = 1 / 8
    return means


@pytest.mark.parametrize(
    ("keywords", "in_force"),
    [
        ({}, lambda clean, arms: clean),
        ({"schedule": "switch", "schedule_options": {"share": 1}}, lambda clean, _: 0.75 - clean),
        ({"schedule": lambda t, means, _: means / 2}, lambda clean, _: clean / 2),
        ({"schedule": "attack"}, lower_the_best),
    ],
)
def test_fresh_rounds_are_scheduled_and_measured_alike_stepped_and_fused(keywords, in_force):
    env = FreshWorld(horizon=ROUNDS, **keywords)
    agent, seen, arms, rewards = bbw_gym.make_agent("ucb1", env, 0), [env.reset(seed=0)[0]], [], []
    for _ in range(ROUNDS):
        arms.append(agent.act(seen[-1]))
        observation, reward, *_ = env.step(arms[-1])
        agent.update(arms[-1], reward)
        seen.append(observation), rewards.append(reward)
    clean, arms = np.array(seen[:-1], float), np.array(arms)
    assert len(np.unique(clean, axis=0)) > 30
    means = in_force(clean, arms)
    assert rewards == means[range(ROUNDS), arms].tolist()
    judged = clean if env.plan.regime == "corrupted" else means
    played = judged[range(ROUNDS), arms].sum()
    assert env.regret == judged.sum(axis=0).max() - played
    assert env.dynamic_regret == judged.max(axis=1).sum() - played
    stepped = env.curve
    assert np.array_equal(run_episode(env, bbw_gym.make_agent("ucb1", env, 0), 0), stepped)


def test_the_vector_env_copies_and_rendering_follow_the_source():
    env = FreshWorld(horizon=9, render_mode="ansi")
    envs = VectorWorld(env, 2)
    last = env.reset(seed=1)[0]
    assert np.array_equal(envs.reset(seed=0)[0][1], last)
    for _ in range(9):
        env = copy.deepcopy(env)
        observation = env.step(0)[0]
        assert np.array_equal(envs.step([0, 0])[0][1], observation)
        assert np.array_equal(env.means, observation)
        assert [float(line.split()[1]) for line in env.render().splitlines()[2:]] == last.tolist()
        last = observation
    assert envs.get_attr("dynamic_regret")[1] == env.dynamic_regret > 0


def test_fresh_rounds_have_no_lai_robbins_line():
    assert WorldFacts.of(FreshWorld(noise="bernoulli")).lai_robbins is None


def test_a_mean_outside_the_declared_rows_is_refused():
    def play():
        env = FreshWorld(horizon=ROUNDS, greatest=4 / 8)
        list(steps(env, bbw_gym.make_agent("ucb1", env, 0)))

    with pytest.raises(ValueError, match="outside its instance"):
        play()
