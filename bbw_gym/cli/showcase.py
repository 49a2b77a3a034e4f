"""The demonstration: ``bobw`` beside each world's two specialists."""

import gymnasium as gym
import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from bbw_gym.experiments.match import Match
from bbw_gym.experiments.results import Results
from bbw_gym.reports.plots import Style, add_legend, draw_band, label_ends, tidy
from bbw_gym.reports.tables import with_margin
from bbw_gym.schedules import REGIMES
from bbw_gym.support.palette import BLUE, GREEN, ORANGE
from bbw_gym.worlds.registration import world_id

SPECIALISTS = {
    "MAB": ("thompson", "exp3"),
    "Graph": ("thompson-n", "exp3-g"),
    "Linear": ("lints", "exp2"),
    "Contextual": ("lints", "exp4"),
}
ROLES: dict[str, Style] = {
    "bobw": {"color": BLUE, "linewidth": 2.6, "zorder": 3},
    "stochastic specialist": {"color": ORANGE},
    "adversarial specialist": {"color": GREEN, "linestyle": "--"},
}
TITLES = {"MAB": "Multi-armed", "Graph": "Feedback graph"}


def demo_matches(horizon: int) -> list[Match]:
    return [
        Match(name, agent, gym.make(name, horizon=horizon), agent)
        for world, specialists in SPECIALISTS.items()
        for name in (world_id(world, regime) for regime in REGIMES)
        for agent in ("bobw", *specialists)
    ]


def demo_table(results: Results) -> pd.DataFrame:
    summary = results.summary().set_index(["world", "agent"])
    cells = with_margin(summary).to_dict()
    rows = []
    for world, specialists in SPECIALISTS.items():
        for regime in REGIMES:
            name = world_id(world, regime)
            rivals = [f"{agent} {cells[name, agent]:>13}" for agent in specialists]
            rows.append([world, regime, cells[name, "bobw"], *rivals])
    return pd.DataFrame(rows, columns=["world", "regime", *ROLES])


def demo_figure(results: Results) -> Figure:
    curves = dict(iter(results.curves().groupby(["world", "agent"])))
    figure, grid = plt.subplots(3, 4, figsize=(12.5, 7.8), sharex=True, layout="constrained")
    for column, (world, specialists) in enumerate(SPECIALISTS.items()):
        grid[0, column].set_title(TITLES.get(world, world), fontsize=14, weight="bold")
        grid[-1, column].set_xlabel("round", fontsize=11)
        for row, regime in enumerate(REGIMES):
            axes, ends = grid[row, column], []
            for agent, style in zip(("bobw", *specialists), ROLES.values(), strict=True):
                rows = curves[world_id(world, regime), agent]
                draw_band(axes, rows, "round", style)
                ends.append((rows["mean"].iloc[-1], agent, style["color"]))
            axes.margins(x=0)
            tidy(axes)
            label_ends(axes, ends)
            grid[row, 0].set_ylabel(f"{regime.title()}\nregret", fontsize=13)
    add_legend(figure, ROLES, fontsize=13)
    return figure
