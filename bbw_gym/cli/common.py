"""Options and output that the commands share."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    import pandas as pd

Seeds = Annotated[int, typer.Option(help="Runs for each agent in each world.", min=1)]
Horizon = Annotated[int, typer.Option(help="Rounds in each run.", min=1)]
Jobs = Annotated[int, typer.Option(help="Processes; -1 is one for each core.")]
Regime = Annotated[str | None, typer.Option(help="stochastic, corrupted or adversarial.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", help="Any keyword of the world, as gap=0.1.")
]

COMPILING = "Compiling the agents as they first run; later runs load them from the disk."


def note(message: str) -> None:
    typer.echo(message, err=True)


def print_table(rows: "pd.DataFrame", title: str = "", *, text_columns: int = 2) -> None:
    """Print a table whose first columns are text and whose others are figures."""
    table = Table(title=title or None, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for i, column in enumerate(rows.columns):
        table.add_column(
            str(column), justify="left" if i < text_columns else "right", overflow="fold"
        )
    for row in rows.itertuples(index=False):
        table.add_row(*map(str, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def figure_path(path: Path) -> Path:
    """Check, before the work is done, that a figure can be saved there."""
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"a figure's name must end in .png, .pdf or .svg, unlike {str(path)!r}")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def make_world(id: str, options: dict[str, Any], settings: list[str] | None) -> Any:
    """A world from those of a command's options that were given, and from its ``--set``."""
    from bbw_gym.studies.study_file import located, make_env
    from bbw_gym.support import checks
    from bbw_gym.worlds.registration import world_ids

    keywords = {key: value for key, value in options.items() if value is not None}
    with located(checks.one_of("world", id, world_ids())):
        return make_env(id, **keywords | dict(map(_setting, settings or [])))


def _setting(text: str) -> tuple[str, Any]:
    """``key=value``, where the value is TOML or else a bare word."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ValueError(f"--set takes key=value, not {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value
