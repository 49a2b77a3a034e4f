import io
import re
from functools import partial

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.text import Text

from bbw_gym import Study, compare
from bbw_gym.reports.styles import styles_for
from bbw_gym.reports.sweep_plots import suits_logarithm


class Leaning:
    """Plays arm 0 for ``rounds`` times one more than its seed squared, and then arm 1."""

    def __init__(self, problem, seed, rounds=1):
        self.left = rounds * (1 + seed**2)

    def act(self, observation):
        self.left -= 1
        return int(self.left < 0)

    def update(self, action, reward, info=None):
        pass


def world(**keywords):
    return gym.make("BBW-MAB-v0", **{"means": [0.0, 1.0], "horizon": 60, **keywords})


@pytest.fixture(scope="module")
def results():
    agents = {f"lean {n}": partial(Leaning, rounds=n) for n in (1, 2, 4, 8)}
    level = {"a very long name, " * 6: lambda problem, seed: Leaning(problem, seed, 3)}
    return compare(world(), agents | level, 3, 1)


def saved(figure, format, **options):
    figure.savefig(file := io.BytesIO(), format=format, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("method", "width", "points"),
    [("plot", "column", 234), ("plot_pulls", "page", 486), ("plot_sweep", 2.5, 180)],
)
def test_a_printed_figure_keeps_its_width_and_has_legible_real_text(results, method, width, points):
    keyword = ["rounds"] * (method == "plot_sweep")
    figure = getattr(results, method)(*keyword, width=width, log_x=True)
    with plt.rc_context({"savefig.bbox": "tight"}):
        pdf, svg = saved(figure, "pdf"), saved(figure, "svg", bbox_inches="tight")
    assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1]) == points
    assert f'width="{points}pt"'.encode() in svg
    assert (b"/Type3" in pdf, b"/FontFile2" in pdf, b"</text>" in svg) == (False, True, True)
    assert plt.rcParams["pdf.fonttype"] == 3
    figure.canvas.draw()
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
    assert {text.get_fontsize() for text in texts} == {7, 8}
    assert not any("^" in text.get_text() for text in texts)
    legend = figure.legends[0].get_window_extent()
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1
    assert 0 <= legend.y0 < legend.y1 <= figure.axes[0].get_tightbbox().y0


def test_pdf_pages_keep_their_own_kind_of_font(results):
    with PdfPages(file := io.BytesIO(), metadata={"CreationDate": None}) as pages:
        pages.savefig(figure := results.plot())
    with PdfPages(plain := io.BytesIO(), metadata={"CreationDate": None}) as pages:
        plt.Figure.savefig(figure, pages, format="pdf")
    assert abs(len(file.getvalue()) - len(plain.getvalue())) < 40


def test_a_panel_that_is_alone_in_a_report_of_several_worlds_keeps_its_title():
    results = compare({"a": world(), "b": world()}, Leaning, 1, 1)
    figures = [f for kind, f in results._figures("regret", {"width": "column"}) if kind == "pulls"]
    assert [figure.axes[0].get_title() for figure in figures] == ["a", "b"]
    assert results.select("a").plot(width="column").axes[0].get_title() == ""


def test_sixty_lines_differ_in_grey():
    styles = styles_for(map(str, range(60))).values()
    greys = {(s["linestyle"], s["marker"], s["markerfacecolor"] == "white") for s in styles}
    assert len(greys) == 60


def test_an_agent_keeps_its_style_across_figures(results):
    def style_of(figure, index):
        line = figure.axes[0].lines[index]
        return line.get_color(), line.get_marker()

    whole, alone = results.plot(), results.select(agents="lean 4")
    assert style_of(whole, 2) == style_of(alone.plot(), 0) == style_of(alone.plot_pulls(), 0)
    assert (
        style_of(whole, 0) == style_of(alone.plot(agent_order=["lean 4"]), 0) != style_of(whole, 2)
    )


def test_quantiles_and_single_runs(results):
    one = results.select(agents="lean 2")  # its regrets are 2, 4 and 10
    last = one.curves(band=(0.25, 0.75)).iloc[-1]
    assert last[["low", "median", "high"]].tolist() == [3, 4, 7]
    axes = one.plot(band=(0.25, 0.75), runs=2).axes[0]
    runs, band = axes.collections
    assert [run[-1].tolist() for run in runs.get_segments()] == [[60, 2], [60, 4]]
    assert {y for x, y in band.get_paths()[0].vertices if x == 60} == {3, 7}
    assert axes.lines[0].get_ydata()[-1] == 4
    axes = one.plot(band="none").axes[0]
    assert (len(axes.collections), axes.lines[0].get_ydata()[-1]) == (0, pytest.approx(16 / 3))


def test_a_sweep_of_a_parameter_is_found_among_compared_agents(results):
    axes = results.plot_sweep("rounds").axes[0]
    line, level = axes.lines[:2]
    assert line.get_xydata() == pytest.approx(np.array([[n, 8 * n / 3] for n in (1, 2, 4, 8)]))
    assert (list(level.get_ydata()), axes.get_xscale()) == ([8, 8], "log")
    assert results.plot_sweep("rounds", log_x=False).axes[0].get_xscale() == "linear"
    for keyword in (None, "round"):
        with pytest.raises(ValueError, match=r"can be plotted: rounds$"):
            results.plot_sweep(keyword)


def test_a_nested_option_is_found_among_compared_worlds():
    worlds = {
        f"{share} {horizon}": world(
            schedule="switch", schedule_options={"share": share}, horizon=horizon
        )
        for share in (0.2, 0.4)
        for horizon in (10, 20)
    }
    results = compare(worlds, Leaning, 1, 1)
    table = results.sweep_summary("schedule_options.share")
    assert table[["series", "value", "world"]].to_numpy().tolist() == [
        [f"BBW-MAB-v0, horizon={horizon}", share, f"{share} {horizon}"]
        for horizon in (10, 20)
        for share in (0.2, 0.4)
    ]


def test_a_study_draws_the_sweeps_of_worlds_and_of_agents(tmp_path):
    swept = {"id": "BBW-MAB-v0", "horizon": 30, "sweep": {"budget": [0, 1, 10]}}
    agents = {"ucb1": {"sweep": {"alpha": [0.5, 2]}}}
    results = Study({"seeds": 2, "worlds": {"w": swept}, "agents": agents}).run(tmp_path, jobs=1)
    axes = results.plot_sweep(runs=True).axes
    assert [each.get_xlabel() for each in axes] == ["budget", "alpha", "alpha", "alpha"]
    assert (axes[0].get_xscale(), axes[0].get_xlim()[0] < 0) == ("symlog", True)
    means = results.summary().set_index("world").loc["w, budget=10", "mean"]
    assert axes[3].lines[0].get_xydata().tolist() == [[0.5, means.iloc[0]], [2, means.iloc[1]]]
    assert len(results.select("w", "ucb1, alpha=2").final()) == 6


@pytest.mark.parametrize(
    ("values", "suits"),
    [([1, 2, 3, 4, 5], False), ([1, 2, 4], True), ([-1, 1, 1000], False), ([1, 1000], True)],
)
def test_an_axis_is_logarithmic_where_that_suits(values, suits):
    assert suits_logarithm(np.array(values)) == suits


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"widht": 3}, "did you mean 'width'"),
        ({"width": "colum"}, "did you mean 'column'"),
        ({"width": 85}, "width, in inches"),
        ({"height": 0}, "height, in inches"),
        ({"band": [10, 90]}, "quantile must be"),
        ({"band": [0.9, 0.1]}, "each side of the median"),
        ({"band": 0.9}, "band must be"),
        ({"titles": "no"}, "true or false"),
        ({"runs": -1}, "runs must be"),
        ({"agent_order": "bobw"}, "list of agents"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_done(results, tmp_path, options, message):
    with pytest.raises(ValueError, match=rf"\[figures\]: .*{message}"):
        Study({"worlds": ["BBW-MAB-v0"], "agents": ["ucb1"], "figures": options})
    with pytest.raises((ValueError, TypeError), match=message):
        results.report(tmp_path / "report", **options)
    assert not list(tmp_path.iterdir())
