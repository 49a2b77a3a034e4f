"""One order of the agents, over all the worlds."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bbw_gym.experiments.results.facts import WorldFacts
from bbw_gym.experiments.results.statistics import mean_with_interval
from bbw_gym.experiments.runs.match import Failure
from bbw_gym.reports.tables import FLAG
from bbw_gym.support.text import printable
from bbw_gym.worlds.measures import Measure

PER_ROUNDS = 1000
LONGEST_ERROR = 300  # characters
TIED = "cannot be told apart from the next"


def rule(facts: Measure) -> str:
    """Say in sentences how the ranking is made, for the report and the command line."""
    return (
        f"A score is the {facts.label} per {PER_ROUNDS:,} rounds, divided by the width of the "
        "reward range, and averaged over all worlds and seeds. "
        f"{'Lower' if facts.more_is_worse else 'Higher'} is better. Two neighbours cannot be told "
        "apart if the 95% interval of their difference, paired by seed, includes zero. "
        "An agent that lacks any run has no rank."
    )


def ranking(
    final: pd.DataFrame,
    measure: str,
    more_is_worse: bool,
    worlds: Mapping[str, WorldFacts],
    entries: Iterable[str],
    failures: Sequence[Failure],
) -> pd.DataFrame:
    """Rank by ``rule``, from each run's last row. ``entries`` get a row even with no run."""
    agents = list(dict.fromkeys([*final["agent"], *(f.agent for f in failures), *entries]))
    asked = {
        *zip(final["world"], final["seed"], strict=True),
        *((f.world, f.seed) for f in failures),
    }
    runs = final["agent"].value_counts().reindex(agents, fill_value=0)
    failed: dict[str, Failure] = {}
    for failure in sorted(failures, key=lambda each: not each.tried):
        failed.setdefault(failure.agent, failure)
    whole = [a for a in agents if 0 < runs[a] == len(asked) and a not in failed]

    played = final[final["agent"].isin(whole)]
    widths = {name: np.ptp(w.settings.get("reward_range", (0, 1))) for name, w in worlds.items()}
    scores = PER_ROUNDS * played[measure] / played["round"] / played["world"].map(widths)
    by_seed = played.assign(score=scores.astype(float)).groupby(["agent", "seed"], sort=False)
    ranked = _ranked(by_seed["score"].mean().reset_index(), more_is_worse)

    others = [agent for agent in agents if agent not in whole]
    notes = [_why(failed.get(agent), len(asked) - runs[agent], len(asked)) for agent in others]
    table = ranked.set_index("agent").reindex([*ranked["agent"], *others])
    table["note"] = [TIED * bool(tied) for tied in ranked["tied_with_next"]] + notes
    table["runs"] = runs
    if FLAG in final:
        table[FLAG] = table.index.isin(final.loc[final[FLAG], "agent"])
    table = table.reset_index().astype({"rank": "Int64", "tied_with_next": "boolean"})
    return table[["rank", *table.columns.drop("rank")]]


def _ranked(by_seed: pd.DataFrame, more_is_worse: bool) -> pd.DataFrame:
    """From each agent's score with each seed. A seed's worlds are not independent of each other."""
    table = mean_with_interval(by_seed, ["agent"], "score").drop(columns="seeds")
    table["rank"] = table["mean"].rank(method="min", ascending=more_is_worse)
    table = table.sort_values("rank", kind="stable").rename(columns={"mean": "score"})
    wide = by_seed.pivot(index="agent", columns="seed", values="score").loc[table["agent"]]
    gaps = wide.diff(-1).melt(ignore_index=False, value_name="gap").reset_index()
    gaps = mean_with_interval(gaps.astype({"gap": float}), ["agent"], "gap")
    apart = (gaps["low"] > 0) | (gaps["high"] < 0)
    return table.assign(tied_with_next=(~apart & (gaps["seeds"] > 0)).to_numpy())


def _why(failure: Failure | None, lacking: int, asked: int) -> str:
    count = f"lacks {lacking:,} of {asked:,} runs" if lacking < asked else "has no finished run"
    if failure is None:
        return count
    error = textwrap.shorten(printable(failure.error), LONGEST_ERROR, placeholder=" ...")
    where = f" (in {failure.world}, seed {failure.seed}, round {failure.round:,})"
    return f"{count}: {error}{where * (failure.round > 0)}"
