"""Serving real decisions, whose rewards come late and out of order."""

import csv
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bbw_gym.agent.algorithm import Player
from bbw_gym.agent.state import Record
from bbw_gym.compiled import native

REDRAWS = 500


class Ticket(NamedTuple):
    """A decision that is waiting for its reward."""

    id: int
    action: int
    probability: float


class OpenDecision(NamedTuple):
    ticket: Ticket
    record: Record


def estimated_probability(player: Player) -> float:
    """For a sampler with no closed form: how often it would repeat the decision just made.

    Counting that decision itself makes 1 / the estimate nearly unbiased, which is what inverse
    propensity weighting needs. The agent's random stream is left where it was, but not its notes.
    """
    bits = player.rng.bit_generator
    state = bits.state
    bits.state = bits.jumped().state  # type: ignore[attr-defined]
    hits = native(player.repeats)(REDRAWS)
    bits.state = state
    return float(1 + hits) / (1 + REDRAWS)


class DecisionLog:
    """A CSV file of settled decisions, with the columns that off-policy estimators take.

    They are ``id``, ``action``, ``propensity``, ``reward``, and ``x0``, ``x1``, ... for the
    observation. An existing log is continued, and each row is written at once.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def write(self, ticket: Ticket, reward: float, observation: Any = ()) -> None:
        context = np.ravel(observation).astype(np.float64).tolist()
        header = ["id", "action", "propensity", "reward", *(f"x{i}" for i in range(len(context)))]
        row = [*ticket, float(reward), *context]
        with self.path.open("a+", newline="", encoding="utf-8") as file:
            file.seek(0)
            found = file.readline().strip()
            if found and found.split(",") != header:
                raise ValueError(f"{self.path} has the columns {found}, not {','.join(header)}")
            csv.writer(file).writerows([row] if found else [header, row])
