import tracemalloc

import numpy as np
import pandas as pd
import pytest

import bbw_gym
from bbw_gym import evaluate
from bbw_gym.problem import log as log_module

TOTALS = pd.DataFrame(
    {
        "x0": [0, 0, 1, 1, 1],
        "action": ["oak", "elm", "oak", "elm", "ash"],
        "shown": [100, 100, 200, 200, 0],
        "clicks": [8, 0, 16, 15, 0],
    }
)
ROWS = TOTALS.loc[TOTALS.index.repeat(TOTALS["shown"])]
ROWS = ROWS.assign(reward=ROWS.groupby(level=0).cumcount().to_numpy() < ROWS["clicks"].to_numpy())
KEYWORDS = {"count": "shown", "reward": "clicks", "propensity": 0.5}


def test_an_even_split_needs_no_column_of_propensities():
    log = pd.DataFrame({"group": ["new", "old"] * 40, "kept": [1, 1, 1, 0, 0, 0, 0, 0] * 10})
    keywords = {"action": "group", "reward": "kept"}
    assert evaluate(log, ["old", "new"], propensity=0.5, **keywords)["value"].tolist() == [
        0.25,
        0.5,
    ]
    with pytest.raises(ValueError, match="from 0 to 1, not 50"):
        evaluate(log, "old", propensity=50, **keywords)
    with pytest.raises(ValueError, match="own propensity differs"):
        evaluate(log.assign(propensity=0.3), "old", propensity=0.5, **keywords)


def test_totals_give_the_result_of_their_rows():
    entrants = {
        "oak": "oak",
        "mixture": [0.3, 0.7],
        "rule": lambda x: "oak" if x[0] else "elm",
        "random": lambda x: np.random.randint(2),  # noqa: NPY002
        "agent": "ucb1",
    }
    table = evaluate(TOTALS, entrants, runs=2, **KEYWORDS)
    pd.testing.assert_frame_equal(table, evaluate(ROWS, entrants, runs=2, propensity=0.5))
    assert table.loc["oak", "value"] == pytest.approx(0.08)


def test_large_counts_are_not_written_out():
    large = TOTALS.assign(shown=TOTALS["shown"] * 10**5, clicks=TOTALS["clicks"] * 10**5)
    tracemalloc.start()
    row = evaluate(large, {"oak": lambda x: "oak"}, **KEYWORDS).iloc[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7
    assert row["high"] - row["value"] == pytest.approx(1.96 * (0.08 * 0.92 / 3e7) ** 0.5, rel=0.01)


@pytest.mark.parametrize("name", ["thompson", "exp3"])
def test_an_agent_learns_from_totals_as_from_their_rows(name, monkeypatch):
    monkeypatch.setattr(log_module, "BATCH", 70)
    one, other = (bbw_gym.make_agent(name, bbw_gym.Problem(["oak", "elm"]), 0) for _ in range(2))
    one.learn_from(TOTALS, **KEYWORDS)
    other.learn_from(ROWS, propensity=0.5)
    assert one.player.averages() == pytest.approx([0.08, 0.05])
    assert [one.act() for _ in range(50)] == [other.act() for _ in range(50)]
    assert one.probabilities == pytest.approx(other.probabilities)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"clicks": 0.08}, "number of successes"),
        ({"clicks": 101}, "number of successes"),
        ({"shown": -1}, "a count must be"),
        ({"shown": 0, "clicks": 0}, "no decisions"),
        ({"x0": 0, "clicks": [0, 0, 1, 1, 0]}, "ambiguous"),
        ({"shown": [9, 8, 7, 6, 30], "clicks": [1, 2, 3, 4, 10]}, "row of totals"),
    ],
)
def test_what_is_not_a_count_of_successes_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        evaluate(TOTALS.assign(**changes), "oak", **KEYWORDS)


def test_ids_do_not_change_how_much_a_row_counts():
    table = evaluate(ROWS.assign(id=np.arange(len(ROWS))), "elm", propensity=0.5)
    assert table[["value", "effective"]].to_numpy().tolist() == [[0.05, 300]]
