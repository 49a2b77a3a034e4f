"""Noise that no range bounds: who plays, who refuses, and what wrappers make of it."""

import math

import numpy as np
import pytest
from gymnasium import wrappers

from bbw_agents.estimators.loss_scale import MeasuredScale
from bbw_gym import Problem, load_agent, make_agent
from bbw_gym.agent import problem_of
from bbw_gym.agent.algorithm import Feedback
from bbw_gym.algorithm_agent import AlgorithmAgent
from bbw_gym.experiments.runs.loop import run_episode
from helpers import extra, small, steps

REFUSAL = r"noise is unbounded.* These agents can.*: bobw"


def noisy(kind="mab", horizon=60):
    return small(kind, horizon, noise="normal", noise_options={"sd": 2.0})


class Recorder:
    def __init__(self):
        self.losses = []

    def choose(self, decision, rng):
        decision.play(0)

    def learn(self, decision, feedback):
        self.losses += feedback.losses[feedback.arms()].tolist()


def sb3_agent(*arguments):
    extra("stable_baselines3")
    return extra("bbw_gym.sb3").SB3Agent(*arguments)


class Tolerant(Recorder):
    ANY_NOISE = True


@pytest.mark.parametrize("kind", ["mab", "graph"])
def test_rewards_arrive_unclipped_whether_fused_or_stepped(kind):
    env = noisy(kind)
    fused, stepped = (AlgorithmAgent(Tolerant(), problem_of(env)) for _ in range(2))
    run_episode(env, fused, 0)
    list(steps(env, stepped))
    assert fused.algorithm.losses == stepped.algorithm.losses
    assert min(fused.algorithm.losses) < -1 < 2 < max(fused.algorithm.losses)
    with pytest.raises(ValueError, match="finite number"):
        stepped.update(stepped.act(), math.inf)


@pytest.mark.parametrize(
    "build",
    [
        lambda env: make_agent("kl-ucb", env),
        lambda env: make_agent("kl-ucb", env, reward_range=(-9, 9)),
        lambda env: make_agent("bobw-paper", env),
        lambda env: make_agent("bobw", env, specialists=["kl-ucb"]),
        lambda env: make_agent("kl-ucb", wrappers.TransformReward(env, lambda r: 2 * r)),
        lambda env: AlgorithmAgent(Recorder(), problem_of(env)),
        lambda env: run_episode(env, make_agent("kl-ucb", Problem(4)), 0),
        lambda env: sb3_agent("kl-ucb", env),
        lambda env: sb3_agent(make_agent("kl-ucb", Problem(4)), env),
    ],
)
def test_an_agent_that_needs_bounds_refuses_before_it_plays(build):
    with pytest.raises(ValueError, match=REFUSAL):
        build(noisy())


def test_a_bounded_problem_does_not_stand_for_an_unbounded_one():
    problem = problem_of(noisy())
    assert problem.can_be_seen_as(problem.keeping([], (-1, 2)))
    assert problem.can_be_seen_as(Problem(4, reward_range=None))
    assert not problem.can_be_seen_as(Problem(4, reward_range=(-9, 9)))
    with pytest.raises(ValueError, match="made for other"):
        make_agent("bobw", problem, specialists=[make_agent("kl-ucb", Problem(4))])


@pytest.mark.parametrize(
    ("change", "reward_range", "unbounded"),
    [
        (lambda r: 3 - 2 * r, (1, 3), True),
        (lambda r: min(5.0, max(-4.0, r)), (-4, 5), False),
        (math.tanh, (-1, 1), False),
        (lambda r: max(r, 0.0), (-math.inf, math.inf), True),
        (lambda r: r**3, (-math.inf, math.inf), True),
        (math.exp, (-math.inf, math.inf), True),
    ],
)
def test_a_reward_wrapper_carries_the_range_bounds_the_noise_or_leaves_no_range(
    change, reward_range, unbounded
):
    problem = problem_of(wrappers.TransformReward(noisy(), change))
    assert (problem.reward_range, problem.unbounded_noise) == (reward_range, unbounded)


@pytest.mark.parametrize("parameters", [{}, {"specialists": []}])
@pytest.mark.usefixtures("uncompiled")
def test_a_saved_agent_still_takes_any_reward_and_side_reward(parameters, tmp_path):
    env = wrappers.TransformReward(noisy("graph"), lambda r: 10 * r - 1)
    agent = make_agent("bobw", env, 0, **parameters)
    list(steps(env, agent))
    agent.save(tmp_path / "agent")
    twin = load_agent(tmp_path / "agent")
    assert twin.problem.unbounded_noise
    assert list(steps(env, twin, 1)) == list(steps(env, agent, 1))


def test_a_heavy_tail_does_not_stretch_the_span():
    losses, feedback = np.random.default_rng(0).standard_t(3, 3000), Feedback(2)
    losses[2000] = 60
    tame, whole = MeasuredScale(unbounded=True), MeasuredScale()
    for loss in losses:
        feedback.count = 0
        feedback.reveal(0, loss)
        tame.observe(feedback)
        whole.observe(feedback)
    assert whole.span == np.ptp(losses)
    assert 4 * losses.std() < tame.span < 8 * losses.std() < whole.span / 4
