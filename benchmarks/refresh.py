"""Fill the tables of the README and the manual with what the benchmarks print.

A page marks the place of a table with two comments:

    <!-- table: scorecard rivals -->
    <!-- end -->

The table's name is its command, here ``python benchmarks/scorecard.py rivals``. What that command
prints replaces all that stands between the comments.

Run: python benchmarks/refresh.py [NAME ...], where a script's name stands for all its tables.
With no name it measures every table, which takes about two hours on two cores.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"^<!-- table: (?P<name>[^\n]+) -->\n(?P<text>(?:(?!<!-- table: ).)*?)^<!-- end -->$",
    re.DOTALL | re.MULTILINE,
)


def all_pages(root):
    return [root / "README.md", *sorted(root.glob("docs/**/*.md"))]


def tables(root):
    """The page of each table, by the table's name."""
    pages = {}
    for page in all_pages(root):
        for block in BLOCK.finditer(page.read_text("utf-8")):
            if block["name"] in pages:
                raise SystemExit(f"the table {block['name']!r} stands twice")
            pages[block["name"]] = page
    return pages


def measure(root, name):
    """What the table's command prints, and under that the command."""
    script, *arguments = name.split()
    command = [f"benchmarks/{script}.py", *arguments]
    run = subprocess.run(
        [sys.executable, "-X", "utf8", *command], cwd=root, stdout=subprocess.PIPE, encoding="utf-8"
    )
    if run.returncode or not run.stdout.strip():
        raise SystemExit(f"{' '.join(command)} failed, so its table is left as it was")
    return f"\n{run.stdout.strip()}\n\n*Printed by `python {' '.join(command)}`.*\n\n"


def fill(page, name, text):
    def replace(block):
        return f"<!-- table: {name} -->\n{text}<!-- end -->" if block["name"] == name else block[0]

    page.write_text(BLOCK.sub(replace, page.read_text("utf-8")), "utf-8")


def refresh(wanted, root=ROOT):
    """Each table is written as soon as it is measured, so an interruption loses only one."""
    pages, names = tables(root), []
    for each in wanted:
        if not (found := [name for name in pages if each in (name, name.split()[0])]):
            raise SystemExit(f"no table is called {each!r}; there are: {', '.join(pages)}")
        names += found
    for name in names or pages:
        print(f"Measuring {name}, for {pages[name].name}", flush=True)
        fill(pages[name], name, measure(root, name))


if __name__ == "__main__":
    refresh(sys.argv[1:])
