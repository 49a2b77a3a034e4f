"""A table as a bandit problem: contexts, rewards and the names of the arms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix, Observation, Vector
from bbw_gym.tables.cells import MISSING, NUMBER, bare, form
from bbw_gym.tables.columns import categories, numeric_columns, with_types
from bbw_gym.tables.encoding import Encoding, encode
from bbw_gym.tables.reading import read_table
from bbw_gym.tables.table import Request, Table, distinct
from bbw_gym.tables.total_rows import refuse_totals

MAX_CLASSES = 1000


class Dataset(NamedTuple):
    observations: Observation
    encoding: Encoding
    originals: pd.DataFrame  # all columns but the label and the rewards, as the source had them
    rewards: Matrix  # rows x arms, scaled to [0, 1]
    arm_names: tuple[str, ...]


def read_dataset(data: Any, request: Request, reward_range: tuple[float, float]) -> Dataset:
    """Every column that is not the label, a reward or ignored describes the context."""
    table = read_table(data, request)
    others = [name for name in table.frame.columns if name not in request.targets]
    features = [name for name in others if name not in request.ignore]
    if not features:
        raise ValueError(f"{table.source} has no column left to describe the context")
    numbers = numeric_columns(table, [*features, *request.rewards], request.decimal)
    refuse_totals(table, numbers)
    if request.label is None:
        arms = tuple(request.rewards)
        means = checks.scaled("rewards", rewards(table, numbers, arms, reward_range), reward_range)
    else:
        means, arms = _classes(table, request.label)
    observations, encoding = encode(table, features, numbers)
    originals = {name: with_types(table, name, numbers.get(name)) for name in others}
    return Dataset(observations, encoding, pd.DataFrame(originals, copy=False), means, arms)


def rewards(
    table: Table,
    numbers: dict[str, Vector],
    arms: Sequence[str],
    reward_range: tuple[float, float],
    hint: str = "",
) -> Matrix:
    """The arms' columns, side by side. Nothing stands in for a missing reward."""
    if len(set(arms)) < max(2, len(arms)):
        raise ValueError(
            f"{table.source} needs at least 2 different columns of rewards, not {list(arms)}"
        )
    low, high = reward_range
    for name in arms:
        if name not in numbers:
            codes, texts = distinct(table.frame[name])
            row = np.array([form(text) < NUMBER for text in texts])[codes].argmax()
            complaint = f"a reward must be a number, not {texts[codes[row]]!r}"
            raise table.error(name, row, complaint + hint)
        values = numbers[name]
        if (missing := np.isnan(values)).any():
            raise table.error(name, missing.argmax(), "the reward is missing" + hint)
        if (outside := (values < low) | (values > high)).any():
            raise table.error(
                name,
                outside.argmax(),
                f"{values[outside][0]:g} is outside reward_range=({low:g}, {high:g}); "
                f"the column runs from {values.min():g} to {values.max():g}{hint}",
            )
    return np.column_stack([numbers[name] for name in arms])


def _classes(table: Table, label: str) -> tuple[Matrix, tuple[str, ...]]:
    codes, names = categories(table, label)
    first_spelling: dict[str, str] = {}
    for code, name in enumerate(names):
        if name.lower() in MISSING - {"none", "-"}:  # those two can be real classes
            raise table.error(label, np.argmax(codes == code), "the label is missing")
        if (twin := first_spelling.setdefault(bare(name), name)) != name:
            raise table.error(
                label,
                np.argmax(codes == code),
                f"{name!r} and {twin!r} differ only in case, width or a full stop; "
                "spell the class one way",
            )
    if not 2 <= len(names) <= MAX_CLASSES:
        raise ValueError(f"{label!r} must have 2 to {MAX_CLASSES:,} classes, not {len(names):,}")
    checks.cells("the table of rewards", len(codes), len(names))
    return np.eye(len(names))[codes], tuple(names)
