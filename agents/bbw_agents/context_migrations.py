"""The change from format 2 to format 3 in how agents model a context.

Format 2 had no diagonal model, no crossed model and no ``trees``, and it ignored a context that it
had no model for. Each new model starts with the estimates that the old one had. Paths here have
the names of format 3.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from bbw_agents.baselines.changing.change_test import FALLS
from bbw_agents.baselines.linear.block_model import BlockModel
from bbw_agents.baselines.linear.diagonal_model import DiagonalModel
from bbw_agents.baselines.linear.models import is_wide
from bbw_gym.agent.saving.agent_file import SavedAgent
from bbw_gym.agent.saving.state import put


def use_the_context(saved: SavedAgent) -> None:
    """Give an agent the models and the specialists that format 3 has for its context."""
    problem = saved.problem
    if not problem["context_size"] or problem.get("arm_features"):
        return
    for path, fields in list(saved.state.items()):
        if path.endswith(".forecaster") and "counts" in fields:
            _replace_averages(saved, path)
        elif path.endswith(".model"):
            _replace_model(saved, path)
        elif path.endswith(".algorithm") and "theta" in fields:  # ``oful`` and ``cw-oful``
            _cross_raw_features(saved, path)
        elif path.endswith(".test") and f"{path.removesuffix('.test')}.forecaster" in saved.state:
            fields["sums"] = fields["sums"][:, : len(FALLS)]
    for path in [path for path in saved.state if path.endswith(".inner.specialists")]:
        if ".chain." in path or saved.parameters.get("specialists") is None:
            _add_specialists(saved, path)


def _replace_averages(saved: SavedAgent, path: str) -> None:
    """Each arm's average becomes its intercept."""
    old, origin = saved.state[path], saved.state[path.replace(".forecaster", ".scale")]["origin"]
    saved.state[path] = {"count": int(old["counts"].sum()), "squares": float(old["squares"].sum())}

    def adopt(model: DiagonalModel) -> None:
        seen = old["counts"] > 0
        model.weights[-1, seen] = origin - old["means"][seen]
        model.variances[-1, seen] = 1 / old["counts"][seen]

    saved.afresh[f"{path}.model"] = adopt


def _replace_model(saved: SavedAgent, path: str) -> None:
    problem, specialist = saved.problem, path.endswith(".forecaster.model")
    if problem.get("features") is not None:
        saved.afresh[path] = partial(_adopt_arm_weights, saved.state.pop(path))
    elif is_wide(problem["arms"], problem["context_size"], None, specialist):
        old, scales = saved.state.pop(path), saved.state.pop(f"{path}.scales")
        saved.afresh[path] = partial(_adopt_diagonals, old, scales)


def _adopt_arm_weights(old: dict[str, Any], model: Any) -> None:
    """The weights of the arms' features become those of their products with the constant."""
    rank = len(old["theta"])
    model.features[:] = old.get("features", model.features)
    if isinstance(model, BlockModel):
        model.weights[-1], model.blocks[-1] = old["theta"], old["root"].T @ old["root"]
    else:
        model.theta[-rank:], model.root[-rank:, -rank:] = old["theta"], old["root"]


def _adopt_diagonals(old: dict[str, Any], scales: dict[str, Any], model: DiagonalModel) -> None:
    for name, value in scales.items():
        put(model.reader, name, value)
    model.weights[:] = old["thetas"].T
    variances = np.einsum("aij,aij->ja", old["roots"], old["roots"])
    np.minimum(model.variances, variances, out=model.variances)


def _cross_raw_features(saved: SavedAgent, path: str) -> None:
    old = saved.state[path]
    size = len(old["theta"])
    added = size * saved.problem["context_size"]
    ridge = saved.parameters.get("ridge", 1.0) if path == "player.algorithm" else 1.0
    root = np.eye(added + size) / math.sqrt(ridge)
    root[added:, added:] = old["root"]
    old |= {"theta": np.append(np.zeros(added), old["theta"]), "root": root}


def _add_specialists(saved: SavedAgent, path: str) -> None:
    """A new specialist starts behind the leader, by one standard deviation of the rewards' sum."""
    problem, corral = saved.problem, path.removesuffix(".specialists")
    graph, had = problem.get("graph"), len(saved.state[path]["advice"])
    has_one = problem["policy_count"] or (graph is not None and not graph.diagonal().all())
    if not (added := (1 if has_one else 3) - had):
        return

    notes = saved.notes if saved.tickets else {}  # notes with no rows have no columns either

    def grow(part: str, name: str, value: float, axis: int = -1) -> None:
        for holder, key in (saved.state[part], name), (notes, f"{part}.{name}"):
            if key in holder:
                widths = [(0, 0)] * holder[key].ndim
                widths[axis] = 0, added
                holder[key] = np.pad(holder[key], widths, constant_values=value)

    rounds, noise = saved.state[corral]["round"] - 1, saved.state[f"{corral}.scale"]["noise"]
    grow(corral, "deficits", noise * math.sqrt(rounds) / 2)
    for name in ("weights", "needs", "overall", "proposal"):
        grow(corral, name, 0.0)
    grow(corral.removesuffix(".inner"), "plays", 0)
    grow(path, "advice", 1 / problem["arms"], axis=-2)
    saved.afresh[f"{path}.chain" + ".rest" * had] = None
