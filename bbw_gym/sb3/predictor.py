"""Asking an agent for actions without changing it."""

import copy
import hashlib
import inspect
import pickle
from collections import Counter
from types import SimpleNamespace
from typing import Any

import numpy as np

from bbw_gym.problem import Problem

VOTES = 200  # draws that estimate the likeliest action of an agent without probabilities


class Predictor:
    """Answers for an agent as it was at one moment, from copies of it."""

    def __init__(self, agent: Any, first_action: int) -> None:
        self.original, self.first_action = copy.deepcopy(agent), first_action
        self.drawing = copy.deepcopy(agent)  # its random stream moves on with each draw
        self.answers: dict[bytes, int] = {}  # the likeliest actions, by their observations' digests

    def draw(self, observation: Any) -> int:
        return int(self.drawing.act(observation))

    def likeliest(self, observation: Any) -> int:
        """The same action whenever it is asked, since even an agent's probabilities may vary."""
        key = digest(observation)
        if key not in self.answers:
            self.answers[key] = self._find_likeliest(observation)
        return self.answers[key]

    def _find_likeliest(self, observation: Any) -> int:
        agent = copy.deepcopy(self.original)
        agent.act(observation)
        if (probabilities := getattr(agent, "probabilities", None)) is not None:
            return self.first_action + int(np.argmax(probabilities))
        return Counter(int(agent.act(observation)) for _ in range(VOTES)).most_common(1)[0][0]


def digest(value: Any) -> bytes:
    """A hash of all that a deep copy of the value would hold, which changes when the value does."""
    hashed = hashlib.sha256()
    _StatePickler(SimpleNamespace(write=hashed.update), protocol=5).dump(value)
    return hashed.digest()


class _StatePickler(pickle.Pickler):
    """Writes code and problems, which do not change, as their identities."""

    def reducer_override(self, value: Any) -> Any:
        is_fixed = isinstance(value, type | Problem) or inspect.isfunction(value)
        return (int, (id(value),)) if is_fixed and value is not int else NotImplemented
