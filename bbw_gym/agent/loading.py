"""Opening a saved agent: migrate it, build it afresh by its name, and give it its state."""

from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.attach import attach
from bbw_gym.agent.making import make_agent
from bbw_gym.agent.saving.agent_file import FORMAT, SavedAgent, read_agent
from bbw_gym.agent.saving.saved_problem import rebuilt
from bbw_gym.agent.specs import agent_specs
from bbw_gym.agent.wrapped.env_view import EnvView
from bbw_gym.support import checks


def load_agent(
    path: str | Path,
    *,
    seed: int | None = None,
    policies: Any = None,
    observation_space: spaces.Space[Any] | None = None,
    env: gym.Env[Any, Any] | None = None,
    check_policies: bool = True,
) -> AlgorithmAgent:
    """Open an agent that ``agent.save`` wrote, with all that it has learned.

    In the release that saved it, it goes on with exactly the same actions. Its open decisions can
    still be settled, and its new tickets get ids that lie far from those of any earlier process.
    A file holds no code, so whatever was code has to be passed again.

    Args:
        path: The saved agent's file, from this release or an earlier one.
        seed: Gives the agent another random stream, as each of several copies should have.
        policies: The problem's policies in the same order, if they are functions or models.
        observation_space: The problem's space, if it is neither a ``Box`` nor ``Discrete``.
        env: The env that the agent will play in, with its wrappers. It supplies the policies and
            the space, so those two can then be left out.
        check_policies: Whether to refuse policies, given as code, that advise otherwise than the
            file's did. With ``False`` each takes over what was learned of the one in its place.

    Raises:
        ValueError: If the file is not a saved agent, is damaged, or comes from a newer release;
            or if the policies are not those that it was saved with.
    """
    saved = migrated(*read_agent(Path(path)))
    if not check_policies:
        saved.counters.pop("policies", None)
    return restored(saved, env, seed=seed, policies=policies, observation_space=observation_space)


def restored(
    saved: SavedAgent,
    env: gym.Env[Any, Any] | None,
    *,
    seed: int | None = None,
    policies: Any = None,
    observation_space: spaces.Space[Any] | None = None,
) -> AlgorithmAgent:
    """The agent that a file's migrated contents describe."""
    view = None if env is None else EnvView(env)
    if view is not None:
        policies = view.problem.policies if policies is None else policies
        if observation_space is None:
            observation_space = view.problem.observation_space
    problem = rebuilt(saved.problem, policies, observation_space)
    agent = make_agent(saved.name, problem, **saved.parameters)
    agent.resume(saved)
    agent.policy_record.resume(saved.counters.get("policies"), "the file")
    if seed is not None:
        agent.reseed(seed)
    if view is not None:
        attach(agent, view)
    return agent


def migrated(saved: SavedAgent, written_in: int) -> SavedAgent:
    """A file's contents, changed in place to what this release would have written."""
    spec = agent_specs()[checks.one_of("agent", saved.name, agent_specs())]
    for format in range(written_in, FORMAT):
        if migrate := spec.migrations.get(format):
            migrate(saved)
    return saved
