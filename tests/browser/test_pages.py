"""What a reader sees of the report, the status page and the site, on a desktop and on a phone."""

import re

import pytest
from typer.testing import CliRunner

import bbw_gym
from bbw_gym.cli import app

LONG = "a_name_of_many_words_that_has_no_place_at_which_a_line_may_break"
MARKUP = "<img src=x>"
SITE_PAGES = [
    "",
    "best-of-both-worlds/",
    "tutorials/researcher/",
    "agents/",
    "guarantee/",
    "results/",
    "leaderboard/",
    "reference/agents/",
]

# Words in tables that run over two lines. One of more than 16 letters may be too long for a phone.
BROKEN_WORDS = r"""() => [...document.querySelectorAll("td, th")].flatMap(cell => {
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
    for (let text; (text = texts.nextNode()); )
        for (const word of text.data.matchAll(/\w{2,}/g)) {
            const range = new Range();
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            const lines = new Set([...range.getClientRects()].map(box => box.top)).size;
            if (lines > (word[0].length > 16 ? word[0].length / 8 : 1)) broken.push(word[0]);
        }
    return broken;
})"""

# Scroll each wide table to its end, and say how far its first two columns moved.
SCROLLED_TABLES = """() => [...document.querySelectorAll("table")].flatMap(table => {
    const scrolls = box => /auto|scroll/.test(getComputedStyle(box).overflowX)
        && box.scrollWidth > box.clientWidth + 10;
    let box = table;
    while (box && !scrolls(box)) box = box.parentElement;
    const [first, second] = table.rows[table.rows.length - 1].cells;
    if (!box || !second || !table.checkVisibility()) return [];
    const left = cell => cell.getBoundingClientRect().left, before = [left(first), left(second)];
    box.scrollLeft = box.scrollWidth;
    return [{
        name: first.innerText,
        first: before[0] - left(first),
        second: before[1] - left(second),
        share: first.offsetWidth / box.clientWidth,
        opaque: !getComputedStyle(first).backgroundColor.startsWith("rgba"),
    }];
})"""


def check_layout(page):
    """Assert what holds for every page, and return how many of its tables scroll."""
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert page.evaluate("[...document.images].filter(i => !i.naturalWidth).map(i => i.alt)") == []
    assert page.evaluate(BROKEN_WORDS) == []
    tables = page.evaluate(SCROLLED_TABLES)
    for table in tables:
        assert table["second"] > 10, table
        assert abs(table["first"]) < 2, table
        assert table["opaque"], table
        assert table["share"] < 0.7, table  # or it would hide the columns that pass under it
    return len(tables)


def in_first_screen(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["y"] + box["height"] <= page.viewport_size["height"]


def on_phone(page):
    return page.viewport_size["width"] < 640


@pytest.fixture(scope="module", autouse=True)
def _uncompiled():
    """Compiling would take longer than these few rounds do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("numba.config.DISABLE_JIT", True)
        yield


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    description = {
        "seeds": 4,
        "agents": {LONG: {"name": "uniform"}, MARKUP: {"name": "uniform"}, "thompson": {}},
        "worlds": {
            "easy": {"id": "BBW-MAB-v0", "means": [0.2, 0.8], "sweep": {"horizon": [200, 800]}}
        },
    }
    folder = tmp_path_factory.mktemp("report")
    return bbw_gym.Study(description).run(folder, jobs=1, progress=False).report(folder).as_uri()


@pytest.fixture(scope="module")
def status(tmp_path_factory):
    path = tmp_path_factory.mktemp("status") / "test.sqlite"
    with bbw_gym.open_agent(path, "uniform", bbw_gym.Problem([LONG, MARKUP, "new"]), 0) as agent:
        for _ in range(120):
            ticket = agent.decide()
            agent.settle(ticket.id, float(ticket.action == 2))
    html = path.with_suffix(".html")
    CliRunner().invoke(app, ["status", str(path), "--html", str(html)], catch_exceptions=False)
    return html.as_uri()


def test_the_report(page, report):
    page.goto(report)
    assert "“thompson” won in 2 of 2 worlds" in page.inner_text(".answer")
    assert in_first_screen(page, ".answer")
    assert in_first_screen(page, "li")
    assert page.inner_text("td") == page.inner_text(".best td") == "thompson winner"
    assert MARKUP in page.inner_text("table")
    assert page.locator("img:visible").count() == 3
    assert check_layout(page) >= 2 * on_phone(page)


def test_the_report_switches_to_logarithmic_axes(page, report):
    page.goto(report)
    assert not page.is_visible(".log img")
    page.click("text=Logarithmic axes >> visible=true >> nth=-1")
    assert page.is_visible(".log img")
    assert not page.is_visible(".linear img")


def test_the_status_page(page, status):
    page.goto(status)
    assert "new" in page.inner_text(".answer")
    assert in_first_screen(page, ".answer")
    assert page.inner_text("td") == page.inner_text(".best td") == "new (winner)"
    assert MARKUP in page.inner_text("table")
    assert page.locator("img:visible").count() == 5
    check_layout(page)


@pytest.mark.parametrize("path", SITE_PAGES)
def test_a_page_of_the_site(page, site, path):
    assert page.goto(site + path).ok
    assert in_first_screen(page, "h1")
    wide_tables = check_layout(page)
    if path == "leaderboard/" and on_phone(page):
        assert wide_tables
    if path == "guarantee/":
        assert page.locator("math").count()
    page.evaluate("document.querySelectorAll('pre, code, math').forEach(each => each.remove())")
    assert re.findall(r"\\[a-zA-Z(\[]+|\$\S[^$\n]*\$|[\^_]\{", page.inner_text("article")) == []


def test_the_search_finds_how_to_get_a_latex_table(page, site):
    page.goto(site)
    if on_phone(page):
        page.click(".md-header__button[for=__search]")
    page.wait_for_selector(".md-search-result__meta:has-text('Type to start')", state="attached")
    page.click(".md-search__input")
    page.keyboard.insert_text("how to get a latex table")
    page.keyboard.press("End")  # the search starts when a key is released
    first = page.locator(".md-search-result__link").first
    assert first.evaluate("link => link.pathname") == "/experiments/"
