"""Whoever opens the file, and whenever, it is the agent that would have run in memory."""

import copy
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from bbw_agents.blackbox.paper.bases import paper_base
from bbw_gym import Problem, load_agent, make_agent, open_agent, read_history
from bbw_gym.durable import replica
from helpers import serve, small

COLOURS = Problem(arms=["red", "blue", "green"])


@pytest.fixture
def opener(tmp_path, monkeypatch):
    monkeypatch.setattr(replica, "SNAPSHOT_EVERY", 40)
    agents = []

    def opener(name="bobw", problem=COLOURS, seed=0, path="agent.sqlite", **keywords):
        agents.append(open_agent(tmp_path / path, name, problem, seed, **keywords))
        return agents[-1]

    yield opener
    for agent in agents:
        agent.close()


class Shifts:
    """Passes each call to one of several agents. The last falls far behind."""

    def __init__(self, *agents):
        self.agents, self.rng = agents, np.random.default_rng(0)

    def __getattr__(self, name):
        return getattr(self.agents[self.rng.choice(3, p=[0.6, 0.38, 0.02])], name)


def outline(tickets):
    return [(t.action, t.probability, t.name, t.available) for t in tickets]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("bobw", "mab"), ("bobw", "graph"), ("bobw", "contextual"), ("thompson", "mab")],
)
def test_it_plays_as_the_agent_in_memory_does(opener, tmp_path, name, kind):
    env = small(kind)
    plain, shared = make_agent(name, env, 0), Shifts(*(opener(name, env) for _ in range(3)))
    assert outline(serve(env, shared, 100, 7)) == outline(serve(env, plain, 100, 7))
    opener(name, env, seed=5).save(tmp_path / "saved")
    loaded = load_agent(tmp_path / "saved", env=env)
    assert loaded.open_decisions == shared.open_decisions
    assert outline(loaded.open_decisions) == outline(plain.open_decisions)
    assert (
        loaded.scores(env.reset(seed=0)[0]).tolist() == plain.scores(env.reset(seed=0)[0]).tolist()
    )


def test_offers_logs_cancels_and_new_arms_are_shared(opener):
    def story(agent):
        rng, tickets, waiting = np.random.default_rng(1), [], []
        for round in range(120):
            if round == 30:
                agent.learn_from(log)
            if round == 60:
                assert agent.add_arm("black") == 3
            offer = rng.permutation(agent.problem.arm_names)[: 2 + round % 3].tolist()
            tickets.append(agent.decide(available=offer))
            waiting.append(tickets[-1])
            if round % 11 == 10:
                agent.cancel(waiting.pop(0).id)
            while len(waiting) > rng.integers(2, 9):
                ticket = waiting.pop(rng.integers(len(waiting)))
                agent.settle(ticket.id, rng.random() < 0.2 * (1 + ticket.action))
        return outline(tickets), agent.probabilities.tolist(), agent.scores().tolist()

    log = pd.DataFrame({"action": [0, 1, 2] * 5, "reward": [0.0, 1.0, 0.0] * 5})
    assert story(Shifts(opener(), opener(), opener())) == story(make_agent("bobw", COLOURS, 0))
    for problem in [COLOURS, COLOURS.with_arm("black")]:
        assert opener(problem=problem).problem.arm_names[-1] == "black"
    with pytest.raises(ValueError, match=r"'black'.* in the file, not .*'white'"):
        opener(problem=COLOURS.with_arm("white"))


def test_the_journal_stays_short(opener):
    agent = opener("ucb1")
    for _ in range(100):
        agent.settle(agent.decide().id, 1.0)
    with closing(sqlite3.connect(agent.path)) as connection:
        assert connection.execute("SELECT count(*) FROM journal").fetchone()[0] <= 2 * 40 + 3


def test_act_and_update(opener):
    def play(agent):
        actions = []
        for _ in range(40):
            actions.append(agent.act())
            agent.update(actions[-1], actions[-1] / 2)
        return actions

    agent = opener()
    assert play(agent) == play(make_agent("bobw", COLOURS, 0))
    with pytest.raises(RuntimeError, match="needs an act"):
        agent.update(0, 1.0)
    agent.act()
    with pytest.raises(ValueError, match="but act"):
        agent.update(agent.act() + 1, 1.0)
    assert agent.history(everything=True)["status"].tolist()[-3:] == [
        "settled",
        "cancelled",
        "open",
    ]


def test_a_reward_goes_to_its_arm_even_if_a_replay_draws_another(opener):
    first, second = opener("ucb1"), opener("ucb1")
    second._replica.agent.reseed(99)
    tickets = [first.decide() for _ in range(30)]
    for ticket in tickets:
        second.settle(ticket.id, ticket.action / 2)
    assert second.scores().tolist() == first.scores().tolist() == [0, 0.5, 1]


def test_a_refused_call_does_not_reload_the_snapshot(opener):
    agent = opener("ucb1")
    ticket, loaded = agent.decide(), agent._replica.agent
    for call, message in [
        (lambda: agent.decide({"": 1}), "cannot name a column"),
        (lambda: agent.decide(available=["mauve"]), "mauve"),
        (lambda: agent.settle(ticket.id, 7.0), "outside the reward range"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
        assert agent.open_decisions == [ticket]
        assert agent._replica.agent is loaded


def test_a_choice_that_fails_is_undone(opener):
    def fail_after_drawing(*arguments):
        act(*arguments)
        raise ArithmeticError

    agent, plain = opener("uniform"), make_agent("uniform", COLOURS, 0)
    act, agent._replica.agent._act = agent._replica.agent._act, fail_after_drawing
    with pytest.raises(ArithmeticError):
        agent.decide()
    assert outline(agent.decide() for _ in range(20)) == outline(plain.decide() for _ in range(20))


def test_refusals_change_nothing(opener):
    agent, plain = opener(), make_agent("bobw", COLOURS, 0)
    for each in (agent, plain):
        done, ticket = each.decide(), each.decide()
        each.settle(done.id, 1.0)
        for call, message in [
            (lambda a=each, t=done: a.settle(t.id, 1.0), "closed already"),
            (lambda a=each: a.settle(10**30, 1.0), "never made"),
            (lambda a=each, t=ticket: a.settle(t.id, 7.0), "outside the reward range"),
            (lambda a=each: a.decide(available=["mauve"]), "mauve"),
        ]:
            with pytest.raises(ValueError, match=message):
                call()
    assert outline([agent.decide()]) == outline([plain.decide()])
    with pytest.raises(ValueError, match="two arms"):
        agent.add_arm("red")
    opener().max_open = 2
    with pytest.raises(RuntimeError, match="2 decisions are open"):
        agent.decide()
    with pytest.raises(ValueError, match="lives in"):
        agent.save(agent.path)
    with pytest.raises(TypeError, match="Call open_agent"):
        copy.deepcopy(agent)
    with agent:
        assert len(agent.open_decisions) == 2
    with pytest.raises(ValueError, match="was closed"):
        agent.decide()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "ucb1"}, "the agent is 'bobw' in the file, not 'ucb1'"),
        ({"problem": Problem(["red", "blue"])}, "3 arms, and this problem 2"),
        ({"problem": COLOURS.with_arm("black")}, "add_arm"),
        ({"problem": Problem(["blue", "red", "green"])}, "names is .'red'"),
        ({"problem": Problem(COLOURS.arm_names, horizon=9)}, "horizon is None in the file, not 9"),
        ({"problem": Problem(COLOURS.arm_names, features=np.eye(3))}, "features is None"),
        ({"reward_range": (0, 2)}, r"reward_range is \(0.0, 1.0\)"),
        ({"specialists": []}, "specialists is None in the file"),
    ],
)
def test_another_agent_is_refused(opener, change, message):
    opener().close()
    with pytest.raises(ValueError, match=message):
        opener(**change)


def test_an_observation_with_other_keys_is_refused(opener):
    def problem(key):
        return Problem(2, observation_space=spaces.Dict({key: spaces.Discrete(2)}))

    opener("ucb1", problem("phone"))
    with pytest.raises(ValueError, match=r"'phone'.*'member'"):
        opener("ucb1", problem("member"))


def test_an_agent_that_holds_code_makes_no_file(opener, tmp_path):
    with pytest.raises(ValueError, match="cannot be saved"):
        opener("bobw-paper", base=lambda problem: paper_base(problem, None))
    assert not list(tmp_path.iterdir())


def test_decisions_expire_with_the_stated_reward(opener, monkeypatch):
    clock = [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    agent = opener("ucb1", expire_after=60, expired_reward=0.25)
    old = agent.decide()
    clock[0] += 40
    young = agent.decide()
    clock[0] += 40
    with pytest.raises(ValueError, match=r"expired, and was given the reward 0\.25"):
        agent.settle(old.id, 1.0)
    assert read_history(agent.path)["id"].tolist() == [old.id]
    assert agent.scores()[old.action] == 0.25
    assert agent.expire(older_than=41, reward=0.5) == []
    assert agent.expire(older_than=39, reward=0.5) == [young]
    assert agent.history()["reward"].tolist() == [0.25, 0.5]
    with pytest.raises(ValueError, match="give both"):
        opener("ucb1", expire_after=60)
    with pytest.raises(ValueError, match="outside the reward range"):
        opener("ucb1", expire_after=60, expired_reward=-1)


def test_a_restored_backup_repeats_no_id(opener, tmp_path):
    agent = opener()
    kept = agent.decide()
    agent.backup(tmp_path / "backup")
    lost = [agent.decide() for _ in range(5)]
    restored = opener(path="backup")
    assert restored.open_decisions == [kept]
    assert min(restored.decide().id for _ in range(5)) > lost[-1].id
    with pytest.raises(ValueError, match="never made"):
        restored.settle(lost[0].id, 1.0)


def test_the_history_is_a_log_in_which_names_stay_text(opener):
    names = ["007", "1e5", "NA", "x'; DROP TABLE decisions"]
    agent = opener("ucb1", Problem(names))
    assert agent.history().empty
    for size, name in enumerate(names):
        agent.settle(agent.decide({"size": size, "status": "007"}, [name]).id, 1.0)
    agent.settle(agent.decide({"size": 4, "status": "NA"}).id, 0.0)
    agent.add_arm("new")
    agent.decide({"size": 5, "status": "NA"})
    log, whole = agent.history(), agent.history(everything=True)
    columns = ["id", "action", "name", "propensity", "reward", "available", "size", "status"]
    assert log.columns.tolist() == columns
    assert log["name"].tolist()[:4] == names
    assert log["status"].tolist() == ["007"] * 4 + ["NA"]
    assert "1e5" in log["available"][4]  # made before the new arm was there
    assert "new" not in log["available"][4]
    assert whole["status"].tolist() == ["settled"] * 5 + ["open"]
    assert (whole["decided_at"] <= whole["closed_at"]).tolist() == [True] * 5 + [False]
    with closing(sqlite3.connect(agent.path)) as connection:
        rows = connection.execute("SELECT name FROM decisions ORDER BY id LIMIT 4").fetchall()
    assert rows == [(name,) for name in names]
    (pupil := make_agent("ucb1", agent.problem)).learn_from(log)
    assert pupil.player.counts.tolist() == np.bincount(log["action"], minlength=5).tolist()


def test_a_file_of_format_1_goes_on(opener, tmp_path):
    """It has an added arm, open decisions, and events since its snapshot. Each arm paid its own."""
    fixture = Path(__file__).parents[1] / "fixtures/durable-format-1.sqlite"
    (tmp_path / "agent.sqlite").write_bytes(fixture.read_bytes())
    agent = opener()
    assert agent.problem.arm_names == ("red", "blue", "green", "black")
    statuses = agent.history(everything=True)["status"].value_counts().to_dict()
    assert statuses == {"settled": 36, "open": 4}
    for ticket in agent.open_decisions:
        agent.settle(ticket.id, ticket.action / 4)
    agent.save(tmp_path / "saved")
    learned = load_agent(tmp_path / "saved").player
    assert learned.counts.tolist() == np.bincount(agent.history()["action"]).tolist()
    assert learned.averages().tolist() == [0, 0.25, 0.5, 0.75]
    assert agent.decide(available=["black"]).name == "black"
