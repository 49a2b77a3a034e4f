"""The changes in its world that a durable agent has found, and when it found them.

An algorithm that watches for changes counts in its field ``restarts`` how often it has started
afresh. The snapshot keeps the time of each.
"""

import math
from typing import TYPE_CHECKING

from bbw_gym.agent.saving.agent_file import SavedAgent

if TYPE_CHECKING:
    from bbw_gym.agent.algorithm_agent import AlgorithmAgent


def changes_found(agent: "AlgorithmAgent") -> int:
    """How often the agent has started afresh, or the specialist that has done so most often."""
    fields = (getattr(each.algorithm, "restarts", None) for each in agent.with_specialists())
    return max((count for count in fields if isinstance(count, int)), default=0)


def change_times(snapshot: SavedAgent) -> list[float] | None:
    """When each change was found, in seconds since 1970, or None if the agent looks for none.

    A time is NaN if an earlier release found the change.
    """
    fields = [part.get("restarts") for part in snapshot.state.values()]
    counts = [count for count in fields if isinstance(count, int)]
    if not counts:
        return None
    return list(snapshot.counters.get("changes", [math.nan] * max(counts)))
