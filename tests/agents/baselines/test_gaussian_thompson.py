"""Thompson sampling under unbounded noise."""

import numpy as np
import pandas as pd
import pytest

import transcriptions as plain
from bbw_gym import Problem, load_agent, make_agent
from helpers import small, steps

pytestmark = pytest.mark.usefixtures("uncompiled")

REWARDS = {
    "few": [[0.9, -0.4, 1.3], [0.5, 0.6, 0.7, 0.8], [2.5, -3.0, 0.1, 0.4, -1.0]],
    "all equal": [[0.0] * 4, [0.2, 0.3, 0.25, 0.35], [0.1] * 3],
    "unready": [[5.0, 6.0, 7.0], [0.1, 0.2], [0.3]],
}


def taught(rewards):
    agent = make_agent("thompson", Problem(len(rewards), unbounded_noise=True), seed=0)
    rows = [(arm, reward) for arm, each in enumerate(rewards) for reward in each]
    agent.learn_from(pd.DataFrame(rows, columns=["action", "reward"]))
    return agent


def frequencies(agent, draws=5000, **offer):
    arms = [agent.act(None, **offer) for _ in range(draws)]
    return np.bincount(arms, minlength=agent.problem.arms) / draws


@pytest.mark.parametrize("rewards", REWARDS.values(), ids=REWARDS)
def test_it_plays_with_the_posteriors_frequencies(rewards):
    agent = taught(rewards)
    assert frequencies(agent) == pytest.approx(plain.gaussian_thompson(rewards), abs=0.02)
    assert agent.probabilities is None


def test_side_observations_count_on_a_graph():
    problem = Problem(3, graph=np.ones((3, 3)), unbounded_noise=True)
    agent, rewards = (
        make_agent("thompson-n", problem, 0),
        np.random.default_rng(1).normal(size=(4, 3)),
    )
    for row in rewards:
        agent.update(arm := agent.act(None), row[arm], {"side_rewards": row})
    assert frequencies(agent) == pytest.approx(plain.gaussian_thompson(rewards.T), abs=0.02)


def test_tickets_offers_scores_and_a_new_arm():
    agent = taught(rewards := REWARDS["few"])
    ticket = agent.decide()
    expected = plain.gaussian_thompson(rewards)[ticket.action]
    assert ticket.probability == pytest.approx(expected, abs=0.07)
    expected = [0, *plain.gaussian_thompson(rewards[1:])]
    assert frequencies(agent, available=[1, 2]) == pytest.approx(expected, abs=0.02)
    assert list(agent.scores()) == pytest.approx([np.mean(each) for each in rewards])
    assert agent.add_arm() == 3
    for reward in (new := [0.2, 1.4, -0.5]):
        assert agent.act(None) == 3
        agent.update(3, reward)
    assert frequencies(agent) == pytest.approx(plain.gaussian_thompson([*rewards, new]), abs=0.02)


def test_a_saved_agent_goes_on_with_the_same_actions(tmp_path):
    env = small("mab", 60, noise="student")
    list(steps(env, agent := make_agent("thompson", env, 0)))
    agent.save(tmp_path / "agent")
    assert list(steps(env, load_agent(tmp_path / "agent"), 1)) == list(steps(env, agent, 1))


def test_a_beta_prior_is_refused():
    with pytest.raises(ValueError, match="Beta prior"):
        make_agent("thompson", Problem(3, unbounded_noise=True), prior=0.5)
