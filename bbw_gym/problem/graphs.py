"""Feedback graphs: reading one, and the quantities that regret bounds depend on."""

from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Mask
from bbw_gym.support.axis_labels import labels_of, matched

EXACT_NODES = 40  # both searches take exponential time, so larger components get bounds


class Bounds(NamedTuple):
    """A number that is known exactly when ``low == high``."""

    low: int
    high: int

    def __str__(self) -> str:
        return str(self.low) if self.low == self.high else f"{self.low} to {self.high}"


def adjacency(graph: Any, arms: int | None = None) -> Mask:
    """A checked adjacency matrix, from a matrix or a networkx graph.

    Edges are taken literally: a networkx graph needs its self-loops too. Its nodes are the arms,
    by number if they are 0, 1, ..., and otherwise in the order in which they were added.
    """
    if hasattr(graph, "__len__") and len(graph) > checks.MAX_GRAPH_ARMS:
        raise ValueError(f"a graph has at most {checks.MAX_GRAPH_ARMS:,} arms, not {len(graph):,}")
    if isinstance(graph, nx.Graph):
        nodes = nodes_of(graph)
        graph = [[b in graph[a] for b in nodes] for a in nodes]
    elif labels_of(graph, 1):
        graph = matched(**{"graph's rows": (graph, 0), "graph's columns": (graph, 1)})[1]
    matrix = checks.array("graph", graph, "arms", "arms")
    arms = len(matrix) if arms is None else arms
    if matrix.shape != (arms, arms):
        raise ValueError(f"graph must be {arms} x {arms} for {arms} arms, but is {matrix.shape}")
    checks.everywhere("graph", matrix, (matrix == 0) | (matrix == 1), "an entry is 0 or 1")
    if unseen := np.flatnonzero(~matrix.any(axis=0)).tolist():
        raise ValueError(
            f"the graph is unobservable: no action reveals arm {unseen[0]}. "
            "Give it a self-loop, or an edge from another arm"
        )
    return matrix.astype(bool)


def nodes_of(graph: "nx.Graph[Any]") -> list[Any]:
    """A networkx graph's nodes, in the order of the arms."""
    return sorted(graph) if set(graph) == set(range(len(graph))) else list(graph)


class FeedbackGraph:
    """An observable graph's class and sizes, each worked out when it is first asked for.

    A problem with a graph has one as its ``feedback_graph``. The sizes are exact up to 40 arms, and
    on a larger graph they may be ``Bounds`` with ``low < high``.

    Examples:
        >>> star = FeedbackGraph(adjacency([[1, 1, 1], [1, 1, 0], [1, 0, 1]]))
        >>> star.strongly_observable, str(star.independence), star.dominating_set.tolist()
        (True, '2', [0])
    """

    def __init__(self, reveals: Mask) -> None:
        self.reveals = reveals

    def __repr__(self) -> str:
        return (
            f"<{'strongly' if self.strongly_observable else 'weakly'} observable graph of "
            f"{len(self.reveals)} arms, independence number {self.independence}, "
            f"domination number {self.domination}>"
        )

    @property
    def undirected(self) -> bool:
        """Whether each arm reveals all those that reveal it."""
        return np.array_equal(self.reveals, self.reveals.T)

    @cached_property
    def strongly_observable(self) -> bool:
        """Whether each arm is revealed by itself, or else by all the others."""
        by_all_others = self.reveals.sum(axis=0) >= len(self.reveals) - 1
        return bool((self.reveals.diagonal() | by_all_others).all())

    @cached_property
    def independence(self) -> Bounds:
        """The size of the largest set of arms with no edge, in either direction, between them."""
        return _independence(self.reveals | self.reveals.T)

    @cached_property
    def weak_independence(self) -> Bounds:
        """The independence number once one-way edges are dropped."""
        mutual = self.reveals & self.reveals.T
        return self.independence if self.undirected else _independence(mutual)

    @cached_property
    def dominating_set(self) -> Indices:
        """The fewest arms that between them reveal every arm. A large graph's is found greedily."""
        if len(self.reveals) <= EXACT_NODES:
            return _smallest_cover(self.reveals)
        unseen = np.ones(len(self.reveals), dtype=bool)
        gains = self.reveals.sum(axis=1)
        chosen = []
        while unseen.any():
            chosen.append(gains.argmax())
            newly = self.reveals[chosen[-1]] & unseen
            gains -= self.reveals[:, newly].sum(axis=1)
            unseen &= ~newly
        return np.sort(chosen)

    @cached_property
    def revealers(self) -> Indices:
        """For each arm, a member of the dominating set that reveals it."""
        revealers: Indices = self.dominating_set[self.reveals[self.dominating_set].argmax(axis=0)]
        return revealers

    @property
    def domination(self) -> Bounds:
        """The size of the smallest dominating set."""
        arms, size = len(self.reveals), len(self.dominating_set)
        by_degree = int(np.ceil(arms / self.reveals.sum(axis=1).max()))
        return Bounds(size if arms <= EXACT_NODES else by_degree, size)


def _independence(joined: Mask) -> Bounds:
    from scipy.sparse.csgraph import connected_components

    count, labels = connected_components(joined, directed=False)
    found = []
    for label in range(count):
        nodes = np.flatnonzero(labels == label)
        edges = joined[np.ix_(nodes, nodes)] | np.eye(len(nodes), dtype=bool)
        if len(nodes) <= EXACT_NODES:
            size = nx.max_weight_clique(nx.from_numpy_array(~edges), weight=None)[1]
            found.append(Bounds(size, size))
        else:
            found.append(_greedy_bounds(edges))
    return Bounds(*map(sum, zip(*found, strict=True)))


def _greedy_bounds(edges: Mask) -> Bounds:
    """Any independent set is a lower bound, and any cover by cliques an upper one."""
    order = np.argsort(edges.sum(axis=1), kind="stable")
    edges = edges[np.ix_(order, order)]
    free, independent = np.ones(len(edges), dtype=bool), 0
    while free.any():
        free &= ~edges[free.argmax()]
        independent += 1
    uncovered, cliques = np.ones(len(edges), dtype=bool), 0
    while uncovered.any():
        joinable = uncovered.copy()
        while joinable.any():
            node = joinable.argmax()
            uncovered[node] = False
            joinable &= edges[node] & uncovered
        cliques += 1
    return Bounds(independent, cliques)


def _smallest_cover(reveals: Mask) -> Indices:
    from scipy.optimize import Bounds, LinearConstraint, milp

    ones = np.ones(len(reveals), dtype=np.int64)
    covers = LinearConstraint(reveals.T.astype(float), lb=1)
    solution = milp(ones, constraints=covers, integrality=ones, bounds=Bounds(0, 1))
    return np.flatnonzero(np.asarray(solution.x) > 0.5)
