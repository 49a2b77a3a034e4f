import csv
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from bbw_gym import DecisionLog, Problem, evaluate, make_agent, open_agent
from bbw_gym.agent.tickets import Ticket
from bbw_gym.logs.reading import read_log

NAMES = ["007", "1e5", "NA", "None", "TRUE", "1", "=x", "'=x", "-1", '@a, "b"', "Grün|緑"]


def ticket(id, action=0, name=None, available=None):
    made = Ticket(id, action, 0.25)
    made.name, made.available = name, available
    return made


def rows(log):
    with log.path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.fixture
def log(tmp_path):
    return DecisionLog(tmp_path / "log.csv")


def test_a_log_of_the_first_release_goes_on_as_it_is(log):
    start = b"id,action,propensity,reward,x0,x1\r\n0,1,0.5,1.0,7.0,8.0\r\n"
    log.path.write_bytes(start)
    log.write(ticket(1), True, (1, 2))
    log.write(ticket(2, name="red"), np.float32(0.5), pd.Series({"b": 3, "a": 4.5}))
    assert log.path.read_bytes() == start + b"1,0,0.25,1.0,1.0,2.0\r\n2,0,0.25,0.5,3.0,4.5\r\n"


@pytest.mark.filterwarnings("ignore:.*crash may have cut")
def test_a_cut_at_any_byte_gives_no_wrong_number(log):
    rewards = [1.0, 0.0, 0.0625]
    for id, reward in enumerate(rewards):
        log.write(ticket(id), reward)
    whole = log.path.read_bytes()
    for size in range(len(whole) + 1):
        log.path.write_bytes(whole[:size])
        kept = rewards[: max(0, whole[:size].count(b"\r") - 1)]
        if kept:
            assert read_log(log.path, Problem(2))[0].rewards.tolist() == kept
        log.write(ticket(9), 0.75)
        assert pd.read_csv(log.path)["reward"].tolist() == [*kept, 0.75]


@pytest.mark.parametrize("end", [b"1,0,0.25,0.1", b"\0" * 5000, b"1,0,\xc3"])
def test_a_doubtful_row_is_announced_and_kept_aside(log, end):
    log.write(ticket(0), 1)
    log.path.write_bytes(log.path.read_bytes() + end)
    with pytest.warns(UserWarning, match="left out"):
        assert read_log(log.path)[0].rewards.tolist() == [1]
    with pytest.warns(UserWarning, match=r"log\.csv\.cut"):
        log.write(ticket(2), 0)
    assert log.path.with_suffix(".csv.cut").read_bytes() == end + b"\r\n"
    assert read_log(log.path)[0].rewards.tolist() == [1, 0]


@pytest.mark.parametrize(
    "text",
    [
        b"id,action,propensity,reward\n0,0,0.5,1\n1,0,0.5,0.5",
        b'id,action,propensity,reward,available\r\n0,0,0.5,1,\r\n1,0,0.5,0.5,"[0, 1]"',
    ],
)
def test_a_row_that_only_lacks_its_newline_stays(log, text):
    log.path.write_bytes(text)
    with warnings.catch_warnings(action="error"):
        assert read_log(log.path)[0].rewards.tolist() == [1, 0.5]
        log.write(ticket(2), 0)
    assert read_log(log.path)[0].rewards.tolist() == [1, 0.5, 0]


def test_names_are_no_formulas_and_come_back_exactly(log):
    for arm, name in enumerate(NAMES):
        log.write(ticket(arm, arm, name, (name, "+y")), 1, {"=sum": name, "-ö,": arm, "zip": "007"})
    assert not [cell for row in rows(log) for cell in row if cell[0] in "=+-@"]
    read, problem = read_log(log.path)
    assert problem.arm_names == (*NAMES, "+y")
    assert read.features.to_dict("list") == {
        "=sum": NAMES,
        "-ö,": list(range(11)),
        "zip": ["007"] * 11,
    }
    read, _ = read_log(log.path, Problem(["+y", *NAMES]))
    assert read.arms.tolist() == list(range(1, 12))
    assert read.offers.has(0).all()
    assert np.array_equal(read.offers[:][:, 1:], np.eye(11))


def test_a_dict_goes_by_name(log):
    space = spaces.Dict(
        id=spaces.Text(3), user=spaces.Dict(age=spaces.Discrete(99), at=spaces.Box(0, 1, (2,)))
    )
    given = [
        {"id": "1e5", "user": {"age": 30, "at": np.float32([0.1, 0.2])}},
        {"user": {"at": [0.5, 1], "age": np.int64(40)}, "id": "12"},
    ]
    for id, observation in enumerate(given):
        log.write(ticket(id), 1, observation)
    assert rows(log)[0][4:] == ["x.id", "user.age", "user.at[0]", "user.at[1]"]
    read, _ = read_log(log.path, Problem(2, observation_space=space))
    np.testing.assert_equal(read.observations, given)


def test_a_late_offer_adds_its_column(log):
    agent = make_agent("ucb1", Problem(["red", "blue"]), seed=0)
    log.write(agent.decide(), 1, "two\nlines")
    log.path.chmod(0o640)
    mode, early = log.path.stat().st_mode, agent.decide()
    agent.add_arm("black")
    log.write(agent.settle(early.id, 0), 0, "a")
    log.write(agent.decide(available=["black"]), 1, "b")
    assert [row[5:] for row in rows(log)] == [
        ["available", "x0"],
        ['["red", "blue"]', "two lines"],
        ['["red", "blue"]', "a"],
        ['["black"]', "b"],
    ]
    assert log.path.stat().st_mode == mode


@pytest.mark.parametrize("names", [["red", "blue", "black", "white"], None])
def test_each_row_has_the_arms_of_its_time(log, tmp_path, names):
    def play(rounds):
        for _ in range(rounds):
            DecisionLog(log.path).write(agent.settle(agent.decide().id, 1), 1)

    path = tmp_path / "agent.sqlite"
    with open_agent(path, "ucb1", Problem(names[:2] if names else 2), seed=0) as agent:
        play(2)
        assert "available" not in rows(log)[0]
        held = agent.decide()
        agent.add_arm(names and names[2])
        play(2)
        log.write(held, 1)
        agent.settle(held.id, 1)
        agent.add_arm(names and names[3])
        play(4)
    assert read_log(log.path)[0].offers[:].sum(axis=1).tolist() == [2, 2, 3, 3, 2, 4, 4, 4, 4]
    for source in (log.path, path):
        assert "not on offer in 5 rows" in evaluate(source, {"new": 3}).loc["new", "note"]


def test_a_log_follows_agents_with_other_arms_and_forgets_them_when_it_is_removed(log):
    for arms in (["a", "b"], ["b", "a"], ["a", "c"]):
        log.write(make_agent("ucb1", Problem(arms), seed=0).decide(), 1)
    assert [row[5] for row in rows(log)[1:]] == ['["a", "b"]', '["a", "b"]', '["a", "c"]']
    log.path.unlink()
    log.write(make_agent("ucb1", Problem(["d", "e"]), seed=0).decide(), 1)
    assert "available" not in rows(log)[0]


@pytest.mark.parametrize("reward", [np.nan, np.inf, None, "1", [1, 2]])
def test_a_bad_reward_writes_nothing(log, reward):
    with pytest.raises(ValueError, match="a reward must be"):
        log.write(ticket(0), reward)
    assert not log.path.exists()


@pytest.mark.parametrize("text", [b"my notes", b"a,b\r\n1,2", b"\n1,2", b"\xff\xfe"])
def test_another_file_is_left_alone(log, text):
    log.path.write_bytes(text)
    with pytest.raises(ValueError, match=r"has the columns|is not a log"):
        log.write(ticket(0), 1)
    assert log.path.read_bytes() == text


WRITER = """
import sys
from bbw_gym.agent.decision_log import DecisionLog, Ticket
assert "pandas" not in sys.modules
print(flush=True)
for id in range(300, 400):
    DecisionLog(sys.argv[1]).write(Ticket(id, 0, 0.5), 1, [id] * 200)
"""


def test_threads_and_processes_lose_no_row_even_while_a_column_is_added(log):
    def write(id):
        log.write(ticket(id, available=(0, 2) if id > 50 else None), 1, [id] * 200)

    command = [sys.executable, "-c", WRITER, log.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as other, ThreadPoolExecutor(6) as pool:
        other.stdout.readline()
        list(pool.map(write, range(300)))
    frame = pd.read_csv(log.path)
    assert sorted(frame["id"]) == list(range(400))
    assert (frame["id"] == frame["x199"]).all()


def test_a_row_is_forced_to_the_disk(tmp_path, monkeypatch):
    log, synced = DecisionLog(tmp_path / "log.csv"), []
    log.write(ticket(1), 1)
    monkeypatch.setattr("os.fsync", lambda _: synced.append(log.path.read_bytes().count(b"\n")))
    log.write(ticket(2), 1)
    assert synced == [3]
