import tracemalloc

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from bbw_gym import Problem, load_agent, make_agent
from helpers import small, steps


def world(name, **keywords):
    return gym.make(f"BBW-{name}-v0", **keywords).unwrapped


class OfThree:
    c1 = c2 = 1.0

    def __init__(self, given):
        pass

    def distribution(self, q=None):
        return np.full(3, 1 / 3)

    restart = update = skip = lambda *_: None


@pytest.mark.parametrize(("name", "part"), [("bobw", "learner"), ("bobw-paper", "base")])
def test_a_part_of_the_wrong_size_is_refused_when_it_is_built(name, part):
    with pytest.raises(ValueError, match=r"must return [56] probabilities.*not 3"):
        make_agent(name, Problem(5, horizon=100), **{part: OfThree})


def scribble(observation):
    observation[...] = 0
    return 0


class Scribbler:
    def predict(self, observations):
        return np.full(len(observations), scribble(observations))


@pytest.mark.parametrize("first", [scribble, Scribbler()])
def test_each_policy_sees_the_true_observation(first):
    made = world("Contextual", means=np.eye(2), policies=[first, np.argmax])
    observation = np.array([0.0, 1.0])
    assert made.advice.tolist() == [[0, 0], [0, 1]]
    assert made.problem.advice(observation).tolist() == [0, 1]
    assert observation.tolist() == [0, 1]
    assert made.reset(seed=0)[0].sum() == 1


def test_theta_is_matched_to_the_features_by_label():
    features = pd.DataFrame({"a": [1, 0], "b": [0, 1]}, index=["x", "y"])
    made = world("Linear", features=features, theta=pd.Series({"b": 0.75, "a": 0.25}))
    assert (made.means.tolist(), made.arm_names) == ([0.25, 0.75], ("x", "y"))
    with pytest.raises(ValueError, match="theta and features are matched by label"):
        world("Linear", features=features, theta=pd.Series({"b": 0.75, "c": 0.25}))


def test_a_graph_is_matched_to_the_means_by_label():
    means = pd.Series({"x": 0.1, "y": 0.2, "z": 0.3})
    graph = nx.DiGraph([("z", "z"), ("z", "x"), ("y", "y")])
    for given in (graph, nx.to_pandas_adjacency(graph)[["y", "z", "x"]]):
        made = world("Graph", means=means, graph=given)
        assert made.problem.graph.astype(int).tolist() == [[0, 0, 0], [0, 1, 0], [1, 0, 1]]
        assert made.arm_names == world("MAB", means=means).arm_names == ("x", "y", "z")
    with pytest.raises(ValueError, match="matched by label"):
        world("Graph", means=means.rename({"x": "w"}), graph=graph)


def test_contexts_are_matched_by_label():
    made = world(
        "Contextual",
        means=pd.DataFrame({"x": [1, 0], "y": [0, 1]}, index=["day", "night"]),
        policies=pd.DataFrame({"night": ["y", "x"], "day": ["x", "x"]}),
        context_features=pd.DataFrame({"hour": [23, 12]}, index=["night", "day"]),
        context_weights=pd.Series({"night": 1, "day": 0}),
    )
    assert (made.advice.tolist(), made.arm_names) == ([[0, 0], [1, 0]], ("x", "y"))
    assert made.reset(seed=0)[0].tolist() == [23]
    assert made.means.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("space", "inside", "outside"),
    [
        (spaces.Discrete(3), 2, -1),
        (spaces.Discrete(3), np.int32(0), 1.5),
        (spaces.Discrete(3, start=-1), -1, 2),
        (spaces.MultiDiscrete([2, 3]), np.array([1, 2]), np.array([2, 0])),
        (spaces.MultiBinary(2), [0, 1], [0, 2]),
        (spaces.Dict(a=spaces.Tuple([spaces.Discrete(2)])), {"a": (1,)}, {"a": (-1,)}),
    ],
)
@pytest.mark.parametrize("name", ["linucb", "exp4"])
def test_an_observation_outside_a_discrete_space_is_refused(name, space, inside, outside):
    agent = make_agent(name, Problem(2, observation_space=space, policies=[lambda _: 1] * 2))
    assert agent.act(inside) in (0, 1)
    with pytest.raises(ValueError, match="is not in"):
        agent.act(outside)


@pytest.mark.parametrize(
    "huge", [lambda: np.broadcast_to(0.5, (200_000, 1001)), lambda: [[0.5] * 1001] * 200_000]
)
def test_an_array_past_the_limit_is_refused_before_it_is_copied(huge):
    table = huge()
    world("Linear"), world("Contextual")  # so that their imports are not counted
    tracemalloc.start()
    for build in (
        lambda: Problem(200_000, features=table),
        lambda: world("Linear", features=table, theta=np.zeros(1001)),
        lambda: world("Contextual", means=table, policies=[[0], [1]]),
        lambda: world("Contextual", means=pd.DataFrame({"x": [0], "y": [1]}), policies=table),
    ):
        with pytest.raises(ValueError, match="past the limit"):
            build()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_the_basis_is_the_constant_and_then_each_new_feature_in_turn():
    basis = Problem(3, features=[[0, 7, 0, 1], [1, 7, 2, 0], [2, 7, 4, 1]]).affine_basis()
    expected = np.array([[1, -1, 1], [1, 0, -2], [1, 1, 1]]) / np.sqrt([3, 2, 6])
    assert basis == pytest.approx(expected)


def test_a_saved_agent_goes_on_in_the_basis_that_it_learned_in(tmp_path, monkeypatch):
    env = small("linear", 60)
    agent = make_agent("lints", env, 0)
    list(steps(env, agent))
    agent.save(tmp_path / "agent")
    basis = Problem.affine_basis
    monkeypatch.setattr(Problem, "affine_basis", lambda problem: -basis(problem)[:, ::-1])
    assert list(steps(env, load_agent(tmp_path / "agent"), 1)) == list(steps(env, agent, 1))


def test_a_model_gets_labelled_features_in_its_own_order():
    class Model:
        feature_names_in_ = ("b", "a")

        def predict(self, table):
            return np.asarray(table)[:, 0]

    features = pd.DataFrame({"a": [0, 1], "b": [1, 0]})
    made = world("Contextual", means=np.eye(2), policies=[Model()] * 2, context_features=features)
    assert made.advice[:, 0].tolist() == [1, 0]


def test_a_tables_policies_see_the_true_row():
    data = pd.DataFrame({"x": [0.0, 1.0], "tree": ["elm", "oak"]})
    made = world("Dataset", data=data, label="tree", policies=[scribble, lambda row: int(row[0])])
    assert made.advice.tolist() == [[0, 0], [0, 1]]


def test_a_wide_basis_is_orthonormal_and_has_the_features_rank():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 150)) @ rng.normal(size=(150, 200))
    basis = Problem(300, features=features).affine_basis()
    assert np.allclose(basis.T @ basis, np.eye(151), rtol=0, atol=1e-12)
    assert np.allclose(basis @ (basis.T @ features), features)
