"""Write docs/leaderboard.md: every agent in every scorecard world that it serves.

About six minutes on two cores. Run: python benchmarks/leaderboard.py
"""

import platform
from pathlib import Path

import pandas as pd

import bbw_gym
from bbw_gym.agent import agent_specs, agents_for
from bbw_gym.reports.tables import with_margin
from bbw_gym.schedules import REGIMES
from common import WORLDS, fused_rate, scorecard_world

PAGE = Path(__file__).parents[1] / "docs" / "leaderboard.md"
MARK = "<!-- Everything below is written by benchmarks/leaderboard.py. -->"
SEEDS = 30
TITLES = {"mab": "Multi-armed", "weak": "Weakly observable graph"}


def markdown(table):
    rows = [table.columns, ["---"] + ["--:"] * (table.shape[1] - 1), *table.to_numpy()]
    return "\n".join("| " + " | ".join(row) + " |" for row in rows)


def section(world):
    envs = {regime: scorecard_world(world, regime=regime) for regime in REGIMES}
    agents = agents_for(envs["stochastic"].unwrapped.problem)
    summary = bbw_gym.compare(envs, agents, SEEDS).summary().set_index(["agent", "world"])
    means, lows, highs = (
        summary[each].unstack()[list(REGIMES)] for each in ("mean", "low", "high")
    )
    worst = (means / means.min()).max(axis=1).sort_values()

    table = with_margin(summary).unstack().loc[worst.index, list(REGIMES)]
    table.insert(0, "agent", [f"**`{a}`**" if a == "bobw" else f"`{a}`" for a in worst.index])
    table["worst ratio"] = worst.map("{:.1f}".format)
    rates = pd.Series({agent: fused_rate(envs["stochastic"], agent, 2) for agent in agents})
    table["rounds/s"] = rates.round(-4).map("{:,.0f}".format)

    lines = [f"## {TITLES.get(world, world.title())}", "", markdown(table), ""]
    for regime in REGIMES:
        better = means.index[means[regime] < means.loc["bobw", regime]]
        names = [
            f"`{a}`" + "*" * (highs.loc[a, regime] >= lows.loc["bobw", regime]).item()
            for a in better
        ]
        lines.append(f"- Ahead of `bobw`, {regime}: {', '.join(names) or 'none'}.")
    return "\n".join(lines).replace("`*,", "`\\*,").replace("`*.", "`\\*.")


def main():
    head = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    if missing := [name for name in agent_specs() if f"`{name}`" not in head]:
        raise SystemExit(f"add the guarantees of {', '.join(missing)} to {PAGE.name} first")
    method = (
        f"Mean regret of {SEEDS} seeds ± its 95% interval, at 100,000 rounds, on the instances in\n"
        "`benchmarks/scorecard.json`, with each regime's default schedule and default agents.\n"
        "The worst ratio is an agent's largest regret over the three regimes, as a multiple of\n"
        "the best agent's there. \\* marks a lead within the intervals. Speeds are for one core\n"
        f"({platform.machine()})."
    )
    sections = [section(world) for world in [*WORLDS, "weak"]]
    PAGE.write_text("\n\n".join([head + MARK, method, *sections]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
