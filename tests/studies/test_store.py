import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from bbw_gym import Study, load_results
from bbw_gym.studies import formats

FIXTURES = Path(__file__).parents[1] / "fixtures"
WORLD = {"id": "BBW-MAB-v0", "means": [0.25, 0.75], "horizon": 20, "schedule": "switch"}
STUDY = {"seeds": 3, "agents": ["ucb1"], "worlds": {"w": WORLD}, "measure": "dynamic_regret"}


def run(folder):
    study = Study(STUDY)
    return study.run(folder, jobs=1, progress=False).table, study.computed


def sql(folder, statement):
    with closing(sqlite3.connect(folder / "results.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def old(tmp_path):
    return shutil.copyfile(FIXTURES / "results-format-1.sqlite", tmp_path / "results.sqlite")


def test_format_1_is_read_untouched_and_says_what_it_lacks(old, tmp_path):
    before = old.read_bytes()
    results = load_results(old)
    assert results.final()["regret"].tolist() == pytest.approx([1] * 4)
    assert results.table["dynamic_regret"].isna().all()
    assert "without dynamic_regret" in repr(results)
    for view in ["summary", "curves", "differences", "exponents", "plot"]:
        with pytest.raises(ValueError, match="4 of these 4 runs lack dynamic_regret"):
            getattr(results, view)("dynamic_regret")
    with pytest.raises(ValueError, match="lack dynamic_regret"):
        results.report(tmp_path / "report", measure="dynamic_regret")
    assert old.read_bytes() == before
    assert list(tmp_path.iterdir()) == [old]


def test_a_study_migrates_format_1_and_loses_nothing(old, tmp_path):
    before, rows = load_results(old), sql(tmp_path, "SELECT * FROM runs")
    table, _ = run(tmp_path)
    assert sql(tmp_path, "PRAGMA user_version") == [(2,)]
    assert set(rows) < {row[:5] for row in sql(tmp_path, "SELECT * FROM runs")}
    pd.testing.assert_frame_equal(load_results(old, study=0).table, before.table)
    pd.testing.assert_frame_equal(load_results(old).table, table)


def test_a_migration_that_fails_changes_nothing(old, tmp_path, monkeypatch):
    before = old.read_bytes()
    monkeypatch.setattr(formats, "checksum", lambda *_: 1 / 0)
    with pytest.raises(OSError, match="Finished runs are safe"):
        run(tmp_path)
    assert old.read_bytes() == before


def test_a_cut_run_of_format_1_is_refused(old, tmp_path):
    sql(tmp_path, "UPDATE runs SET curve = substr(curve, 9) WHERE seed = 1")
    with pytest.raises(ValueError, match="seed 1 is damaged"):
        load_results(old)


@pytest.mark.parametrize(
    "damage",
    [
        "curve = zeroblob(length(curve))",
        "curve = substr(curve, 9)",
        "curve = NULL",
        "pulls = '[1]'",
        "versions = CAST(x'ff' AS TEXT)",
        "names = replace(names, 'reward', 'rewars')",
        "checksum = NULL",
    ],
)
def test_a_damaged_run_is_refused_and_computed_again(tmp_path, damage):
    first, _ = run(tmp_path)
    sql(tmp_path, f"UPDATE runs SET {damage} WHERE seed = 1")
    with pytest.raises(ValueError, match="ucb1 in w with seed 1 is damaged"):
        load_results(tmp_path)
    assert run(tmp_path)[1] == 1
    pd.testing.assert_frame_equal(load_results(tmp_path).table, first)


def test_a_measure_that_one_seed_lacks_is_refused_until_it_is_computed(tmp_path):
    first, _ = run(tmp_path)
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as connection, connection:
        *row, names, _ = connection.execute("SELECT * FROM runs WHERE seed = 1").fetchone()
        row.append(names.replace("dynamic_regret", "a_later_measure"))
        connection.execute(
            "REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", [*row, formats.checksum(*row)]
        )
    with pytest.raises(ValueError, match="1 of these 3 runs lack dynamic_regret"):
        load_results(tmp_path).summary("dynamic_regret")
    assert run(tmp_path)[1] == 1
    pd.testing.assert_frame_equal(load_results(tmp_path).table, first)


def test_results_of_format_2_open_whole():
    """ucb1 on noiseless arms of 0.25 and 0.75 that are mirrored in the first of two rounds."""
    final = load_results(FIXTURES / "results-format-2.sqlite").final()
    assert final.iloc[:, 2:].to_numpy().tolist() == [
        [0, 2, -0.5, -0.5, 1.5, 0],
        [1, 2, 0.5, 0.5, 0.5, 1],
        [2, 2, -0.5, -0.5, 1.5, 0],
        [3, 2, 0.5, 0.5, 0.5, 1],
    ]


def test_one_changed_byte_in_a_curve_is_found(tmp_path):
    first, _ = run(tmp_path)
    curve = bytearray(sql(tmp_path, "SELECT curve FROM runs WHERE seed = 1")[0][0])
    curve[-8] ^= 1
    sql(tmp_path, f"UPDATE runs SET curve = x'{curve.hex()}' WHERE seed = 1")
    table, computed = run(tmp_path)
    assert computed == 1
    pd.testing.assert_frame_equal(table, first, check_exact=True)


def test_running_a_study_again_makes_it_the_latest_and_keeps_its_number(tmp_path):
    shutil.copyfile(FIXTURES / "results-format-1.sqlite", tmp_path / "results.sqlite")
    before = load_results(tmp_path).table
    for seed in (7, 8, 7):
        Study({**STUDY, "seeds": [seed]}).run(tmp_path, jobs=1)
    seeds = [load_results(tmp_path, study).table["seed"][0] for study in (1, 2, -1, -2)]
    assert seeds == [7, 8, 7, 8]
    pd.testing.assert_frame_equal(load_results(tmp_path, study=0).table, before)
