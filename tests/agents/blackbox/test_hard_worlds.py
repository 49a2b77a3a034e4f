"""What the ledger and the test for a fall are there for, and lateness, which must not count."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box

from bbw_agents.blackbox import inside
from bbw_gym import Problem, make_agent
from bbw_gym.experiments.runs.loop import run_episode
from bbw_gym.experiments.suite.regret_unit import regret_unit
from bbw_gym.experiments.suite.world_kinds import still

CONTEXTS = Problem(3, observation_space=Box(0, 2, (1,)))


def test_a_late_bloomer_is_found():
    table, regrets = np.array([[0.5, 0.0]] * 1000 + [[0.5, 1.0]] * 9000), []
    for seed in range(10):
        agent, earned = make_agent("bobw", Problem(2), seed), 0
        for rewards in table.tolist():
            agent.update(arm := agent.act(), rewards[arm])
            earned += rewards[arm]
        regrets.append(table.sum(axis=0).max() - earned)
        assert inside(agent).balances.min() >= 0
    assert np.mean(regrets) < 500  # without the ledger it is about 2,000


@pytest.mark.parametrize(("batch", "lag"), [(1000, 0), (1, 300), (200, 600)])
def test_lateness_alone_hands_nothing_over(batch, lag):
    """A success is settled at the end of its batch, and a failure ``lag`` rounds later."""
    for seed in range(3):
        agent, rng, waiting = make_agent("bobw", Problem(3), seed), np.random.default_rng(seed), {}
        for t in range(4000):
            for outcome in waiting.pop(t, []):
                agent.settle(*outcome)
            ticket = agent.decide()
            success = rng.random() < (0.2, 0.3, 0.4)[ticket.action]
            due = (t // batch + 1) * batch + (0 if success else lag)
            waiting.setdefault(due, []).append((ticket.id, float(success)))
        assert inside(agent).handed_over == 0


class Oracle:
    """Knows the best arm, which alternates, until it collapses and advises a third."""

    def __init__(self, problem, seed):
        pass

    def act(self, observation):
        return int(observation[0])

    def update(self, action, reward, info=None):
        pass


@pytest.mark.usefixtures("uncompiled")
def test_a_specialist_that_collapses_loses_its_lead():
    agent, rng = make_agent("bobw", CONTEXTS, 0, specialists=[Oracle]), np.random.default_rng(0)
    leaders = []
    for t in range(1900):
        arm = agent.act([t % 2 if t < 1500 else 2])
        leaders.append(inside(agent).leading_specialist)
        agent.update(arm, float(rng.random() < (0.9 if arm == t % 2 else 0.1)))
    # It has earned a lead of about 600 and gives back 0.4 a round, which would take 1,500 rounds.
    assert set(leaders[1000:1500]) == {"Oracle"}
    assert set(leaders[-100:]) == {""}


def test_the_fallback_learns_quickly_on_a_graph_without_self_loops():
    adversary = {"schedule": "adaptive", "schedule_options": {"block": 26}, "noise": "none"}
    env = gym.make(**still("loopless", [0.74, 0.3]) | adversary, horizon=30_000)
    regret = run_episode(env, agent := make_agent("bobw", env, 0), 0).observed_regret[-1]
    assert inside(agent).handed_over > 1000
    assert regret < 3 * regret_unit(env.unwrapped.problem)
