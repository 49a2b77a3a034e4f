"""Rerun published experiments, and compare our values with the papers'."""

from collections.abc import Sequence

import gymnasium as gym
import numpy as np
import pandas as pd

from bbw_agents.evidence.published import Published
from bbw_gym.agent.maker import AgentMaker
from bbw_gym.experiments.compare import run_matches
from bbw_gym.experiments.runs.match import Match


def reproduce(figures: Sequence[Published], seeds: int, jobs: int = -1) -> pd.DataFrame:
    """Ours beside the published value. They agree within the tolerance or three standard errors."""
    matches = [
        Match(
            each.experiment,
            each.label,
            gym.make(**{"id": "BBW-MAB-v0", **each.world}),
            AgentMaker(each.agent, each.parameters),
        )
        for each in figures
    ]
    regrets = (
        run_matches(matches, seeds, jobs).final().groupby(["world", "agent"], sort=False)["regret"]
    )
    units = [each.unit for each in figures]
    table = pd.DataFrame({"ours": regrets.mean() / units, "error": regrets.sem() / units})
    table["published"] = [each.value for each in figures]
    tolerances = np.array([each.tolerance for each in figures])
    miss = (table["ours"] - table["published"]).abs()
    table["agrees"] = (miss <= tolerances * table["published"]) | (miss <= 3 * table["error"])
    table["explained"] = table["agrees"] | np.array([each.has_variant for each in figures])
    return table.reset_index()
