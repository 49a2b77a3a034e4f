"""The style of each agent's line, which can be told apart in grey too, and the legend."""

import math
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bbw_gym.reports.tables import FLAG
from bbw_gym.support.palette import COLOURS
from bbw_gym.support.text import printable

Style = dict[str, Any]

# 5 dash patterns and 12 markers give 60 lines that differ without colour.
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2.2, 2.2)))
MARKERS = (*((shape, True) for shape in "os^Dv*"), *((shape, False) for shape in "os^Dv"))
MARKERS += (("x", True),)
LETTER_WIDTH = 0.6 / 72  # the usual width of a letter, in inches for each point of its size


def styles_for(labels: Iterable[str]) -> dict[str, Style]:
    """A colour, a dash pattern and a marker for each label, by its place in the order."""
    styles = {}
    for i, label in enumerate(dict.fromkeys(labels)):
        colour, (marker, filled) = COLOURS[i % len(COLOURS)], MARKERS[i % len(MARKERS)]
        styles[label] = {
            "color": colour,
            "linestyle": DASHES[i % len(DASHES)],
            "marker": marker,
            "markerfacecolor": colour if filled else "white",
        }
    return styles


def legend_styles(table: pd.DataFrame, styles: Mapping[str, Style]) -> dict[str, Style]:
    """A legend of the table's agents, which says of each whether it saw hidden rewards."""
    legend = {}
    for agent, rows in table.groupby("agent", sort=False):
        label = str(agent)
        if FLAG in rows and rows[FLAG].any():
            worlds = textwrap.shorten("; ".join(rows.loc[rows[FLAG], "world"].unique()), 50)
            label += f" (saw hidden rewards{'' if rows[FLAG].all() else f' in {worlds}'})"
        legend[label] = styles[str(agent)]
    return legend


def wrap_text(text: str, inches: float, fontsize: float) -> str:
    return textwrap.fill(text, max(8, int(inches / (LETTER_WIDTH * fontsize))))


def add_legend(figure: Figure, styles: Mapping[str, Style], fontsize: float = 10) -> None:
    """Put a legend below the panels, in as few rows as fit, and add its height to the figure."""
    room = figure.get_figwidth() - 0.05
    labels = [wrap_text(label, 0.9 * room - 5 * fontsize / 72, fontsize) for label in styles]
    handles = [Line2D([], [], **{"linewidth": 2.2, **style}) for style in styles.values()]
    shortest = (4 / 72 + LETTER_WIDTH * min(map(len, labels)) / 2) * fontsize
    most = max(1, min(len(labels), int(room / shortest)))
    rows = {math.ceil(len(labels) / columns) for columns in range(1, most + 1)}
    for columns in (math.ceil(len(labels) / each) for each in sorted(rows)):
        legend = figure.legend(
            handles,
            [" "] * len(handles),
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            fontsize=fontsize,
            handlelength=3.2,
            handletextpad=0.5,
            columnspacing=1.2,
            labelspacing=0.3,
            borderpad=0,
            borderaxespad=0.3,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            # It is set afterwards, because matplotlib would drop a label such as "_name".
            text.set(text=printable(label), parse_math=False)
        box = legend.get_window_extent()
        if box.width / figure.dpi <= room or columns == 1:
            break
        legend.remove()
    figure.set_figheight(figure.get_figheight() + box.height / figure.dpi)
