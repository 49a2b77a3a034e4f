"""Policies for a table: the user's models and rules, or small models fitted here."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bbw_gym.problem.policies import FunctionPolicies
from bbw_gym.problem.problem import EncodedSpace
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Matrix, Observation, bounds
from bbw_gym.support.extras import require_extra
from bbw_gym.tables.columns import category_name
from bbw_gym.tables.dataset import Encoding


class TableSpace(EncodedSpace):
    """The box around a table's rows. It knows their columns and the arms' names, but no reward."""

    def __init__(self, served: Observation, encoding: Encoding, arm_names: Sequence[str]) -> None:
        super().__init__(*bounds(served), dtype=np.float32)
        self.served, self.encoding = served, encoding
        self.arm_names = [category_name(name) for name in arm_names]

    @cached_property
    def rows(self) -> dict[bytes, int]:
        """The place of each served row."""
        return {observation.tobytes(): row for row, observation in enumerate(self.served)}

    def as_policies(self, models: Sequence[Any]) -> "TabularPolicies":
        return TabularPolicies(models, self)


class TabularPolicies(FunctionPolicies):
    """Models and rules that may answer with an arm's name.

    A model predicts a class, or a reward for each arm. One that was fitted on a DataFrame is given
    its columns back. A callable gets the observation, and returns an arm's name or its number.
    Their advice on the rows that the world serves is worked out once.
    """

    def __init__(self, functions: Sequence[Any], space: TableSpace) -> None:
        super().__init__(functions, len(space.arm_names))
        self.space = space
        checks.cells("the policies' advice", len(space.served), len(self))
        self.served_advice = self._ask_all(space.served)

    def advise(self, observations: Any) -> Indices:
        if observations is self.space.served:
            return self.served_advice
        observations = checks.array("observations", observations, "rows", "features").astype("f4")
        rows = [self.space.rows.get(observation.tobytes(), -1) for observation in observations]
        return self._ask_all(observations) if -1 in rows else self.served_advice[rows]

    def named_by(self, answers: Any) -> Any:
        names, codes = np.unique(answers, return_inverse=True)
        return np.array([self._arm(name) for name in names])[codes]

    def _ask_all(self, observations: Observation) -> Indices:
        return np.column_stack([self._ask(function, observations) for function in self.functions])

    def _ask(self, policy: Any, observations: Observation) -> Any:
        if not hasattr(policy, "predict"):
            answers = map(policy, observations.copy())  # which it may change in place
            return [self._arm(a) if isinstance(a, str) else a for a in answers]
        if not hasattr(policy, "feature_names_in_"):
            return self.predicted(policy, observations)
        what, encoding = "column, which a model needs:", self.space.encoding
        wanted = [checks.one_of(what, name, encoding.columns) for name in policy.feature_names_in_]
        return self.predicted(policy, encoding.decode(observations)[wanted])

    def _arm(self, answer: Any) -> int:
        names = self.space.arm_names
        return names.index(checks.one_of("answer from a policy:", category_name(answer), names))


def fit_models(observations: Observation, rewards: Matrix, seed: int) -> list[Any]:
    """Regressions of the rewards, from very crude to fair. Each plays its highest prediction."""
    require_extra("sklearn", "data")
    from sklearn import dummy, ensemble, linear_model, pipeline, preprocessing, tree

    models = [
        dummy.DummyRegressor(),
        *(tree.DecisionTreeRegressor(max_depth=depth, random_state=seed) for depth in (1, 2, 4, 8)),
        *(
            pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.Ridge(alpha))
            for alpha in (1.0, float(len(rewards)))
        ),
        ensemble.ExtraTreesRegressor(10, max_depth=10, max_features=0.5, random_state=seed),
    ]
    return [model.fit(observations.astype(np.float64), rewards) for model in models]
