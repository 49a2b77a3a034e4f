"""Gymnasium bandit worlds, and a harness for the agents that play them.

Importing this package registers the ids. It imports neither numba nor torch: the heavier names
below, and subpackages such as ``wrappers``, load when they are first used.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from bbw_gym.agent import Agent, make_agent
from bbw_gym.problem import Problem
from bbw_gym.worlds.registration import register_worlds

if TYPE_CHECKING:
    from bbw_gym.agent.decision_log import DecisionLog
    from bbw_gym.agent.loading import load_agent
    from bbw_gym.durable.durable_agent import open_agent
    from bbw_gym.evaluation.evaluate import evaluate
    from bbw_gym.evaluation.readout import Readout, readout
    from bbw_gym.experiments.animation import animate
    from bbw_gym.experiments.check_agent import check_agent
    from bbw_gym.experiments.check_world import check_world
    from bbw_gym.experiments.compare import compare
    from bbw_gym.experiments.results.results import Results
    from bbw_gym.experiments.suite.results import SuiteResults
    from bbw_gym.experiments.suite.running import suite
    from bbw_gym.isolation.copying import Shared
    from bbw_gym.storage.history import read_history
    from bbw_gym.studies.store import load_results
    from bbw_gym.studies.study import Study
    from bbw_gym.worlds.vector.env import make_vec

__all__ = [
    "Agent",
    "DecisionLog",
    "Problem",
    "Readout",
    "Results",
    "Shared",
    "Study",
    "SuiteResults",
    "animate",
    "check_agent",
    "check_world",
    "compare",
    "evaluate",
    "load_agent",
    "load_results",
    "make_agent",
    "make_vec",
    "open_agent",
    "read_history",
    "readout",
    "suite",
]

_LAZY = {
    "DecisionLog": "bbw_gym.agent.decision_log",
    "load_agent": "bbw_gym.agent.loading",
    "open_agent": "bbw_gym.durable.durable_agent",
    "read_history": "bbw_gym.storage.history",
    "animate": "bbw_gym.experiments.animation",
    "check_agent": "bbw_gym.experiments.check_agent",
    "check_world": "bbw_gym.experiments.check_world",
    "Shared": "bbw_gym.isolation.copying",
    "evaluate": "bbw_gym.evaluation.evaluate",
    "readout": "bbw_gym.evaluation.readout",
    "Readout": "bbw_gym.evaluation.readout",
    "make_vec": "bbw_gym.worlds.vector.env",
    "Study": "bbw_gym.studies.study",
    "load_results": "bbw_gym.studies.store",
    "Results": "bbw_gym.experiments.results.results",
    "compare": "bbw_gym.experiments.compare",
    "suite": "bbw_gym.experiments.suite.running",
    "SuiteResults": "bbw_gym.experiments.suite.results",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    if name.isidentifier() and find_spec(f"{__name__}.{name}"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module 'bbw_gym' has no attribute {name!r}")


register_worlds()
