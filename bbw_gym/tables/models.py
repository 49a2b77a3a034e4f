"""Policies for a table: the user's models and rules, or small models fitted here."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bbw_gym.problem.policies import FunctionPolicies
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Matrix, Observation
from bbw_gym.support.extras import require_extra
from bbw_gym.tables.columns import category_name
from bbw_gym.tables.dataset import Encoding


class TabularPolicies(FunctionPolicies):
    """Models and rules that may answer with an arm's name.

    A model predicts a class, or a reward for each arm. One that was fitted on a DataFrame is given
    its columns back. A callable gets the observation, and returns an arm's name or its number.
    Their advice on the rows that the world serves is worked out once.
    """

    def __init__(
        self,
        functions: Sequence[Any],
        encoding: Encoding,
        arm_names: Sequence[str],
        served: Observation,
    ) -> None:
        super().__init__(functions)
        self.encoding, self.served = encoding, served
        self.arm_names = [category_name(name) for name in arm_names]
        checks.cells("the policies' advice", len(served), len(self))
        self.served_advice = self._ask_all(served)

    @cached_property
    def _rows(self) -> dict[bytes, int]:
        return {observation.tobytes(): row for row, observation in enumerate(self.served)}

    def advise(self, observations: Any) -> Indices:
        if observations is self.served:
            return self.served_advice
        observations = checks.array("observations", observations, "rows", "features").astype("f4")
        rows = [self._rows.get(observation.tobytes(), -1) for observation in observations]
        return self._ask_all(observations) if -1 in rows else self.served_advice[rows]

    def _ask_all(self, observations: Observation) -> Indices:
        return np.column_stack([self._ask(function, observations) for function in self.functions])

    def _ask(self, policy: Any, observations: Observation) -> Any:
        if not hasattr(policy, "predict"):
            return [self._arm(a) if isinstance(a, str) else a for a in map(policy, observations)]
        inputs: Any = observations
        if hasattr(policy, "feature_names_in_"):
            what, columns = "column, which a model needs:", self.encoding.columns
            wanted = [checks.one_of(what, name, columns) for name in policy.feature_names_in_]
            inputs = self.encoding.decode(observations)[wanted]
        predictions = np.asarray(policy.predict(inputs))
        if predictions.shape[1:] == (len(self.arm_names),):
            return predictions.argmax(axis=1)
        answers, codes = np.unique(predictions.ravel(), return_inverse=True)
        return np.array([self._arm(answer) for answer in answers])[codes]

    def _arm(self, answer: Any) -> int:
        name = checks.one_of("answer from a policy:", category_name(answer), self.arm_names)
        return self.arm_names.index(name)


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
