"""The frames of an animation, drawn as a GIF."""

import base64
import html
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image

from bbw_gym.reports.panels import style_axes
from bbw_gym.support.arrays import Indices, Matrix, Vector
from bbw_gym.support.palette import BLACK, BLUE, ORANGE, SKY
from bbw_gym.support.text import number, printable

MOST_ARMS = 20  # that an animation shows
FRAME_MS, LAST_FRAME_MS = 160, 2500


@dataclass(frozen=True, eq=False)
class Animation:
    """One run as a moving picture. A notebook shows it, and ``save`` writes it as a GIF.

    Attributes:
        rounds: The round after which each frame was taken.
        estimates: Frames x arms, with NaN where there is no estimate yet.
        means: Frames x arms: the true means in force.
        plays: Frames x arms: how often each arm had been played.
        totals: The measure so far, at each frame.
    """

    title: str
    estimates_label: str
    means_label: str
    measure_label: str
    arm_names: Sequence[str] = field(repr=False)
    rounds: Indices = field(repr=False)
    estimates: Matrix = field(repr=False)
    means: Matrix = field(repr=False)
    plays: Indices = field(repr=False)
    totals: Vector = field(repr=False)

    def save(self, path: str | Path) -> Path:
        """Write the animation to a path that ends in ``.gif``, and return the path."""
        path = Path(path)
        if path.suffix.lower() != ".gif":
            raise ValueError(f"an animation's name must end in .gif, unlike {str(path)!r}")
        path.write_bytes(self._gif())
        return path

    def _repr_html_(self) -> str:
        source = f"data:image/gif;base64,{base64.b64encode(self._gif()).decode()}"
        return f'<img alt="{html.escape(self.title)}" style="max-width: 100%" src="{source}">'

    def _gif(self) -> bytes:
        pictures = list(_pictures(self))
        # With one palette for all, a frame is stored as its difference from the one before.
        palette = pictures[-1].quantize(64, Image.Quantize.FASTOCTREE)
        colours = np.reshape(palette.getpalette() or [], (-1, 3))
        colours[colours.min(axis=1) > 245] = 255  # the background stays white
        palette.putpalette(colours.ravel().tolist())
        first, *rest = (
            each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures
        )
        durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
        file = io.BytesIO()
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
        return file.getvalue()


def shown_arms(animation: Animation) -> Indices:
    """The best arm at the start and at the end, and then the most played."""
    priority = animation.plays[-1].astype(float)
    priority[np.nan_to_num(animation.means[[0, -1]], nan=-np.inf).argmax(axis=1)] = np.inf
    return np.sort(np.argsort(-priority, kind="stable")[:MOST_ARMS])


def _pictures(animation: Animation) -> Iterator[Image.Image]:
    """The picture of each frame. The axes are drawn once, and only what moves is drawn again."""
    arms = shown_arms(animation)
    rows = np.arange(len(arms))
    estimates, means = animation.estimates[:, arms], animation.means[:, arms]
    figure = Figure(figsize=(8.4, max(3.2, 1.5 + 0.2 * len(arms))), dpi=100, layout="constrained")
    canvas: Any = FigureCanvasAgg(figure)
    values, plays, curve = figure.subplots(1, 3, width_ratios=(4, 3, 3))
    heading = figure.suptitle(" ", parse_math=False, size=12)

    (mean_marks,) = values.plot(
        means[-1], rows, "|", color=BLACK, ms=13, mew=2, label=animation.means_label
    )
    (dots,) = values.plot(estimates[-1], rows, "o", color=BLUE, label=animation.estimates_label)
    low, high = _limits(means, estimates)
    names = [_abridged(animation.arm_names[arm], 22) for arm in arms]
    values.set_yticks(rows, map(printable, names), parse_math=False)
    some = f"{len(arms)} of {len(animation.arm_names):,} arms: the best and most played"
    values.set_ylabel("arm" if len(arms) == len(animation.arm_names) else some)
    values.set(xlabel="mean reward", xlim=(low - 0.04 * (high - low), high + 0.04 * (high - low)))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)

    bars = plays.barh(rows, 0, height=0.7, color=SKY)
    counts = [plays.text(0.02, row, "", va="center", size=9) for row in rows]
    plays.set(xlabel="plays, and their share", xlim=(0, 1), yticks=[])
    (line,) = curve.plot([0, *animation.rounds], [0, *animation.totals], color=ORANGE, lw=2)
    curve.set(
        xlabel="round", ylabel=f"{animation.measure_label} so far", xlim=(0, animation.rounds[-1])
    )
    curve.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10], integer=True))
    style_axes(curve)
    for panel in (values, plays):
        panel.set_ylim(len(arms) - 0.5, -0.5)
        panel.spines[["top", "right"]].set_visible(False)
    values.grid(axis="y", alpha=0.25)
    plays.xaxis.set(major_locator=MaxNLocator(2), major_formatter=PercentFormatter(1))

    moving = [mean_marks, dots, *bars, *counts, line]
    for artist in moving:
        artist.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for frame, round in enumerate(animation.rounds):
        total = f"{animation.measure_label} {number(animation.totals[frame])}"
        heading.set_text(f"{_abridged(animation.title, 50)}: round {round:,}, {total}")
        mean_marks.set_xdata(means[frame])
        dots.set_xdata(estimates[frame].clip(low, high))
        for bar, count, played in zip(bars, counts, animation.plays[frame, arms], strict=True):
            bar.set_width(played / max(1, animation.plays[frame].sum()))
            count.set_text(f"{played:,}")
        line.set_data([0, *animation.rounds[: frame + 1]], [0, *animation.totals[: frame + 1]])
        canvas.restore_region(background)
        for artist in (*moving, heading):
            figure.draw_artist(artist)
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _limits(means: Matrix, estimates: Matrix) -> tuple[float, float]:
    """Axis limits that hold every finite value. An infinite estimate is drawn at the edge."""
    values = np.concatenate([means, estimates])
    finite = values[np.isfinite(values)]
    low, high = float(finite.min()), float(finite.max())
    return (low, high) if low < high else (low - 0.5, high + 0.5)


def _abridged(text: str, letters: int) -> str:
    return text if len(text) <= letters else text[: letters - 1] + "\N{HORIZONTAL ELLIPSIS}"
