import html
import re

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from bbw_gym.reports.paper_tables import latex_text, rounded, to_latex, to_markdown

NAMES = ["exp3++", "a_b_ *c*", "50%", "|", "\\", "\\|", "<b>", "[x](y)", "`$a$` &amp; ~~b~~"]


@pytest.mark.parametrize(
    ("mean", "margin", "text", "power"),
    [
        (1234.56, 56.7, "1,235 ± 57", 0),
        (1234.56, 0.0996, "1,234.56 ± 0.10", 0),
        (-3, 1234, "0 ± 1,200", 0),
        (-0.04321, 0.0012, "-0.0432 ± 0.0012", 0),
        (12345.6, np.nan, "12,346", 0),
        (0.1 + 0.2, 1e-17, "0.3000 ± 0", 0),
        (0, 0, "0.000 ± 0", 0),
        (4.321e12, 2.34e10, "4.321 ± 0.023", 12),
    ],
)
def test_the_interval_decides_the_figures(mean, margin, text, power):
    assert rounded(mean, margin) == (text, power)


def test_markdown_shows_each_name_as_it_is():
    summary = pd.DataFrame({"world": "w\n|", "agent": NAMES, "seeds": 2, "mean": 1.0, "high": 2.0})
    page = MarkdownIt().enable(["table", "strikethrough"]).render(to_markdown(summary, "regret"))
    cells = re.findall(r"<t[dh] .*?>([^<]*)</t[dh]>", page)
    rows = [cell for name in NAMES for cell in (name, "1.0 ± 1.0")]
    assert list(map(html.unescape, cells)) == ["Agent", "w |", *rows]


def test_latex_shows_each_name_as_it_is():
    assert latex_text("[a_b]--50%\n\\<&#{λ}") == (
        r"{[}a\_b{]}-{}-50\% \textbackslash{}\textless{}\&\#\{$\lambda$\}"
    )


def test_a_table_marks_hidden_rewards_and_missing_runs():
    rows = [("u", "a_1", 5, 1234.0, 1290.0, False), ("u", "b", 4, -2.0, -1.5, True)]
    rows += [("v%", "a_1", 5, 2e-6, 2.5e-6, False)]
    summary = pd.DataFrame(
        rows, columns=["world", "agent", "seeds", "mean", "high", "saw_hidden_rewards"]
    )
    assert to_latex(summary, "regret").splitlines()[2:-1] == [
        r"Agent & u & v\% \\",
        r"\midrule",
        r"a\_1 & $1{,}234 \pm 56$ & $(2.00 \pm 0.50) \times 10^{-6}$ \\",
        r"b & $-2.00 \pm 0.50$$^\dagger$ (4 of 5 seeds) & n/a \\",
        r"\bottomrule",
        r"\multicolumn{3}{l}{\footnotesize Mean final regret $\pm$ 95\% interval, 5 seeds.} \\",
        r"\multicolumn{3}{l}{\footnotesize $\dagger$ Saw hidden rewards.} \\",
    ]
    assert "| u | 1,234 ± 56 | -2.00 ± 0.50† (4" in to_markdown(summary, "regret", rows="world")
    with pytest.raises(ValueError, match="did you mean 'world'"):
        to_latex(summary, "regret", rows="worlds")
