"""The runs, the table and the figure of ``bbw demo``, which sets ``bobw`` beside two rivals."""

from typing import Any

import gymnasium as gym
import pandas as pd
from matplotlib.figure import Figure

from bbw_gym.agent.maker import AgentMaker
from bbw_gym.experiments.results.results import Results
from bbw_gym.experiments.runs.match import Match
from bbw_gym.reports.panels import label_ends, new_figure, style_axes
from bbw_gym.reports.plots import draw_band
from bbw_gym.reports.styles import Style, add_legend
from bbw_gym.reports.tables import with_margin
from bbw_gym.support.palette import BLUE, GREEN, ORANGE
from bbw_gym.worlds.registration import world_id

RIVALS = {
    "MAB": ("thompson", "exp3"),
    "Graph": ("thompson-n", "exp3-g"),
    "Linear": ("lints", "exp2"),
    "Contextual": ("lints", "exp4"),
}
LINE_STYLES: dict[str, Style] = {
    "bobw": {"color": BLUE, "linewidth": 2.6, "zorder": 3},
    "made for still worlds": {"color": ORANGE},
    "made for adversaries": {"color": GREEN, "linestyle": "--"},
}
SCENES: dict[str, dict[str, Any]] = {
    "stochastic": {},
    "corrupted": {"regime": "corrupted"},
    "adversarial": {"regime": "adversarial"},
    "changing": {"schedule": "switch", "schedule_options": {"share": 0.3}},
}
TITLES = {"MAB": "Multi-armed", "Graph": "Feedback graph"}


def demo_matches(horizon: int) -> list[Match]:
    return [
        Match(
            f"{world} {scene}",
            agent,
            gym.make(world_id(world), horizon=horizon, **keywords),
            AgentMaker(agent),
        )
        for world, rivals in RIVALS.items()
        for scene, keywords in SCENES.items()
        for agent in ("bobw", *rivals)
    ]


def demo_table(results: Results) -> pd.DataFrame:
    summary = results.summary().set_index(["world", "agent"])
    cells = with_margin(summary).to_dict()
    rows = []
    for world, rivals in RIVALS.items():
        for scene in SCENES:
            name = f"{world} {scene}"
            others = [f"{agent} {cells[name, agent]:>13}" for agent in rivals]
            rows.append([world, scene, cells[name, "bobw"], *others])
    return pd.DataFrame(rows, columns=["world", "scene", *LINE_STYLES])


def demo_figure(results: Results) -> Figure:
    curves = dict(iter(results.curves().groupby(["world", "agent"])))
    figure = new_figure(12.5, 9.4)
    grid = figure.subplots(4, 4, sharex=True)
    for column, (world, rivals) in enumerate(RIVALS.items()):
        grid[0, column].set_title(TITLES.get(world, world), fontsize=14, weight="bold")
        grid[-1, column].set_xlabel("round", fontsize=11)
        for row, scene in enumerate(SCENES):
            axes, ends = grid[row, column], []
            for agent, style in zip(("bobw", *rivals), LINE_STYLES.values(), strict=True):
                rows = curves[f"{world} {scene}", agent]
                draw_band(axes, rows, "round", style)
                ends.append((rows["mean"].iloc[-1], agent, style["color"]))
            axes.margins(x=0)
            style_axes(axes)
            label_ends(axes, ends)
            grid[row, 0].set_ylabel(f"{scene.title()}\nregret", fontsize=13)
    add_legend(figure, LINE_STYLES, fontsize=13)
    return figure
