"""The numbers of a comparison: one table, and the tables that follow from it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from bbw_gym.experiments.results import ranking, sweeps
from bbw_gym.experiments.results.facts import AgentFacts, Facts, WorldFacts
from bbw_gym.experiments.results.statistics import (
    fitted_exponent,
    mean_with_interval,
    median_with_quantiles,
    paired_differences,
)
from bbw_gym.experiments.runs.loop import RunRecord
from bbw_gym.experiments.runs.match import Failure
from bbw_gym.reports.figure_options import FigureOptions
from bbw_gym.reports.tables import FLAG
from bbw_gym.support import checks
from bbw_gym.support.text import number
from bbw_gym.worlds.measures import MEASURES, Curve, Measure


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """The fields of ``Results``, which describes them, and its methods that give tables."""

    table: pd.DataFrame
    pulls: pd.DataFrame
    worlds: Mapping[str, WorldFacts] = field(default_factory=dict)
    flagged: frozenset[tuple[str, str]] = frozenset()
    failures: tuple[Failure, ...] = ()
    agents: Mapping[str, AgentFacts] = field(default_factory=dict)
    versions: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        runs: Sequence[tuple[str, str, int, RunRecord]],
        worlds: Mapping[str, WorldFacts],
        agents: Mapping[str, AgentFacts],
        flagged: Iterable[tuple[str, str]],
    ) -> Self:
        """Gather the results of runs, each given as its world, agent, seed and episode."""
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
        arms = [run[3].pulls.labels(worlds[run[0]].arm_names) for run in runs]
        pulls = stacked({"arm": arms, "pulls": [run[3].pulls.counts for run in runs]})
        used = pd.DataFrame([json.loads(each) for each in {run[3].versions: 0 for run in runs}])
        versions = {name: list(used[name].dropna().unique()) for name in used.columns}
        flagged = frozenset(flagged)
        table, pulls = marked(table, flagged), marked(pulls.infer_objects(), flagged)
        return cls(table, pulls, worlds, flagged, agents=agents, versions=versions)

    def select(
        self, worlds: str | Iterable[str] | None = None, agents: str | Iterable[str] | None = None
    ) -> Self:
        """Return the results of some worlds and agents. Each agent keeps its line style.

        Args:
            worlds: A label or several, or None for all. A sweep's name without its values stands
                for all its points.
            agents: The same for the agents.
        """
        worlds = _chosen("world", worlds, self.table["world"], self.worlds)
        agents = _chosen("agent", agents, self.table["agent"], self.agents)
        table, pulls = (
            rows[rows["world"].isin(worlds) & rows["agent"].isin(agents)].reset_index(drop=True)
            for rows in (self.table, self.pulls)
        )
        if table.empty:
            raise ValueError("none of these agents has a run in any of these worlds")
        flagged = frozenset((w, a) for w, a in self.flagged if w in worlds and a in agents)
        failures = tuple(f for f in self.failures if f.world in worlds and f.agent in agents)
        known = {a: replace(f, entry=f.entry and a in agents) for a, f in self.agents.items()}
        return replace(
            self, table=table, pulls=pulls, flagged=flagged, failures=failures, agents=known
        )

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
        """Return the last row of each run, which has its totals for the whole episode."""
        runs = self.table.groupby(["world", "agent", "seed"], sort=False)
        return runs.tail(1).reset_index(drop=True)

    def summary(self, measure: str = "regret") -> pd.DataFrame:
        """Summarise the final totals, in a row for each world and agent.

        ``mean`` is the mean over the ``seeds``, and ``low`` and ``high`` are the ends of its 95%
        interval. ``worst`` is the total of the run with ``worst_seed``, and ``mean_reward`` is the
        reward per round.
        """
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
        return marked(summary, self.flagged)

    def curves(self, measure: str = "regret", band: Any = "interval") -> pd.DataFrame:
        """Return the numbers behind ``plot``, in a row for each world, agent and round.

        ``mean`` is the mean over the seeds, and ``low`` and ``high`` are the ends of its 95%
        interval. If ``band`` is a pair of quantiles, they are those quantiles of the runs instead,
        and there is also a ``median``.
        """
        return self._spread(self.table, ["world", "agent", "round"], measure, band)

    def _spread(self, rows: pd.DataFrame, keys: list[str], measure: str, band: Any) -> pd.DataFrame:
        self._measure(measure)
        if quantiles := FigureOptions.of({"band": band}).quantiles:
            return marked(median_with_quantiles(rows, keys, measure, quantiles), self.flagged)
        return marked(mean_with_interval(rows, keys, measure), self.flagged)

    def differences(self, measure: str = "regret") -> pd.DataFrame:
        """Compare the final totals of each pair of agents in each world.

        ``mean`` is ``agent`` minus ``versus``, paired by seed, and ``low`` and ``high`` are the
        ends of its 95% interval. Where that includes zero, these runs cannot tell the two apart.
        """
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
                pairs[f"{side}_{FLAG}"] = marked(pairs, self.flagged, side)[FLAG]
            pairs[FLAG] = pairs[f"agent_{FLAG}"] | pairs[f"versus_{FLAG}"]
        return pairs

    def entries(self) -> list[str]:
        """List the agents that came from a tournament's folder."""
        return [agent for agent, facts in self.agents.items() if facts.entry]

    def ranking(self, measure: str = "regret") -> pd.DataFrame:
        """Rank the agents over all worlds and seeds, in a row for each, with the best first.

        The ``score`` is the measure per 1,000 rounds, divided by the width of the reward range. An
        agent that lacks any run has no ``rank``, and its ``note`` says why. ``tied_with_next`` is
        whether the 95% interval of the difference from the next agent, paired by seed, includes
        zero.
        """
        self._measure(measure)
        return ranking.ranking(self.final(), measure, self.worlds, self.entries(), self.failures)

    def sweeps(self) -> pd.DataFrame:
        """Return the last row of each run in a swept world, once for each keyword that was swept.

        A sweep is a study's list of values for one keyword. Each row has the ``keyword`` with its
        ``value``, and ``series`` names the worlds that differ in that keyword alone.
        """
        return sweeps.of_worlds(self.final(), sweeps.places(self.worlds))

    def sweep_summary(
        self, keyword: str | None = None, measure: str = "regret", band: Any = "interval"
    ) -> pd.DataFrame:
        """Return the final mean at each value of a world's keyword or an agent's parameter.

        The column ``of`` says which it is, as ``world`` or ``agent``. In a sweep of agents the
        ``series`` is the world, and an agent that is not swept has no ``value``.

        Args:
            keyword: One in which some worlds or agents alone differ. By default, all that a study
                swept are given.
            measure: The measure to summarise.
            band: What ``low`` and ``high`` are, as for ``curves``.
        """
        points = self._spread(self.final(), ["world", "agent"], measure, band)
        return self._along(keyword, points)

    def _along(self, keyword: str | None, points: pd.DataFrame) -> pd.DataFrame:
        """Rows for each world and agent, placed along the sweeps."""
        parts = [
            sweeps.of_worlds(points, sweeps.places(self.worlds, keyword)).assign(of="world"),
            sweeps.of_agents(points, sweeps.places(self.agents, keyword)).assign(of="agent"),
        ]
        table = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
        if keyword is not None and table.empty:
            raise ValueError(sweeps.why_not(keyword, self.worlds, self.agents))
        return table[["of", "series", "keyword", "value", *points.columns]]

    def exponents(self, measure: str = "regret") -> pd.DataFrame:
        """For each sweep of worlds over numbers, fit the power with which the final mean grows.

        In a sweep of the horizon, an ``exponent`` of 0.5 means growth like its square root. ``low``
        and ``high`` are the ends of a 95% interval, from a bootstrap over the seeds.
        """
        self._measure(measure)
        keys, rows = ["series", "keyword", "agent"], []
        for key, runs in self.sweeps().groupby(keys, sort=False):
            if all(type(value) in (int, float) for value in runs["value"]):
                wide = runs.pivot_table(measure, "seed", "value").dropna()
                fit = fitted_exponent(wide.columns.to_numpy(float), wide.to_numpy())
                rows.append((*key, *fit, FLAG in runs and runs[FLAG].any()))
        exponents = pd.DataFrame(rows, columns=[*keys, "exponent", "low", "high", FLAG])
        return exponents if self.flagged else exponents.drop(columns=FLAG)

    def lower_bounds(self) -> dict[str, float]:
        """Return the Lai-Robbins constant c of each world that has one.

        As the horizon T grows, an agent that does well on all instances has a regret of at least c
        ln T. It applies to stochastic Bernoulli arms that are not redrawn.
        """
        return {
            world: facts.lai_robbins for world, facts in self.worlds.items() if facts.lai_robbins
        }


def _chosen(
    what: str, wanted: str | Iterable[str] | None, present: Any, known: Mapping[str, Facts]
) -> set[str]:
    """The labels that are wanted, each by itself or by the name of its sweep."""
    labels = dict.fromkeys([*known, *present.unique()])
    if wanted is None:
        return set(labels)
    families: dict[str, list[str]] = {}
    for label in labels:
        families.setdefault(known.get(label, Facts()).family or label, []).append(label)
    members = families | {label: [label] for label in labels}
    names = [wanted] if isinstance(wanted, str) else wanted
    return {label for name in names for label in members[checks.one_of(what, name, members)]}


def marked(
    table: pd.DataFrame, flagged: frozenset[tuple[str, str]], agent: str = "agent"
) -> pd.DataFrame:
    """The table with a column that says which rows are flagged, if any pair is."""
    if not flagged:
        return table
    pairs = pd.MultiIndex.from_frame(table[["world", agent]])
    return table.assign(**{FLAG: pairs.isin(flagged)})
