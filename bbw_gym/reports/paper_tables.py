"""The summary as a table for a paper, in LaTeX or Markdown. Users' text stays text in both."""

import math
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from bbw_gym.reports.tables import FLAG
from bbw_gym.support import checks
from bbw_gym.support.text import printable

MOST_FIGURES = 7  # significant figures of a mean; a margin that needs more is written as 0
LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*"},  # which \\ and \midrule would take as options
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "“": "``",
    "”": "''",
    **{  # pdfLaTeX has no Greek in text
        letter: "$\\" + (str.title if letter.isupper() else str.lower)(name) + "$"
        for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
        for name in [unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")]
    },
}
MARKDOWN = {
    **{sign: "\\" + sign for sign in "\\`*_[]|"},
    **{sign: f"&#{ord(sign)};" for sign in "~$^"},  # not every dialect lets a backslash escape them
    **{"&": "&amp;", "<": "&lt;", ">": "&gt;"},
}


def latex_text(text: str) -> str:
    r"""Text that LaTeX prints as it is.

    >>> print(latex_text("ε_1 at 50%"))
    $\epsilon$\_1 at 50\%
    """
    # LaTeX would join a repeated hyphen, comma or quote into one sign, so {} goes between them.
    apart = re.sub(r"([-,'])(?=\1)", "\\1\0", printable(" ".join(text.split())))
    return apart.translate(str.maketrans(LATEX | {"\0": "{}"}))


def markdown_text(text: str) -> str:
    return printable(" ".join(text.split())).translate(str.maketrans(MARKDOWN))


def rounded(mean: float, margin: float) -> tuple[str, int]:
    """A margin to two significant figures, its mean to the same place, and their power of ten.

    >>> rounded(12345.6, 1234.5), rounded(0.5, 0.0123), rounded(4e-7, 1.23e-8)
    (('12,300 ± 1,200', 0), ('0.500 ± 0.012', 0), ('4.00 ± 0.12', -7))
    """

    def magnitude(value: float) -> int:
        return int(f"{value:.1e}".partition("e")[2])

    if not math.isfinite(mean):
        return str(mean), 0
    spread = margin > abs(mean) * 10.0**-MOST_FIGURES
    place = magnitude(margin) - 1 if spread else magnitude(mean) - 3
    size = magnitude(max(abs(mean), margin if spread else 0))
    power = 0 if -4 <= size < 9 else size

    def text(value: float) -> str:
        decimals = power - place if spread or power else max(0, -place)
        return f"{round(value / 10.0**power, decimals):z,.{max(0, decimals)}f}"

    if math.isnan(margin):
        return text(mean), power
    return f"{text(mean)} ± {text(margin) if spread else 0}", power


class Markup(NamedTuple):
    """How LaTeX or Markdown writes a text, a number with its power of ten, and a dagger."""

    text: Callable[[str], str]
    number: Callable[[str, int], str]
    dagger: str


def _latex_number(digits: str, power: int) -> str:
    digits = digits.replace(",", "{,}").replace("±", r"\pm")
    return rf"$({digits}) \times 10^{{{power}}}$" if power else f"${digits}$"


def _plain_number(digits: str, power: int) -> str:
    return f"({digits})e{power}" if power else digits


def to_latex(summary: pd.DataFrame, label: str, rows: str | None = None) -> str:
    """A ``tabular`` that needs the package booktabs."""
    markup = Markup(latex_text, _latex_number, r"$^\dagger$")
    (header, *body), notes = _grid(summary, label, rows, markup)
    lines = [
        rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in body),
        r"\bottomrule",
        *(rf"\multicolumn{{{len(header)}}}{{l}}{{\footnotesize {note}}} \\" for note in notes),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def to_markdown(summary: pd.DataFrame, label: str, rows: str | None = None) -> str:
    (header, *body), notes = _grid(summary, label, rows, Markup(markdown_text, _plain_number, "†"))
    rule = [":--", *["--:"] * (len(header) - 1)]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    return "\n".join([*lines, "", " ".join(notes)]) + "\n"


def _grid(
    summary: pd.DataFrame, label: str, rows: str | None, markup: Markup
) -> tuple[list[list[str]], list[str]]:
    """The table's cells, with its header first, and the notes that go under it."""
    labels = {side: list(summary[side].unique()) for side in ("agent", "world")}
    if rows is None:
        rows = max(labels, key=lambda side: len(labels[side]))
    columns = "world" if checks.one_of("rows", rows, labels) == "agent" else "agent"
    seeds, cells = summary["seeds"].max(), {}
    for row in summary.to_dict("records"):
        cell = markup.number(*rounded(row["mean"], row["high"] - row["mean"]))
        cell += markup.dagger * bool(row.get(FLAG))
        fewer = f" ({row['seeds']:,} of {seeds:,} seeds)" * bool(row["seeds"] < seeds)
        cells[row[rows], row[columns]] = cell + fewer
    grid = [[rows.title(), *map(markup.text, labels[columns])]] + [
        [markup.text(name), *(cells.get((name, other), "n/a") for other in labels[columns])]
        for name in labels[rows]
    ]
    note = f"Mean final {label} ± 95% interval, {seeds:,} seeds."
    notes = [note if seeds > 1 else f"Final {label} of one seed."]
    if FLAG in summary and summary[FLAG].any():
        notes.append("† Saw hidden rewards.")
    return grid, list(map(markup.text, notes))
