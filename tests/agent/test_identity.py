"""An agent tells other policies from its own, a child from its parent, and new rows from old."""

import multiprocessing
import os

import pandas as pd
import pytest

from bbw_gym import Problem, load_agent, make_agent, open_agent

POLICIES = [lambda x: int(x > 40), lambda x: 0]


@pytest.mark.parametrize("rounds", [0, 45])
@pytest.mark.parametrize("others", [POLICIES[::-1], [lambda x: 1, lambda x: 0]])
def test_other_policies_are_refused(tmp_path, uncompiled, others, rounds):
    def opened(policies, **keywords):
        return open_agent(tmp_path / "file", "exp4", Problem(2, policies=policies), **keywords)

    with opened(POLICIES) as agent:
        for x in range(rounds):
            agent.decide(x)
        agent.save(tmp_path / "saved")
    opened(POLICIES).close()
    load_agent(tmp_path / "saved", policies=POLICIES)
    with pytest.raises(ValueError, match="not the policies"):
        opened(others)
    with pytest.raises(ValueError, match="not the policies"):
        load_agent(tmp_path / "saved", policies=others)
    opened(others, check_policies=False).close()
    opened(others).close()


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_children_of_a_fork_have_their_own_ids_and_actions():
    def play(agent):
        return [agent.decide() for _ in range(30)]

    agent, twin = (make_agent("uniform", Problem(5), 0) for _ in range(2))
    expected, fork = play(twin), multiprocessing.get_context("fork")
    queue = fork.SimpleQueue()
    for _ in range(2):
        (child := fork.Process(target=lambda: queue.put(play(agent)))).start()
        child.join()
        assert child.exitcode == 0
    runs = [play(agent), queue.get(), queue.get()]
    assert runs[0] == expected
    assert len({ticket.id for run in runs for ticket in run}) == 90
    assert len({tuple(ticket.action for ticket in run) for run in runs}) == 3


@pytest.mark.parametrize("ids", [range(9), list("abcdefghi")])
def test_rows_with_ids_are_learned_once(tmp_path, ids):
    log = pd.DataFrame({"id": ids, "action": [0, 1, 2] * 3, "reward": 0.3})
    with open_agent(tmp_path / "file", "ucb1", Problem(3)) as durable:
        durable.settle(durable.decide(available=[0]).id, 1.0)
        for rows in (log[:4], log[:4], log[2:6], durable.history()):
            durable.learn_from(rows)
        durable.save(tmp_path / "saved")
    agent = load_agent(tmp_path / "saved")
    assert agent.player.counts.tolist() == [3, 2, 2]
    log.to_csv(tmp_path / "log.csv", index=False)
    agent.learn_from(tmp_path / "log.csv")
    assert agent.player.counts.tolist() == [4, 3, 3]
    agent.learn_from(log.assign(action=0))  # another agent's, with the same ids
    assert agent.player.counts.tolist() == [13, 3, 3]
    with pytest.raises(ValueError, match="learned already"):
        agent.learn_from(log.assign(reward=1.0))
