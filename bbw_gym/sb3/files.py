"""A saved agent's file, named and opened as SB3 does it.

The format is that of ``agent/saving/agent_file.py``. The model's attributes are stored in
``counters["sb3"]``, which ``load_agent`` ignores and a file from ``agent.save`` lacks.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from bbw_gym.agent.loading import migrated
from bbw_gym.agent.saving.agent_file import (
    SavedAgent,
    agent_bytes,
    agent_from,
    read_agent,
    write_agent,
)


def target(path: str | os.PathLike[str]) -> Path:
    """Where a model is saved: a name with no suffix gets ``.zip``."""
    path = Path(path)
    return path if path.suffix else Path(f"{path}.zip")


def write(saved: SavedAgent, file: Any) -> None:
    if isinstance(file, str | os.PathLike):
        target(file).parent.mkdir(parents=True, exist_ok=True)
        write_agent(saved, target(file))
    else:
        file.write(agent_bytes(saved))


def read(file: Any) -> SavedAgent:
    if not isinstance(file, str | os.PathLike):
        file.seek(0)  # SB3 reads a buffer whole, wherever its position is
        return migrated(*agent_from(file, str(getattr(file, "name", "the file"))))
    # What save writes for this name comes first, so that an older file never hides it.
    paths = target(file), Path(file), Path(f"{os.fspath(file)}.zip")
    return migrated(*read_agent(next(filter(Path.is_file, paths), paths[0])))


def packed(space: spaces.Space[Any]) -> dict[str, Any] | None:
    """A space as plain data, if it is a ``Box`` or ``Discrete``."""
    if isinstance(space, spaces.Box):
        return {"low": space.low, "high": space.high, "dtype": str(space.dtype)}
    if isinstance(space, spaces.Discrete):
        return {"n": int(space.n), "start": int(space.start)}
    return None


def unpacked(data: dict[str, Any]) -> spaces.Space[Any]:
    return spaces.Discrete(**data) if "n" in data else spaces.Box(**data)


def with_dtype_of(own: spaces.Space[Any], stored: spaces.Space[Any]) -> spaces.Space[Any]:
    """A stored ``Box`` with 64 bits if the env's has them, since an agent reads either width."""
    if isinstance(stored, spaces.Box) and stored.dtype == np.float32 and own.dtype == np.float64:
        return spaces.Box(stored.low.astype(float), stored.high.astype(float), dtype=np.float64)
    return stored
