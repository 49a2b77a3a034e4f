import itertools

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bbw_gym import Problem
from bbw_gym.problem import graphs


def analysed(graph, **keywords):
    return gym.make("BBW-Graph-v0", graph=graph, **keywords).unwrapped.problem.feedback_graph


@pytest.mark.parametrize(
    ("name", "strong", "independence", "domination"),
    [
        ("bandit", True, 20, 20),
        ("full information", True, 1, 1),
        ("cliques", True, 4, 4),
        ("cycle", True, 10, 7),
        ("star", True, 19, 1),
        ("loopless_clique", True, 1, 2),
        ("apple-tasting", True, 1, 1),
        ("revealing-action", False, 19, 1),
    ],
)
def test_named_graphs_have_their_known_sizes(name, strong, independence, domination):
    graph = analysed(name)
    assert graph.strongly_observable == strong
    assert graph.independence == (independence, independence)
    assert graph.domination == (domination, domination)


@given(st.integers(0, 10**6), st.floats(0.05, 0.9))
def test_sizes_match_brute_force_and_the_bounds_hold_them(seed, density):
    rng = np.random.default_rng(seed)
    reveals = rng.random((7, 7)) < density
    reveals[rng.integers(7, size=7), np.arange(7)] = True
    subsets = [list(s) for size in range(1, 8) for s in itertools.combinations(range(7), size)]
    edges = reveals & ~np.eye(7, dtype=bool)
    independence = max(len(s) for s in subsets if not edges[np.ix_(s, s)].any())
    domination = min(len(s) for s in subsets if reveals[s].any(axis=0).all())

    exact = graphs.FeedbackGraph(reveals)
    assert (exact.independence, exact.domination) == ((independence,) * 2, (domination,) * 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graphs, "EXACT_NODES", 0)
        rough = graphs.FeedbackGraph(reveals)
        assert rough.independence.low <= independence <= rough.independence.high
        assert rough.domination.low <= domination <= rough.domination.high
        assert reveals[rough.revealers, np.arange(7)].all()


def test_a_large_graph_gets_bounds():
    graph = analysed("random", arms=300)
    assert 1 < graph.independence.low < graph.independence.high < 300
    assert " to " in repr(graph)


def test_networkx_nodes_with_names_keep_their_order():
    graph = nx.DiGraph([("z", "z"), ("z", "a")])
    assert Problem(2, graph=graph).graph.tolist() == [[True, True], [False, False]]
