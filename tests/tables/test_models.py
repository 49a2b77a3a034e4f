import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from sklearn import base, compose, pipeline, preprocessing, tree

import bbw_gym

ROWS = 120
FRAME = pd.DataFrame(
    {
        "id": np.arange(ROWS) + 2**40,
        "count": np.arange(ROWS) % 7,
        "member": np.arange(ROWS) % 3 == 0,
        "fine": 1 + np.arange(ROWS) / 2**12 + 1 / 2**30,
        "gappy": [np.nan, 1.5, 2.5] * 40,
        "town": [np.nan, "a  b", *(f"town {i}" for i in range(ROWS - 2))],
        "kind": ["x", "y", "y"] * 40,
    }
)
COLUMNS = FRAME.drop(columns="kind")


class Recorder:
    feature_names_in_ = COLUMNS.columns[::-1]

    def predict(self, frame):
        self.seen = frame
        return ["x"] * len(frame)


def world_from(data, **keywords):
    return gym.make("BBW-Dataset-v0", data=data, label="kind", **keywords).unwrapped


@pytest.mark.parametrize("source", ["frame", "t.csv", "german.csv", "t.parquet"])
def test_a_model_gets_the_columns_and_types_of_the_source(tmp_path, source):
    (tmp_path / "t.csv").write_text(FRAME.to_csv(index=False, lineterminator="\n") + "\n\n")
    FRAME.to_csv(tmp_path / "german.csv", sep=";", decimal=",", index=False)
    FRAME.to_parquet(tmp_path / "t.parquet")
    policy, specialist = Recorder(), Recorder()
    data = FRAME if source == "frame" else tmp_path / source
    world = world_from(data, ignore="id", policies=[policy, lambda x: 0])
    world.problem.as_policies([specialist])
    for model in (policy, specialist):
        seen = model.seen.reset_index(drop=True).fillna(np.nan)
        pd.testing.assert_frame_equal(seen, COLUMNS.iloc[:, ::-1], rtol=1e-14, atol=0)


class Pick(base.BaseEstimator):
    def fit(self, frame, target):
        return self

    def transform(self, frame):
        return frame[["member"]]


def test_pipelines_of_own_steps_and_models_of_arrays_get_the_columns_too():
    own = pipeline.make_pipeline(Pick(), tree.DecisionTreeClassifier()).fit(COLUMNS, FRAME["kind"])
    bare = tree.DecisionTreeClassifier().fit(FRAME[["gappy"]].to_numpy(), FRAME["kind"])
    world = world_from(FRAME, ignore=list(COLUMNS.columns.drop("gappy")), policies=[own, bare])
    assert world.advice.tolist() == [[0, 0], [1, 1], [1, 1]] * 40


def test_rows_that_only_a_model_tells_apart():
    frame = FRAME[["town", "kind"]].fillna("nowhere").assign(size=1)
    towns = compose.make_column_transformer((preprocessing.OneHotEncoder(), ["town"]))
    model = pipeline.make_pipeline(towns, tree.DecisionTreeClassifier())
    model.fit(frame[["town"]], frame["kind"])
    world = world_from(frame, policies=[lambda x: 0, model])
    assert world.feature_names == ["size", "advice of policy 1"]
    assert [world.problem.advice(x)[1] for x in world.instance.observations] == [0, 1, 1] * 40
    with pytest.raises(ValueError, match="they have the same observation"):
        bbw_gym.make_agent("bobw", world_from(frame).problem, specialists=[model])


def test_a_new_row_reaches_a_model_with_the_tables_types(tmp_path):
    columns = FRAME[["count", "member", "gappy"]]
    columns.assign(kind=FRAME["kind"]).to_csv(tmp_path / "t.csv", index=False)
    model = Recorder()
    model.feature_names_in_ = columns.columns
    world_from(tmp_path / "t.csv", policies=[model, lambda x: 0]).problem.advice([9, 0, 1, 2, 1])
    expected = pd.DataFrame({"count": [9], "member": [True], "gappy": [np.nan]})
    pd.testing.assert_frame_equal(model.seen, expected)
