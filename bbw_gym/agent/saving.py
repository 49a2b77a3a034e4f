"""Agents on disk.

Format 1 is three lines and then a numpy ``.npz`` archive, which is read without pickle:

    bbw-gym agent
    1
    the SHA-256 of the archive, in hexadecimal

The archive has ``about`` (JSON: the agent's name, parameters, problem, random stream and open
tickets), ``problem.*``, ``state.*`` (each field of each part, by its path) and ``open.*`` (the open
decisions' records, a row each). Loading builds the named agent afresh and then sets its fields, so
renaming a field of an algorithm needs a new format and a migration.
"""

import hashlib
import io
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.live import OpenDecision, Ticket
from bbw_gym.agent.making import make_agent
from bbw_gym.compiled import Part
from bbw_gym.problem import Problem
from bbw_gym.problem.policies import TablePolicies

MAGIC = b"bbw-gym agent"
FORMAT = 1
# Compiled code indexes with integers unchecked. So arrays of them that describe the problem are
# rebuilt and never read from a file, and the indices that are read are held to their range.
CHANGING_INTEGERS = ("plays", "seen", "advice")
POLICY_INDICES = ("candidate", "challenger", "favourite", "policy")
ARM_INDICES = ("arm", "probed", "seen", "advice")


def save_agent(agent: AlgorithmAgent, path: Path) -> None:
    if agent.recipe is None or any(map(callable, agent.recipe[1].values())):
        raise ValueError(
            "only built-in agents can be saved: a part of your own is code; use pickle"
        )
    problem, waiting = agent.problem, list(agent.waiting.values())
    about = {
        "recipe": agent.recipe,
        "problem": {key: getattr(problem, key) for key in ("arms", "reward_range", "horizon")},
        "policy_count": len(problem.policies or ()),
        "context_size": problem.context_size,
        "rng": agent.player.rng.bit_generator.state,
        "counters": {key: getattr(agent, key) for key in _COUNTERS},
        "tickets": [each.ticket for each in waiting],
    }
    arrays = {"about": json.dumps(about, default=np.generic.item), **_problem_arrays(problem)}
    arrays |= {path: getattr(part, name) for path, part, name in _fields(agent.player, "state")}
    for name in agent.player.decision.fields():
        arrays[f"open.{name}"] = np.array([each.record[name] for each in waiting])
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, **arrays)
    digest = hashlib.sha256(archive.getvalue()).hexdigest().encode()
    _write_atomically(path, b"\n".join([MAGIC, b"%d" % FORMAT, digest, archive.getvalue()]))


def load_agent(
    path: str | Path, *, policies: Any = None, observation_space: spaces.Space[Any] | None = None
) -> AlgorithmAgent:
    """Open an agent that ``agent.save`` wrote. It goes on with exactly the same actions.

    A file holds no code, so pass again, in the same order, ``policies`` that are functions or
    models, and an ``observation_space`` that is not a ``Box``.
    """
    arrays = _read_archive(Path(path))
    try:
        about = json.loads(arrays["about"].item())
        name, parameters = about["recipe"]
        problem = _problem(about, arrays, policies, observation_space)
        agent = make_agent(name, problem, **parameters)
        for key, part, field in _fields(agent.player, "state"):
            setattr(part, field, _like(getattr(part, field), arrays[key], key, problem))
        agent.player.rng.bit_generator.state = about["rng"]
        for key in _COUNTERS:
            setattr(agent, key, about["counters"][key])
        blank = agent.player.decision.fields().items()
        for row, ticket in enumerate(Ticket(*each) for each in about["tickets"]):
            record = {k: _like(v, arrays[f"open.{k}"][row], k, problem) for k, v in blank}
            agent.waiting[ticket.id] = OpenDecision(ticket, record)
    except (KeyError, IndexError) as error:
        raise ValueError(f"{path} is not a whole agent: it lacks {error}") from None
    return agent


_COUNTERS = ("first_action", "max_open", "next_id", "open_arm")


def _fields(part: Part, path: str) -> Iterator[tuple[str, Part, str]]:
    for name, value in part.fields().items():
        integers = isinstance(value, np.ndarray) and value.dtype.kind == "i"
        if isinstance(value, Part):
            yield from _fields(value, f"{path}.{name}")
        elif not isinstance(value, np.random.Generator) and (
            not integers or name in CHANGING_INTEGERS
        ):
            yield f"{path}.{name}", part, name


def _like(fresh: Any, stored: Any, key: str, problem: Problem) -> Any:
    """A stored value, if it is of the kind that a fresh agent has in its place."""
    name, fits = key.rpartition(".")[2], np.shape(fresh) == stored.shape
    fits = fits and np.asarray(fresh).dtype.kind == stored.dtype.kind
    if fits and name in (*POLICY_INDICES, *ARM_INDICES):
        limit = problem.arms if name in ARM_INDICES else problem.policy_count
        fits = np.all(
            (stored >= -1) & (stored < limit) & ((stored >= 0) | (name in POLICY_INDICES))
        )
    if not fits:
        raise ValueError(f"the saved agent's {key} does not fit its problem")
    return np.array(stored, fresh.dtype) if isinstance(fresh, np.ndarray) else stored.item()


def _problem_arrays(problem: Problem) -> dict[str, Any]:
    arrays = {"graph": problem.graph, "features": problem.features}
    if isinstance(policies := problem.policies, TablePolicies):
        arrays |= {"table": policies.table, "contexts": policies.contexts}
    if problem.context_size and isinstance(space := problem.observation_space, spaces.Box):
        arrays |= {"low": space.low, "high": space.high}
    return {f"problem.{name}": value for name, value in arrays.items() if value is not None}


def _problem(about: dict[str, Any], arrays: dict[str, Any], policies: Any, space: Any) -> Problem:
    if "problem.table" in arrays:
        policies = TablePolicies(arrays["problem.table"], arrays["problem.contexts"])
    if (count := about["policy_count"]) and (policies is None or len(policies) != count):
        raise ValueError(f"this agent chooses among {count} policies; pass them again as policies=")
    if (low := arrays.get("problem.low")) is not None:
        space = spaces.Box(low, arrays["problem.high"], dtype=low.dtype)
    if about["context_size"] and space is None:
        raise ValueError("this agent's observation space was not saved; pass observation_space=")
    return Problem(
        **about["problem"],
        graph=arrays.get("problem.graph"),
        features=arrays.get("problem.features"),
        policies=policies if count else None,
        observation_space=space if about["context_size"] else None,
    )


def _read_archive(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        magic, version, digest = (file.readline(100).removesuffix(b"\n") for _ in range(3))
        if magic != MAGIC:
            raise ValueError(f"{path} is not a saved bbw-gym agent")
        if version.isdigit() and int(version) > FORMAT:
            raise ValueError(f"{path} has format {int(version)}, from a newer bbw-gym; upgrade it")
        archive = file.read()
    if version != b"%d" % FORMAT or hashlib.sha256(archive).hexdigest().encode() != digest:
        raise ValueError(f"{path} is damaged: it was cut short or altered after it was saved")
    with np.load(io.BytesIO(archive), allow_pickle=False) as arrays:
        return dict(arrays)


def _write_atomically(path: Path, content: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}-") as folder:
        with Path(folder, "draft").open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(folder, "draft").replace(path)
