import pandas as pd
import pytest

from bbw_gym.experiments.results.facts import WorldFacts
from bbw_gym.experiments.results.ranking import ranking

WORLDS = {"short": WorldFacts(), "wide": WorldFacts(settings={"reward_range": (-5, 5)})}
ROUNDS = {"short": 1000, "wide": 2000}


def ranked(measure="regret", **agents):
    rows = [
        (world, agent, seed, ROUNDS[world], value)
        for agent, worlds in agents.items()
        for world, values in zip(WORLDS, worlds, strict=False)
        for seed, value in enumerate(values)
    ]
    final = pd.DataFrame(rows, columns=["world", "agent", "seed", "round", measure])
    return ranking(final, measure, measure != "reward", WORLDS, agents, [])


def test_worlds_count_alike_whatever_their_length_and_range():
    table = ranked(a=[[30], [100]], b=[[10], [300]], absent=[[0]])
    assert table["agent"].tolist() == ["b", "a", "absent"]
    assert table["score"][:2].tolist() == pytest.approx([12.5, 17.5])
    assert table["tied_with_next"][0]  # one seed tells nothing apart
    assert table["note"][2] == "lacks 1 of 2 runs"


def test_neighbours_are_told_apart_by_their_paired_runs():
    table = ranked(c=[[9, 99, 205]], a=[[0, 100, 200]], b=[[1, 101, 201]])
    assert table["agent"].tolist() == ["a", "b", "c"]
    assert table["tied_with_next"].tolist() == [False, True, False]


def test_more_reward_is_better_and_equals_share_a_rank():
    table = ranked("reward", a=[[1, 2]], b=[[5, 6]], c=[[5, 6]])
    assert table.set_index("agent")["rank"].to_dict() == {"b": 1, "c": 1, "a": 3}


def test_a_class_with_no_finished_run_has_its_rows():
    assert ranked(a=[], b=[])["note"].tolist() == ["has no finished run"] * 2
