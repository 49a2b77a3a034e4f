import shutil
import sys

import pytest

from bbw_gym import Study
from bbw_gym.studies.user_code import load

AGENT = """
{top}

class Agent:
    def __init__(self, problem=None, seed=0):
        pass

    def act(self, observation=None):
        {inside}
        return {arm}

    def update(self, action, reward, info=None):
        pass
"""
PART = """
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.compiled import Part, compilable, routine
from helpers import first

@routine
def second():
    return first() + 1

class Constant(Part):
    def __init__(self):
        self.rounds = 0

    def choose(self, decision, rng):
        decision.arm = second()

    def learn(self, decision, feedback):
        self.rounds += 1

def Agent(problem, seed):
    agent = AlgorithmAgent(Constant(), problem, seed)
    assert compilable(agent.player)
    return agent
"""
ROUTINE = "from bbw_gym.compiled import routine\n@routine\ndef first():\n    return {}"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def study_of(folder, *names):
    world = {"id": "BBW-MAB-v0", "means": [0, 1, 0], "horizon": 5}
    agents = {name: {"name": f"{name}/agent.py:Agent"} for name in names}
    return Study({"seeds": 2, "agents": agents, "worlds": {"w": world}}, folder)


def rewards(study, out, jobs):
    results = study.run(out, jobs=jobs, progress=False)
    assert [failure.traceback for failure in results.failures] == []
    return results.final()["reward"].tolist()


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("place", ["top", "inside"])
def test_each_folder_uses_its_own_helpers_and_workers_need_no_copy(tmp_path, place, jobs):
    agent = AGENT.format(**{"top": "", "inside": "", place: "import helpers"}, arm="helpers.ARM")
    for arm, name in enumerate(["a", "b"]):
        write(tmp_path / "code" / name, {"agent.py": agent, "helpers.py": f"ARM = {arm}"})
    study = study_of(tmp_path / "code", "a", "b")
    shutil.rmtree(tmp_path / "code")
    assert rewards(study, tmp_path, jobs) == [0, 0, 5, 5]


@pytest.mark.parametrize("reference", ["agent.py:Agent", "agent:Agent"])
@pytest.mark.parametrize(
    ("statement", "arm"),
    [
        ("import os, helpers as h", "h.ARM"),
        ("from helpers import ARM", "ARM"),
        ("import kit.deep.arms", "kit.deep.arms.ARM"),
        ("import kit.deep.arms as arms", "arms.ARM"),
        ("from kit import near", "near.ARM"),
    ],
)
def test_the_digest_describes_the_code_that_runs(tmp_path, reference, statement, arm):
    path, helpers = list(sys.path), sys.modules.get("helpers")
    files = {
        "agent.py": AGENT.format(top="", inside=statement, arm=arm),
        "helpers.py": "ARM = 0",
        "kit/__init__.py": "",
        "kit/near.py": "from .deep.arms import ARM",
        "kit/deep/arms.py": "from helpers import *",
    }
    write(tmp_path, files)
    before = load(reference, tmp_path)
    write(tmp_path, {"unrelated.py": "not even Python"})
    assert load(reference, tmp_path).digest == before.digest
    write(tmp_path, {"helpers.py": "ARM = 1"})
    after = load(reference, tmp_path)
    assert after.digest != before.digest
    assert (before.value().act(), after.value().act()) == (0, 1)
    assert (sys.path, sys.modules.get("helpers")) == (path, helpers)


@pytest.mark.parametrize("name", ["random", "numpy"])
def test_a_file_never_hides_an_installed_module(tmp_path, name):
    write(tmp_path, {f"{name}.py": AGENT.format(top=f"import {name}", inside="", arm=name)})
    assert load(f"{name}.py:Agent", tmp_path).value().act() is sys.modules[name]


def test_a_checkout_never_hides_the_package_in_it(tmp_path, monkeypatch):
    agent = AGENT.format(top="import my_lab", inside="", arm="my_lab.ARM")
    write(tmp_path, {"agent.py": agent, "my_lab/my_lab/__init__.py": "ARM = 2"})
    monkeypatch.syspath_prepend(tmp_path / "my_lab")
    assert load("agent.py:Agent", tmp_path).value().act() == 2
    del sys.modules["my_lab"]


def test_a_module_from_elsewhere_that_was_edited_since_its_import_is_refused(tmp_path, monkeypatch):
    write(tmp_path, {"far_away.py": "def f(): return 0"})
    monkeypatch.syspath_prepend(tmp_path)
    assert load("far_away:f").value() == 0
    write(tmp_path, {"far_away.py": "def f(): return 1"})
    with pytest.raises(ValueError, match="far_away has changed since it was imported"):
        load("far_away:f")
    del sys.modules["far_away"]


@pytest.mark.parametrize(("jobs", "first", "reward"), [(1, 0, 5), (2, 1, 0)])
def test_a_users_part_compiles_with_its_routines(tmp_path, jobs, first, reward):
    write(tmp_path / "a", {"agent.py": PART, "helpers.py": ROUTINE.format(first)})
    assert rewards(study_of(tmp_path, "a"), tmp_path, jobs) == [reward] * 2
