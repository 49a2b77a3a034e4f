"""The suite's scores, as tables and as a figure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bbw_gym.experiments.suite.catalogue import GROUPS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

QUANTILE = 0.9
KEYS = ["agent", "kind", "group", "family"]  # the columns that identify one agent in one world


@dataclass(frozen=True, eq=False, repr=False)
class SuiteResults:
    """The scores of agents in the suite. ``suite`` returns one, and its tables are DataFrames.

    Attributes:
        runs: A row for each run, with the columns ``agent``, ``kind``, ``group``, ``family``,
            ``horizon``, ``seed``, ``regret`` (the observed regret) and ``score``.
        skipped: For each (agent, kind) that was not played, the reason.
        version: The suite's version. Scores of different versions cannot be compared.
        size: ``quick``, ``full``, or ``custom`` if families, horizons or seeds were chosen.
    """

    runs: pd.DataFrame
    skipped: Mapping[tuple[str, str], str]
    version: int
    size: str

    def __repr__(self) -> str:
        table = self.summary().to_string(index=False, float_format="{:.2f}".format)
        return f"Suite {self.version}, {self.size}\n{table}"

    def summary(self) -> pd.DataFrame:
        """Return a row for each agent, with the lowest worst case first.

        ``worst`` is the agent's largest mean score, and ``error`` is that mean's standard error.
        ``kind``, ``family`` and ``horizon`` say where it was. ``still``, ``corrupted``, ``fixed``
        and ``adaptive`` are the worst cases within those groups of worlds. ``kinds`` names the
        kinds that the agent played; if two agents differ there, compare them with ``by_kind``.
        """
        table = self._worst_cases(["agent"])
        played = self.runs.groupby("agent")["kind"].unique()
        table["kinds"] = [", ".join(played[agent]) for agent in table["agent"]]
        return table

    def by_kind(self) -> pd.DataFrame:
        """Return the worst cases of ``summary`` for each kind of world, ranked within the kind."""
        table = self._worst_cases(["kind", "agent"])
        kinds: list[pd.DataFrame] = [
            table[table["kind"] == kind] for kind in self.runs["kind"].unique()
        ]
        return pd.concat(kinds, ignore_index=True)

    def by_family(self) -> pd.DataFrame:
        """Return the rows of ``by_horizon`` with each agent's largest mean score in each world.

        The further column ``growth`` is the exponent g that best fits regret = c T^g over the
        horizons T, so 0.5 is a square root and 1 is linear. It is NaN unless there are several
        horizons, and at each the mean regret is at least 1 and above twice its standard error.
        """
        scores = self.by_horizon()
        growth = [_growth(rows) for _, rows in scores.groupby(KEYS, sort=False)]
        return _largest(scores, KEYS).assign(growth=growth)

    def by_horizon(self) -> pd.DataFrame:
        """Return a row for each agent, world and horizon.

        It has the number of ``seeds``, the mean ``regret``, the mean ``score``, that mean's
        standard ``error``, and as ``q90`` the 90% quantile of the runs' scores.
        """
        groups = self.runs.groupby([*KEYS, "horizon"], sort=False)
        scores = groups["score"]
        columns = {
            "seeds": scores.count(),
            "regret": groups["regret"].mean(),
            "score": scores.mean(),
            "error": scores.sem(),
            "q90": scores.quantile(QUANTILE),
        }
        return pd.DataFrame(columns).reset_index()

    def plot(self) -> "Figure":
        """Draw each agent's profile: the scores of ``by_family``, with a panel for each kind."""
        from bbw_gym.reports.suite_profile import plot_profile  # matplotlib is slow to import

        return plot_profile(self.by_family(), f"Suite {self.version}, {self.size}")

    def _worst_cases(self, keys: list[str]) -> pd.DataFrame:
        scores = self.by_horizon()
        groups = scores.pivot_table("score", keys, "group", "max").reindex(columns=GROUPS)
        worst = _largest(scores, keys).rename(columns={"score": "worst"})
        columns = dict.fromkeys([*keys, "worst", "error", "kind", "family", "horizon"])
        table = worst[list(columns)].join(groups, on=keys)
        return table.sort_values("worst", kind="stable", ignore_index=True)


def _largest(scores: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return scores.loc[scores.groupby(keys, sort=False)["score"].idxmax()].reset_index(drop=True)


def _growth(rows: pd.DataFrame) -> float:
    """The slope of regret on logarithmic axes, or NaN unless the regret is clearly positive."""
    positive = (rows["regret"] >= 1) & (rows["score"] > 2 * rows["error"])
    if len(rows) < 2 or not positive.all():
        return np.nan
    return float(np.polyfit(np.log(rows["horizon"]), np.log(rows["regret"]), 1)[0])
