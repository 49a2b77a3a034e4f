"""The ``bbw`` commands that need this package. Each imports what it needs when it runs."""

from typing import Annotated, Any

import typer

app = typer.Typer()

# Importing bbw_gym.cli loads ``app`` through its entry point, so ``app`` has to exist by then.
from bbw_gym.cli.common import COMPILING, Horizon, Jobs, Seeds, note, print_table  # noqa: E402

VERIFIED_WORLDS = ("MAB", "Graph", "Linear", "LinearContextual", "Contextual")


@app.command()
def verify(
    agent: Annotated[str, typer.Argument(help="bobw or bobw-paper.")] = "bobw",
    world: Annotated[str, typer.Option(help="A stochastic world's id.")] = "BBW-MAB-v0",
    learner: Annotated[str, typer.Option(help="Your learner for bobw, as file.py:Class.")] = "",
    base: Annotated[str, typer.Option(help="Your base for bobw-paper, as file.py:Class.")] = "",
    specialist: Annotated[
        list[str] | None,
        typer.Option(help="For bobw, in place of its own: a name or file.py:Class. Repeatable."),
    ] = None,
    horizon: Horizon = 200_000,
    seeds: Seeds = 8,
) -> None:
    """Measure what the theory promises, and print it beside the bound."""
    import pandas as pd

    from bbw_agents.evidence.verify import Verifier
    from bbw_gym.studies.user_code import load
    from bbw_gym.support import checks
    from bbw_gym.worlds.registration import world_id

    checks.one_of("world", world, list(map(world_id, VERIFIED_WORLDS)))
    checks.whole("horizon", horizon, 1000)
    parts: dict[str, Any] = {
        name: load(each).value for name, each in [("learner", learner), ("base", base)] if each
    }
    if specialist:
        parts["specialists"] = [load(each).value if ":" in each else each for each in specialist]
    note(COMPILING)
    findings = list(Verifier(agent, world, horizon, seeds, parts).findings())

    def figure(value: float) -> str:
        return f"{value:,.{2 if abs(value) < 10 else 0}f}"

    rows = [(f.promise, f.case, f.verdict, figure(f.measured), figure(f.bound)) for f in findings]
    table = pd.DataFrame(rows, columns=["promise", "case", "verdict", "measured", "bound"])
    if advised := any(f.led >= 0 for f in findings):  # the others are NaN
        table["led"] = [f"{f.led:.0%}" if f.led >= 0 else "" for f in findings]
        table["restarts"] = [f"{f.restarts:,.1f}" if f.led >= 0 else "" for f in findings]
    print_table(table, f"{agent} in {world}: mean regret of {seeds} seeds", text_columns=3)
    if advised:
        typer.echo(
            "Led: the share of rounds that a specialist led. Restarts: how often one forgot."
        )
    if not all(finding.informative for finding in findings):
        typer.echo("'Too early to tell': at this horizon the theory rules nothing out there.")
    if any(finding.fails for finding in findings):
        raise typer.Exit(1)


@app.command()
def reproduce(
    long: Annotated[
        bool, typer.Option("--long", help="Run the 10,000,000-round rows instead.")
    ] = False,
    seeds: Seeds = 100,
    jobs: Jobs = -1,
) -> None:
    """Rerun published experiments, and print our figures beside the papers'."""
    from bbw_agents.evidence import published, reproduce

    note(COMPILING)
    table = reproduce.reproduce(list(published.published(long)), seeds, jobs)
    shown = table[["world", "agent"]].assign(
        published=[f"{value:,.10g}" for value in table["published"]],
        ours=[f"{row.ours:,.1f} ± {row.error:,.1f}" for row in table.itertuples()],
        agrees=["yes" if agrees else "NO" for agrees in table["agrees"]],
    )
    print_table(shown, f"Mean of {seeds} seeds ± its standard error")
    typer.echo(published.NOTES)
    if not table["explained"].all():
        raise typer.Exit(1)
