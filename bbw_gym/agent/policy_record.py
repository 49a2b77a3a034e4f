"""Recognising policies that are code, which a file cannot hold.

What an agent has learned of a policy is kept under its place in the list. So the agent keeps some
observations with each policy's advice, and policies that are passed again must repeat that advice.
Their code may change freely otherwise. Only where there are no such examples is the code compared.
"""

import copy
import hashlib
import inspect
from abc import ABC, abstractmethod
from contextlib import suppress
from types import CodeType
from typing import Any

import numpy as np

from bbw_gym.agent.saving.agent_file import can_be_saved
from bbw_gym.problem import Problem
from bbw_gym.problem.policies import TablePolicies
from bbw_gym.support.arrays import Indices
from bbw_gym.support.plain_data import plain

FIRST_EXAMPLES = 32  # after these, only one that tells two policies apart for the first time
TRIES = 200  # for a policy that draws its advice at random to repeat it


class AdviceRecord(ABC):
    """Observations that some advisers have seen, each with the advice that they gave."""

    def __init__(self, advisers: int) -> None:
        self.wants_examples = advisers > 0
        self.examples: list[tuple[Any, Indices]] = []
        # For each adviser, the first one that has always given the same advice.
        self._twins = np.zeros(advisers, np.int64)

    @abstractmethod
    def _ask(self, observation: Any) -> Indices:
        """The arm that each adviser picks now."""

    @abstractmethod
    def _code(self) -> list[str]:
        """The ``code_digest`` of each adviser."""

    @abstractmethod
    def _name(self, adviser: int) -> str:
        """What errors call an adviser."""

    def consider(self, observation: Any, advice: Indices) -> None:
        """Keep an example, if it is needed and a file can hold it."""
        is_needed = len(self.examples) < FIRST_EXAMPLES or (advice != advice[self._twins]).any()
        if is_needed and can_be_saved(observation):
            self._keep(copy.deepcopy(observation), advice.copy())

    def take_over(self, saved: dict[str, Any]) -> None:
        """Keep a file's observations, with the advice that these advisers give on them.

        Without them, a process that still has the earlier advisers could record its own advice.
        """
        for observation, _ in saved["examples"]:
            with suppress(Exception):  # new advisers may read another kind of observation
                self._keep(observation, self._ask(observation))

    def _evidence(self) -> dict[str, Any]:
        return {"examples": list(self.examples), "code": None if self.examples else self._code()}

    def _difference_from(self, saved: dict[str, Any]) -> str:
        """How the advisers differ from those of a file's ``_evidence``, if they do."""
        if (
            saved["code"] is not None
            and (differs := np.not_equal(saved["code"], self._code())).any()
        ):
            return f"{self._name(int(differs.argmax()))} has other code"
        for observation, advice in saved["examples"]:
            try:
                difference = self._difference(observation, advice)
            except Exception as error:
                return f"on an earlier observation they raise {error!r}"
            if difference:
                return difference
        return ""

    def _keep(self, observation: Any, advice: Indices) -> None:
        self.examples.append((observation, advice))
        pairs = self._twins * (advice.max() + 1) + advice
        _, firsts, groups = np.unique(pairs, return_index=True, return_inverse=True)
        self._twins = firsts[groups]
        self.wants_examples = len(self.examples) < FIRST_EXAMPLES or len(firsts) < len(advice)

    def _difference(self, observation: Any, advice: Indices) -> str:
        differs = np.ones(len(advice), bool)
        for _ in range(TRIES):
            now = self._ask(observation)
            if not (differs := differs & (now != advice)).any():
                return ""
        adviser = int(differs.argmax())
        return (
            f"{self._name(adviser)} advised arm {advice[adviser]} on an earlier observation, and "
            f"now advises arm {now[adviser]}"
        )


class PolicyRecord(AdviceRecord):
    """The record of a problem's policies. It stays empty unless they are code."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.is_code = not isinstance(problem.policies, TablePolicies | None)
        super().__init__(problem.policy_count if self.is_code else 0)

    def as_saved(self) -> dict[str, Any] | None:
        return self._evidence() if self.is_code else None

    def resume(self, saved: dict[str, Any] | None, source: str) -> None:
        """Take over a file's examples, or refuse the policies. Earlier releases saved none."""
        if saved is None or not self.is_code:
            return
        if difference := self._difference_from(saved):
            raise _refusal(source, difference)
        for observation, advice in saved["examples"]:
            self._keep(observation, advice)

    def _ask(self, observation: Any) -> Indices:
        advice: Indices = self.problem.advice_table([observation])[0]
        return advice

    def _name(self, adviser: int) -> str:
        return f"policy {adviser}"

    def _code(self) -> list[str]:
        policies = self.problem.policies
        each = getattr(policies, "functions", [policies] * self.problem.policy_count)
        return list(map(code_digest, each))


def code_digest(code: Any) -> str:
    """A short text that stands for a function's code, or for the name of anything else."""
    return hashlib.sha256(ascii(_outline(code)).encode()).hexdigest()[:16]


def _outline(policy: Any) -> Any:
    """A policy's name and, for a function, its instructions and the plain values that it holds."""
    if isinstance(policy, CodeType):
        return policy.co_code, policy.co_names, [_outline(each) for each in policy.co_consts]
    if not inspect.isfunction(policy):
        return plain(policy)
    held = []
    for cell in policy.__closure__ or ():
        with suppress(ValueError):  # the cell is empty
            if isinstance(cell.cell_contents, int | float | str | np.generic):
                held.append(plain(cell.cell_contents))
    return plain(policy), _outline(policy.__code__), held


def _refusal(source: str, difference: str) -> ValueError:
    return ValueError(
        f"these are not the policies that the agent in {source} has learned of: {difference}. Pass "
        "the same ones in the same order. If they were changed on purpose, and each is to keep "
        "the standing of the one in its place, pass check_policies=False"
    )
