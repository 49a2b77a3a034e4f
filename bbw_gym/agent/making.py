"""Making an agent by name, for a problem or for an env."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from bbw_gym.agent.agent_file import without_code
from bbw_gym.agent.specs import agent_specs, agents_for
from bbw_gym.problem.problem import STRUCTURE, UNBOUNDED, Problem
from bbw_gym.support import checks

if TYPE_CHECKING:
    from bbw_gym.agent.algorithm_agent import AlgorithmAgent


def make_agent(
    name: str,
    env: gym.Env[Any, Any] | Problem,
    seed: int | None = None,
    *,
    reward_range: tuple[float, float] | None = None,
    **parameters: Any,
) -> "AlgorithmAgent":
    """Build a named agent. Further keywords are its parameters.

    ``env`` is a world, a :class:`Problem`, or any Gymnasium env with a ``Discrete`` action space.
    Give ``reward_range`` where that env, or a wrapper, pays outside the range that it declares.
    If it declares none, ``bobw`` and ``restarting`` take any reward, and the others assume (0, 1).

    >>> make_agent("bobw", Problem(arms=5), seed=0).act(None) in range(5)
    True
    """
    from bbw_gym.agent.algorithm_agent import AlgorithmAgent  # imports numba

    spec = agent_specs()[checks.one_of("agent", name, agent_specs())]
    needs_no_range = spec.adaptive and not spec.uses_range(parameters)
    problem = problem_of(env, UNBOUNDED if needs_no_range else (0.0, 1.0))
    if reward_range is not None:
        problem = problem.keeping(STRUCTURE, reward_range)
    if unmet := spec.unmet(problem):
        raise ValueError(
            f"{name} cannot serve this {problem.kind} problem: it needs {unmet[0].description}. "
            f"These agents can: {', '.join(agents_for(problem))}"
        )
    problem, what = problem.keeping(spec.reads), f"parameter of {name}:"
    agent: AlgorithmAgent
    if spec.adaptive:
        agent = checks.call(spec.build, problem, seed, what=what, keywords=parameters)
    else:
        algorithm = checks.call(spec.build, problem, what=what, keywords=parameters)
        agent = AlgorithmAgent(algorithm, problem, seed)
    agent.recipe = name, without_code(_plain_defaults(spec.build) | parameters)
    if isinstance(env, gym.Env):
        agent.first_action = int(getattr(env.action_space, "start", 0))
        agent.reward_wrappers = _reward_wrappers(env) if problem.graph is not None else []
    return agent


def problem_of(
    env: gym.Env[Any, Any] | Problem, assumed: tuple[float, float] = (0.0, 1.0)
) -> Problem:
    """What an agent may know of an env. ``assumed`` is the reward range if it declares none."""
    if isinstance(env, Problem):
        return env
    if not isinstance(env, gym.Env):
        raise TypeError(f"expected a Gymnasium env or a Problem, not {env!r}")
    if isinstance(problem := getattr(env.unwrapped, "problem", None), Problem):
        return problem
    if not isinstance(env.action_space, gym.spaces.Discrete):
        raise ValueError(f"a bandit agent needs a Discrete action space, not {env.action_space}")
    low, high = getattr(env.unwrapped, "reward_range", (0.0, math.inf))
    space = env.observation_space
    return Problem(
        int(env.action_space.n),
        reward_range=(low, high) if math.isfinite(high - low) else assumed,
        horizon=env.spec.max_episode_steps if env.spec else None,
        observation_space=space if space.is_np_flattenable else None,
    )


@functools.cache
def _plain_defaults(build: Callable[..., Any]) -> dict[str, Any]:
    """The defaults that a file can hold. A saved agent keeps them if a later release has others."""
    parameters = inspect.signature(build).parameters
    defaults = {name: parameters[name].default for name in checks.keywords_of(build)}
    return {name: v for name, v in defaults.items() if isinstance(v, int | float | str)}


def _reward_wrappers(env: gym.Env[Any, Any]) -> list[Callable[[Any], Any]]:
    """The functions that wrappers apply to the reward, innermost first."""
    if not isinstance(env, gym.Wrapper):
        return []
    return _reward_wrappers(env.env) + ([env.reward] if isinstance(env, gym.RewardWrapper) else [])
