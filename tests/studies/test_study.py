"""A study computes exactly what its store lacks."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import bbw_gym
from bbw_gym import Study, load_results
from small_studies import AGENT, STUDY, from_text, run

ROOT = Path(__file__).parents[2]


def test_a_study_gives_what_compare_gives_on_any_number_of_workers(tmp_path):
    results = run(from_text(STUDY), tmp_path / "one")
    pd.testing.assert_frame_equal(
        results.table, run(from_text(STUDY), tmp_path / "two", jobs=2).table
    )
    pd.testing.assert_frame_equal(results.table, load_results(tmp_path / "one").table)
    worlds = {each.match.world: each.match.env for each in from_text(STUDY).planned}
    assert list(worlds) == ["easy, horizon=200", "easy, horizon=800"]
    agents = {"ucb1": "ucb1", "wide": lambda p, s: bbw_gym.make_agent("ucb1", p, s, alpha=2)}
    pd.testing.assert_frame_equal(results.table, bbw_gym.compare(worlds, agents, 3, 1, False).table)


@pytest.mark.parametrize(
    ("old", "new", "computed"),
    [
        ("Café", "Tea", 0),
        ("agents.wide", "agents.renamed", 0),
        ("seeds = 3", "seeds = 5", 8),
        ("[agents.ucb1]", "[agents.ucb1]\n[agents.exp3]", 6),
        ("alpha = 2", "alpha = 3", 6),
        ("alpha = 2", "sweep.alpha = [2, 3, 4]", 12),
        ("gap = 0.3", "gap = 0.31", 12),
        ("800]", "800, 900]", 6),
    ],
)
def test_only_what_is_new_is_computed(tmp_path, old, new, computed):
    first = run(from_text(STUDY), tmp_path)
    changed = from_text(STUDY.replace(old, new))
    table = run(changed, tmp_path).table
    assert changed.computed == computed
    pd.testing.assert_frame_equal(table, run(changed, tmp_path / "fresh").table)
    pd.testing.assert_frame_equal(load_results(tmp_path, study=0).table, first.table)


@pytest.mark.parametrize("jobs", [1, 2])
def test_changed_source_is_never_answered_from_the_store(own, tmp_path, jobs):
    def regret():
        return run(Study.from_file(own(seeds=2)), tmp_path, jobs=jobs).final()["regret"][0]

    assert regret() == pytest.approx(150)
    (tmp_path / "helper.py").write_text("ARM = 1")
    assert regret() == 0
    (tmp_path / "mine.py").write_text(AGENT.replace("ARM + ", "ARM + 1 + "))
    assert regret() == pytest.approx(150)


@pytest.mark.usefixtures("undrawn")
def test_a_changed_data_file_is_computed_afresh(tmp_path):
    world = {"id": "BBW-MAB-v0", "schedule": "table", "schedule_options": {"table": "rates.csv"}}
    description = {"seeds": 1, "agents": ["ucb1"], "worlds": {"w": world}}
    for rates, reward in [("1,1", 20), ("0,0", 0)]:
        (tmp_path / "rates.csv").write_text("=red,blue\n" + f"{rates}\n" * 20)
        results = run(Study(description, tmp_path), tmp_path)
        assert results.final()["reward"].tolist() == [reward]
    assert load_results(tmp_path).pulls["arm"].tolist() == ["=red", "blue"]
    results.report(tmp_path)
    assert pd.read_csv(tmp_path / "pulls.csv")["arm"].tolist() == ["'=red", "blue"]


def test_a_file_that_an_agent_is_given_is_found_and_tracked(tmp_path):
    (tmp_path / "reader.py").write_text(
        "import pathlib\n"
        "class Reader:\n"
        "    def __init__(self, problem, seed, file):\n"
        "        self.act = lambda _: int(pathlib.Path(file).read_text())\n"
        "        self.update = lambda *_: None\n"
    )
    description = {
        "seeds": 1,
        "agents": {"a": {"name": "reader.py:Reader", "file": "arm.txt"}},
        "worlds": {"w": {"id": "BBW-MAB-v0", "means": [0, 1], "horizon": 5}},
    }
    for arm in (0, 1):
        (tmp_path / "arm.txt").write_text(str(arm))
        assert run(Study(description, tmp_path), tmp_path).final()["reward"][0] == 5 * arm


def test_other_files_are_refused_and_left_alone(tmp_path):
    run(from_text(STUDY), tmp_path)
    file = tmp_path / "results.sqlite"
    for pragma, message in [("user_version = 99", "newer"), ("application_id = 5", "not one of")]:
        with closing(sqlite3.connect(file)) as connection:
            connection.execute(f"PRAGMA {pragma}")
        with pytest.raises(ValueError, match=message):
            run(from_text(STUDY), tmp_path)
    file.write_text("my notes " * 50)
    with pytest.raises(ValueError, match="not a readable results file"):
        run(from_text(STUDY), tmp_path)
    assert file.read_text() == "my notes " * 50


def test_results_of_format_1_open_whole():
    results = load_results(ROOT / "tests" / "fixtures" / "results-format-1.sqlite")
    assert results.final()[["world", "agent", "seed", "round", "regret"]].to_numpy().tolist() == [
        [f"pair, horizon={t}", "ucb1", seed, t, pytest.approx(1.0)]
        for t in (2, 3)
        for seed in (0, 1)
    ]
    assert results.worlds["pair, horizon=3"].swept == {"horizon": 3}


@pytest.mark.parametrize(("given", "file"), [("arm", "arm"), ("kit", "kit/deep/arm")])
def test_a_folder_or_a_file_with_no_suffix_is_found_and_tracked(tmp_path, given, file):
    (tmp_path / "reader.py").write_text(
        "import pathlib\n"
        "class Reader:\n"
        "    def __init__(self, problem, seed, place, seen):\n"
        f"        assert place == {given!r} and seen == []\n"
        "        seen.append(seed)\n"
        f"        file = pathlib.Path(place).parent / {file!r}\n"
        "        self.act = lambda _: int(file.read_text())\n"
        "        self.update = lambda *_: None\n"
    )
    description = {
        "seeds": 2,
        "agents": {"a": {"name": "reader.py:Reader", "place": given, "seen": []}},
        "worlds": {"w": {"id": "BBW-MAB-v0", "means": [0, 1], "horizon": 5}},
    }
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    for arm, computed in [(0, 2), (1, 2), (1, 0)]:
        (tmp_path / file).write_text(str(arm))
        study = Study(description, tmp_path)
        assert run(study, tmp_path).final()["reward"].tolist() == [5 * arm] * 2
        assert study.computed == computed


def test_a_worlds_features_may_be_code(tmp_path):
    world = {"id": "BBW-LinearContextual-v0", "horizon": 4, "theta": [1.0]}
    world["features"] = f"{tmp_path / 'arms.py'}:arms"
    for gap in (0.5, 0.125):  # an edit makes the stored run stale
        (tmp_path / "arms.py").write_text(f"def arms(round, rng):\n    return [[0], [{gap}]]\n")
        study = Study({"seeds": 1, "worlds": {"w": world}, "agents": ["ucb1"]})
        results = study.run(tmp_path / "out", jobs=1)
        worse = results.pulls.set_index("arm")["pulls"][0]
        assert results.final()["regret"].item() == worse * gap > 0
