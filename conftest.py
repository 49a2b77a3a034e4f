import gc
import importlib.util
import os
import sys

import hypothesis
import pytest

if not (os.environ.get("CI") or importlib.util.find_spec("stable_baselines3")):
    collect_ignore = ["bbw_gym/sb3"]

os.environ["MPLBACKEND"] = "Agg"
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")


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
