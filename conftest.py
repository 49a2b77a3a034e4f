import gc
import importlib.util
import os
import sys

import hypothesis
import pytest

if not (os.environ.get("CI") or importlib.util.find_spec("stable_baselines3")):
    collect_ignore = ["bbw_gym/sb3"]

os.environ["MPLBACKEND"] = "Agg"
os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # pytest has the cores; a test of workers asks for jobs=2
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Keep the worlds and the agents apart, so that two processes seldom compile the same code."""
    places = {"schedules": -2, "worlds": -1, "agent": 1, "agents": 1}
    items.sort(key=lambda item: places.get(item.nodeid.removeprefix("tests/").split("/")[0], 0))


def pytest_collection_finish():
    """Compiling makes millions of short-lived objects, and each sweep would visit every module."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def uncompiled(monkeypatch):
    """For a few rounds of an agent that no other test makes, which would be slow to compile."""
    monkeypatch.setattr("numba.config.DISABLE_JIT", True)


@pytest.fixture
def undrawn(monkeypatch):
    """For a report whose pictures nobody opens. They are made, but drawing them is slow."""
    monkeypatch.setattr("bbw_gym.reports.report._save", lambda figure, stem, options: "")
