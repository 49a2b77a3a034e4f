"""Agents' profiles in the suite: a score for each family of worlds, in a panel for each kind."""

import pandas as pd
from matplotlib.figure import Figure

from bbw_gym.reports.panels import new_figure, tick_label
from bbw_gym.reports.styles import add_legend, styles_for
from bbw_gym.support.palette import GREY

LOWEST = -0.25  # lower scores are drawn at this value, since only high ones matter


def plot_profile(scores: pd.DataFrame, title: str) -> Figure:
    """A mark at each row's ``score``, and a line from there to its ``q90``."""
    kinds, agents = scores["kind"].unique(), scores["agent"].unique()
    groups = scores.groupby("group", sort=False)["family"].unique()
    families = pd.Index([family for members in groups for family in members])
    styles = {name: style | {"linestyle": "-"} for name, style in styles_for(agents).items()}
    size = max(7, 2 + 2 * len(kinds)), 1.6 + len(families) * (0.16 + 0.05 * len(agents))
    figure = new_figure(*size)
    panels = figure.subplots(1, len(kinds), sharex=True, sharey=True, squeeze=False)[0]
    ends = groups.map(len).cumsum() - 0.5
    for kind, panel in zip(kinds, panels, strict=True):
        for place, (agent, style) in enumerate(styles.items()):
            rows = scores[(scores["kind"] == kind) & (scores["agent"] == agent)]
            y = families.get_indexer(rows["family"]) + 0.7 * ((place + 0.5) / len(agents) - 0.5)
            mean, high = (rows[column].clip(lower=LOWEST) for column in ("score", "q90"))
            panel.hlines(y, mean, high, style["color"], lw=1.2)
            panel.plot(mean, y, label=agent, markersize=4.5, **style | {"linestyle": "none"})
        for end in ends.iloc[:-1]:
            panel.axhline(end, color=GREY, linewidth=0.8)
        panel.set_title(kind)
        panel.set_xscale("symlog", linthresh=1, linscale=1)
        panel.set_xticks([0, 0.5, 1, 3, 10, 30, 100, 300, 1000])
        panel.xaxis.set_major_formatter(tick_label)
        panel.grid(alpha=0.25, linewidth=0.6)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_xlim(LOWEST - 0.15, 1.4 * max(1, scores["score"].max(), scores["q90"].max()))
    panels[0].set_yticks(range(len(families)), families)
    panels[0].set_ylim(len(families) - 0.5, -0.5)
    names = panels[-1].secondary_yaxis("right")
    names.set_yticks(ends - groups.map(len) / 2, groups.index, weight="bold")
    names.tick_params(length=0)
    names.spines["right"].set_visible(False)
    figure.suptitle(
        f"{title}: mean score at the worst horizon, with a line to the 90% quantile\n"
        f"Less is better. The axis is logarithmic above 1, and is cut off at {tick_label(LOWEST)}.",
        fontsize=11,
    )
    add_legend(figure, styles)
    return figure
