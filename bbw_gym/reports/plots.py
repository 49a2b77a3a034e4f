"""Curves over the rounds, and the plays of each arm."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from bbw_gym.reports.figure_options import FigureOptions
from bbw_gym.reports.panels import Panels, short, tidy
from bbw_gym.reports.styles import Style, agents_in
from bbw_gym.support.palette import GREY

LOWER_BOUND: Style = {"color": GREY, "linestyle": (0, (5, 2, 1, 2, 1, 2))}
SHADE = 0.18  # the opacity of a band
MARKER_SPACING = 0.22  # as a share of a panel's diagonal


def middle(rows: pd.DataFrame) -> "pd.Series[float]":
    """Where the line runs: quantiles go with the median, and an interval with the mean."""
    return rows["median" if "median" in rows else "mean"]


def draw_band(axes: Axes, rows: pd.DataFrame, x: str, style: Style, shade: float = SHADE) -> None:
    if shade:
        axes.fill_between(
            rows[x], rows["low"], rows["high"], color=style["color"], alpha=shade, lw=0
        )
    axes.plot(rows[x], middle(rows), **{"linewidth": 1.8, **style})


def plot_curves(
    curves: pd.DataFrame,
    runs: pd.DataFrame,
    label: str,
    lai_robbins: Mapping[str, float],
    styles: Mapping[str, Style],
    look: FigureOptions,
    *,
    log_x: bool = False,
    log_y: bool = False,
) -> Figure:
    """A panel for each world. ``runs`` has the single runs to draw, with the measure as ``y``."""
    worlds = list(curves["world"].unique())
    sheet, legend = Panels(worlds, look), agents_in(curves, styles)
    singles = dict(iter(runs.groupby(["world", "agent"])))
    for world, panel in zip(worlds, sheet.panels, strict=True):
        here = curves[curves["world"] == world]
        agents = here.groupby("agent", sort=False)
        shade = look.banded * min(SHADE, 4 * SHADE / len(agents))  # or many would hide the lines
        for i, (agent, rows) in enumerate(agents):
            style = sheet.inked(styles[str(agent)])
            if (world, agent) in singles:
                _draw_runs(panel, singles[world, agent], style)
            # Staggered, so that the markers of lines that coincide do not hide each other.
            style["markevery"] = MARKER_SPACING * (i + 0.5) / len(agents), MARKER_SPACING
            draw_band(panel, rows.sort_values("round"), "round", style, shade)
        if world in lai_robbins:
            rounds = np.unique(here["round"])
            bound = lai_robbins[world] * np.log(rounds)
            # Tiny gaps put the bound far above every curve, where it would only flatten them.
            shown = (rounds > 1) & (bound <= 3 * panel.dataLim.y1)
            panel.plot(rounds[shown], bound[shown], **sheet.inked(LOWER_BOUND))
            legend["Lai-Robbins"] = LOWER_BOUND
        sheet.label(panel, "round", label)
        tidy(panel, log_x=log_x, log_y=log_y)
    return sheet.finished(legend)


def _draw_runs(axes: Axes, runs: pd.DataFrame, style: Style) -> None:
    lines = [run[["round", "y"]].to_numpy(float) for _, run in runs.groupby("seed", sort=False)]
    thin: Style = {"linewidth": 0.4 * style["linewidth"], "alpha": 0.45, "zorder": 1.5}
    axes.add_collection(
        LineCollection(lines, color=style["color"], linestyle=[style["linestyle"]], **thin)
    )


def plot_pulls(
    pulls: pd.DataFrame, styles: Mapping[str, Style], look: FigureOptions, *, log_x: bool = False
) -> Figure:
    """A panel for each world, from its agents' mean plays of each row, under its ``heading``."""
    worlds = pulls.groupby("world", sort=False)
    row_height = min(0.3, 0.07 + 0.05 * worlds["agent"].nunique().max())
    least_height = 0.5 + row_height * worlds["arm"].nunique().max()
    sheet = Panels(list(pulls["world"].unique()), look, least_height)
    for (_, rows), panel in zip(worlds, sheet.panels, strict=True):
        arms, agents = pd.Index(rows["arm"].unique()), rows.groupby("agent", sort=False)
        for i, (agent, means) in enumerate(agents):
            style = sheet.inked(styles[str(agent)])
            places = arms.get_indexer(pd.Index(means["arm"])) + 0.15 + 0.7 * (i + 0.5) / len(agents)
            panel.hlines(places, 0, means["pulls"], style["color"], lw=sheet.pen / 2, alpha=0.6)
            style.update(linestyle="none", clip_on=False)
            panel.plot(means["pulls"], places, **style)
        names = [sheet.abridged(str(arm)) for arm in arms]
        panel.set_yticks(np.arange(len(arms)) + 0.5, names, parse_math=False)
        sheet.label(panel, "mean plays", rows["heading"].iloc[0])
        tidy(panel)
        if log_x:
            panel.set_xscale("symlog", linthresh=1, linscale=0.5)
            panel.xaxis.set_major_formatter(short)
        panel.set(xlim=(0, None), ylim=(len(arms), 0))
        panel.grid(False, axis="y")
    return sheet.finished(agents_in(pulls, styles))
