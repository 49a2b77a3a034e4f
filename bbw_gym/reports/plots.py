"""Curves over the rounds, and the plays of each arm."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from bbw_gym.reports.figure_options import FigureOptions
from bbw_gym.reports.panels import Panels, style_axes, tick_label
from bbw_gym.reports.styles import Style, legend_styles
from bbw_gym.support.palette import GREY
from bbw_gym.support.text import printable

LOWER_BOUND: Style = {"color": GREY, "linestyle": (0, (5, 2, 1, 2, 1, 2))}
BAND_OPACITY = 0.18
MARKER_SPACING = 0.22  # as a share of a panel's diagonal


def line_values(rows: pd.DataFrame) -> "pd.Series[float]":
    """The values of a line: the median if its band shows quantiles, and otherwise the mean."""
    return rows["median" if "median" in rows else "mean"]


def draw_band(
    axes: Axes, rows: pd.DataFrame, x: str, style: Style, opacity: float = BAND_OPACITY
) -> None:
    if opacity:
        axes.fill_between(
            rows[x], rows["low"], rows["high"], color=style["color"], alpha=opacity, lw=0
        )
    axes.plot(rows[x], line_values(rows), **{"linewidth": 1.8, **style})


def plot_curves(
    curves: pd.DataFrame,
    runs: pd.DataFrame,
    label: str,
    lai_robbins: Mapping[str, float],
    styles: Mapping[str, Style],
    options: FigureOptions,
    *,
    log_x: bool = False,
    log_y: bool = False,
) -> Figure:
    """A panel for each world. ``runs`` has the single runs to draw, with the measure as ``y``."""
    worlds = list(curves["world"].unique())
    panels, legend = Panels(worlds, options), legend_styles(curves, styles)
    singles = dict(iter(runs.groupby(["world", "agent"])))
    for world, panel in zip(worlds, panels.axes, strict=True):
        here = curves[curves["world"] == world]
        agents = here.groupby("agent", sort=False)
        # Many bands are drawn fainter, so that they do not hide the lines.
        opacity = options.banded * min(BAND_OPACITY, 4 * BAND_OPACITY / len(agents))
        for i, (agent, rows) in enumerate(agents):
            style = panels.sized(styles[str(agent)])
            if (world, agent) in singles:
                _draw_runs(panel, singles[world, agent], style)
            # Staggered, so that the markers of lines that coincide do not hide each other.
            style["markevery"] = MARKER_SPACING * (i + 0.5) / len(agents), MARKER_SPACING
            draw_band(panel, rows.sort_values("round"), "round", style, opacity)
        if world in lai_robbins:
            rounds = np.unique(here["round"])
            bound = lai_robbins[world] * np.log(rounds)
            # Tiny gaps put the bound far above every curve, where it would only flatten them.
            shown = (rounds > 1) & (bound <= 3 * panel.dataLim.y1)
            panel.plot(rounds[shown], bound[shown], **panels.sized(LOWER_BOUND))
            legend["Lai-Robbins"] = LOWER_BOUND
        panels.label(panel, "round", label)
        style_axes(panel, log_x=log_x, log_y=log_y)
    return panels.with_legend(legend)


def _draw_runs(axes: Axes, runs: pd.DataFrame, style: Style) -> None:
    lines = [run[["round", "y"]].to_numpy(float) for _, run in runs.groupby("seed", sort=False)]
    thin: Style = {"linewidth": 0.4 * style["linewidth"], "alpha": 0.45, "zorder": 1.5}
    axes.add_collection(
        LineCollection(lines, color=style["color"], linestyle=[style["linestyle"]], **thin)
    )


def plot_pulls(
    pulls: pd.DataFrame, styles: Mapping[str, Style], options: FigureOptions, *, log_x: bool = False
) -> Figure:
    """A panel for each world, with a row for each arm. The column ``heading`` labels the rows."""
    worlds = pulls.groupby("world", sort=False)
    row_height = min(0.3, 0.07 + 0.05 * worlds["agent"].nunique().max())
    least_height = 0.5 + row_height * worlds["arm"].nunique().max()
    panels = Panels(list(pulls["world"].unique()), options, least_height)
    for (_, rows), panel in zip(worlds, panels.axes, strict=True):
        arms, agents = pd.Index(rows["arm"].unique()), rows.groupby("agent", sort=False)
        for i, (agent, means) in enumerate(agents):
            style = panels.sized(styles[str(agent)])
            places = arms.get_indexer(pd.Index(means["arm"])) + 0.15 + 0.7 * (i + 0.5) / len(agents)
            panel.hlines(
                places, 0, means["pulls"], style["color"], lw=panels.line_width / 2, alpha=0.6
            )
            style.update(linestyle="none", clip_on=False)
            panel.plot(means["pulls"], places, **style)
        names = [panels.abridged(str(arm)) for arm in arms]
        panel.set_yticks(np.arange(len(arms)) + 0.5, map(printable, names), parse_math=False)
        panels.label(panel, "mean plays", rows["heading"].iloc[0])
        style_axes(panel)
        if log_x:
            panel.set_xscale("symlog", linthresh=1, linscale=0.5)
            panel.xaxis.set_major_formatter(tick_label)
        panel.set(xlim=(0, None), ylim=(len(arms), 0))
        panel.grid(False, axis="y")
    return panels.with_legend(legend_styles(pulls, styles))
