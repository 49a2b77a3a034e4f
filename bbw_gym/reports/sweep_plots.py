"""The final value of a measure against a swept keyword of a world, or parameter of an agent."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from bbw_gym.reports.figure_options import FigureOptions
from bbw_gym.reports.panels import Panels, label_ends, style_axes, tick_label
from bbw_gym.reports.plots import BAND_OPACITY, line_values
from bbw_gym.reports.styles import Style, legend_styles
from bbw_gym.support.arrays import Vector
from bbw_gym.support.text import printable

PANEL = ["of", "series", "keyword"]  # the columns that together say which panel a row is in
MOST_TICKS = 6


def plot_sweeps(
    points: pd.DataFrame,
    powers: Mapping[Any, float],
    label: str,
    styles: Mapping[str, Style],
    options: FigureOptions,
    *,
    log_x: bool | None = None,
    log_y: bool | None = None,
) -> Figure:
    """A panel for each series and keyword. A row without a value is drawn as a horizontal line.

    ``powers`` has the exponent to write beside each (series, keyword, agent). The column ``runs``
    has each point's single runs.
    """
    groups = points.groupby(PANEL, sort=False)
    panels = Panels([str(series) for (_, series, _), _ in groups], options)
    for ((of, series, keyword), rows), panel in zip(groups, panels.axes, strict=True):
        swept = rows[rows["value"].notna()]
        numeric = all(type(v) in (int, float) and math.isfinite(v) for v in swept["value"])
        places, names = pd.factorize(swept["value"].map(str))
        swept = swept.assign(x=swept["value"].astype(float) if numeric else places)
        ends = []
        lines = swept.sort_values("x", kind="stable").groupby("agent", sort=False)
        for i, (agent, line) in enumerate(lines):
            if not numeric:  # agents stand side by side, since the axis has no scale
                line = line.assign(x=line["x"] + 0.5 * ((i + 0.5) / len(lines) - 0.5))
            style = panels.sized(styles[str(agent)]) | ({} if numeric else {"linestyle": "none"})
            _draw_points(panel, line, style, options)
            if of == "world" and (power := powers.get((series, keyword, agent))) is not None:
                ends.append((line_values(line).iloc[-1], f"power {power:.2f}", style["color"]))
        for agent, level in rows[rows["value"].isna()].groupby("agent", sort=False):
            _draw_level(panel, level, panels.sized(styles[str(agent)]), options)
        values = np.unique(swept["x"])
        if log_x and not (numeric and values[0] >= 0 and values[-1] > 0):
            raise ValueError(f"log_x needs numbers from 0 up, and {keyword} takes {list(names)}")
        logarithmic = numeric and suits_logarithm(values) if log_x is None else log_x
        positive = line_values(rows).min() > 0
        style_axes(panel, log_y=bool(log_y) and not positive)
        if positive and (logarithmic and of == "world" if log_y is None else log_y):
            _logarithmic_y(panel, rows)
        if logarithmic:
            _logarithmic_x(panel, values)
        if not numeric:
            ticks = [panels.abridged(name) for name in names]
            panel.set_xticks(
                range(len(names)), map(printable, ticks), parse_math=False, rotation=20
            )
            panel.set_xlim(-0.5, len(names) - 0.5)
        panels.label(panel, str(keyword), f"final {label}")
        label_ends(panel, ends)
    return panels.with_legend(legend_styles(points, styles))


def suits_logarithm(values: Vector) -> bool:
    """Whether sorted values span a wide range, and are no more crowded on a logarithmic axis.

    >>> [suits_logarithm(np.array(each)) for each in ([0, 1, 10, 100], [0, 10, 50, 100, 150])]
    [True, False]
    """
    positive = values[values > 0]
    if values[0] < 0 or len(positive) < 2 or positive[-1] < 4 * positive[0]:
        return False
    linear, logarithmic = (np.diff(x).max() / np.ptp(x) for x in (positive, np.log(positive)))
    return bool(logarithmic <= linear or positive[-1] >= 100 * positive[0])


def _draw_points(axes: Axes, rows: pd.DataFrame, style: Style, options: FigureOptions) -> None:
    axes.plot(rows["x"], line_values(rows), **style)
    colour, width = style["color"], style["linewidth"]
    if options.banded:
        axes.vlines(rows["x"], rows["low"], rows["high"], colour, lw=0.7 * width, zorder=1.8)
        for end in ("low", "high"):
            axes.scatter(rows["x"], rows[end], (4 * width) ** 2, colour, marker="_", lw=0.7 * width)
    if options.runs:
        runs = rows.explode("runs")
        dots = runs["runs"].astype(float)
        axes.scatter(runs["x"], dots, s=7 * width, color=colour, lw=0, alpha=0.5)


def _draw_level(axes: Axes, row: pd.DataFrame, style: Style, options: FigureOptions) -> None:
    axes.axhline(line_values(row).iloc[0], **style | {"clip_on": False})
    low, high = row[["low", "high"]].iloc[0]
    if options.banded and low < high:
        axes.axhspan(low, high, color=style["color"], alpha=BAND_OPACITY, lw=0)


def _logarithmic_x(axes: Axes, values: Vector) -> None:
    if values[0] > 0:
        axes.set_xscale("log")
    else:  # zero stands one step to the left of the least positive value
        step = np.log10(values[-1] / values[1]) / max(1, len(values) - 2) or 1.0
        axes.set_xscale("symlog", linthresh=values[1], linscale=step)
    axes.autoscale(axis="x")
    ticks = values[:: math.ceil(len(values) / MOST_TICKS)]
    axes.set_xticks(ticks, [tick_label(float(f"{tick:.3g}")) for tick in ticks])
    axes.set_xticks([], minor=True)


def _logarithmic_y(axes: Axes, rows: pd.DataFrame) -> None:
    """An error bar that comes close to zero is cut off, since the axis cannot reach zero."""
    low, high = (
        line_values(rows).min() / 1.5,
        max(line_values(rows).max() * 1.5, axes.dataLim.y1 * 1.1),
    )
    low = min(low, axes.dataLim.y0 / 1.1) if axes.dataLim.y0 > low / 10 else low
    axes.set(ylim=(low, high), yscale="log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.yaxis.set(major_formatter=tick_label, minor_formatter=NullFormatter())
