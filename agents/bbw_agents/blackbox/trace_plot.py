"""Drawing what went on inside a blackbox agent."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bbw_agents.blackbox.guarantee.ledger import LEAST_BALANCE
from bbw_gym.reports.panels import new_figure, style_axes
from bbw_gym.support.palette import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION


def plot_trace(
    table: pd.DataFrame, epochs: pd.DataFrame, restarts: list[int], *, log_x: bool
) -> Figure:
    """Draw the figure of ``Trace.plot`` from the trace's attributes of these names."""
    candidates = epochs.groupby("candidate")["name"].first()
    balances = np.stack(table["balances"].tolist())
    titles = ["candidate", "probability", "bonus", "balance", "regret"]
    titles = [title for title in titles if title != "balance" or balances.size]
    figure = new_figure(8, 1.75 * len(titles))
    panels = figure.subplots(len(titles), sharex=True)

    def draw(axes: Axes, values: Any, colour: str, label: str = "", width: float = 1.4) -> None:
        axes.step(table["round"], values, where="post", color=colour, lw=width, label=label)

    def shade(axes: Axes, rows: "pd.Series[bool]", colour: str, label: str) -> None:
        if rows.any():
            axes.fill_between(
                table["round"], 0, rows.astype(float), step="post", lw=0,
                color=colour, alpha=0.2, label=label, transform=axes.get_xaxis_transform(),
            )  # fmt: skip

    draw(panels[0], candidates.index.get_indexer(pd.Index(table["candidate"])), ORANGE)
    panels[0].set_yticks(range(len(candidates)), list(candidates), parse_math=False)
    panels[0].set_ylim(-0.5, len(candidates) - 0.5)
    if table["specialists_probability"].any():
        leader, colours = table["leading_specialist"], cycle([SKY, GREEN, PURPLE, GREY])
        for name in leader[leader != ""].unique():
            shade(panels[0], leader == name, next(colours), f"{name} leads")
        draw(panels[1], table["specialists_probability"], SKY, "P(a specialist)", width=3)
    draw(panels[1], table["candidate_probability"], BLUE, "P(the candidate)")
    panels[1].set_ylim(-0.03, 1.03)
    draw(panels[2], table["bonus"], GREEN)
    if balances.size:
        for policy in balances.min(axis=0).argsort()[:8]:
            draw(panels[3], balances[:, policy], GREY, width=0.8)
        draw(panels[3], balances.min(axis=1), "black", "the least balance")
        panels[3].set_yscale("symlog", linthresh=LEAST_BALANCE)
        panels[3].set_ylim(bottom=0)
        handed = table["handed_over"].diff().shift(-1).fillna(0)
        shade(panels[3], handed > 0, VERMILION, "rounds are handed over")
    draw(panels[-1], table["regret"], PURPLE)
    marks: list[tuple[Any, str, str, str]] = [
        (epochs["first"].iloc[1:], GREY, "--", "a new epoch"),
        (restarts, VERMILION, ":", "a specialist forgets"),
    ]
    for axes, title in zip(panels, titles, strict=True):
        for rounds, colour, style, label in marks:
            for round in rounds:
                axes.axvline(round, color=colour, linestyle=style, lw=1.1, label=label)
        axes.set_ylabel(title)
        style_axes(axes, log_x=log_x)
    panels[-1].set_xlabel("round")
    keys = {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    legend = figure.legend(
        keys.values(), keys.keys(), loc="outside lower center", ncols=3, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
