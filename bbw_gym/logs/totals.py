"""A log whose rows are totals: so many decisions, of which so many were successes."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from bbw_gym.problem.log import Log
from bbw_gym.support.arrays import Indices, Vector
from bbw_gym.tables.columns import required_numbers
from bbw_gym.tables.table import Table
from bbw_gym.tables.total_rows import refuse_totals

MAX_COUNT = 10**12


def read_totals(table: Table, count: str, reward: str) -> tuple[Table, Indices, Indices]:
    """The rows that hold any decision, and their numbers of successes and of failures."""
    numbers = _whole_reading(table, [count, reward])
    counts, wins = numbers[count], numbers[reward]
    is_bad = (counts % 1 != 0) | (counts < 0) | (counts > MAX_COUNT)
    table.refuse(count, is_bad, f"a count must be a whole number from 0 to {MAX_COUNT:,}")
    table.refuse(
        reward,
        (wins % 1 != 0) | (wins < 0) | (wins > counts),
        f"with count=, the reward is the number of successes, a whole number from 0 to {count!r}. "
        "A rate or a sum of amounts does not show what each decision earned",
    )
    refuse_totals(table, numbers)
    if wins.max() == 1 and counts[wins == 1].max() > 1:
        rest = table.frame.drop(columns=[count, reward]).astype(str)
        if rest.duplicated().any() and not rest.assign(**{reward: wins}).duplicated().any():
            raise ValueError(
                f"{table.source} is ambiguous: {reward!r} could be a row's number of successes, or "
                f"the reward of each of its decisions. For the latter, multiply it by {count!r}; "
                "for the former, add up the rows that are otherwise alike"
            )
    if not (kept := counts > 0).any():
        raise ValueError(f"{table.source} has no decisions: every {count!r} is 0")
    successes, failures = (each[kept].astype(np.int64) for each in (wins, counts - wins))
    return replace(table, frame=table.frame[kept]), successes, failures


def _whole_reading(table: Table, names: list[str]) -> dict[str, Vector]:
    """The columns' numbers. Totals are whole, which settles that 6,100 has a mark of thousands."""
    whole = []
    for mark in table.decimal_marks:
        with suppress(ValueError):
            numbers = required_numbers(replace(table, decimal_marks=[mark]), names, "total")
            if not any((values % 1).any() for values in numbers.values()):
                whole.append(numbers)
    return whole[0] if len(whole) == 1 else required_numbers(table, names, "total")


def split_by_outcome(log: Log, successes: Indices, failures: Indices) -> Log:
    """A log in which each row is followed by its copy: one counts successes, the other failures."""
    counts = np.column_stack([successes, failures]).ravel()
    both = log.repeated(2)._replace(rewards=np.tile([1.0, 0.0], len(log.arms)), counts=counts)
    return both.take(np.flatnonzero(counts))
