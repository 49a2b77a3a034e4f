import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import bbw_gym  # noqa: F401

RATES = pd.DataFrame({"red": [0.5, 0.25, 0.75, 0.125, 0.625, 0.5], "blue": [0.375, 0.875] * 3})


def paid(table, noise=None, reward_range=(0, 1), **options):
    options = {"schedule": "table", "schedule_options": {"table": table, **options}}
    env = gym.make("BBW-MAB-v0", noise=noise, reward_range=reward_range, **options)
    env.reset(seed=0)
    return env.unwrapped.arm_names, [env.step(0)[1] for _ in range(env.unwrapped.horizon)]


CLEAN = ("red", "blue"), RATES["red"].tolist()


def test_a_table_pays_its_own_values_unless_flips_are_asked_for():
    assert paid(RATES) == CLEAN
    assert paid(RATES.to_numpy())[1] == CLEAN[1]
    assert set(paid(RATES, noise="bernoulli")[1]) == {0, 1}


def test_a_columns_name_says_nothing():
    assert paid(RATES.set_axis(["day", "time"], axis=1)) == (("day", "time"), CLEAN[1])
    assert paid(RATES.assign(note=["a", "b", "c", "d", "e", "Total"]).iloc[:, [2, 0, 1]]) == CLEAN


@pytest.mark.parametrize(
    "counter", [range(6), [9, 7, 7, 4, 2, 1], [21, 22, 23, 0, 1, 2], [3, 1, 6, 2, 5, 4]]
)
def test_a_counter_is_asked_about(counter):
    table = RATES.assign(visit=counter)
    with pytest.raises(ValueError, match=r"'visit' runs like a counter.*'columns'"):
        paid(table, reward_range=(0, 32))
    assert paid(table, columns=["red", "blue"]) == CLEAN


def test_whole_rewards_are_no_counter():
    table = pd.DataFrame({"red": [30, 2, 11, 23], "blue": [8, 10, 24, 15]})
    assert paid(table, reward_range=(0, 32))[1] == [30, 2, 11, 23]


@pytest.mark.parametrize("variant", [[0, 1, 1, 0, 1, 0], list("ABBABA")])
def test_a_log_is_refused_and_its_pivot_is_replayed(variant):
    log = pd.DataFrame({"variant": variant, "spent": RATES["red"], "stayed": RATES["blue"]})
    with pytest.raises(
        ValueError, match=r"'variant' repeats.*log.*learn_from.*evaluate.*pivot_table"
    ):
        paid(log)
    log["day"] = np.repeat([1, 2, 3], 2)
    pivot = log.pivot_table(index="day", columns="variant", values="spent").dropna()
    assert paid(pivot)[1] == [0.5, 0.125, 0.5]


@pytest.mark.parametrize(("title", "summary"), [("Gesamt", RATES.sum()), ("Best", RATES.max())])
def test_a_row_of_totals_is_known_by_its_numbers(title, summary):
    table = pd.concat([RATES, summary.to_frame().T], ignore_index=True)
    table.insert(0, "date", [*(f"2024-01-0{day}" for day in range(1, 7)), title])
    with pytest.raises(ValueError, match=r"row 6.*a row of totals"):
        paid(table, reward_range=(0, 8))


def test_sums_need_no_title():
    with pytest.raises(ValueError, match="a row of totals"):
        paid(pd.concat([RATES, RATES.sum().to_frame().T]), reward_range=(0, 8))


def test_names_stand_in_for_a_header(tmp_path):
    RATES.to_csv(tmp_path / "t.csv", header=False, index=False)
    assert paid(tmp_path / "t.csv", names=["red", "blue"]) == CLEAN


@pytest.mark.parametrize("style", [{"index": False, "na_rep": "NA"}, {}])
def test_a_round_without_rewards_is_not_taken_for_an_empty_row(tmp_path, style):
    RATES.drop(2).reindex(range(6)).to_csv(tmp_path / "t.csv", **style)
    with pytest.raises(ValueError, match="row 4, column 'red': the reward is missing"):
        paid(tmp_path / "t.csv")


@pytest.mark.parametrize("summary", ["sum", "mean", "max"])
@pytest.mark.parametrize("place", [0, 2])
def test_a_column_that_summarises_the_others_is_asked_about(summary, place):
    table = RATES.copy()
    table.insert(place, "all", RATES.agg(summary, axis=1).round(2 if summary == "mean" else 3))
    with pytest.raises(ValueError, match=r"'all' is the .* of other columns.*'columns'"):
        paid(table, reward_range=(0, 2))
    assert paid(table, columns=["red", "blue"]) == CLEAN


def test_arms_in_different_currencies_are_refused():
    table = pd.DataFrame({"red": ["$0.50", "$0.25"], "blue": ["€0.75", "€0.10"]})
    with pytest.raises(ValueError, match="is in €, and an earlier number in"):
        paid(table)
