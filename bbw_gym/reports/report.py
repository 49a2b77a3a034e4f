"""The report: one self-contained page, with its figures and tables as files beside it."""

import base64
import io
from pathlib import Path

import jinja2
import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from bbw_gym.experiments.results import Results
from bbw_gym.experiments.statistics import with_margin
from bbw_gym.reports import plots

PANELS_PER_FIGURE = 12
MAX_FIGURES = 5  # of each kind; the tables always have every world
FORMULA = r"^(?=\s*[=+\-@]|[\t\r])"  # how a cell starts that a spreadsheet would compute


def write_report(results: Results, folder: Path, title: str, measure: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    summary, curves = results.summary(measure), results.curves(measure)
    differences, exponents = results.differences(measure), results.exponents(measure)
    sweeps, styles = results.sweeps(), plots.styles_for(summary["agent"])
    tables = {"summary": summary, "runs": results.final(), "curves": curves, "pulls": results.pulls}
    for name, table in (tables | {"differences": differences, "exponents": exponents}).items():
        write_csv(table, folder / f"{name}.csv")

    bounds = {} if measure == "reward" else results.lower_bounds()
    figures: dict[str, list[str]] = {"curves": [], "curves-log": [], "sweeps": [], "pulls": []}

    def add(kind: str, figure: Figure) -> None:
        number = f"-{len(figures[kind]) + 1}" if figures[kind] else ""
        figures[kind].append(_save(figure, folder / f"{kind}{number}"))

    for rows in _pages(curves, ["world"]):
        add("curves", plots.plot_curves(rows, measure, bounds, styles))
        add("curves-log", plots.plot_curves(rows, measure, bounds, styles, log_x=True, log_y=True))
    for rows in _pages(sweeps, ["series", "keyword"]):
        add("sweeps", plots.plot_sweeps(rows, exponents, measure, styles))
    for rows in _pages(results.pulls, ["world"]):
        add("pulls", plots.plot_pulls(rows, styles))

    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = environment.get_template("report.html").render(
        title=title,
        measure=measure.replace("_", " "),
        summary=summary.assign(text=with_margin(summary)).to_dict("records"),
        differences=differences.assign(text=with_margin(differences)).to_dict("records"),
        exponents=exponents.dropna(subset="exponent").to_dict("records"),
        figures=figures,
        has_bounds=bool(bounds),
        left_out=max(0, summary["world"].nunique() - PANELS_PER_FIGURE * MAX_FIGURES),
        failures=results.failures,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """A CSV file for spreadsheets. A label that looks like a formula gets a leading apostrophe."""
    labels = [
        name for name in ("world", "agent", "versus", "series", "keyword", "arm") if name in table
    ]
    safe = {name: table[name].astype(str).str.replace(FORMULA, "'", regex=True) for name in labels}
    table.assign(**safe).to_csv(path, index=False, encoding="utf-8-sig")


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
