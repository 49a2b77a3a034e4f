import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from bbw_gym import DecisionLog, Problem, load_agent, make_agent
from helpers import go_on, homes, serve, small, steps


@pytest.mark.parametrize(("name", "kind"), homes())
def test_settling_at_once_is_the_plain_loop(name, kind):
    env = small(kind, 60)
    tickets = serve(env, make_agent(name, env, 0), 60, delay=0)
    assert [ticket.action for ticket in tickets] == list(steps(env, make_agent(name, env, 0)))
    assert all(0 < ticket.probability <= 1 + 1e-9 for ticket in tickets)


def test_a_late_reward_is_weighted_by_the_probability_it_was_drawn_with():
    agent = make_agent("exp3", Problem(arms=2), seed=0)
    early = agent.decide()
    for _ in range(50):
        agent.update(action := agent.act(), float(action))
    before = agent.algorithm.base.leader.losses.copy()
    action, probabilities = agent.act(), agent.probabilities
    assert agent.settle(early.id, 0.25) == early
    assert agent.algorithm.base.leader.losses - before == pytest.approx(
        0.75 / 0.5 * np.eye(2)[early.action]
    )
    agent.decide()
    assert np.array_equal(agent.probabilities, probabilities)
    agent.update(action, 1.0)


def test_a_samplers_probability_is_estimated():
    agent = make_agent("thompson", Problem(arms=4), seed=0)
    assert np.mean([1 / agent.decide().probability for _ in range(50)]) == pytest.approx(
        4, rel=0.04
    )


def test_bad_settlements_change_nothing_and_open_decisions_are_bounded(tmp_path):
    agent = make_agent("bobw", Problem(arms=4), seed=0)
    agent.max_open = 2
    agent.settle(agent.decide().id, 1.0)
    agent.decide(), agent.decide()
    agent.save(tmp_path / "before")
    for id, reward, message in [
        (0, 1, "closed already"),
        (7, 1, "never made"),
        (1, 2, "outside"),
        ("1", 1, "id"),
    ]:
        with pytest.raises(ValueError, match=message):
            agent.settle(id, reward)
    with pytest.raises(RuntimeError, match="2 decisions are open"):
        agent.decide()
    assert go_on(agent, "mab") == go_on(load_agent(tmp_path / "before"), "mab")
    agent.cancel(agent.decide().id)
    assert agent.open_decisions == []


def test_a_log_is_continued_and_keeps_its_columns(tmp_path):
    agent = make_agent("uniform", Problem(4), seed=0)
    for reward in (0.5, 1):
        DecisionLog(tmp_path / "log.csv").write(agent.decide(), reward, [7, 8])
    with pytest.raises(ValueError, match="has the columns"):
        DecisionLog(tmp_path / "log.csv").write(agent.decide(), 1)
    rows = pd.read_csv(tmp_path / "log.csv").drop(columns="action")
    assert rows.to_numpy().tolist() == [[0, 0.25, 0.5, 7, 8], [1, 0.25, 1, 7, 8]]


@pytest.mark.parametrize("kept_as", ["file", "pickle"])
def test_an_id_from_before_a_crash_is_never_used_again(kept_as, tmp_path):
    agent = make_agent("ucb1", Problem(4), seed=0)
    early = agent.decide()
    agent.save(tmp_path / "a")
    pickled, ids = pickle.dumps(agent), []
    for _ in range(3):
        lost = [agent.decide().id for _ in range(50)]
        ids += lost
        agent = load_agent(tmp_path / "a") if kept_as == "file" else pickle.loads(pickled)
        ids += [agent.decide().id for _ in range(50)]
        with pytest.raises(ValueError, match="made after this agent was saved"):
            agent.settle(lost[7], 1.0)
        assert agent.settle(early.id, 1.0) == early
    assert len(set(ids)) == 300
    assert max(ids) < 10**15


def test_a_seed_gives_a_loaded_agent_and_its_specialists_streams_of_their_own(tmp_path):
    make_agent("bobw", Problem(4), seed=0).save(tmp_path / "a")

    def draws(seed):
        agent = load_agent(tmp_path / "a", seed=seed)
        return agent.player.rng.random(), agent.specialists["restarting"].player.rng.random()

    assert draws(7) == draws(7)
    assert len({*draws(None), *draws(7), *draws(8)}) == 6


@pytest.mark.parametrize("name", ["bobw", "thompson"])
def test_threads_share_an_agent(name):
    agent, interval = make_agent(name, Problem(4), seed=0), sys.getswitchinterval()

    def work(thread):
        ticket = agent.decide(available=[thread % 4, (thread + 1) % 4])
        assert ticket.action in ticket.available
        return agent.settle(ticket.id, ticket.action / 4).id

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert len(set(pool.map(work, range(1000)))) == 1000
    finally:
        sys.setswitchinterval(interval)
    agent.scores()
    assert agent.player.counts.sum() == 1000
    assert agent.player.averages().tolist() == [0, 0.25, 0.5, 0.75]


def test_thompsons_propensities_among_many_arms_weigh_its_actions_without_bias():
    agent = make_agent("thompson", Problem(120), 0)
    agent.learn_from(pd.DataFrame({"action": [0] * 300, "reward": [1] * 299 + [0]}))
    _, actions, chances = np.array([agent.decide() for _ in range(6000)]).T
    weights = np.bincount(actions.astype(int), 1 / chances) / 6000
    assert [weights[0], weights[1:].mean()] == pytest.approx([1, 1], abs=0.06)
    assert np.median(chances[actions == 0]) == pytest.approx(np.mean(actions == 0), abs=0.1)
