"""The outcome of a comparison: its numbers as figures, typeset tables, words and a report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bbw_gym.experiments.results import ranking, sweeps
from bbw_gym.experiments.results.mean_pulls import mean_pulls
from bbw_gym.experiments.results.measurements import Measurements, marked
from bbw_gym.experiments.results.setup_text import setup_text
from bbw_gym.reports import paper_tables
from bbw_gym.reports.figure_options import FigureOptions
from bbw_gym.worlds.measures import MEASURES

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Results(Measurements):
    """The runs of a comparison or a study, with their tables, figures and report.

    ``compare``, ``Study.run`` and ``load_results`` return one. A run is one agent's episode in one
    world with one seed. A measure is a total over its rounds, and a method's ``measure`` may be
    ``regret``, ``observed_regret``, ``dynamic_regret`` or ``reward``. Tables are pandas DataFrames,
    and figures are matplotlib's.

    Attributes:
        table: A DataFrame with the columns ``world``, ``agent``, ``seed`` and ``round``, and then
            one for each measure, which holds its total up to that round. A run that was stored
            before a measure existed has NaN there, and the methods refuse that measure.
        pulls: A DataFrame of how often each run played each arm, with the columns ``world``,
            ``agent``, ``seed``, ``arm`` and ``pulls``. An arm is its name, or else its index. Of
            more than 200 unnamed arms, each run has its 200 most played, and ``(others)``.
        flagged: The (world, agent) pairs in which an outside agent was handed rewards that the
            feedback graph hides, so that it may have had an unfair advantage. If there are any,
            each table has the column ``saw_hidden_rewards``.
        failures: A study's runs that raised or passed the timeout. They are not in the table.
        versions: For Python and each library, the versions that made the runs.
        worlds: Each world's id and settings, by its label.
        agents: Each agent's name and parameters, by its label.
    """

    def plot(
        self,
        measure: str = "regret",
        *,
        log_x: bool = False,
        log_y: bool = False,
        lai_robbins: bool = False,
        **look: Any,
    ) -> "Figure":
        """Draw a measure over the rounds, with a panel for each world and a line for each agent.

        Every figure takes these further keywords:

        - ``width`` is ``column``, ``page`` or inches, for a figure to print.
        - ``height`` is that of each row of panels, in inches.
        - ``band`` is ``interval`` for the mean with its 95% interval, or ``none`` for the mean
          alone. A pair such as (0.25, 0.75) gives the median with those quantiles of the runs, and
          ``quantiles`` is short for (0.1, 0.9).
        - ``runs`` is how many single runs of each agent to draw as thin lines.
        - ``titles`` is whether the panels have titles.
        - ``agent_order`` lists labels that take the first line styles.

        Args:
            measure: The measure to draw.
            log_x: Whether the axis of rounds is logarithmic.
            log_y: Whether that of the measure is.
            lai_robbins: Whether to draw the line of ``lower_bounds``, in worlds that have one.
            **look: The keywords above.
        """
        from bbw_gym.reports.plots import plot_curves  # matplotlib is slow to import

        facts, checked = self._measure(measure), FigureOptions.of(look)
        bounds = self.lower_bounds() if lai_robbins and facts.lai_robbins else {}
        curves = self.curves(measure, checked.quantiles or "interval")
        seeds = self.table["seed"].unique()[: checked.runs]
        runs = self.table[self.table["seed"].isin(seeds)].rename(columns={measure: "y"})
        styles = self._styles(checked)
        return plot_curves(
            curves, runs, facts.label, bounds, styles, checked, log_x=log_x, log_y=log_y
        )

    def plot_sweep(
        self,
        keyword: str | None = None,
        measure: str = "regret",
        *,
        log_x: bool | None = None,
        log_y: bool | None = None,
        **look: Any,
    ) -> "Figure":
        """Draw the final measure against a world's keyword or an agent's parameter.

        ``keyword`` is as for ``sweep_summary``, which has the numbers. An axis is logarithmic if
        that suits its values, unless ``log_x`` or ``log_y`` says otherwise. Further keywords shape
        the figure, as in ``plot``.
        """
        checked = FigureOptions.of(look)
        points = self._sweep_points(keyword, measure, checked)
        if points.empty:
            raise ValueError(sweeps.why_not(keyword, self.worlds, self.agents))
        return self._plot_sweep(points, keyword, measure, checked, log_x=log_x, log_y=log_y)

    def _sweep_points(self, keyword: str | None, measure: str, look: FigureOptions) -> pd.DataFrame:
        final, keys = self.final(), ["world", "agent"]
        points = self._spread(final, keys, measure, look.quantiles or "interval")
        runs = [
            list(each.iloc[: look.runs]) for _, each in final.groupby(keys, sort=False)[measure]
        ]
        return self._along(keyword, points.assign(runs=pd.Series(runs, dtype=object)))

    def _plot_sweep(
        self,
        points: pd.DataFrame,
        keyword: str | None,
        measure: str,
        look: FigureOptions,
        **axes: Any,
    ) -> "Figure":
        from bbw_gym.reports.sweep_plots import plot_sweeps

        lines = [place.series for place in sweeps.places(self.agents, keyword)]
        powers, styles = {}, self._styles(look, lines)
        if not (look.printed or look.quantiles):  # they need room, and are fitted to the means
            exponents = self.exponents(measure).set_index(["series", "keyword", "agent"])
            powers = exponents["exponent"].dropna().to_dict()
        return plot_sweeps(points, powers, MEASURES[measure].label, styles, look, **axes)

    def plot_pulls(self, *, log_x: bool = False, **look: Any) -> "Figure":
        """Draw how often each agent played each arm, as a mean over the seeds.

        ``log_x`` brings out the rarely played arms. Further keywords shape the figure, as in
        ``plot``.
        """
        from bbw_gym.reports.plots import plot_pulls

        checked = FigureOptions.of(look)
        if self.pulls.empty:
            raise ValueError(
                "these runs were stored by a bbw-gym that kept the plays of named arms only; "
                "run the study again to get them"
            )
        means = marked(mean_pulls(self.pulls, self.worlds), self.flagged)
        return plot_pulls(means, self._styles(checked), checked, log_x=log_x)

    def _styles(self, look: FigureOptions, more: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
        from bbw_gym.reports.styles import styles_for

        return styles_for([*look.agent_order, *self.agents, *self.table["agent"].unique(), *more])

    def to_latex(self, measure: str = "regret", *, rows: str | None = None) -> str:
        """Return the final means and their 95% intervals as a LaTeX table, which needs booktabs.

        ``rows`` is ``agent`` or ``world``. By default it is whichever there are more of.
        """
        return paper_tables.to_latex(self.summary(measure), MEASURES[measure].label, rows)

    def to_markdown(self, measure: str = "regret", *, rows: str | None = None) -> str:
        """Return the table of ``to_latex`` in Markdown."""
        return paper_tables.to_markdown(self.summary(measure), MEASURES[measure].label, rows)

    def setup(self, **look: Any) -> str:
        """Return a paragraph that states the worlds, agents, seeds and versions of these runs.

        It also says what the figures show, so give it the ``band`` and ``runs`` of yours.
        """
        if self.table.empty:
            return "No run has finished."
        failures, figures = len(self.failures), FigureOptions.of(look).meaning()
        return setup_text(
            self.final(), self.worlds, self.agents, self.flagged, failures, self.versions, figures
        )

    def report(
        self, folder: str | Path, title: str = "Results", measure: str = "regret", **look: Any
    ) -> Path:
        """Write a self-contained HTML page, with its figures, tables and text as files beside it.

        Args:
            folder: Where the files go. It is made if need be, and an earlier report's files of the
                same names are replaced.
            title: The page's heading.
            measure: The measure that the figures and the summary show.
            **look: Keywords that shape the figures, as in ``plot``.

        Returns:
            The path of ``report.html``.
        """
        from bbw_gym.reports.report import write_report

        facts, checked = self._measure(measure), FigureOptions.of(look)
        band = checked.quantiles or "interval"
        tables = {
            "summary": self.summary(measure),
            "runs": self.final(),
            "curves": self.curves(measure, band),
            "pulls": self.pulls,
            "differences": self.differences(measure),
            "exponents": self.exponents(measure),
            "sweeps": self.sweep_summary(None, measure, band),
        }
        if self.entries():
            tables["ranking"] = self.ranking(measure)
        return write_report(
            Path(folder),
            title,
            facts.label,
            tables,
            self._figures(measure, look),
            checked,
            setup=self.setup(**look),
            has_bounds=facts.lai_robbins and bool(self.lower_bounds()),
            failures=self.failures,
            rule=ranking.rule(measure),
        )

    def _figures(self, measure: str, look: Mapping[str, Any]) -> Iterator[tuple[str, "Figure"]]:
        """The report's figures, one at a time, each after its kind."""
        from bbw_gym.reports.report import pages
        from bbw_gym.reports.sweep_plots import PANEL

        if self.table["world"].nunique() > 1:  # a panel may be alone in its file
            look = {"titles": True, **look}
        checked = FigureOptions.of(look)
        for rows in pages(self.final(), ["world"], checked):
            some = self.select(rows["world"].unique())
            for kind, log in {"curves": False, "curves-log": True}.items():
                yield kind, some.plot(measure, log_x=log, log_y=log, lai_robbins=True, **look)
        for rows in pages(self.pulls[["world"]].drop_duplicates(), ["world"], checked, rows=1):
            yield "pulls", self.select(rows["world"]).plot_pulls(**look)
        for rows in pages(self._sweep_points(None, measure, checked), PANEL, checked):
            yield "sweeps", self._plot_sweep(rows, None, measure, checked)
