"""Agents use all the features that they are given: crossed, wide, or with a curved boundary."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box

from bbw_agents.baselines.linear.block_model import BlockModel
from bbw_agents.baselines.linear.crossed_model import CrossedModel
from bbw_agents.baselines.linear.models import model_for
from bbw_gym import Problem, load_agent, make_agent, open_agent
from bbw_gym.agent.algorithm import Decision
from bbw_gym.experiments.runs.loop import run_episode

ITEMS = [[1.0, 0.0], [0.0, 1.0], [0.5, 0.5]]
STRUCTURES = {
    "crossed": (2, {"features": ITEMS}),
    "crossed and wide": (140, {"features": ITEMS}),
    "wide": (81, {}),
    "narrow": (2, {}),
}


def problem_of(size, arms=3, **structure):
    return Problem(arms, observation_space=Box(0.0, 1.0, (size,), np.float64), **structure)


def user(problem, who):
    """The users 0 and 1 differ only in the context's last feature."""
    return np.eye(1, problem.context_size, problem.context_size - 1)[0] * who


def serve(agent, problem, rounds, **keywords):
    """The mean reward in the last third. Each user likes the arm of their own number."""
    rewards = []
    for who in np.random.default_rng(0).integers(2, size=rounds):
        ticket = agent.decide(user(problem, who), **keywords)
        paid = np.array([1 - who, who] + [0.5] * (problem.arms - 2), float)
        rewards.append(paid[ticket.action])
        agent.settle(ticket.id, rewards[-1], {"side_rewards": paid})
    return np.mean(rewards[-rounds // 3 :])


@pytest.mark.usefixtures("uncompiled")
@pytest.mark.parametrize(
    "name", ["bobw", "restarting", "linucb", "lints", "squarecb", "oful", "cw-oful"]
)
def test_the_arms_features_are_crossed_with_the_context(name):
    problem = problem_of(2, features=ITEMS)
    keywords = {"radius": 0.5} if "oful" in name else {}
    assert serve(make_agent(name, problem, 0, **keywords), problem, 240) > 0.85


@pytest.mark.parametrize("name", ["restarting", "lints"])
@pytest.mark.parametrize(
    ("size", "arms", "structure"), [(2001, 3, {}), (500, 1000, {}), (700, 3, {"features": ITEMS})]
)
def test_a_context_too_wide_for_the_full_regression_is_used(name, size, arms, structure):
    problem = problem_of(size, arms, **structure)
    assert serve(make_agent(name, problem, 0), problem, 300, available=[0, 1, 2]) > 0.85


@pytest.mark.parametrize("size", [2, 81])
def test_the_first_rewards_of_many_arms_are_not_taken_for_a_change(size):
    problem = problem_of(size, arms=1000)
    agent = make_agent("restarting", problem, 0)
    for who in np.random.default_rng(0).integers(2, size=2000):
        agent.update(arm := agent.act(user(problem, who)), float(arm % 10 == who))
    assert agent.algorithm.restarts == 0


@pytest.mark.usefixtures("uncompiled")
@pytest.mark.parametrize("graph", [1 - np.eye(3), np.eye(3)], ids=["hidden", "shown"])
def test_bobw_follows_the_context_on_a_graph(graph):
    problem = problem_of(2, graph=graph)
    assert serve(make_agent("bobw", problem, 0), problem, 450) > 0.85


def test_bobw_learns_a_curved_boundary_that_restarting_cannot():
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 3000))
    data = pd.DataFrame({"x": 1e6 + 50 * x, "y": y, "inside": x**2 + y**2 < 2 / np.pi})
    env = gym.make("BBW-Dataset-v0", data=data, label="inside", horizon=3000)
    agents = [make_agent(name, env, 0) for name in ("bobw", "restarting")]
    for agent in agents:
        run_episode(env, agent, 0)
    curved, linear = (each.player.averages() @ each.player.counts / 3000 for each in agents)
    assert curved > 0.85 > 0.7 > linear


@pytest.mark.usefixtures("uncompiled")
@pytest.mark.parametrize("kind", STRUCTURES)
def test_it_learns_from_a_log_takes_an_arm_and_is_saved(kind, tmp_path):
    size, structure = STRUCTURES[kind]
    problem = problem_of(size, **structure)
    with open_agent(tmp_path / "live", "bobw", problem, 0) as live:
        serve(live, problem, 45)
        scores, log = live.scores(user(problem, 1)), live.history()
    with open_agent(tmp_path / "live", "bobw", problem, 0) as live:
        assert live.scores(user(problem, 1)) == pytest.approx(scores)
    agent = make_agent("bobw", problem, 0)
    agent.learn_from(log)
    assert [agent.scores(user(problem, who)).argmax() for who in (0, 1)] == [0, 1]
    waiting, scores = agent.decide(user(problem, 1)), agent.scores(user(problem, 1))
    agent.add_arm(features=[1.0, 1.0] if structure else None)  # which adds a direction
    assert agent.scores(user(problem, 1))[:3] == pytest.approx(scores, abs=0.05)
    agent.settle(waiting.id, 0.5)
    agent.save(tmp_path / "saved")
    again = load_agent(tmp_path / "saved")
    assert serve(again, again.problem, 15) == serve(agent, agent.problem, 15)
    assert again.scores(user(problem, 0)).tolist() == agent.scores(user(problem, 0)).tolist()


@pytest.mark.parametrize(("size", "features"), [(2, ITEMS), (700, ITEMS), (2001, None)])
def test_a_model_samples_with_the_mean_and_the_width_that_it_predicts(size, features):
    problem, rng = problem_of(size, features=features), np.random.default_rng(0)
    model, decision = model_for(problem, 1.0), Decision(problem)
    decision.context[-1] = 1.0
    for arm in (0, 1, 0):
        model.fit(decision, arm, 1.0 + arm)
    means, upper, draws = np.zeros(3), np.zeros(3), np.zeros((400, 3))
    model.predict(decision, 0.0, means)
    model.predict(decision, 2.0, upper)
    for draw in draws:
        model.sample(decision, 2.0, rng, draw)
    assert (abs(draws.mean(axis=0) - means) < 3 * (upper - means) / np.sqrt(len(draws))).all()
    assert draws.std(axis=0) == pytest.approx(upper - means, rel=0.12)


def test_each_block_is_the_exact_regression_if_only_the_constant_is_on():
    problem = problem_of(2, features=ITEMS)
    decision, found = Decision(problem), np.zeros((2, 3))
    for kind, scores in zip((BlockModel, CrossedModel), found, strict=True):
        model = kind(problem, 0.7, 5.0)
        for arm, reward in (0, 1.0), (2, -0.5), (0, 0.3):
            model.fit(decision, arm, reward)
        model.predict(decision, 1.5, scores)
    assert found[0] == pytest.approx(found[1])
