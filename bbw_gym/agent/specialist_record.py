"""Saving and recognising specialists that are code, which a file cannot hold.

The state of a specialist that is an algorithm is part of the agent's, and so is in the file. Any
other is a *model*, of which the file holds nothing. A model is recognised by its advice, as a
policy is, and one that learns is refused.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from bbw_gym.agent.policy_record import AdviceRecord
from bbw_gym.support.arrays import Indices


class Model(Protocol):
    """A specialist that advises from outside the agent's algorithm."""

    name: str
    learns: bool
    code: str  # its ``code_digest``

    def ask(self, observation: Any) -> int:
        """The arm that it advises."""


class SpecialistRecord(AdviceRecord):
    """What a file keeps of an agent's specialists, besides the state of their algorithms.

    Attributes:
        kinds: What a file lists in place of each: its name, or else a text in angle brackets.
        settings: The parameters of each that is an algorithm, as text.
        seed: The agent's seed from which they were built, so that they can be built alike again.
        replacements: How often the file's specialists were replaced on purpose.
    """

    def __init__(
        self, kinds: list[str], settings: list[str], models: Sequence[Model], seed: int
    ) -> None:
        super().__init__(len(models))
        self.kinds, self.settings, self.models, self.seed = kinds, settings, list(models), seed
        self.replacements = 0

    def as_saved(self) -> dict[str, Any]:
        for model in self.models:
            if model.learns:
                raise ValueError(
                    f"the agent cannot be saved: the specialist {model.name} learns in its update, "
                    "and a file cannot hold what it learns. Leave its update empty, or "
                    "write it as an algorithm with choose and learn, whose state is saved. An "
                    "agent in memory can also be pickled"
                )
        kept = {"settings": self.settings, "seed": self.seed, "replacements": self.replacements}
        return kept | self._evidence()

    def resume(
        self, saved: dict[str, Any], source: str, accepted: "SpecialistRecord | None" = None
    ) -> None:
        """Take over a file's examples, or refuse the specialists.

        ``accepted`` is this process's record from earlier in the same file. Specialists that have
        matched some examples are not asked again until another process replaces the file's.
        """
        self.replacements = saved["replacements"]
        is_known = accepted and accepted.examples and accepted.replacements == self.replacements
        if not is_known and (
            difference := self._other_settings(saved) or self._difference_from(saved)
        ):
            raise ValueError(
                f"these are not the specialists that the agent in {source} has learned of: "
                f"{difference}. Pass the same ones in the same order. If they were changed on "
                "purpose, and each is to keep the standing of the one in its place, pass "
                "check_specialists=False"
            )
        for observation, advice in saved["examples"]:
            self._keep(observation, advice)

    def replace(self, saved: dict[str, Any]) -> None:
        """Take the place of a file's specialists, whose observations now get these ones' advice."""
        self.replacements = saved["replacements"] + 1
        self.take_over(saved)

    def _other_settings(self, saved: dict[str, Any]) -> str:
        for place, (old, new) in enumerate(zip(saved["settings"], self.settings, strict=True)):
            if old != new:
                return f"specialist {place} had the parameters {old}, and now has {new}"
        return ""

    def _ask(self, observation: Any) -> Indices:
        return np.array([model.ask(observation) for model in self.models], np.int64)

    def _code(self) -> list[str]:
        return [model.code for model in self.models]

    def _name(self, adviser: int) -> str:
        return f"the specialist {self.models[adviser].name}"
