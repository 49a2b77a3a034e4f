import importlib.util
import json
import os
import runpy
import subprocess
import tomllib
from pathlib import Path
from types import SimpleNamespace

import jupytext
import nbformat
import pytest
from nbclient import NotebookClient

from bbw_gym.cli.labs import labs
from bbw_gym.labs import handouts
from helpers import extra

pytestmark = pytest.mark.slow

LABS = Path(__file__).parents[2] / "examples" / "labs"
build = runpy.run_path(LABS / "build.py")

REJECTS_BLANK = """
import pytest
with pytest.raises(AssertionError, match="not written yet"):
    exec({code!r})
"""
# The labs play up to a hundred seeds, and two of them run all the same code. Where a seed
# trains a network, one has to do.
FEW_SEEDS = """
import bbw_gym
def compare(*given, seeds, whole=bbw_gym.compare, **options):
    return whole(*given, seeds=min(seeds, {most}), **options)
bbw_gym.compare = compare
"""


def test_the_notebooks_are_built_from_the_sources():
    built = dict(build["notebooks"]())
    assert set(built) == {*LABS.glob("*.ipynb"), *LABS.glob("solutions/*.ipynb")}
    assert len(built) == 12
    for path, notebook in built.items():
        assert nbformat.read(path, 4) == notebook, "run examples/labs/build.py"
        assert ("*Answer" in path.read_text(encoding="utf-8")) == (path.parent.name == "solutions")
        assert notebook.metadata["bbw_gym"] == {"lab": int(path.name[0])}


def test_the_wheel_takes_the_students_notebooks_and_nothing_else_of_the_labs():
    project = tomllib.loads((LABS.parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
    assert project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"] == {
        f"examples/labs/{path.name}": f"bbw_gym/labs/notebooks/{path.name}"
        for path in LABS.glob("*.ipynb")
    }


def test_the_command_writes_the_students_notebooks_and_keeps_changed_work(tmp_path, capsys):
    handouts.write(tmp_path / "new")
    written = sorted((tmp_path / "new").iterdir())
    originals = sorted(LABS.glob("*.ipynb"))
    assert [nbformat.read(p, 4) for p in written] == [nbformat.read(p, 4) for p in originals]
    written[0].write_text("my work")
    written[1].unlink()
    labs(tmp_path / "new", "https://example.org/bbw_gym.whl")
    assert written[0].read_text() == "my work"
    first, second, *_ = capsys.readouterr().out.splitlines()
    assert "was kept" in first
    assert second == f"{written[1]}: written"


@pytest.mark.parametrize("source", ["bbw-gym", "", "missing.whl", "."])
def test_a_source_that_is_no_url_or_wheel_is_refused(source, tmp_path):
    with pytest.raises(ValueError, match="must be a URL or a"):
        handouts.write(tmp_path / "new", source)
    assert not (tmp_path / "new").exists()


GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (None, None),
        ({"url": "file:///home/teacher/bbw-gym"}, None),
        ({"url": "http://localhost:8000/a.whl"}, None),
        ({"url": "https://example.org/a.whl?token=secret"}, None),
        ({"url": "https://teacher@example.org/a.git", **GIT}, None),
        ({"url": "ssh://example.org/a.git", **GIT}, None),
        ({"url": "https://example.org/a.whl"}, "https://example.org/a.whl"),
        ({"url": "https://example.org/a.git", **GIT}, "git+https://example.org/a.git@abc"),
    ],
)
def test_the_default_source_is_one_that_students_can_reach(record, expected, monkeypatch):
    installed = SimpleNamespace(read_text=lambda name: record and json.dumps(record))
    monkeypatch.setattr(handouts.metadata, "distribution", lambda name: installed)
    assert handouts.origin() == expected


def test_the_first_cell_installs_only_a_missing_package_and_only_from_the_source(
    tmp_path, monkeypatch
):
    asked, pip = [], SimpleNamespace(returncode=0, stderr="no such file")
    monkeypatch.setattr(subprocess, "run", lambda command, **_: asked.append(command[-1]) or pip)

    def first_cell(folder, source, lab=1):
        handouts.write(tmp_path / folder, source)
        monkeypatch.chdir(tmp_path / folder)
        exec(nbformat.read(next(Path().glob(f"{lab}_*")), 4).cells[0].source, {})

    url, wheel = 'https://example.org/"a".whl', tmp_path / "bbw_gym.whl"
    wheel.write_bytes(b"wheel")
    first_cell("url", url)
    assert not asked
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(RuntimeError, match="Ask your teacher"):
        first_cell("none", None)
    first_cell("url", url)
    first_cell("wheel", str(wheel), lab=5)
    copy = (tmp_path / "wheel" / wheel.name).resolve()
    assert asked == [f"bbw-gym @ {url}", f"bbw-gym[data,sb3] @ {copy.as_uri()}"]
    assert copy.read_bytes() == b"wheel"
    pip.returncode = 1
    with pytest.raises(RuntimeError, match="no such file"):
        first_cell("url", url)


@pytest.mark.filterwarnings("ignore")  # Jupyter's own
@pytest.mark.parametrize("source", sorted(LABS.glob("source/*.py")), ids=lambda path: path.stem)
def test_the_solution_runs_and_each_check_rejects_a_blank(source, tmp_path):
    if trains := "stable_baselines3" in source.read_text(encoding="utf-8"):
        extra("stable_baselines3")
    notebook = nbformat.read(LABS / "solutions" / f"{source.stem}.ipynb", 4)
    cells = jupytext.read(source).cells
    exercises = [i for i, cell in enumerate(cells) if "BEGIN SOLUTION" in cell.source]
    assert len(exercises) >= 3
    for i in exercises:
        code = cells[i].source
        trials = [REJECTS_BLANK.format(code=build["blank"](code)), code]
        notebook.cells += map(nbformat.v4.new_code_cell, trials)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(FEW_SEEDS.format(most=1 if trains else 2)))
    environment = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}
    environment["LOKY_MAX_CPU_COUNT"] = "2" if source.name[0] == "1" else "1"  # one has workers
    NotebookClient(notebook, timeout=300).execute(cwd=tmp_path, env=environment)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 3
    films = sum("image/gif" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert films == (source.name[0] in "13")
