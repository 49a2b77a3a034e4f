"""A table as a bandit problem: contexts, rewards and the names of the arms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix, Observation, Vector
from bbw_gym.tables.cells import MISSING, NUMBER, text_kind
from bbw_gym.tables.columns import (
    categories,
    numeric_columns,
    refuse_mixed_units,
    refuse_respellings,
    with_types,
)
from bbw_gym.tables.encoding import Encoding, fit_encoding
from bbw_gym.tables.reading import read_table
from bbw_gym.tables.table import ReadOptions, Table, distinct
from bbw_gym.tables.total_rows import refuse_totals

MAX_CLASSES = 1000


class Dataset(NamedTuple):
    observations: Observation
    encoding: Encoding
    originals: pd.DataFrame  # all columns but the label and the rewards, as the source had them
    rewards: Matrix  # rows x arms, scaled to [0, 1]
    arm_names: tuple[str, ...]


def read_dataset(data: Any, options: ReadOptions, reward_range: tuple[float, float]) -> Dataset:
    """Every column that is not the label, a reward or ignored describes the context."""
    table = read_table(data, options)
    others = [name for name in table.frame.columns if name not in options.outcomes]
    features = [name for name in others if name not in options.ignore]
    if not features:
        raise ValueError(f"{table.source} has no column left to describe the context")
    numbers = numeric_columns(table, [*features, *options.rewards])
    refuse_totals(table, numbers)
    if options.label is None:
        arms = tuple(options.rewards)
        rewards = reward_table(table, numbers, arms, reward_range)
        means = checks.scaled("rewards", rewards, reward_range)
    else:
        means, arms = _classes(table, options.label)
    observations, encoding = fit_encoding(table, features, numbers)
    originals = {name: with_types(table, name, numbers.get(name)) for name in others}
    return Dataset(observations, encoding, pd.DataFrame(originals, copy=False), means, arms)


def reward_table(
    table: Table,
    numbers: dict[str, Vector],
    arms: Sequence[str],
    reward_range: tuple[float, float],
    hint: str = "",
) -> Matrix:
    """The arms' columns of rewards, as rows x arms. A missing reward is refused."""
    if len(set(arms)) < max(2, len(arms)):
        raise ValueError(
            f"{table.source} needs at least 2 different columns of rewards, not {list(arms)}"
        )
    low, high = reward_range
    for name in arms:
        if name not in numbers:
            codes, texts = distinct(table.frame[name])
            row = np.array([text_kind(text) < NUMBER for text in texts])[codes].argmax()
            complaint = f"a reward must be a number, not {texts[codes[row]]!r}"
            raise table.error(name, row, complaint + hint)
        values = numbers[name]
        table.refuse(name, np.isnan(values), "the reward is missing" + hint)
        if (outside := (values < low) | (values > high)).any():
            fault = f"{values[outside][0]:g} is outside reward_range=({low:g}, {high:g})"
            span = f"the column runs from {values.min():g} to {values.max():g}"
            table.refuse(name, outside, f"{fault}; {span}{hint}")
    refuse_mixed_units(table, arms)
    return np.column_stack([numbers[name] for name in arms])


def _classes(table: Table, label: str) -> tuple[Matrix, tuple[str, ...]]:
    codes, names = categories(table, label)
    for code, name in enumerate(names):
        if name.lower() in MISSING - {"none", "-"}:  # those two can be real classes
            table.refuse(label, codes == code, "the label is missing")
    refuse_respellings(table, label, codes, names, "spell the class one way")
    if not 2 <= len(names) <= MAX_CLASSES:
        raise ValueError(f"{label!r} must have 2 to {MAX_CLASSES:,} classes, not {len(names):,}")
    checks.cells("the table of rewards", len(codes), len(names))
    return np.eye(len(names))[codes], tuple(names)
