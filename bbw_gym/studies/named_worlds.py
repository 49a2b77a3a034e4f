"""Making a world from the name that a study or a command gives it."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from bbw_gym.isolation.copying import fingerprint
from bbw_gym.isolation.ownership import is_users
from bbw_gym.studies.user_code import installed_module, load
from bbw_gym.support import checks
from bbw_gym.worlds.protocol import playable
from bbw_gym.worlds.registration import make_env, world_ids


def known_ids() -> list[str]:
    """Every registered id, but for those of Gymnasium's own envs, which measure no regret."""
    entries = gym.registry.items()
    return [id for id, spec in entries if not str(spec.entry_point).startswith("gymnasium.")]


def make_world(
    id: str, keywords: Mapping[str, Any], folder: Path = Path()
) -> tuple[gym.Env[Any, Any], Any]:
    """A world, and what identifies the code that it has beyond the library's.

    Args:
        id: A registered id; ``module:id``, where importing the module registers it; or a class,
            as ``file.py:Class`` or ``module:Class``.
    """
    where, _, name = str(id).rpartition(":")
    if where and name.isidentifier():
        make, source = load(id, folder)
        env = make(**keywords)
    else:
        if where.endswith(".py") or (where and not find_spec(where.partition(".")[0])):
            raise ValueError(f"{where} is not installed; name a file's world as file.py:Class")
        if where:
            import_module(where)
        known = name in gym.registry
        spec = gym.spec(name if known else checks.one_of("world", name, known_ids()))
        env, source = make_env(name, **keywords), ""
        if name not in world_ids():
            entry: Any = spec.entry_point
            make = load_env_creator(entry) if isinstance(entry, str) else entry
            kind = type(env.unwrapped)
            package = "" if is_users(kind) else installed_module(kind.__module__)[1]
            source = fingerprint((make, spec.kwargs, spec.max_episode_steps, package))
    playable(env)
    return env, source
