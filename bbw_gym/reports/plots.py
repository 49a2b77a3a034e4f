"""Figures. They read tables, and know nothing of worlds or agents."""

import math
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from bbw_gym.reports.tables import FLAG
from bbw_gym.support.palette import COLOURS, GREY

Style = dict[str, Any]

DASHES = ("-", "--", ":", "-.")
PANELS_PER_ROW = 3
MOST_ARMS = 15  # the most played are shown
LOWER_BOUND: Style = {"color": GREY, "linestyle": (0, (5, 2, 1, 2, 1, 2)), "linewidth": 1.2}


class ShownOnce(Figure):
    """A notebook shows a cell's value, and then each open figure. This one closes once shown."""

    def _repr_mimebundle_(self, **_: Any) -> None:
        if plt.get_backend().endswith("inline"):
            plt.close(self)


def agents_in(table: pd.DataFrame, styles: Mapping[str, Style]) -> dict[str, Style]:
    """A legend of the table's agents, which says of each whether it saw hidden rewards."""
    legend = {}
    for agent, rows in table.groupby("agent", sort=False):
        label = str(agent)
        if FLAG in rows and rows[FLAG].any():
            worlds = textwrap.shorten("; ".join(rows.loc[rows[FLAG], "world"].unique()), 50)
            label += f" (saw hidden rewards{'' if rows[FLAG].all() else f' in {worlds}'})"
        legend[label] = styles[str(agent)]
    return legend


def styles_for(labels: Iterable[str]) -> dict[str, Style]:
    """A colour for each label, and a new dash pattern each time that the colours run out."""
    return {
        label: {"color": COLOURS[i % len(COLOURS)], "linestyle": DASHES[i // len(COLOURS) % 4]}
        for i, label in enumerate(dict.fromkeys(labels))
    }


def panels(titles: Iterable[str]) -> tuple[Figure, dict[str, Axes]]:
    """A figure with a titled panel for each name. A dollar sign in a name is not mathematics."""
    titles = list(dict.fromkeys(titles))
    columns = 2 if len(titles) == 4 else min(PANELS_PER_ROW, len(titles))
    rows = math.ceil(len(titles) / columns)
    size = max(6.4, 4.2 * columns), 0.9 + 3.1 * rows
    figure = plt.figure(FigureClass=ShownOnce, figsize=size, layout="constrained")
    axes = {title: figure.add_subplot(rows, columns, i + 1) for i, title in enumerate(titles)}
    for title, panel in axes.items():
        panel.set_title(textwrap.fill(title, 42), parse_math=False, fontsize=11)
    return figure, axes


def draw_band(axes: Axes, rows: pd.DataFrame, x: str, style: Style) -> None:
    axes.fill_between(rows[x], rows["low"], rows["high"], color=style["color"], alpha=0.2, lw=0)
    axes.plot(rows[x], rows["mean"], **{"linewidth": 1.8, **style})


def tidy(axes: Axes, *, log_x: bool = False, log_y: bool = False) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, linewidth=0.6)
    if log_x:
        axes.set_xscale("log")
    elif axes.get_xlim()[1] > 2000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    size = np.abs(axes.dataLim.intervaly).max()
    unit = 10 ** np.floor(np.log10(size) - 1) if 0 < size < 10 else 1
    if log_y:  # regret can be zero or negative, so the scale is linear within a unit of zero
        axes.set_yscale("symlog", linthresh=unit)
        axes.autoscale(axis="y")
    elif axes.dataLim.y0 < -unit:
        axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)


def add_legend(figure: Figure, styles: Mapping[str, Style], fontsize: int = 10) -> None:
    longest = max(map(len, styles))
    columns = max(1, min(len(styles), int(figure.get_figwidth() / (0.75 + 0.075 * longest))))
    figure.set_figheight(figure.get_figheight() + 0.22 * ((len(styles) - 1) // columns))
    handles = [Line2D([], [], **{"linewidth": 2.2, **style}) for style in styles.values()]
    legend = figure.legend(
        handles,
        [" "] * len(handles),
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=fontsize,
    )
    for text, label in zip(legend.get_texts(), styles, strict=True):
        text.set(text=label, parse_math=False)  # set afterwards, or "_name" would be dropped


def plot_curves(
    curves: pd.DataFrame,
    label: str,
    lai_robbins: Mapping[str, float],
    styles: Mapping[str, Style] | None = None,
    *,
    log_x: bool = False,
    log_y: bool = False,
) -> Figure:
    figure, axes = panels(curves["world"])
    styles = styles or styles_for(curves["agent"])
    legend = agents_in(curves, styles)
    for (world, agent), rows in curves.groupby(["world", "agent"], sort=False):
        draw_band(axes[str(world)], rows.sort_values("round"), "round", styles[str(agent)])
    for world, panel in axes.items():
        if world in lai_robbins:
            rounds = np.unique(curves.loc[curves["world"] == world, "round"])
            bound = lai_robbins[world] * np.log(rounds)
            # Tiny gaps put the bound far above every curve, where it would only flatten them.
            shown = (rounds > 1) & (bound <= 3 * panel.dataLim.y1)
            panel.plot(rounds[shown], bound[shown], **LOWER_BOUND)
            legend["Lai-Robbins"] = LOWER_BOUND
        panel.set(xlabel="round", ylabel=label)
        tidy(panel, log_x=log_x, log_y=log_y)
    add_legend(figure, legend)
    return figure


def plot_sweeps(
    sweeps: pd.DataFrame, exponents: pd.DataFrame, label: str, styles: Mapping[str, Style]
) -> Figure:
    """The final mean against each swept keyword, with the fitted exponent at each curve's end."""
    sweeps = sweeps.assign(panel=sweeps["series"] + ": " + sweeps["keyword"])
    figure, axes = panels(sweeps["panel"])
    slopes = exponents.set_index(["series", "keyword", "agent"])["exponent"].dropna().to_dict()
    for (title, series, keyword), points in sweeps.groupby(
        ["panel", "series", "keyword"], sort=False
    ):
        panel, ends = axes[str(title)], []
        numeric = all(type(value) in (int, float) for value in points["value"])
        places, names = pd.factorize(points["value"].map(str))
        means = points.assign(x=points["value"].astype(float) if numeric else places)
        means = means.sort_values("x", kind="stable")
        for agent, rows in means.groupby("agent", sort=False):
            style: Style = styles[str(agent)] | ({} if numeric else {"linestyle": "none"})
            panel.errorbar(
                rows["x"], rows["mean"], rows["high"] - rows["mean"], marker="o", ms=4, **style
            )
            if (slope := slopes.get((series, keyword, agent))) is not None:
                ends.append((rows["mean"].iloc[-1], f"power {slope:.2f}", style["color"]))
        logarithmic = numeric and means["x"].min() > 0
        tidy(panel, log_x=logarithmic)
        if logarithmic and means["mean"].min() > 0:
            panel.set(yscale="log", ylim=(means["mean"].min() / 1.5, means["mean"].max() * 1.5))
            panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            panel.yaxis.set(major_formatter="{x:,g}", minor_formatter=NullFormatter())
        if logarithmic:
            values = means["x"].unique()
            values = values[:: math.ceil(len(values) / 6)]
            panel.set_xticks(
                values, [f"{v:g}" if v < 1000 else EngFormatter(sep="")(v) for v in values]
            )
            panel.set_xticks([], minor=True)
        if not numeric:
            panel.set_xticks(range(len(names)), names, parse_math=False, rotation=20)
        panel.set_xlabel(str(keyword), parse_math=False)
        panel.set_ylabel(label)
        label_ends(panel, ends)
    add_legend(figure, agents_in(sweeps, styles))
    return figure


def plot_pulls(pulls: pd.DataFrame, styles: Mapping[str, Style] | None = None) -> Figure:
    figure, axes = panels(pulls["world"])
    styles = styles or styles_for(pulls["agent"])
    for world, rows in pulls.groupby("world", sort=False):
        means = rows.pivot_table("pulls", "arm", "agent", sort=False)
        means = means[means.sum(axis=1).rank(method="first", ascending=False) <= MOST_ARMS]
        panel, height = axes[str(world)], 0.8 / len(means.columns)
        for i, agent in enumerate(means.columns):
            places = np.arange(len(means)) - 0.4 + (i + 0.5) * height
            panel.barh(places, means[agent], height, color=styles[agent]["color"])
        panel.set_yticks(range(len(means)), means.index, parse_math=False)
        panel.set(xlabel="mean pulls", ylim=(len(means) - 0.5, -0.5))
        tidy(panel)
    add_legend(figure, agents_in(pulls, styles))
    return figure


def label_ends(axes: Axes, ends: list[tuple[float, str, Any]]) -> None:
    """Put a text in a colour beside each curve's last value, moved up where they would overlap."""
    axes.get_ylim()  # settles the limits
    height = -1.0
    for value, text, colour in sorted(ends):
        level = (axes.transScale + axes.transLimits).transform((1, value))[1]
        height = max(level, height + 0.08)
        axes.text(1.02, height, text, color=colour, size=10, va="center", transform=axes.transAxes)
