import gzip
import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from bbw_gym import DecisionLog, Problem, make_agent
from bbw_gym.logs.reading import read_log
from bbw_gym.tables.log_format import observation_columns

COLOURS = Problem(["red", "blue", "green"])
ODD = ["007", "1e5", "NA", "None", "TRUE", "1", "=x", "7"]


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "log.csv").write_bytes(text.encode())
        return tmp_path / "log.csv"

    return write


@pytest.mark.parametrize("kind", ["csv", "gz", "xlsx", "parquet", "frame"])
def test_an_export_is_read_by_its_own_names(kind, tmp_path):
    source = frame = pd.DataFrame(
        {"Shown": ["blue", "red", "blue"], "Bought": [True, False, True], "p": [0.25, 0.5, 1]}
    )
    text = "\ufeffMy test\nShown;Bought;p\nblue;TRUE;25%\nred;false;0,5\nblue;True;1"
    if kind != "frame":
        source = tmp_path / f"log.{kind}"
        {
            "csv": lambda path: path.write_bytes(text.encode()),
            "gz": lambda path: path.write_bytes(gzip.compress(text.encode())),
            "xlsx": lambda path: frame.to_excel(path, index=False),
            "parquet": frame.to_parquet,
        }[kind](source)
    log, _ = read_log(source, COLOURS, action="Shown", reward="Bought", propensity="p")
    assert [each.tolist() for each in log[:3]] == [[1, 0, 1], [1, 0, 1], [0.25, 0.5, 1]]
    with pytest.raises(ValueError, match=r"no column 'action'.*'Shown', 'Bought', 'p'.*action="):
        read_log(source, COLOURS, reward="Bought")


def test_odd_names_stay_text(file):
    path = file("action,reward\n" + "".join(f"{name},1\n" for name in ODD))
    assert read_log(path, Problem(ODD))[0].arms.tolist() == list(range(8))
    log, problem = read_log(path)
    assert [problem.arm_names[arm] for arm in log.arms] == ODD
    assert read_log(file("action,reward\n007,1\n7,0\n"), Problem(ODD))[0].arms.tolist() == [0, 7]


def test_numbers_that_could_be_names_or_actions_are_asked_about(file):
    path, problem = file("action,reward\n1,1\n2,0\n"), Problem(["1", "2", "3"])
    for source in (path, pd.read_csv(path)):
        with pytest.raises(ValueError, match=r"ambiguous.*name='action'.*arms=3"):
            read_log(source, problem)
        assert read_log(source, problem, name="action")[0].arms.tolist() == [0, 1]
        assert read_log(source, problem, arms=3)[0].arms.tolist() == [1, 2]
    assert read_log(pd.read_csv(path, dtype=str), problem)[0].arms.tolist() == [0, 1]
    with pytest.raises(ValueError, match="could be codes"):
        read_log(file("action,reward\n1001,1\n2002,0\n"))


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("2,pink,0.5,1,,0", "unknown arm 'pink'"),
        ("2,,0.5,1,,0", "arm is missing"),
        ("2,red,0.5,,,0", "reward is missing"),
        ("2,red,0.5,nan,,0", "reward is missing"),
        ("2,red,0.5,lots,,0", "must be a number"),
        ("2,red,0.5,1.5,,0", "outside reward_range"),
        ("2,red,0,1,,0", "above 0"),
        ("2,red,1.01,1,,0", "at most 1"),
        ("2,red,0.5,1,blue|green,0", "not on offer"),
        ("2,red,0.5,1,red|pink,0", "unknown arm 'pink'"),
        ("2,red,0.5,1,,3", "not in Discrete"),
        ("2,red,0.5,1,,0.5", "not in Discrete"),
        ("1,red,0.5,1,,0", "count twice"),
    ],
)
def test_the_first_bad_row_is_named(row, complaint, file):
    lines = ["id,action,propensity,reward,available,x0", "1,red,0.5,1,,0", "", row, "3,?,9,9,,9\n"]
    problem = Problem(COLOURS.arm_names, observation_space=spaces.Discrete(3))
    with pytest.raises(ValueError, match=f"row 4, .*{complaint}"):
        read_log(file("\n".join(lines)), problem)


@pytest.mark.parametrize(
    "offer", ['["red", "green"]', "red; green", ("red", "green"), [0, 2], np.array([1, 0, 1], bool)]
)
def test_offers(offer):
    frame = pd.DataFrame({"action": ["red", "blue"], "reward": 1, "available": [offer, None]})
    assert read_log(frame, COLOURS)[0].offers[:].tolist() == [[True, False, True], [True] * 3]


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(0, 1, (3, 4)),
        spaces.Discrete(4, start=-1),
        spaces.MultiDiscrete([2, 5]),
        spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (2,))]),
        spaces.Tuple([spaces.Dict(a=spaces.MultiBinary(2)), spaces.Discrete(3)]),
        spaces.Dict(name=spaces.Text(4), user=spaces.Dict(a=spaces.Box(0, 1, (1,)))),
    ],
)
def test_observations_come_back_in_their_space_whatever_the_order_of_the_columns(space):
    space.seed(0)
    given = [space.sample() for _ in range(5)]
    frame = pd.DataFrame(map(observation_columns, given)).assign(action=6, reward=1)
    log, _ = read_log(frame[frame.columns[::-1]], Problem(2, observation_space=space), 5)
    np.testing.assert_equal(list(log.observations), given)
    assert all(each in space for each in log.observations)
    assert log.arms.tolist() == [1] * 5
    assert read_log(frame, Problem(7))[0].observations is None
    with pytest.raises(ValueError, match="columns are"):
        read_log(frame.iloc[:, 1:], Problem(7, observation_space=space))


@pytest.mark.parametrize(
    ("policy", "given"),
    [
        (lambda x: [0, 1][x], [0, 1]),
        (lambda x: int(x[0] > 0.5), [[0.25], [0.75]]),
        (lambda x: int(x == "b"), ["a", "b"]),
        (lambda x: int(x["u"]["v"][1] > x["id"]), [{"u": {"v": [0, v]}, "id": 1} for v in (0, 2)]),
    ],
)
def test_policies_with_no_space_get_what_they_read(policy, given):
    frame = pd.DataFrame(map(observation_columns, given))
    frame = frame.assign(id=[0, 1], action=0, propensity=0.5, reward=1)
    log, problem = read_log(frame, Problem(2, policies=[policy, policy]))
    assert problem.advice_table(log.observations)[:, 0].tolist() == [0, 1]


def test_a_dataset_world_takes_its_observations_or_its_tables_columns():
    table = pd.DataFrame({"size": [1, None, 5, 2], "town": list("abab"), "y": list("uvvu")})
    problem = gym.make("BBW-Dataset-v0", data=table, label="y").unwrapped.problem
    served = problem.observation_space.served
    for frame in (table, pd.DataFrame(map(observation_columns, served))):
        log, _ = read_log(frame.assign(action="v", reward=1), problem)
        np.testing.assert_array_equal(log.observations, served)


def test_a_problem_is_inferred(file):
    path = file("action,reward,available,age,town\nb,-2,b|c,30,Graz\na,5,,40,Linz\n")
    log, problem = read_log(path, features=["age", "town"])
    assert (problem.arm_names, problem.reward_range) == (("a", "b", "c"), (-2, 5))
    assert log.observations.tolist() == [[30, 1, 0], [40, 0, 1]]
    assert log.features.to_numpy().tolist() == [[30, "Graz"], [40, "Linz"]]
    assert read_log(path, arms=["c", "b", "a", "d"])[0].arms.tolist() == [1, 2]
    log, problem = read_log(file("action,reward,available\n0,0.5,0|3\n1,0.25,\n"))
    assert (problem.arms, problem.reward_range, problem.kind) == (4, (0, 1), "mab")


def test_an_inferred_name_keeps_its_action(file):
    log, problem = read_log(file("action,name,reward\n2,a,1\n0,z,0\n"))
    assert (problem.arm_names, log.arms.tolist()) == (("z", "action 1", "a"), [2, 0])
    with pytest.raises(ValueError, match=r"row 3.*paired"):
        read_log(file("action,name,reward\n0,Ann,1\n0,Bob,0\n"))


def test_two_spellings_of_an_arm_are_not_taken_for_two_arms(file):
    path = file("action,reward\nred,1\nblue,0\nRed,0\n")
    with pytest.raises(ValueError, match=r"row 4.*differ only in case"):
        read_log(path)
    assert read_log(path, arms=["Red", "red", "blue"])[0].arms.tolist() == [1, 2, 0]


def test_numbers_on_offer_are_names_where_the_arms_played_are(file):
    path = file('action,reward,available\n2,1,"[1, 2]"\n3,0,\n')
    offers = read_log(path, Problem(["1", "2", "3"]))[0].offers[:]
    assert offers[0].tolist() == [True, True, False]


def test_an_accent_may_be_encoded_either_way(file):
    log, problem = read_log(file("action,reward,available\ngru\u0308n,1,gr\u00fcn\nrot,0,\n"))
    assert (problem.arms, log.offers[0].tolist()) == (2, [True, False])


def test_an_arm_spelt_with_both_kinds_of_accent_is_one_arm(file):
    for text in (
        "action,reward\ne\u0301,1\nz,0\n\u00e9,1\n",
        "action,name,reward\n0,e\u0301,1\n1,z,0\n0,\u00e9,1\n",
    ):
        log, problem = read_log(file(text))
        assert [problem.arm_names[arm] for arm in log.arms] == ["e\u0301", "z", "e\u0301"]


def test_any_name_that_is_written_reads_back_as_itself(tmp_path):
    names = (
        *ODD,
        "e\u0301",
        "\u00e9",
        "a  b",
        "a b",
        "'=x",
        '"',
        "\ufeffa",
        "[a]",
        "a\\n",
        "name",
        "n" * 140_000,
    )
    log, agent = DecisionLog(tmp_path / "log.csv"), make_agent("uniform", Problem(names), 0)
    for name in names:
        log.write(agent.decide(available=[name]), 1)
    for problem in (None, agent.problem):
        read, known = read_log(log.path, problem)
        assert (known.arm_names, read.arms.tolist()) == (names, list(range(len(names))))
        assert np.array_equal(read.offers[:], np.eye(len(names)))
    with pytest.raises(ValueError, match="must be a line of text"):
        Problem(["a\0b", "c"])


@pytest.mark.parametrize("cell", ["¥900", "5%", "1 2", "5'11", "1$2", "$5%", "$1.250"])
def test_a_reward_that_can_be_read_in_two_ways_is_refused(cell, file):
    with pytest.raises(ValueError, match="row 3, column 'reward'"):
        read_log(file(f"action,reward\noak,$14\nelm,{cell}\n"))


def test_one_currency_is_read(file):
    path = file("action,reward\noak,$14\nelm,-$1 200.50\noak,0\nelm,\uff13\uff0e\uff10 $\n")
    assert read_log(path)[0].rewards.tolist() == [14, -1200.5, 0, 3]


def test_json_lines_a_json_list_and_an_index_are_read(file, tmp_path):
    rows = [
        {"action": "red", "reward": 1, "u": {"age": 3}},
        {"action": "blue", "reward": 0, "u": {"age": 4}},
    ]
    lines = "\n\n".join(map(json.dumps, rows))
    pd.json_normalize(rows).set_index(["action", "u.age"]).to_parquet(tmp_path / "log.parquet")
    for source in (lines, json.dumps(rows, indent=1), None):
        log, _ = read_log(file(source) if source else tmp_path / "log.parquet", features="u.age")
        assert (log.arms.tolist(), log.observations.tolist()) == ([1, 0], [[3], [4]])
    with pytest.raises(ValueError, match="line 3: it is not whole JSON"):
        read_log(file(lines[:-3]))


@pytest.mark.parametrize("piece", ["x", "a, b; c ", "one line, of many\n"])
@pytest.mark.parametrize("delimiter", ",;")
def test_a_long_cell_is_read(piece, delimiter, file):
    frame = pd.DataFrame(
        {"action": ["red", "blue"], "note": [piece * 140_000, ""], "reward": [1, 0]}
    )
    log, _ = read_log(file(frame.to_csv(sep=delimiter, index=False)), COLOURS)
    assert log.rewards.tolist() == [1, 0]


def test_rows_between_two_stray_quotation_marks_are_not_lost(file):
    with pytest.raises(ValueError, match="row 2: a quotation mark"):
        read_log(file('action,reward,note\nred,1,"a\nblue,0,b\nred,0,c"\nblue,1,d\n'))
