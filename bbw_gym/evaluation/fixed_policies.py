"""What a fixed policy would have done in each row of a log, however the policy is written."""

import inspect
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bbw_gym.evaluation.overlap import PolicyChoices, arm_label
from bbw_gym.evaluation.weighting import Unanswerable
from bbw_gym.problem import Problem
from bbw_gym.problem.fitted_models import ask_model
from bbw_gym.problem.log import Log
from bbw_gym.problem.policies import safe_copy
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Matrix


class Arm(NamedTuple):
    """A constant arm as it was typed: its name, or its index where the arms have no names."""

    text: str


class FixedPolicies:
    """Asks fixed policies about one log. An ``inferred`` problem has only the log's own arms."""

    def __init__(self, log: Log, problem: Problem, inferred: bool) -> None:
        self.log, self.problem, self.inferred = log, problem, inferred
        self.rows = len(log.arms)

    def of(self, policy: Any) -> PolicyChoices:
        if hasattr(policy, "predict"):
            return self._of_model(policy)
        if callable(policy):
            return self._of_answers(self._answers(policy))
        if isinstance(policy, Arm):
            is_index = policy.text.isdecimal() and not self.problem.arm_names
            policy = int(policy.text) if is_index else policy.text
        if isinstance(policy, str | numbers.Integral):
            return self._of_arms(np.full(self.rows, self._arm(policy)))
        if not np.iterable(policy):
            raise TypeError(
                f"{policy!r} is no policy, model, arm or agent. Give a distribution under a "
                'label, as {"even": [0.5, 0.5]}'
            )
        return self._of_chances(self._normalised([policy]))

    def uniform(self) -> PolicyChoices:
        return self._of_chances(np.full((1, self.problem.arms), 1 / self.problem.arms))

    def _answers(self, policy: Callable[..., Any]) -> list[Any]:
        observations = self.log.observations
        inputs = [None] * self.rows if observations is None else map(safe_copy, observations)
        if "available" not in parameters_of(policy):
            return [_copied(policy(each)) for each in inputs]
        offers = self.log.offers
        offers = np.ones((self.rows, self.problem.arms), bool) if offers is None else offers.copy()
        return [_copied(policy(x, available=o)) for x, o in zip(inputs, offers, strict=True)]

    def _of_model(self, model: Any) -> PolicyChoices:
        inputs: Any = self.log.features
        if inputs is None or not inputs.shape[1]:
            raise ValueError("a model needs the log's features; name their columns with features=")
        answers = ask_model(model, inputs, self.problem.arms, self.problem.arm_names)
        if answers.ndim == 1:
            return self._of_answers(answers.tolist())
        if self.log.offers is not None:
            answers = np.where(self.log.offers, answers, -np.inf)
        return self._of_arms(answers.argmax(axis=1))

    def _of_answers(self, answers: list[Any]) -> PolicyChoices:
        kinds = set(map(type, answers))
        if all(issubclass(kind, str | numbers.Real | np.bool_) for kind in kinds):
            arms = {answer: self._arm(answer) for answer in dict.fromkeys(answers)}
            return self._of_arms(np.array([arms[answer] for answer in answers]))
        return self._of_chances(self._normalised(answers))

    def _arm(self, answer: Any) -> int:
        names, arms = self.problem.arm_names, self.problem.arms
        if isinstance(answer, str) and names:
            if self.inferred and answer not in names:
                raise Unanswerable(f"the log never took an arm called {str(answer)!r}")
            return names.index(checks.one_of("arm", answer, names))
        answer = int(answer) if isinstance(answer, bool | np.bool_) else answer
        if self.inferred and checks.whole("an arm", answer, 0) >= arms:
            raise Unanswerable(f"the log never took arm {int(answer)}")
        return checks.whole("an arm", answer, 0, arms - 1)

    def _as_chances(self, answer: Any) -> Any:
        """An answer of any form, as a probability for each arm."""
        if isinstance(answer, np.ndarray | list | tuple):
            return answer
        pairs = answer.items() if isinstance(answer, Mapping | pd.Series) else [(answer, 1.0)]
        chances = np.zeros(self.problem.arms)
        for arm, chance in pairs:
            if checks.real("a probability", chance, 0, 1):
                chances[self._arm(arm)] += chance
        return chances

    def _normalised(self, answers: Sequence[Any]) -> Matrix:
        chances = checks.array("probabilities", [*map(self._as_chances, answers)], "rows", "arms")
        sums, arms = chances.sum(axis=1), self.problem.arms
        for row in np.flatnonzero((chances < 0).any(axis=1) | (np.abs(sums - 1) > 1e-4)):
            raise ValueError(
                f"probabilities must be from 0 up and sum to 1, unlike {chances[row][:20].tolist()}"
            )
        if chances.shape[1] < arms or (chances.shape[1] > arms and not self.inferred):
            raise ValueError(f"there are {chances.shape[1]} probabilities for {arms} arms")
        if chances.shape[1] > arms and (chances[:, arms:].any() or self.problem.arm_names):
            raise Unanswerable(f"the log never took some of its {chances.shape[1]} arms")
        normalised: Matrix = chances[:, :arms] / sums[:, None]
        return normalised

    def _of_arms(self, arms: Indices) -> PolicyChoices:
        if self.log.offers is not None:
            absent = ~self.log.offers[np.arange(self.rows), arms]
            for arm in arms[absent][:1].tolist():
                label, count = arm_label(self.problem, arm), np.sum(arms[absent] == arm)
                raise Unanswerable(f"{label} was not on offer in {count:,} rows where it plays it")
        plays = np.bincount(arms, minlength=self.problem.arms)
        return PolicyChoices((arms == self.log.arms).astype(np.float64), plays.astype(np.float64))

    def _of_chances(self, chances: Matrix) -> PolicyChoices:
        """A distribution for each row, or one for all. It is conditioned on each row's offer."""
        chances = np.broadcast_to(chances, (self.rows, self.problem.arms))
        if self.log.offers is not None:
            chances = chances * self.log.offers
            if without_arm := np.sum(~chances.any(axis=1)):
                raise Unanswerable(f"none of its arms was on offer in {without_arm:,} rows")
            chances /= chances.sum(axis=1, keepdims=True)
        return PolicyChoices(chances[np.arange(self.rows), self.log.arms], chances.sum(axis=0))


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # some built-in functions have no signature
        return {}


def _copied(answer: Any) -> Any:
    """A copy of an answer, since a policy may reuse its array or list for the next one."""
    if isinstance(answer, np.ndarray):
        return answer.item() if answer.size == 1 else answer.copy()
    return answer.copy() if isinstance(answer, list | dict) else answer
