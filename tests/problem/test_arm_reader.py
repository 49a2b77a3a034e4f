from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from bbw_gym import Problem, evaluate, make_agent

NUMBERS = ["1", "2", "3"]
X = np.arange(90) % 3
LOG = pd.DataFrame({"x0": X, "action": np.arange(90) // 30 + 1, "propensity": 1 / 3})
LOG["reward"] = LOG["action"] == X + 1


def classifier(labels):
    return DecisionTreeClassifier().fit([[0], [1], [2]], labels)


def rewards_model(columns):
    return SimpleNamespace(predict=lambda x: pd.DataFrame([[9, 0, 1]] * len(x), columns=columns))


def test_listed_numbers_are_labels_in_every_kind_of_policy():
    entrants = {
        "model": classifier([1, 2, 3]),
        "encoded": classifier([0, 1, 2]),
        "rule": lambda x: int(x[0]) + 1,
        "dict": lambda x: {int(x[0]) + 1: 1.0},
    }
    assert evaluate(LOG, entrants, arms=[1, 2, 3])["value"].tolist() == [1] * 4
    first_pays = LOG.assign(reward=LOG["action"] == 1)
    assert evaluate(first_pays, [1, 2, 3], arms=[1, 2, 3])["value"].tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="1 is ambiguous"):
        evaluate(LOG, 1, name="action")


def test_true_and_false_are_labels():
    log = pd.DataFrame({"action": [True, False] * 20, "reward": [1, 0] * 20})
    assert evaluate(log, lambda x: True, arms=[True, False], propensity=0.5)["value"].item() == 1


def test_policies_and_specialists_answer_with_labels():
    models = [classifier([1, 2, 2]), classifier(["3", "1", "2"]), rewards_model([3, 2, 1])]
    assert Problem(NUMBERS, policies=models).advice([0]).tolist() == [0, 2, 2]
    assert Problem(NUMBERS).as_policies(models).advise([[1]]).tolist() == [[1, 0, 2]]
    assert Problem(3).as_policies([rewards_model([2, 1, 0])]).advise([[1]]).tolist() == [[2]]
    with pytest.raises(ValueError, match="1 is ambiguous"):
        Problem(NUMBERS, policies=[lambda x: 1, lambda x: "1"]).advice(0)


def test_worlds_read_labels_and_keep_to_a_rules_reading():
    policies = [lambda x: int(x[0]) + 1, lambda x: int(x[0]), rewards_model(["3", "1", "2"])]
    means, data = pd.DataFrame(np.eye(3), columns=[1, 2, 3]), {"x": [0, 1, 2], "y": [1, 2, 3]}
    for env in (
        gym.make(
            "BBW-Contextual-v0", means=means, policies=policies, context_features=[[0], [1], [2]]
        ),
        gym.make("BBW-Dataset-v0", data=pd.DataFrame(data), label="y", policies=policies),
    ):
        assert env.unwrapped.advice.tolist() == [[0, 0, 2], [1, 1, 2], [2, 2, 2]]
        assert env.unwrapped.problem.advice([1.5]).tolist() == [1, 1, 2]
    env = gym.make("BBW-Contextual-v0", means=means, policies=[[1, 2, 3], [1, 1, 1]])
    assert env.unwrapped.advice.T.tolist() == [[0, 1, 2], [0, 0, 0]]


def test_an_offer_is_never_read_in_the_wrong_way():
    agent = make_agent("uniform", Problem(NUMBERS), 0)
    assert [agent.act(available=offer) for offer in ([3], [0], ["1"])] == [2, 0, 0]
    with pytest.raises(ValueError, match="1 is ambiguous"):
        agent.act(available=[1, 2])
