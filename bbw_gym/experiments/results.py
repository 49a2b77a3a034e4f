"""The outcome of a comparison: one table, and views of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from bbw_gym.experiments.episode import Episode
from bbw_gym.experiments.match import Failure
from bbw_gym.experiments.statistics import (
    fitted_exponent,
    lai_robbins,
    mean_with_interval,
    paired_differences,
)
from bbw_gym.reports.tables import FLAG
from bbw_gym.support import checks
from bbw_gym.support.text import number
from bbw_gym.worlds.base import World
from bbw_gym.worlds.measures import MEASURES, Curve, Measure
from bbw_gym.worlds.sources import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class WorldFacts:
    """What a report needs to know of a world, as plain data."""

    lai_robbins: float | None = None  # for stochastic Bernoulli arms
    arm_names: Sequence[str] = ()
    family: str = ""  # in a sweep, the world's name without the swept values
    swept: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, world: World, **sweep: Any) -> "WorldFacts":
        low, high = world.problem.reward_range
        setting = world.problem.kind, world.plan.regime, world.noise
        applies = setting == ("mab", "stochastic", "bernoulli") and isinstance(
            world.simulator.source, Table
        )
        bound = (high - low) * lai_robbins(world.instance.means[0]) if applies else None
        return cls(bound, world.arm_names, **sweep)


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What ``compare`` and a study return.

    Attributes:
        table: The columns world, agent, seed and round, and then one for each measure: its total up
            to that round. Each view takes any of them as its ``measure``. A run that was stored
            before a measure existed has NaN there, and the views refuse that measure.
        pulls: The columns world, agent, seed, arm and pulls, for worlds whose arms have names.
        flagged: The (world, agent) pairs in which an outside agent was handed rewards that the
            feedback graph hides, so that it may have had an unfair advantage. If there are any,
            each table and view has the column ``saw_hidden_rewards``.
        failures: A study's runs that raised. They are not in the table.
    """

    table: pd.DataFrame
    pulls: pd.DataFrame
    worlds: Mapping[str, WorldFacts] = field(default_factory=dict)
    flagged: frozenset[tuple[str, str]] = frozenset()
    failures: tuple[Failure, ...] = ()

    @classmethod
    def of(
        cls,
        runs: Sequence[tuple[str, str, int, Episode]],
        worlds: Mapping[str, WorldFacts],
        flagged: Iterable[tuple[str, str]],
    ) -> "Results":
        """From each run's world, agent, seed and episode."""
        keys = pd.DataFrame([run[:3] for run in runs], columns=["world", "agent", "seed"])

        def stacked(columns: Mapping[str, list[Any]]) -> pd.DataFrame:
            lengths = [len(each) for each in next(iter(columns.values()))]
            rows = keys.loc[keys.index.repeat(lengths)].reset_index(drop=True)
            return rows.assign(
                **{name: np.concatenate(each or [[]]) for name, each in columns.items()}
            )

        table = stacked(
            {name: [getattr(run[3].curve, name) for run in runs] for name in Curve._fields}
        )
        names = [np.array(worlds[run[0]].arm_names, dtype=object) for run in runs]
        pulls = stacked({"arm": names, "pulls": [run[3].pulls for run in runs]})
        flagged = frozenset(flagged)
        return cls(_marked(table, flagged), _marked(pulls, flagged), worlds, flagged)

    def __repr__(self) -> str:
        finer = {"mean_reward": "{:.4g}".format}
        text = self.summary().to_string(
            index=False, float_format=number, formatters=cast(Any, finer)
        )
        lacking = [name for name in MEASURES if self.table[name].isna().any()]
        return "\n".join(
            [text, *(f"Runs that were stored without {name} have NaN for it." for name in lacking)]
        )

    def _measure(self, name: str) -> Measure:
        """The facts of a measure that every run has."""
        measure = MEASURES[checks.one_of("measure", name, MEASURES)]
        if self.table[name].isna().any():
            missing = self.final()[name].isna()
            raise ValueError(
                f"{missing.sum():,} of these {len(missing):,} runs lack {name}, because they were "
                "stored by a bbw-gym that did not measure it; run the study again to get it"
            )
        return measure

    def final(self) -> pd.DataFrame:
        """The last row of each run."""
        runs = self.table.groupby(["world", "agent", "seed"], sort=False)
        return runs.tail(1).reset_index(drop=True)

    def summary(self, measure: str = "regret") -> pd.DataFrame:
        """A row per world and agent: the final mean, its 95% interval, and the worst seed."""
        final, keys = self.final(), ["world", "agent"]
        badness = final[measure] if self._measure(measure).more_is_worse else -final[measure]
        summary = mean_with_interval(final, keys, measure)
        worst = final.loc[badness.groupby([final[key] for key in keys], sort=False).idxmax()]
        summary["worst"] = np.asarray(worst[measure])
        summary["worst_seed"] = np.asarray(worst["seed"])
        per_round = (final["reward"] / final["round"]).groupby(
            [final[key] for key in keys], sort=False
        )
        summary["mean_reward"] = np.asarray(per_round.mean())
        return _marked(summary, self.flagged)

    def curves(self, measure: str = "regret") -> pd.DataFrame:
        """A row per world, agent and round: the mean over seeds, and its 95% interval."""
        self._measure(measure)
        curves = mean_with_interval(self.table, ["world", "agent", "round"], measure)
        return _marked(curves, self.flagged)

    def differences(self, measure: str = "regret") -> pd.DataFrame:
        """For each pair of agents in a world: ``agent`` minus ``versus``, paired by seed."""
        self._measure(measure)
        final, tables = self.final(), []
        agents = pd.Index(final["agent"].unique())
        for world, runs in final.groupby("world", sort=False):
            wide = runs.pivot(index="agent", columns="seed", values=measure)
            tables.append(
                paired_differences(wide.loc[agents[agents.isin(wide.index)]]).assign(world=world)
            )
        columns = ["world", "agent", "versus", "seeds", "mean", "low", "high"]
        pairs = pd.concat(tables or [pd.DataFrame(columns=columns)], ignore_index=True)[columns]
        if self.flagged:
            for side in ("agent", "versus"):
                pairs[f"{side}_{FLAG}"] = _marked(pairs, self.flagged, side)[FLAG]
            pairs[FLAG] = pairs[f"agent_{FLAG}"] | pairs[f"versus_{FLAG}"]
        return pairs

    def sweeps(self) -> pd.DataFrame:
        """The final rows of swept worlds, once for each swept ``keyword`` with its ``value``.

        ``series`` names the worlds that differ in that keyword alone.
        """
        places = [
            (
                world,
                label_with(facts.family, {k: v for k, v in facts.swept.items() if k != key}),
                key,
                value,
            )
            for world, facts in self.worlds.items()
            for key, value in facts.swept.items()
        ]
        columns = ["world", "series", "keyword", "value"]
        return pd.DataFrame(places, columns=columns, dtype=object).merge(self.final(), on="world")

    def exponents(self, measure: str = "regret") -> pd.DataFrame:
        """For each sweep over numbers, the power of the keyword that the mean grows with."""
        self._measure(measure)
        keys, rows = ["series", "keyword", "agent"], []
        for key, runs in self.sweeps().groupby(keys, sort=False):
            if all(type(value) in (int, float) for value in runs["value"]):
                wide = runs.pivot_table(measure, "seed", "value").dropna()
                fit = fitted_exponent(wide.columns.to_numpy(float), wide.to_numpy())
                rows.append((*key, *fit, FLAG in runs and runs[FLAG].any()))
        exponents = pd.DataFrame(rows, columns=[*keys, "exponent", "low", "high", FLAG])
        return exponents if self.flagged else exponents.drop(columns=FLAG)

    def plot(
        self,
        measure: str = "regret",
        *,
        log_x: bool = False,
        log_y: bool = False,
        lai_robbins: bool = False,
    ) -> "Figure":
        """A panel per world, with each agent's mean curve and its 95% band."""
        from bbw_gym.reports.plots import plot_curves  # matplotlib is slow to import

        facts = self._measure(measure)
        bounds = self.lower_bounds() if lai_robbins and facts.lai_robbins else {}
        return plot_curves(self.curves(measure), facts.label, bounds, log_x=log_x, log_y=log_y)

    def plot_pulls(self) -> "Figure":
        """How often each agent played each named arm."""
        from bbw_gym.reports.plots import plot_pulls

        if self.pulls.empty:
            raise ValueError(
                "pulls are kept for arms with names, which come from a table's columns"
            )
        return plot_pulls(self.pulls)

    def lower_bounds(self) -> dict[str, float]:
        """The Lai-Robbins constant of each world that has one."""
        return {
            world: facts.lai_robbins for world, facts in self.worlds.items() if facts.lai_robbins
        }

    def report(self, folder: str | Path, title: str = "Results", measure: str = "regret") -> Path:
        """Write a self-contained HTML page, with PNG, PDF and CSV files beside it."""
        from bbw_gym.reports.report import write_report

        facts = self._measure(measure)
        tables = {
            "summary": self.summary(measure),
            "runs": self.final(),
            "curves": self.curves(measure),
            "pulls": self.pulls,
            "differences": self.differences(measure),
            "exponents": self.exponents(measure),
        }
        runs, keys = self.sweeps(), ["series", "keyword", "world", "agent"]
        points = _marked(runs.drop_duplicates(keys)[[*keys, "value"]], self.flagged)
        return write_report(
            Path(folder),
            title,
            facts.label,
            tables,
            sweeps=points.merge(mean_with_interval(runs, keys, measure), on=keys),
            bounds=self.lower_bounds() if facts.lai_robbins else {},
            failures=self.failures,
        )


def _marked(
    table: pd.DataFrame, flagged: frozenset[tuple[str, str]], agent: str = "agent"
) -> pd.DataFrame:
    """The table with a column that says which rows are flagged, if any pair is."""
    if not flagged:
        return table
    pairs = pd.MultiIndex.from_frame(table[["world", agent]])
    return table.assign(**{FLAG: pairs.isin(flagged)})


def label_with(name: str, values: Mapping[str, Any]) -> str:
    """A label for one point of a sweep.

    >>> label_with("easy", {"gap": 0.1})
    'easy, gap=0.1'
    """
    return ", ".join([name, *(f"{key}={value}" for key, value in values.items())])
