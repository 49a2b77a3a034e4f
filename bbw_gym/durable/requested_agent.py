"""The agent that ``open_agent`` was asked for, and how a file's agent differs from it."""

import reprlib
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.loading import made_again
from bbw_gym.agent.making import make_agent
from bbw_gym.agent.saving.agent_file import SavedAgent
from bbw_gym.agent.saving.saved_problem import described, saved_contexts
from bbw_gym.agent.wrapped.env_view import EnvView
from bbw_gym.problem import Problem

_NAMES_IN_MESSAGES = {
    "arms": "the number of arms",
    "arm_names": "the list of the arms' names",
    "table": "the policies' table",
    "contexts": "the policies' list of contexts",
    "policy_count": "the number of policies",
    "low": "observation_space.low",
    "high": "observation_space.high",
    "first_action": "the first action",
    "rows": "the order of the arms' features",
}


class RequestedAgent:
    """The agent as ``make_agent`` makes it. It has the code, which a file cannot hold."""

    def __init__(
        self,
        name: str,
        env: gym.Env[Any, Any] | Problem,
        seed: int | None,
        parameters: dict[str, Any],
    ) -> None:
        self.agent = make_agent(name, env, seed, **parameters)
        if self.agent.problem.plays != "arm":
            raise ValueError(
                f"open_agent takes single arms, not {self.agent.problem.kind} problems; keep this "
                "agent in memory, and save it"
            )
        self.saved = self.agent.as_saved()
        has_code = self.saved.counters["specialists"] is not None
        self.specialists = list(parameters["specialists"]) if has_code else None
        whole = env if isinstance(env, Problem) else EnvView(env).problem
        # The file remembers the whole problem, since the agent's own lacks what it does not read.
        structure = {"observation_space": _outline(whole.observation_space)} | described(whole)
        del structure["reward_range"], structure["unbounded_noise"]
        self.origin: dict[str, Any] = {"problem": structure, "keywords": sorted(parameters)}

    def differences(self, saved: SavedAgent) -> Iterator[str]:
        """How a file's agent differs from this one, apart from the arms that it has gained."""
        mine, origin = self.saved, saved.counters["origin"]
        if saved.name != mine.name:
            yield from _differences({"the agent": saved.name}, {"the agent": mine.name})
            return
        arms, first = self.agent.problem.arms, origin["problem"]
        if not first["arms"] <= arms <= saved.problem["arms"]:
            hint = " (add_arm adds one)" if arms > saved.problem["arms"] else ""
            yield f"the file has {saved.problem['arms']} arms, and this problem {arms}{hint}"
            return
        if arms == first["arms"]:
            yield from _differences(first, self.origin["problem"])
        elif not self.agent.problem.arm_features:
            yield from _differences(first, self.origin["problem"], ["observation_space"])
        try:
            problem = described(self._with_added_arms(saved))
        except (ValueError, IndexError):
            problem = mine.problem  # it cannot be given the file's arms; the next line says why
        yield from _differences(saved.problem, problem, list(problem))
        yield from _differences(saved.problem, mine.problem, ["rows"])
        yield from _differences(saved.counters, mine.counters, ["first_action"])
        # Only parameters that were given are compared, since a release may change a default.
        given = sorted({*origin["keywords"], *self.origin["keywords"]})
        yield from _differences(saved.parameters, mine.parameters, given)

    def restored(self, saved: SavedAgent) -> AlgorithmAgent:
        """The agent in a snapshot, with this request's code and the arms that it has gained."""
        agent = made_again(saved, self._with_added_arms(saved), self.specialists)
        agent.resume(saved)
        agent.inputs.side_map = self.agent.inputs.side_map
        if agent.problem.arms == self.agent.problem.arms:
            agent.round_check = self.agent.round_check
        if not agent.problem.arm_features:
            agent.inputs.observation_space = self.agent.inputs.observation_space
        return agent

    def _with_added_arms(self, saved: SavedAgent) -> Problem:
        problem, names = self.agent.problem, saved.problem["arm_names"]
        features = saved.problem["features"]
        for arm in range(problem.arms, saved.problem["arms"]):
            row = None if features is None else features[arm]
            problem = problem.with_arm(names[arm] if names else None, row)
        return problem


def _differences(
    stored: dict[str, Any], given: dict[str, Any], keys: list[str] | None = None
) -> Iterator[str]:
    if "contexts" in stored:  # earlier releases wrote all of them out
        stored = stored | {"contexts": saved_contexts(stored["contexts"])}
    for key in list(given | stored) if keys is None else keys:
        if not _same(old := stored.get(key), new := given.get(key)):
            word, old, new = _NAMES_IN_MESSAGES.get(key, key), _brief(old), _brief(new)
            yield f"{word} differs" if old == new else f"{word} is {old} in the file, not {new}"


def _same(old: Any, new: Any) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_same(old[key], new[key]) for key in old)
    if isinstance(old, list | tuple) and isinstance(new, list | tuple):
        return len(old) == len(new) and all(map(_same, old, new))
    if isinstance(old, np.ndarray) and old.dtype.kind == "f" and np.shape(new) == old.shape:
        # The file may hold 32 bits of a number, and another processor may round otherwise.
        return np.allclose(old, new, rtol=max(1e-12, float(np.finfo(old.dtype).eps)), atol=0)
    return np.array_equal(old, new)


def _brief(value: Any) -> str:
    short = reprlib.Repr()
    short.maxstring = 80
    return short.repr(value.tolist() if isinstance(value, np.ndarray) else value)


def _outline(space: spaces.Space[Any]) -> Any:
    """What decides where an observation's values go when it is flattened."""
    if isinstance(space, spaces.Dict):
        return [[str(key), _outline(part)] for key, part in space.items()]
    if isinstance(space, spaces.Tuple):
        return [_outline(part) for part in space]
    if isinstance(space, spaces.Discrete):
        return f"Discrete({space.n}, start={space.start})"
    if isinstance(space, spaces.MultiDiscrete):
        return f"MultiDiscrete({space.nvec.tolist()}, start={space.start.tolist()})"
    return f"{spaces.flatdim(space)} numbers"
