"""How often each arm was played, as a mean over the seeds that a chart can show."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bbw_gym.experiments.results.facts import WorldFacts
from bbw_gym.experiments.runs.pulls import OTHERS

MOST_SHOWN = 15


def mean_pulls(pulls: pd.DataFrame, worlds: Mapping[str, WorldFacts]) -> pd.DataFrame:
    """For each world and agent, the mean plays of the most played arms, and of the others together.

    Where an arm is not the same in each run, or is missing from some, a run's arms are put in order
    of their plays, and the mean is that of each place. ``heading`` says which was done.
    """
    tables = []
    for world, rows in pulls.groupby("world", sort=False):
        facts, rest = worlds.get(str(world), WorldFacts()), rows["arm"] == OTHERS
        if ranked := facts.redraw or (rest.any() and not facts.arm_names):
            runs = rows["pulls"].mask(rest).groupby([rows["agent"], rows["seed"]])
            places = runs.rank(method="first", ascending=False).fillna(MOST_SHOWN + 1).astype(int)
            shown = sorted(set(places[places <= MOST_SHOWN]))
            arms = places
        else:
            arms, totals = rows["arm"], rows.groupby("arm", sort=False)["pulls"].sum()
            shown = list(totals.index[totals.rank(method="first", ascending=False) <= MOST_SHOWN])
        place = pd.Index(shown).get_indexer(pd.Index(arms)) % (len(shown) + 1)
        labels = np.array([*map(str, shown), OTHERS])[: place.max() + 1]
        for agent, own in rows.assign(place=place).groupby("agent", sort=False):
            means = np.bincount(own["place"], own["pulls"], len(labels)) / own["seed"].nunique()
            heading = "arm's rank by plays" if ranked else "arm"
            columns = {"arm": labels, "pulls": means, "heading": heading}
            tables.append(pd.DataFrame({"world": world, "agent": agent, **columns}))
    return pd.concat(tables, ignore_index=True)
