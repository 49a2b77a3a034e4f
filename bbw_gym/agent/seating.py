"""Putting an agent that was made elsewhere, or from a problem alone, into a wrapped env."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym

from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.layers import named
from bbw_gym.agent.view import View
from bbw_gym.problem import Problem


def seated(agent: Any, env: gym.Env[Any, Any] | View) -> Any:
    """The agent, ready for this env's wrappers; or a refusal, if it was made without them."""
    view = env if isinstance(env, View) else View(env)
    if not view.layers.all or hasattr(agent, "run"):
        return agent
    reads = getattr(agent, "problem", None)
    if not isinstance(reads, Problem):
        return _Guest(agent, view, view.problem)
    for name in ("arms", "graph", "features", "policies", "observation_space"):
        if reads.shares(name, view.inner) and not reads.shares(name, view.problem):
            raise ValueError(
                f"the agent was made for the {name} of the world without "
                f"{named(view.layers.all)}; make it from the wrapped env"
            )
    if not isinstance(agent, AlgorithmAgent):
        return _Guest(agent, view, reads)
    agent.enter(view)
    return agent


class _Guest:
    """An outside agent, for which is done what a built-in one does for itself."""

    def __init__(self, agent: Any, view: View, reads: Problem) -> None:
        self.agent, self.first_action = agent, view.first_action
        self.sides, self.witness = view.sides, view.witness(reads)
        self.arms = view.problem.arms

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "agent":
            raise AttributeError(name)
        return getattr(self.agent, name)

    def act(self, observation: Any) -> Any:
        shown = observation.copy() if hasattr(observation, "copy") else observation
        arm = self.agent.act(shown)
        if self.witness is not None and arm in range(self.arms):  # the world refuses any other
            self.witness.chose(observation, int(arm))
        return arm + self.first_action if self.first_action else arm

    def update(self, action: Any, reward: Any, info: Mapping[str, Any] | None = None) -> None:
        if self.witness is not None:
            self.witness.confirm()
        arm = action - self.first_action if self.first_action else action
        self.agent.update(arm, reward, self.sides.translated(info) if self.sides else info)
