"""The bandit with a feedback graph."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from bbw_gym.problem.graphs import adjacency, nodes_of
from bbw_gym.support import checks
from bbw_gym.support.axis_labels import labels_of, matched, names_of
from bbw_gym.worlds.base import World
from bbw_gym.worlds.instance import Instance, Workshop
from bbw_gym.worlds.named_graphs import GRAPHS


class GraphWorld(World):
    """An action reveals the rewards of the arms that the graph joins it to.

    ``graph`` is an adjacency matrix, in which entry (a, b) says that playing a reveals b, or a
    networkx graph, or a name from ``bbw list`` with its ``graph_options``. The default is
    ``cliques``. Give ``means``, or let the world generate them from ``arms`` (20 by default) and
    ``gap``, as the multi-armed world does.

    The observation is constant. In ``info``, ``side_mask`` marks the arms that were revealed, and
    ``side_rewards`` has their rewards, with 0 for the others.

    ``step`` returns the played arm's reward even where that arm does not reveal itself, because
    Gymnasium requires one. A learner must not read it there.

    Examples:
        >>> import gymnasium as gym
        >>> env = gym.make("BBW-Graph-v0", means=[0.25, 0.5, 0.75], graph="star", noise="none")
        >>> _ = env.reset(seed=0)
        >>> env.step(1)[4]["side_rewards"].tolist()
        [0.25, 0.5, 0.0]
    """

    @staticmethod
    def build(
        workshop: Workshop,
        *,
        means: Any = None,
        graph: Any = "cliques",
        graph_options: Mapping[str, Any] | None = None,
        arms: int | None = None,
        gap: float | None = None,
    ) -> Instance:
        if isinstance(graph, str):
            name = checks.one_of("graph", re.sub("[ _]", "-", graph), GRAPHS)
            plain = workshop.plain_arms(means, arms, gap, 2 if name == "apple-tasting" else 20)
            arms = checks.whole("a graph's arms", plain.means.shape[1], 2, checks.MAX_GRAPH_ARMS)
            what, options = f"option of the graph {name!r}:", graph_options or {}
            graph = checks.call(GRAPHS[name], arms, workshop.rng, what=what, keywords=options)
            options = checks.defaults_of(GRAPHS[name]) | dict(options)
            return replace(plain, graph=graph, chosen={**plain.chosen, "graph_options": options})
        if graph_options:
            raise ValueError("graph_options goes with a named graph, not an explicit one")
        matrix, names = adjacency(graph), names_of(means)
        if nodes := nodes_of(graph) if isinstance(graph, nx.Graph) else labels_of(graph):
            import pandas as pd  # which is slow to import

            places = pd.Series(range(len(nodes)), pd.Index(nodes, tupleize_cols=False))
            _, places = matched(means=(means, 0), graph=(places, 0))
            matrix, names = matrix[np.ix_(places, places)], names or names_of(places)
        plain = workshop.plain_arms(means, arms, gap, len(matrix))
        return replace(plain, graph=matrix, arm_names=names)
