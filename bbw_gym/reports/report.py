"""The report: one self-contained page, with its figures and tables as files beside it."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import jinja2
import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from bbw_gym.reports import paper_tables
from bbw_gym.reports.figure_options import FigureOptions
from bbw_gym.reports.panels import panels_per_row
from bbw_gym.reports.tables import ranking_text, with_margin, write_csv
from bbw_gym.support.text import number, printable

MOST_PANELS = 60  # of each kind of figure; the tables always have every world
ROWS = 4  # of panels in one figure, at most


def pages(
    table: pd.DataFrame, panel: list[str], options: FigureOptions, rows: int = ROWS
) -> list[pd.DataFrame]:
    """Split a table into a part for each figure. Rows that agree in ``panel`` share a panel.

    A printed figure has at most so many ``rows`` of panels, to fit on a page.
    """
    per_figure = panels_per_row(options) * (rows if options.printed else ROWS)
    place = table.groupby(panel, sort=False).ngroup()
    shown = place < MOST_PANELS
    return [page for _, page in table[shown].groupby(place[shown] // per_figure)]


def write_report(
    folder: Path,
    title: str,
    measure: str,
    tables: Mapping[str, pd.DataFrame],
    figures: Iterable[tuple[str, Figure]],
    options: FigureOptions,
    *,
    setup: str,
    has_bounds: bool,
    failures: Sequence[object],
    rule: str,
) -> Path:
    """Write the page and its files, with a CSV file for each of ``tables``, and return its path.

    ``measure`` is a label. ``figures`` yields (kind, figure), and each figure is closed before the
    next is made. ``rule`` explains the table ``ranking``, if there is one.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    summary, differences = tables["summary"], tables["differences"]
    images: dict[str, list[str]] = {"curves": [], "curves-log": [], "sweeps": [], "pulls": []}
    for kind, figure in figures:
        suffix = f"-{len(images[kind]) + 1}" if images[kind] else ""
        images[kind].append(_save(figure, folder / f"{kind}{suffix}", options))

    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = environment.get_template("report.html").render(
        title=title,
        number=number,
        measure=measure,
        setup=setup,
        options=options,
        summary=summary.assign(text=with_margin(summary)).to_dict("records"),
        differences=differences.assign(text=with_margin(differences)).to_dict("records"),
        exponents=tables["exponents"].dropna(subset="exponent").to_dict("records"),
        figures=images,
        has_bounds=has_bounds,
        left_out=max(0, summary["world"].nunique() - MOST_PANELS),
        failures=failures,
        ranking=ranking_text(tables["ranking"]).to_dict("records") if "ranking" in tables else [],
        rule=rule,
    )
    texts = {
        "summary.tex": paper_tables.to_latex(summary, measure),
        "summary.md": paper_tables.to_markdown(summary, measure),
        "setup.txt": setup + "\n",
        "setup.tex": paper_tables.latex_text(setup) + "\n",
        "report.html": page,
    }
    for name, text in texts.items():
        (folder / name).write_text(printable(text), encoding="utf-8")
    return folder / "report.html"


def _save(figure: Figure, stem: Path, options: FigureOptions) -> str:
    """Write a figure in each format, and return the PNG as base64."""
    figure.savefig(stem.with_suffix(".png"), dpi=300 if options.printed else 130)
    figure.set_layout_engine("none")  # the layout is slow, and need not be computed again
    for suffix in (".pdf", ".svg") if options.printed else (".pdf",):
        figure.savefig(stem.with_suffix(suffix))
    plt.close(figure)
    return base64.b64encode(stem.with_suffix(".png").read_bytes()).decode()
