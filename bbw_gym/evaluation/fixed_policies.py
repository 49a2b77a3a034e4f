"""What a fixed policy would have done in each row of a log, however the policy is written."""

import inspect
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bbw_gym.evaluation.overlap import Target, arm_label
from bbw_gym.evaluation.weighting import Unanswerable
from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log
from bbw_gym.problem.policies import own_copy
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Matrix
from bbw_gym.support.axis_labels import in_order


class Arm(NamedTuple):
    """A constant arm as it was typed: its name, or its index where the arms have no names."""

    text: str


class Targets:
    """Asks policies about one log. An ``inferred`` problem may lack arms that do exist."""

    def __init__(self, log: Log, problem: Problem, inferred: bool) -> None:
        self.log, self.problem, self.inferred = log, problem, inferred
        self.rows = len(log.arms)

    def of(self, policy: Any) -> Target:
        if hasattr(policy, "predict"):
            return self._of_model(policy)
        if callable(policy):
            return self._of_answers(self._asked(policy))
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
        return self._of_chances(self._checked([self._listed(policy)]))

    def uniform(self) -> Target:
        return self._of_chances(np.full((1, self.problem.arms), 1 / self.problem.arms))

    def _asked(self, policy: Callable[..., Any]) -> list[Any]:
        seen = [None] * self.rows if self.log.observations is None else self.log.observations
        questions = seen if self.log.observations is None else map(own_copy, seen)
        if "available" not in parameters_of(policy):
            return [_kept(policy(each)) for each in questions]
        offers = self.log.offers
        offers = np.ones((self.rows, self.problem.arms), bool) if offers is None else offers.copy()
        return [_kept(policy(x, available=o)) for x, o in zip(questions, offers, strict=True)]

    def _of_model(self, model: Any) -> Target:
        inputs: Any = self.log.features
        if inputs is None or not inputs.shape[1]:
            raise ValueError("a model needs the log's features; name their columns with features=")
        if hasattr(model, "feature_names_in_"):
            what, columns = "feature, which the model needs:", list(map(str, inputs.columns))
            inputs = inputs[[checks.one_of(what, n, columns) for n in model.feature_names_in_]]
        elif hasattr(model, "n_features_in_"):  # it was fitted on an array
            inputs = inputs.to_numpy()
        answers = model.predict(inputs.copy())
        if isinstance(answers, pd.DataFrame) and answers.shape[1] > 1:
            answers = in_order("a prediction", answers.T, self.problem.arm_names).T
        answers, arms = np.asarray(answers), self.problem.arms
        if answers.shape in ((self.rows,), (self.rows, 1)):
            return self._of_answers(answers.ravel().tolist())
        if answers.shape != (self.rows, arms):
            raise ValueError(
                f"a model must predict an arm, or {arms} rewards, for each of {self.rows:,} rows; "
                f"its predictions have the shape {answers.shape}"
            )
        rewards = checks.array("a model's predictions", answers, "rows", "arms")
        if self.log.offers is not None:
            rewards = np.where(self.log.offers, rewards, -np.inf)
        return self._of_arms(rewards.argmax(axis=1))

    def _of_answers(self, answers: list[Any]) -> Target:
        kinds = set(map(type, answers))
        if all(issubclass(kind, str | numbers.Real | np.bool_) for kind in kinds):
            arms = {answer: self._arm(answer) for answer in dict.fromkeys(answers)}
            return self._of_arms(np.array([arms[answer] for answer in answers]))
        return self._of_chances(self._checked([self._listed(each) for each in answers]))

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

    def _listed(self, answer: Any) -> Any:
        """An answer of any form, as a probability for each arm."""
        if isinstance(answer, np.ndarray | list | tuple):
            return answer
        pairs = answer.items() if isinstance(answer, Mapping | pd.Series) else [(answer, 1.0)]
        chances = np.zeros(self.problem.arms)
        for arm, chance in pairs:
            if checks.real("a probability", chance, 0, 1):
                chances[self._arm(arm)] += chance
        return chances

    def _checked(self, answers: Sequence[Any]) -> Matrix:
        chances, arms = checks.array("probabilities", answers, "rows", "arms"), self.problem.arms
        sums = chances.sum(axis=1)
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

    def _of_arms(self, arms: Indices) -> Target:
        if self.log.offers is not None:
            absent = ~self.log.offers[np.arange(self.rows), arms]
            for arm in arms[absent][:1].tolist():
                label, count = arm_label(self.problem, arm), np.sum(arms[absent] == arm)
                raise Unanswerable(f"{label} was not on offer in {count:,} rows where it plays it")
        plays = np.bincount(arms, minlength=self.problem.arms)
        return Target((arms == self.log.arms).astype(np.float64), plays.astype(np.float64))

    def _of_chances(self, chances: Matrix) -> Target:
        """A distribution for each row, or one for all. It is conditioned on each row's offer."""
        chances = np.broadcast_to(chances, (self.rows, self.problem.arms))
        if self.log.offers is not None:
            chances = chances * self.log.offers
            if stuck := np.sum(~chances.any(axis=1)):
                raise Unanswerable(f"none of its arms was on offer in {stuck:,} rows")
            chances /= chances.sum(axis=1, keepdims=True)
        return Target(chances[np.arange(self.rows), self.log.arms], chances.sum(axis=0))


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # some built-in functions have no signature
        return {}


def _kept(answer: Any) -> Any:
    """An answer that stays as it is, though the policy may write its next one in the same place."""
    if isinstance(answer, np.ndarray):
        return answer.item() if answer.size == 1 else answer.copy()
    return answer.copy() if isinstance(answer, list | dict) else answer
