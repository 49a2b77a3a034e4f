"""What a fixed policy would have done in each row of a log, however the policy is written."""

import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bbw_gym.evaluation.overlap import PolicyChoices, arm_label
from bbw_gym.evaluation.weighting import Unanswerable
from bbw_gym.problem import Problem
from bbw_gym.problem.arm_reader import ArmReader, UnknownArmError
from bbw_gym.problem.fitted_models import ask_model
from bbw_gym.problem.log import Log
from bbw_gym.problem.policies import safe_copy
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Matrix

REPEATED_ROWS = 10_000  # about how often a policy is asked, to see whether it draws at random


class Arm(NamedTuple):
    """A constant arm as it was typed: its name, or its index where the arms have no names."""

    text: str


class FixedPolicies:
    """Asks fixed policies about one log. An ``inferred`` problem has only the log's own arms."""

    def __init__(self, log: Log, problem: Problem, inferred: bool, numbers_are: str = "") -> None:
        self.log, self.problem, self.inferred = log, problem, inferred
        self.rows, self.numbers_are = len(log.arms), numbers_are

    def of(self, policy: Any) -> PolicyChoices:
        reader = ArmReader.for_policy(policy, self.problem.arms, self.problem.arm_names)
        reader.numbers_are = reader.numbers_are or self.numbers_are
        try:
            return self._of(policy, reader)
        except UnknownArmError as error:
            is_code = callable(policy) or hasattr(policy, "predict")
            if self.inferred and is_code:
                raise Unanswerable(f"the log never took an arm that it plays ({error})") from None
            if self.inferred and isinstance(policy, numbers.Integral) and not reader.names:
                raise Unanswerable(f"the log never took arm {policy}") from None
            raise ValueError(str(error)) from None

    def draws_at_random(self, policy: Any) -> bool:
        """Whether a policy plays different arms when it is asked again about the same row."""
        times = 2 + REPEATED_ROWS // self.rows
        again = FixedPolicies(
            self.log.repeated(times), self.problem, self.inferred, self.numbers_are
        )
        return bool(np.ptp(again.of(policy).chances.reshape(-1, times), axis=1).max() > 1e-9)

    def _of(self, policy: Any, reader: ArmReader) -> PolicyChoices:
        if hasattr(policy, "predict"):
            return self._of_model(policy, reader)
        if callable(policy):
            return self._of_answers(self._answers(policy), reader)
        if isinstance(policy, Arm) and not reader.names:
            known = np.unique(self.log.arms) if self.inferred else range(reader.arms)
            policy = int(checks.one_of("arm", policy.text, map(str, known)))
        policy = policy.text if isinstance(policy, Arm) else policy
        if isinstance(policy, str | numbers.Integral):
            return self._of_arms(np.repeat(reader.read([policy]), self.rows))
        if not np.iterable(policy):
            raise TypeError(
                f"{policy!r} is no policy, model, arm or agent. Give a distribution under a "
                'label, as {"even": [0.5, 0.5]}'
            )
        return self._of_chances(self._normalised([policy], reader))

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

    def _of_model(self, model: Any, reader: ArmReader) -> PolicyChoices:
        inputs: Any = self.log.features
        if inputs is None or not inputs.shape[1]:
            raise ValueError("a model needs the log's features; name their columns with features=")
        answers = ask_model(model, inputs, self.problem.arms, self.problem.arm_names)
        if answers.ndim == 1:
            return self._of_answers(answers.tolist(), reader)
        if self.log.offers is not None:
            answers = np.where(self.log.offers, answers, -np.inf)
        return self._of_arms(answers.argmax(axis=1))

    def _of_answers(self, answers: list[Any], reader: ArmReader) -> PolicyChoices:
        kinds = set(map(type, answers))
        if all(issubclass(kind, str | numbers.Real | np.bool_) for kind in kinds):
            arms = _arms_by_answer(answers, reader)
            return self._of_arms(np.array([arms[answer] for answer in answers]))
        return self._of_chances(self._normalised(answers, reader))

    def _normalised(self, answers: Sequence[Any], reader: ArmReader) -> Matrix:
        """Answers of any form, as rows of a probability for each arm."""
        rows = list(map(_list_or_dict, answers))
        arm_of = _arms_by_answer((k for row in rows if isinstance(row, dict) for k in row), reader)
        for place, row in enumerate(rows):
            if isinstance(row, dict):
                arms_given = np.array([arm_of[key] for key in row], np.int64)
                rows[place] = np.bincount(arms_given, list(row.values()), self.problem.arms)
        chances = checks.array("probabilities", rows, "rows", "arms")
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
        plays = np.bincount(arms, self.log.sizes, self.problem.arms)
        chances = (arms == self.log.arms).astype(np.float64)
        return PolicyChoices(chances, plays.astype(np.float64), arms)

    def _of_chances(self, chances: Matrix) -> PolicyChoices:
        """A distribution for each row, or one for all. It is conditioned on each row's offer."""
        chances = np.broadcast_to(chances, (self.rows, self.problem.arms))
        if self.log.offers is not None:
            chances = chances * self.log.offers
            if without_arm := np.sum(~chances.any(axis=1)):
                raise Unanswerable(f"none of its arms was on offer in {without_arm:,} rows")
            chances /= chances.sum(axis=1, keepdims=True)
        plays = np.einsum("r,ra->a", self.log.sizes, chances)
        return PolicyChoices(chances[np.arange(self.rows), self.log.arms], plays, chances)


def _arms_by_answer(answers: Iterable[Any], reader: ArmReader) -> dict[Any, int]:
    different = list(dict.fromkeys(answers))
    return dict(zip(different, reader.read(different), strict=True))


def _list_or_dict(answer: Any) -> Any:
    """A list as it is, and any other answer as its probabilities above 0 by arm."""
    if isinstance(answer, np.ndarray | list | tuple):
        return answer
    pairs = answer.items() if isinstance(answer, Mapping | pd.Series) else [(answer, 1.0)]
    return {arm: chance for arm, chance in pairs if checks.real("a probability", chance, 0, 1)}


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
