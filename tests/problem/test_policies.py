from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Discrete

from bbw_gym import Problem
from bbw_gym.problem.fitted_models import ask_model
from bbw_gym.support import checks


def advice_of(predictions):
    model = SimpleNamespace(predict=lambda _: np.array(predictions))
    return Problem(3).as_policies([model]).advise([[0.0]])[0][0]


@pytest.mark.parametrize("predictions", [[1], [1.0], [[1.0]], [True], [[0.2, 0.7, -3]]])
def test_a_model_predicts_an_arm_or_a_reward_for_each(predictions):
    assert checks.arm(advice_of(predictions), 3) == 1


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([0.5], "must be an arm from 0 to 2"),
        ([3], "must be an arm from 0 to 2"),
        ([[0.2, 0.7]], "2 rewards for 3 arms"),
        ([[0.2, np.nan, 0.7]], "nan"),
    ],
)
def test_any_other_prediction_is_refused(predictions, message):
    with pytest.raises(ValueError, match=message):
        advice_of(predictions)


def test_a_model_of_one_feature_reads_a_discrete_observation():
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier().fit([[0], [1], [2]], [2, 0, 1])
    policies = Problem(3, observation_space=Discrete(3)).as_policies([model])
    assert policies.advise([0, 1, 2]).tolist() == [[2], [0], [1]]


def test_a_model_must_answer_for_every_row():
    with pytest.raises(ValueError, match=r"the shape \(2,\) for 1 rows"):
        advice_of([1, 2])


def test_a_model_gets_its_columns_and_its_rewards_are_matched_to_the_arms():
    model = SimpleNamespace(
        feature_names_in_=["B", "A"],
        predict=lambda frame: pd.DataFrame({"blue": frame.iloc[:, 0], "red": frame["A"]}),
    )
    rows = pd.DataFrame({"a": [1.0], "b": [2.0], "unused": [3.0]})
    assert ask_model(model, rows, 2, ("red", "blue"), str.lower).tolist() == [[1.0, 2.0]]
