"""A world's state for a person: pulls, true means, and whether the last round was tampered with."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bbw_gym.support.arrays import Vector
from bbw_gym.support.palette import BLUE, GREY, VERMILION

if TYPE_CHECKING:
    from bbw_gym.worlds.base import World

BAR_WIDTH = 24  # characters
MAX_LINES = 40


def _status(world: "World") -> str:
    if not world.simulator.changed:
        return "clean round"
    return "CORRUPTED round" if world.plan.regime == "corrupted" else "means moved by the adversary"


def _headline(world: "World") -> str:
    context = f", context {world.simulator.last_context}" if len(world.advice) > 1 else ""
    return f"round {world.round:,} of {world.horizon:,}{context}, regret {world.regret:,.1f}"


def _means(world: "World") -> tuple[Vector, Vector]:
    """The last round's clean means and its means in force."""
    low, high = world.problem.reward_range
    simulator = world.simulator
    clean = simulator.clean[simulator.last_context]
    return low + (high - low) * clean, low + (high - low) * simulator.means


def as_text(world: "World") -> str:
    clean, in_force = _means(world)
    pulls = world.simulator.pulls
    lines = [f"{_headline(world)}: {_status(world)}", " arm  true mean   in force     pulls"]
    for arm in np.sort(np.argsort(-pulls, kind="stable")[:MAX_LINES]):
        bar = "#" * round(BAR_WIDTH * pulls[arm] / max(1, pulls.max()))
        line = f"{arm:4} {clean[arm]:10.3f} {in_force[arm]:10.3f} {pulls[arm]:9,} {bar:{BAR_WIDTH}}"
        lines.append(f"{line} {world.arm_names[arm] if world.arm_names else ''}")
    if len(pulls) > MAX_LINES:
        lines.append(f"and {len(pulls) - MAX_LINES:,} arms that were pulled no more often")
    return "\n".join(line.rstrip() for line in lines) + "\n"


def as_image(world: "World") -> Any:
    clean, in_force = _means(world)
    arms, pulls = np.arange(len(clean)), world.simulator.pulls
    colour = VERMILION if world.simulator.changed else BLUE
    figure = Figure(figsize=(6.4, 4.8), dpi=100)
    top, bottom = figure.subplots(2, 1, sharex=True)
    figure.subplots_adjust(left=0.13, right=0.97, top=0.8, bottom=0.1, hspace=0.15)
    figure.text(0.5, 0.95, _headline(world), ha="center", size=12)
    figure.text(0.5, 0.895, _status(world), ha="center", size=12, weight="bold", color=colour)

    top.bar(arms, clean, color=GREY, alpha=0.5, label="true mean")
    top.plot(arms, in_force, "o", color=colour, clip_on=False, label="mean in force this round")
    top.set(ylabel="mean reward", ylim=world.problem.reward_range)
    top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    bottom.bar(arms, pulls, color=BLUE)
    bottom.set(xlabel="arm", ylabel="pulls", ylim=(0, 1.05 * max(1, pulls.max())))
    bottom.set_xlim(-0.6, len(arms) - 0.4)
    bottom.xaxis.set_major_locator(MaxNLocator(20 if len(arms) <= 20 else 10, integer=True))
    if 0 < len(world.arm_names) <= MAX_LINES:
        bottom.set_xticks(arms, world.arm_names, parse_math=False, size=min(10, 80 / len(arms)))
    bottom.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()
