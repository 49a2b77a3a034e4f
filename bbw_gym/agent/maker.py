"""The one place that tells what kind of agent a user gave, and builds it."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import gymnasium as gym

from bbw_gym.agent.attach import attach
from bbw_gym.agent.making import make_agent
from bbw_gym.agent.user_algorithm import is_algorithm
from bbw_gym.agent.wrapped.env_view import EnvView
from bbw_gym.problem import Problem
from bbw_gym.support import checks

AgentSource: TypeAlias = str | type | Callable[[Problem, int], Any]


@dataclass(frozen=True)
class AgentMaker:
    """Makes an agent for a run.

    Attributes:
        source: A name, an algorithm's class, a callable ``(problem, seed) -> agent``, or an agent
            that is made already.
        parameters: The keywords that go with a name or an algorithm's class.
    """

    source: Any
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Any) -> "AgentMaker":
        """From any source, or a ``partial`` of ``make_agent`` or of an algorithm's class."""
        if isinstance(given, functools.partial):
            if given.func is make_agent and len(given.args) == 1:
                return cls(given.args[0], given.keywords)
            if is_algorithm(given.func) and not given.args:
                return cls(given.func, given.keywords)
        return given if isinstance(given, cls) else cls(given)

    @property
    def is_algorithm(self) -> bool:
        """Whether ``make_agent`` builds it, from a name or from an algorithm's class."""
        return isinstance(self.source, str) or is_algorithm(self.source)

    @property
    def is_agent_class(self) -> bool:
        is_class = isinstance(self.source, type)
        return is_class and (self.is_algorithm or checks.acts_and_updates(self.source))

    @property
    def is_made(self) -> bool:
        return checks.acts_and_updates(self.source) and not isinstance(self.source, type)

    @property
    def builds(self) -> bool:
        """Whether it can give each run a new agent."""
        return self.is_algorithm or (callable(self.source) and not self.is_made)

    @property
    def name(self) -> str:
        source = self.source
        if recipe := getattr(source, "recipe", None) if self.is_made else None:
            source = recipe[0]
        return source if isinstance(source, str) else name_of(source)

    def __call__(self, env: gym.Env[Any, Any] | Problem, seed: int) -> Any:
        """The agent, fitted to the env's wrappers. One that is made already is not copied."""
        if self.is_algorithm:
            return make_agent(self.source, env, seed, **self.parameters)
        view = None if isinstance(env, Problem) else EnvView(env)
        agent = self.source if self.is_made else self.source(view.problem if view else env, seed)
        if view is None:
            return agent
        if not (hasattr(agent, "run") or checks.acts_and_updates(agent)):
            raise TypeError(f"{self.name} must have the methods act and update, or run")
        return attach(agent, view)


def name_of(code: Any) -> str:
    """The name of a function or a class, or else that of the object's class."""
    return str(getattr(code, "__name__", type(code).__name__))
