"""The report: one self-contained page, with its figures and tables as files beside it."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from bbw_gym.reports import plots
from bbw_gym.reports.tables import with_margin, write_csv
from bbw_gym.support.text import number

PANELS_PER_FIGURE = 12
MAX_FIGURES = 5  # of each kind; the tables always have every world


def write_report(
    folder: Path,
    title: str,
    measure: str,
    tables: Mapping[str, pd.DataFrame],
    *,
    sweeps: pd.DataFrame,
    bounds: Mapping[str, float],
    failures: Sequence[object],
) -> Path:
    """``measure`` is a label, and each of ``tables`` is also written as a CSV file."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    summary, curves = tables["summary"], tables["curves"]
    differences, exponents = tables["differences"], tables["exponents"]
    styles = plots.styles_for(summary["agent"])
    figures: dict[str, list[str]] = {"curves": [], "curves-log": [], "sweeps": [], "pulls": []}

    def add(kind: str, figure: Figure) -> None:
        suffix = f"-{len(figures[kind]) + 1}" if figures[kind] else ""
        figures[kind].append(_save(figure, folder / f"{kind}{suffix}"))

    for rows in _pages(curves, ["world"]):
        add("curves", plots.plot_curves(rows, measure, bounds, styles))
        add("curves-log", plots.plot_curves(rows, measure, bounds, styles, log_x=True, log_y=True))
    for rows in _pages(sweeps, ["series", "keyword"]):
        add("sweeps", plots.plot_sweeps(rows, exponents, measure, styles))
    for rows in _pages(tables["pulls"], ["world"]):
        add("pulls", plots.plot_pulls(rows, styles))

    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = environment.get_template("report.html").render(
        title=title,
        number=number,
        measure=measure,
        summary=summary.assign(text=with_margin(summary)).to_dict("records"),
        differences=differences.assign(text=with_margin(differences)).to_dict("records"),
        exponents=exponents.dropna(subset="exponent").to_dict("records"),
        figures=figures,
        has_bounds=bool(bounds),
        left_out=max(0, summary["world"].nunique() - PANELS_PER_FIGURE * MAX_FIGURES),
        failures=failures,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def _pages(table: pd.DataFrame, panel: list[str]) -> list[pd.DataFrame]:
    page = table.groupby(panel, sort=False).ngroup() // PANELS_PER_FIGURE
    return [rows for _, rows in table.groupby(page)][:MAX_FIGURES]


def _save(figure: Figure, stem: Path) -> str:
    """Write a figure as PNG and PDF, and return the PNG as base64."""
    png = io.BytesIO()
    with plt.rc_context({"pdf.fonttype": 42}):  # publishers refuse the default Type 3 fonts
        figure.savefig(png, format="png", dpi=130)
        figure.savefig(stem.with_suffix(".pdf"))
    plt.close(figure)
    stem.with_suffix(".png").write_bytes(png.getvalue())
    return base64.b64encode(png.getvalue()).decode()
