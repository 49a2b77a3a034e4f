"""Making a figure: its size, its panels, the style of their axes, and how it is saved."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

from bbw_gym.reports.figure_options import FigureOptions
from bbw_gym.reports.styles import Style, add_legend, wrap_text
from bbw_gym.support.palette import GREY
from bbw_gym.support.text import printable

PANELS_PER_ROW = 3
NARROWEST_PANEL = 2.0  # in inches
FONT_SETTINGS: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}


class NotebookFigure(Figure):
    """A figure that closes when a notebook shows it, so that it is not shown a second time.

    It is saved with TrueType fonts, because publishers refuse matplotlib's usual Type 3 fonts.
    """

    def _repr_mimebundle_(self, **_: Any) -> None:
        if plt.get_backend().endswith("inline"):
            plt.close(self)

    def savefig(self, fname: Any, **options: Any) -> None:
        # PdfPages embeds its fonts when it closes, and its pages must have used the same kind.
        with plt.rc_context({} if isinstance(fname, PdfPages) else FONT_SETTINGS):
            super().savefig(fname, **options)


class PrintFigure(NotebookFigure):
    """A figure that keeps its size when it is saved. Its margins are never trimmed."""

    def savefig(self, fname: Any, **options: Any) -> None:
        if options.get("bbox_inches") in (None, "tight"):
            options["bbox_inches"] = self.bbox_inches.frozen()
        super().savefig(fname, **{"dpi": 300, **options})


def new_figure(width: float, height: float, *, printed: bool = False) -> Figure:
    kind = PrintFigure if printed else NotebookFigure
    return plt.figure(FigureClass=kind, figsize=(width, height), layout="constrained")


class Panels:
    """A figure with a panel for each title. A dollar sign in a name is not mathematics."""

    def __init__(
        self, titles: Sequence[str], options: FigureOptions, least_height: float = 0
    ) -> None:
        columns = min(panels_per_row(options), 2 if len(titles) == 4 else len(titles))
        rows = math.ceil(len(titles) / columns)
        width = options.width or max(6.4, 4.2 * columns)
        self.panel_width = width / columns
        usual = min(2.6, max(1.7, 0.6 * self.panel_width)) if options.printed else 3.1 + 0.6 / rows
        height = rows * (options.height or max(usual, least_height))
        self.font, self.small_font = (8, 7) if options.printed else (11, 10)
        self.line_width = 1.0 if options.printed else 1.6  # in points
        self.figure = new_figure(width, height, printed=options.printed)
        self.axes = [self.figure.add_subplot(rows, columns, i + 1) for i in range(len(titles))]
        needed = len(titles) > 1 or not options.printed  # in print, a caption names a lone panel
        titled = needed if options.titles is None else options.titles
        for title, panel in zip(titles, self.axes, strict=True):
            panel.tick_params(which="both", labelsize=self.small_font)
            for axis in (panel.xaxis, panel.yaxis):
                axis.get_offset_text().set_fontsize(self.small_font)
            if options.printed:
                panel.tick_params(length=2.5, width=0.6, pad=2)
                panel.spines[:].set_linewidth(0.6)
            if titled:
                panel.set_title(
                    self._wrapped(printable(title)), parse_math=False, fontsize=self.font
                )

    def _wrapped(self, text: str) -> str:
        return wrap_text(text, 0.8 * self.panel_width, self.font)

    def abridged(self, text: str) -> str:
        """A tick's label, cut short if it would leave the panel too little room."""
        first, *rest = wrap_text(text, 0.4 * self.panel_width, self.small_font).split("\n")
        return first + "\N{HORIZONTAL ELLIPSIS}" * bool(rest)

    def sized(self, style: Style) -> Style:
        """The style, with its lines and markers sized for this figure."""
        width = self.line_width
        size = width * (5 if style.get("marker") == "*" else 3.4)
        return {"linewidth": width, "markersize": size, "markeredgewidth": 0.7 * width} | style

    def label(self, panel: Axes, x: str, y: str = "") -> None:
        panel.set_xlabel(
            self._wrapped(printable(x)), parse_math=False, fontsize=self.font, labelpad=2
        )
        panel.set_ylabel(printable(y), parse_math=False, fontsize=self.font, labelpad=2)

    def with_legend(self, legend: Mapping[str, Style]) -> Figure:
        sized = {label: self.sized(style) for label, style in legend.items()}
        add_legend(self.figure, sized, self.small_font)
        return self.figure


def panels_per_row(options: FigureOptions) -> int:
    """The most panels that fit side by side."""
    fitting = int(options.width // NARROWEST_PANEL) if options.width else PANELS_PER_ROW
    return min(PANELS_PER_ROW, fitting)


def tick_label(value: float, _place: object = None) -> str:
    """A tick's label. It has no superscript, which would be too small to print.

    >>> tick_label(0.01), tick_label(500), tick_label(25_000)
    ('0.01', '500', '25k')
    """
    text = f"{value:g}" if abs(value) < 1000 else EngFormatter(sep="")(value)
    return text.replace("-", "\N{MINUS SIGN}")


def style_axes(axes: Axes, *, log_x: bool = False, log_y: bool = False) -> None:
    """Give a panel the frame, grid and scales that all figures share. Call it after drawing."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, linewidth=0.6)
    if log_x:
        axes.set_xscale("log")
    if log_x or axes.get_xlim()[1] > 2000:
        axes.xaxis.set(major_formatter=tick_label, minor_formatter=NullFormatter())
    size = np.abs(axes.dataLim.intervaly).max()
    unit = 10 ** np.floor(np.log10(size) - 1) if 0 < size < 10 else 1
    if log_y:  # regret can be zero or negative, so the scale is linear within a unit of zero
        axes.set_yscale("symlog", linthresh=unit)
        axes.autoscale(axis="y")
        axes.yaxis.set(major_formatter=tick_label, minor_formatter=NullFormatter())
    elif axes.dataLim.y0 < -unit:
        axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)


def label_ends(axes: Axes, ends: list[tuple[float, str, Any]]) -> None:
    """Label curves at their right ends, from (value, text, colour). Labels never overlap."""
    axes.get_ylim()  # makes matplotlib compute the limits
    height = -1.0
    for i, (value, text, colour) in enumerate(sorted(ends)):
        level = (axes.transScale + axes.transLimits).transform((1, value))[1]
        height = max(min(level, 1 - 0.08 * (len(ends) - 1 - i)), height + 0.08)
        axes.text(1.02, height, text, color=colour, size=10, va="center", transform=axes.transAxes)
