"""Policy classes: ways to turn an observation into an arm."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from bbw_gym.problem.arm_reader import ArmReader
from bbw_gym.problem.fitted_models import ask_model
from bbw_gym.problem.input_checks import dense
from bbw_gym.problem.one_hot_rows import OneHotRows, compact
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, narrowed
from bbw_gym.support.axis_labels import matched


class Policies(ABC):
    """A finite class of policies, each a function from the observation to an arm.

    For a class of your own, inherit from this one and write ``__len__`` and ``advise``.
    """

    may_change_observations = True  # if so, ``advise`` is handed a copy of them

    @abstractmethod
    def __len__(self) -> int:
        """The number of policies."""

    @abstractmethod
    def advise(self, observations: Sequence[Any]) -> Any:
        """The arm that each policy picks for each observation: observations x policies."""


class TablePolicies(Policies):
    """Policies that are given as a table of arms.

    An observation that is not among the contexts gets the advice of the nearest one.

    Args:
        table: The arms, with a row for each policy and a column for each context.
        contexts: The observations that the columns stand for, with a row of features for each.

    Examples:
        >>> policies = TablePolicies([[0, 1], [1, 1]], contexts=[[0.0], [1.0]])
        >>> policies.advise([[0.0], [0.9]]).tolist()
        [[0, 1], [1, 1]]
    """

    may_change_observations = False

    def __init__(self, table: Any, contexts: Any) -> None:
        if not isinstance(contexts, OneHotRows):
            contexts, table = matched(contexts=(contexts, 0), policies=(table, 1))
            contexts = narrowed(checks.array("contexts", dense(contexts), "contexts", "features"))
        self.table = checks.arm_table("policies", table, checks.MAX_ARMS, "policies", "contexts")
        self.contexts = compact(contexts)
        if self.table.shape[1] != len(self.contexts):
            raise ValueError(
                f"policies has {self.table.shape[1]} columns, "
                f"but needs one for each of the {len(self.contexts)} contexts"
            )
        self._rows: dict[bytes, int] = {}
        for row, context in enumerate(() if isinstance(self.contexts, OneHotRows) else contexts):
            first = self._rows.setdefault(context.tobytes(), row)
            if not np.array_equal(self.table[:, first], self.table[:, row]):
                raise ValueError(
                    f"contexts {first} and {row} have the same features, "
                    "so a policy cannot give them different arms"
                )

    def __len__(self) -> int:
        return len(self.table)

    def advise(self, observations: Sequence[Any]) -> Indices:
        if isinstance(observations, OneHotRows) and observations.shape == self.contexts.shape:
            return self.table.T.copy()
        return self.table.T[[self._row(observation) for observation in observations]]

    def advice_at(self, observation: Any) -> Indices:
        """Return each policy's arm for one observation."""
        advice: Indices = self.table[:, self._row(observation)].copy()
        return advice

    def _row(self, observation: Any) -> int:
        context = np.asarray(dense(observation), self.contexts.dtype).ravel()
        if (row := self._rows.get(context.tobytes())) is not None:
            return row
        if context.shape != self.contexts.shape[1:] or not np.isfinite(context).all():
            raise ValueError(
                f"an observation must be {self.contexts.shape[1]} finite numbers, "
                f"not {observation!r}"
            )
        if isinstance(self.contexts, OneHotRows):
            return int(context.argmax())
        return int(np.linalg.norm(self.contexts - context, axis=1).argmin())


class FunctionPolicies(Policies):
    """Policies given as callables ``observation -> arm``, or as models with ``predict``.

    A model predicts an arm, or a reward for each arm. ``columns`` names an observation's entries.
    """

    may_change_observations = False

    def __init__(
        self,
        functions: Sequence[Any],
        arms: int,
        arm_names: Sequence[str] = (),
        columns: Sequence[str] = (),
    ) -> None:
        if not is_code(functions):
            raise ValueError(
                "policies must be a list of callables or fitted models; "
                "wrap a table of arms as TablePolicies(table, contexts)"
            )
        self.functions, self.arms, self.columns = tuple(functions), arms, list(columns)
        self.arm_names = tuple(arm_names)
        self.readers = [ArmReader.for_policy(each, arms, self.arm_names) for each in functions]

    def __len__(self) -> int:
        return len(self.functions)

    def advise(self, observations: Sequence[Any]) -> Any:
        pairs = zip(self.functions, self.readers, strict=True)
        return np.transpose([self._ask(policy, reader, observations) for policy, reader in pairs])

    def _ask(self, policy: Any, reader: ArmReader, observations: Any) -> Any:
        if not hasattr(policy, "predict"):
            return reader.read(policy(safe_copy(observation)) for observation in observations)
        if hasattr(observations[0], "toarray"):
            observations = [each.toarray().ravel() for each in observations]
        inputs: Any = np.asarray(observations)
        if self.columns and hasattr(policy, "feature_names_in_"):
            import pandas as pd  # which is slow to import

            inputs = pd.DataFrame(inputs, columns=self.columns)
        if (answers := ask_model(policy, inputs, self.arms, self.arm_names)).ndim == 2:
            return answers.argmax(axis=1)
        return reader.read(answers)


def safe_copy(observation: Any) -> Any:
    """A copy to hand to a user's policy, which may change its argument in place."""
    return observation.copy() if type(observation) is np.ndarray else copy.deepcopy(observation)


def is_code(policies: Any) -> bool:
    """Whether these are callables or models, rather than a table."""
    return (
        isinstance(policies, Sequence)
        and len(policies) > 0
        and all(callable(each) or hasattr(each, "predict") for each in policies)
    )
