"""A study file is read as people save it, and a mistake in it is named."""

import json
import tomllib
from pathlib import Path

import gymnasium as gym
import pytest
from gymnasium.envs.registration import load_env_creator

from bbw_gym import Study
from small_studies import STUDY, from_text, run

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_is_the_same_study(tmp_path, encoding):
    (tmp_path / "s.toml").write_bytes(STUDY.replace("\n", "\r\n").encode(encoding))
    study = Study.from_file(tmp_path / "s.toml")
    assert study.title == "Café test"
    assert [each.key for each in study.planned] == [each.key for each in from_text(STUDY).planned]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "key 'seed'; did you mean 'seeds'"),
        ("gap", "gapp", r"\[worlds.easy\]: unknown keyword 'gapp'; did you mean 'gap'"),
        ("horizon", "horizn", "did you mean 'horizon'"),
        ("alpha", "alfa", r"\[agents.wide\].*did you mean 'alpha'"),
        ("name =", "nme =", "key 'nme'; did you mean 'name'"),
        ("id =", "idd =", "key 'idd'; did you mean 'id'"),
        ("MAB", "MBA", "did you mean 'BBW-MAB-v0'"),
        ('"ucb1"', '"ucb"', "did you mean 'ucb1'"),
        ('"ucb1"', '"exp2"', "cannot serve"),
        ('"ucb1"', '"nowhere.py:A"', "nowhere.py"),
        ("gap = 0.3", 'agents = ["wde"]', "did you mean 'wide'"),
        ("[200, 800]", "200", "sweep.horizon must be a list"),
        ("[200, 800]", "[200, 200]", "twice"),
        ("[200, 800]", "[200, 1e15]", "horizon must be"),
        ("seeds = 3", "seeds = 190_000", "limit of 200,000 runs"),
        ("gap = 0.3", "arms = 1_000_000_000", "arms must be"),
        ("gap = 0.3", "gap = 0,3", "line 7"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(tmp_path, old, new, message):
    (tmp_path / "s.toml").write_text(STUDY.replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        Study.from_file(tmp_path / "s.toml")


def test_a_worlds_error_is_told_in_its_own_words():
    world = {"id": "BBW-MAB-v0", "gapp": 0.1}
    with pytest.raises(TypeError) as own_words:
        load_env_creator(gym.spec("BBW-MAB-v0").entry_point)(gapp=0.1)
    with pytest.raises(ValueError, match="gapp") as told:
        Study({"agents": ["ucb1"], "worlds": {"w": world}})
    assert str(told.value) == f"[worlds.w]: {own_words.value}"


def test_a_typo_in_a_users_parameter_is_refused(own):
    with pytest.raises(ValueError, match="did you mean 'pause'"):
        Study.from_file(own(parameters="paus = 1"))


@pytest.mark.parametrize("name", ["scorecard", "horizon", "gap", "budget", "flipped", "change"])
def test_the_example_studies_run(tmp_path, name):
    description = tomllib.loads((ROOT / "examples" / "experiments" / f"{name}.toml").read_text())
    if name == "scorecard":
        instances = json.loads((ROOT / "benchmarks" / "scorecard.json").read_text())
        assert all(
            instances[w].items() <= each.items() for w, each in description["worlds"].items()
        )
    description.setdefault("sweep", {})["horizon"] = [100]
    study = Study({**description, "seeds": 1})
    assert len(run(study, tmp_path).final()) == len(study.planned) > 0
