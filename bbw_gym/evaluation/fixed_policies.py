"""What a fixed policy would have done in each row of a log, however the policy is written."""

import inspect
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bbw_gym.evaluation.overlap import PolicyChoices
from bbw_gym.evaluation.tally import Tally
from bbw_gym.evaluation.weighting import Unanswerable
from bbw_gym.problem import Problem
from bbw_gym.problem.arm_reader import ArmReader, UnknownArmError
from bbw_gym.problem.fitted_models import ask_model
from bbw_gym.problem.log import Log
from bbw_gym.problem.policies import safe_copy
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Matrix, Vector

REPEATED_ROWS = 10_000  # about how often a policy is asked, to see whether it draws at random
BATCH = 250_000  # how many probabilities in lists are held at a time
TOLERANCE = 1e-4  # of a sum of probabilities

_BY_ARM = Mapping, pd.Series


class Arm(NamedTuple):
    """A constant arm as it was typed: its name, or its index where the arms have no names."""

    text: str


class FixedPolicies:
    """Asks fixed policies about one log. An ``inferred`` problem has only the log's own arms."""

    def __init__(self, log: Log, problem: Problem, inferred: bool, numbers_are: str = "") -> None:
        self.log, self.problem, self.inferred = log, problem, inferred
        self.rows, self.numbers_are = len(log.arms), numbers_are

    def of(self, policy: Any, predictions: Matrix | None = None) -> PolicyChoices:
        """``predictions`` are a model's rewards (rows x arms), if there is a model."""
        reader = ArmReader.for_policy(policy, self.problem.arms, self.problem.arm_names)
        reader.numbers_are = reader.numbers_are or self.numbers_are
        try:
            self._ask(policy, reader, tally := Tally(self.log, self.problem, predictions))
            return tally.choices()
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

    def _ask(self, policy: Any, reader: ArmReader, tally: Tally) -> None:
        if hasattr(policy, "predict"):
            self._ask_model(policy, reader, tally)
        elif callable(policy):
            self._add_answers(self._answers(policy), reader, tally)
        else:
            self._add_constant(policy, reader, tally)

    def _add_constant(self, policy: Any, reader: ArmReader, tally: Tally) -> None:
        if isinstance(policy, Arm) and not reader.names:
            known = np.unique(self.log.arms) if self.inferred else range(reader.arms)
            policy = int(checks.one_of("arm", policy.text, map(str, known)))
        policy = policy.text if isinstance(policy, Arm) else policy
        if isinstance(policy, str | numbers.Integral):
            tally.add_arms(np.repeat(reader.read([policy]), self.rows))
        elif not np.iterable(policy):
            raise TypeError(
                f"{policy!r} is no policy, model, arm or agent. Give a distribution under a "
                'label, as {"even": [0.5, 0.5]}'
            )
        elif isinstance(policy, np.ndarray | list | tuple):
            tally.add_constant(self._normalised([policy])[0])
        else:
            _, arms, chances = _entries({0: policy}, reader)
            tally.add_constant(np.bincount(arms, chances, self.problem.arms).astype(np.float64))

    def uniform(self) -> PolicyChoices:
        tally = Tally(self.log, self.problem, None)
        tally.add_constant(np.full(self.problem.arms, 1 / self.problem.arms))
        return tally.choices()

    def _answers(self, policy: Callable[..., Any]) -> Iterator[Any]:
        observations, offers = self.log.observations, self.log.offers
        inputs = [None] * self.rows if observations is None else map(safe_copy, observations)
        if "available" not in parameters_of(policy):
            return (_copied(policy(each)) for each in inputs)
        every_arm = np.ones(self.problem.arms, bool)
        return (
            _copied(policy(each, available=(every_arm if offers is None else offers[row]).copy()))
            for row, each in enumerate(inputs)
        )

    def _ask_model(self, model: Any, reader: ArmReader, tally: Tally) -> None:
        inputs: Any = self.log.features
        if inputs is None or not inputs.shape[1]:
            raise ValueError("a model needs the log's features; name their columns with features=")
        answers = ask_model(model, inputs, self.problem.arms, self.problem.arm_names)
        if answers.ndim == 1:
            self._add_answers(answers.tolist(), reader, tally)
        elif self.log.offers is None:
            tally.add_arms(answers.argmax(axis=1))
        else:
            tally.add_arms(np.where(self.log.offers[:], answers, -np.inf).argmax(axis=1))

    def _add_answers(self, answers: Iterable[Any], reader: ArmReader, tally: Tally) -> None:
        """Lists are added a batch at a time. The arms in other answers are read all together."""
        lists: dict[int, Any] = {}
        others: dict[int, Any] = {}
        for row, answer in enumerate(answers):
            (lists if isinstance(answer, np.ndarray | list | tuple) else others)[row] = answer
            if lists and (len(lists) * self.problem.arms >= BATCH or row == self.rows - 1):
                tally.add_table(np.array(list(lists)), self._normalised(list(lists.values())))
                lists.clear()
        kinds = set(map(type, others.values()))
        are_arms = all(issubclass(kind, str | numbers.Real | np.bool_) for kind in kinds)
        if are_arms and len(others) == self.rows:
            arms = _arms_by_answer(others.values(), reader)
            tally.add_arms(np.array([arms[answer] for answer in others.values()]))
        elif others:
            tally.add_entries(*_entries(others, reader))

    def _normalised(self, lists: Sequence[Any]) -> Matrix:
        """Lists of a probability for each arm, checked."""
        chances = checks.array("probabilities", lists, "rows", "arms")
        sums, arms = chances.sum(axis=1), self.problem.arms
        for row in np.flatnonzero((chances < 0).any(axis=1) | (np.abs(sums - 1) > TOLERANCE)):
            raise _no_distribution(chances[row])
        if chances.shape[1] < arms or (chances.shape[1] > arms and not self.inferred):
            raise ValueError(
                f"there are {chances.shape[1]} probabilities for {arms} arms. Actions count from "
                "0, so if the log's are labels, list those as arms="
            )
        if chances.shape[1] > arms and (chances[:, arms:].any() or self.problem.arm_names):
            raise Unanswerable(f"the log never took some of its {chances.shape[1]} arms")
        normalised: Matrix = chances[:, :arms] / sums[:, None]
        return normalised


def _entries(answers: dict[int, Any], reader: ArmReader) -> tuple[Indices, Indices, Vector]:
    """The row, the arm and the value of each probability above 0, in arms and mappings by row."""
    rows, keys, values = [], [], []
    for row, answer in answers.items():
        for key, chance in answer.items() if isinstance(answer, _BY_ARM) else [(answer, 1.0)]:
            if chance := checks.real("a probability", chance, 0, 1):
                rows.append(row)
                keys.append(key)
                values.append(chance)
    arm_of, places, chances = _arms_by_answer(keys, reader), np.array(rows, int), np.array(values)
    sums = np.bincount(places, chances, max(answers) + 1)
    for row in np.array(list(answers))[np.abs(sums[list(answers)] - 1) > TOLERANCE]:
        raise _no_distribution(chances[places == row])
    return places, np.array([arm_of[key] for key in keys]), chances / sums[places]


def _no_distribution(chances: Vector) -> ValueError:
    shown = chances[:20].tolist()
    return ValueError(f"probabilities must be from 0 up and sum to 1, unlike {shown}")


def _arms_by_answer(answers: Iterable[Any], reader: ArmReader) -> dict[Any, int]:
    different = list(dict.fromkeys(answers))
    return dict(zip(different, reader.read(different), strict=True))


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
