import gzip
import zipfile

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import bbw_gym  # noqa: F401
from bbw_gym.tables import reading

ROWS = "5.5,3,oak\n6.25,2,elm\n6.5,4,oak\n4.5,7,elm\n"
TREES = "height,width,tree\n" + ROWS
NAMES = ["height", "width", "tree"]


def world_from(path, content=None, **keywords):
    if content is not None:
        path.write_text(content)
    return gym.make("BBW-Dataset-v0", data=path, **{"label": "tree", **keywords}).unwrapped


def assert_trees(world):
    assert world.instance.observations.tolist() == [[5.5, 3], [6.25, 2], [6.5, 4], [4.5, 7]]
    assert (world.arm_names, world.means.argmax(axis=1).tolist()) == (("elm", "oak"), [1, 0, 1, 0])


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.zip", "t.parquet"])
def test_packed_files_and_parquet_are_read_and_damaged_ones_named(tmp_path, name):
    (tmp_path / "t.csv").write_text(TREES)
    frame, path = pd.read_csv(tmp_path / "t.csv"), tmp_path / name
    frame.to_parquet(path) if "parquet" in name else frame.to_csv(path, sep=";", decimal=",")
    assert_trees(world_from(path))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=f"{name} cannot be"):
        world_from(path)


def test_an_archive_holds_one_file_beside_hidden_ones(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", TREES.encode("utf-16"))
        archive.writestr("__MACOSX/._t.csv", "\0")
    assert_trees(world_from(tmp_path / "t.zip"))
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("u.csv", TREES)
    with pytest.raises(ValueError, match="must hold one file"):
        world_from(tmp_path / "t.zip")


def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 500)
    (tmp_path / "t.gz").write_bytes(gzip.compress((TREES * 50).encode()))
    with pytest.raises(ValueError, match="past the limit"):
        world_from(tmp_path / "t.gz")


@pytest.mark.parametrize(
    ("content", "label"),
    [
        *((ROWS, label) for label in ("oak", "elm", "tree")),
        ("5,3,1\n6,2,0\n7,4,1\n", 1),
        ("clay,dark,oak\nsand,sun,elm\nclay,sun,oak\nsand,dark,elm\n", "oak"),
    ],
)
def test_a_row_of_data_is_never_taken_for_the_header(tmp_path, content, label):
    with pytest.raises(ValueError, match=r"row 1 .* could be a row of data.*names="):
        world_from(tmp_path / "t.csv", content, label=label)


def test_names_stand_in_for_a_header(tmp_path):
    assert_trees(world_from(tmp_path / "t.csv", ROWS, names=NAMES))
    assert_trees(world_from(tmp_path / "t.csv", TREES, names=NAMES))
    with pytest.raises(ValueError, match="has 3 columns, and names 2"):
        world_from(tmp_path / "t.csv", ROWS, names=NAMES[1:])


@pytest.mark.parametrize("header", ["0,1,tree", "height,width,oak"])
def test_a_header_may_have_numbers_or_the_name_of_a_class(tmp_path, header):
    lines = [header, *ROWS.split()[:2], header, *ROWS.split()[2:]]
    assert_trees(world_from(tmp_path / "t.csv", "\n".join(lines), label=header.split(",")[2]))


def test_joined_tables_of_text_gain_no_arm(tmp_path):
    part = "soil,tree\nclay,oak\nsand,elm\n"
    world = world_from(tmp_path / "t.csv", part * 2)
    assert (world.arm_names, world.feature_names) == (("elm", "oak"), ["soil=clay", "soil=sand"])
    assert len(world.means) == 4


@pytest.mark.parametrize("gap", ["", "NA", "n/a ", "?"])
def test_a_missing_number_is_the_median_and_is_marked(tmp_path, gap):
    world = world_from(tmp_path / "t.csv", TREES.replace("6.25", gap).replace("4.5", "1"))
    assert world.feature_names == ["height", "width", "height is missing"]
    assert world.instance.observations.tolist() == [
        [5.5, 3, 0],
        [5.5, 2, 1],
        [6.5, 4, 0],
        [1, 7, 0],
    ]


def test_a_missing_reward_is_never_filled_in():
    frame = pd.DataFrame({"x": [1, 2], "a": [0.5, np.nan], "b": [0.5, 1]})
    with pytest.raises(ValueError, match="row 1, column 'a': the reward is missing"):
        world_from(frame, label=None, rewards=["a", "b"])


def test_codes_that_look_like_measures_can_be_categories():
    frame = pd.DataFrame({"net": pd.Categorical(["4G", "5G"]), "tree": ["oak", "elm"]})
    assert world_from(frame).feature_names == ["net=4G", "net=5G"]
