"""The ``bbw`` command. Each command imports what it needs when it runs, so ``--help`` is quick."""

import io
import sys
from importlib import metadata

import typer

from bbw_gym.cli import evaluate, labs, play, run, show, status, suite
from bbw_gym.support.text import printable

app = typer.Typer(
    help="Bandit worlds, and one agent that does well in easy and hostile ones alike.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(show.demo)
app.command("list")(show.list_all)
app.command()(run.compare)
app.command()(run.run)
app.command()(suite.suite)
app.command()(evaluate.evaluate)
app.command()(status.status)
app.command()(play.play)
app.command()(labs.labs)
app.command()(labs.grade)
for entry in metadata.entry_points(group="bbw_gym.commands"):
    app.add_typer(entry.load())


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a label must not crash a narrow locale
    try:
        app()
    except (ValueError, TypeError, OSError, ImportError) as error:
        sys.exit(printable(f"bbw: {error}"))
