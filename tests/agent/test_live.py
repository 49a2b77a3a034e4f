import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bbw_gym import DecisionLog, Problem, load_agent, make_agent
from bbw_gym.agent import agent_specs
from helpers import homes, small, steps

FIXTURES = Path(__file__).parents[1] / "fixtures" / "agents-format-1"


def serve(env, agent, rounds, delay, seed=0):
    """Play with rewards that come in batches, newest first. The last batch stays open."""
    observation, _ = env.reset(seed=seed)
    tickets, batch = [], []
    for _ in range(rounds):
        if len(batch) > delay:
            for outcome in reversed(batch):
                agent.settle(*outcome)
            batch = []
        tickets.append(agent.decide(observation))
        observation, reward, _, _, info = env.step(tickets[-1].action)
        batch.append((tickets[-1].id, reward, info))
    return tickets


def go_on(agent, kind):
    for ticket in agent.open_decisions:
        agent.settle(ticket.id, 0.5, {"side_rewards": np.full(agent.problem.arms, 0.5)})
    return [int(action) for action in steps(small(kind, 100), agent, seed=9)]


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


def test_every_agent_goes_on_alike_in_another_process(tmp_path):
    expected = {}
    for name, kind in homes():
        agent = make_agent(name, small(kind), seed=0)
        serve(small(kind), agent, 120, delay=6)
        assert agent.open_decisions
        agent.save(tmp_path / f"{kind}.{name}")
        expected[f"{kind}.{name}"] = go_on(agent, kind)
    code = (
        "import json, pathlib, sys; from test_live import go_on, load_agent;"
        "files = pathlib.Path(sys.argv[1]).iterdir();"
        "print(json.dumps({f.name: go_on(load_agent(f), f.stem) for f in files}))"
    )
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])
    }
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], env=environment)
    assert json.loads(output) == expected


@pytest.mark.parametrize("name", agent_specs())
def test_agents_of_format_1_open_whole(name):
    """Each was saved after 200 rounds in a small world, with a few decisions open."""
    files = list(FIXTURES.glob(f"*.{name}"))
    recorded = json.loads((FIXTURES / "next-probabilities.json").read_text())
    assert files
    for file in files:
        agent = load_agent(file)
        assert [ticket.id for ticket in agent.open_decisions] == [196, 197, 198, 199]
        ticket = agent.decide(np.eye(3)[0])
        assert list(ticket) == pytest.approx(recorded[file.name])
        assert len(go_on(agent, file.stem)) == 100


def test_policies_that_are_code_are_passed_again(tmp_path):
    policies = [lambda x: 0, lambda x: int(x > 0)]
    agent = make_agent("bobw", Problem(2, policies=policies), seed=0)
    action = agent.act(1)
    agent.save(tmp_path / "a")
    with pytest.raises(ValueError, match="2 policies; pass them again"):
        load_agent(tmp_path / "a")
    twin = load_agent(tmp_path / "a", policies=policies)
    agent.update(action, 1.0), twin.update(action, 1.0)
    assert [agent.decide(1) for _ in range(9)] == [twin.decide(1) for _ in range(9)]


def test_a_truncated_altered_or_newer_file_is_refused(tmp_path):
    make_agent("bobw", Problem(3), seed=0).save(file := tmp_path / "a")
    content = file.read_bytes()
    places = [*range(100), *range(100, len(content), 97)]
    damaged = [content[:i] for i in places]
    damaged += [content[:i] + bytes([content[i] ^ 1]) + content[i + 1 :] for i in places]
    for each in [*damaged, content + b"x"]:
        file.write_bytes(each)
        with pytest.raises(ValueError, match=r"damaged|not a saved"):
            load_agent(file)
    file.write_bytes(content.replace(b"\n1\n", b"\n2\n", 1))
    with pytest.raises(ValueError, match="newer"):
        load_agent(file)


def test_an_index_out_of_range_never_reaches_compiled_code(tmp_path):
    agent = make_agent("bobw", Problem(3), seed=0)
    agent.algorithm.inner.candidate = 10**9
    agent.save(tmp_path / "a")
    with pytest.raises(ValueError, match="candidate does not fit"):
        load_agent(tmp_path / "a")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    agent = make_agent("ucb1", Problem(3), seed=0)
    agent.save(tmp_path / "a")
    agent.decide()

    def full_disk(descriptor):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        agent.save(tmp_path / "a")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
    assert load_agent(tmp_path / "a").open_decisions == []


def test_a_log_is_continued_and_keeps_its_columns(tmp_path):
    agent = make_agent("uniform", Problem(4), seed=0)
    for reward in (0.5, 1):
        DecisionLog(tmp_path / "log.csv").write(agent.decide(), reward, [7, 8])
    with pytest.raises(ValueError, match="has the columns"):
        DecisionLog(tmp_path / "log.csv").write(agent.decide(), 1)
    rows = pd.read_csv(tmp_path / "log.csv").drop(columns="action")
    assert rows.to_numpy().tolist() == [[0, 0.25, 0.5, 7, 8], [1, 0.25, 1, 7, 8]]
