"""Which worlds, or which agents, differ in one setting alone."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from bbw_gym.experiments.results.facts import Facts, flattened, label_with


class Place(NamedTuple):
    """A world or an agent, as one point of a series that differs in ``keyword`` alone."""

    label: str
    series: str
    keyword: str
    value: Any


def places(members: Mapping[str, Facts], keyword: str | None = None) -> list[Place]:
    """The points of a study's sweeps. A keyword that none swept is sought in the settings."""
    declared = [  # in a table, None would pass for a missing value
        Place(label, label_with(facts.family, _without(facts.swept, key)), key, value)
        for label, facts in members.items()
        for key, given in facts.swept.items()
        for value in ["None" if given is None else given]
        if keyword in (None, key)
    ]
    return declared if declared or keyword is None else list(_found(members, keyword))


def _found(members: Mapping[str, Facts], keyword: str) -> Iterator[Place]:
    settings = {label: flattened(facts.settings) for label, facts in members.items()}
    alike = defaultdict(list)
    for label, own in settings.items():
        if own.get(keyword) is not None:
            rest = json.dumps(_without(own, keyword), sort_keys=True)
            alike[members[label].name, rest, *members[label].wrappers].append(label)
    groups = [
        labels
        for labels in alike.values()
        if len({repr(settings[label][keyword]) for label in labels}) == len(labels) > 1
    ]
    for labels in groups:
        name, own = members[labels[0]].name, _without(settings[labels[0]], keyword)
        kin = [settings[each[0]] for each in groups if members[each[0]].name == name]
        apart = {key: v for key, v in own.items() if any(each.get(key) != v for each in kin)}
        series = label_with(" in ".join([name, *members[labels[0]].wrappers]), apart)
        if series in members and series not in labels:
            series += f", by {keyword}"
        yield from (Place(label, series, keyword, settings[label][keyword]) for label in labels)


def _without(values: Mapping[str, Any], keyword: str) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key != keyword}


def of_worlds(rows: pd.DataFrame, points: list[Place]) -> pd.DataFrame:
    """The rows of the swept worlds, once for each keyword, with their series and value."""
    columns = ["world", "series", "keyword", "value"]
    return pd.DataFrame(points, columns=columns, dtype=object).merge(rows, on="world")


def of_agents(rows: pd.DataFrame, points: list[Place]) -> pd.DataFrame:
    """The same for swept agents. Their series takes the agent's place, and the world the series'.

    Each agent that is in no sweep is there for comparison, without a value.
    """
    table = pd.DataFrame(points, columns=["agent", "line", "keyword", "value"], dtype=object)
    swept = rows.merge(table, on="agent")
    panels = swept[["world", "keyword"]].drop_duplicates()
    levels = rows[~rows["agent"].isin(table["agent"])].merge(panels, on="world")
    swept = swept.assign(agent=swept["line"]).drop(columns="line")
    both = pd.concat([swept, levels], ignore_index=True) if len(levels) else swept
    return both.assign(series=both["world"])


def why_not(keyword: str | None, *sides: Mapping[str, Facts]) -> str:
    """The message for a keyword that has no sweep."""
    facts = [each for members in sides for each in members.values()]
    keys = dict.fromkeys(key for each in facts for key in (*each.swept, *flattened(each.settings)))
    usable = [key for key in keys if any(places(members, key) for members in sides)]
    if keyword is None:
        problem = "no study swept these runs, so name the keyword to plot against"
    else:
        problem = f"no two of these worlds or agents differ in {keyword!r} alone"
    return f"{problem}. Those that can be plotted: {', '.join(usable) or 'none'}"
