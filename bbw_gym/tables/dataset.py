"""A table as a bandit problem: contexts, rewards and the names of the arms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix, Observation, Vector
from bbw_gym.tables.columns import DECORATION, MISSING, categories, looks_numeric, numeric_columns
from bbw_gym.tables.reading import Table, read_table

MAX_CATEGORIES = 100
MAX_CLASSES = 1000
TIME_COLUMNS = {"date", "day", "week", "month", "year", "hour", "time", "timestamp", "round"}


@dataclass(frozen=True)
class Encoding:
    """How columns become an observation: a number as it is, and text one-hot."""

    columns: dict[str, list[str] | None]  # each text column's categories, and None for numbers

    @property
    def names(self) -> list[str]:
        """The name of each entry of an observation."""
        return [
            name if kinds is None else f"{name}={kind}"
            for name, kinds in self.columns.items()
            for kind in ([""] if kinds is None else kinds)
        ]

    def decode(self, observations: Observation) -> pd.DataFrame:
        """The columns again, for models that were fitted on the table itself."""
        frame: dict[str, Any] = {}
        start = 0
        for name, kinds in self.columns.items():
            block = observations[:, start : start + (1 if kinds is None else len(kinds))]
            start += block.shape[1]
            if kinds is None:
                frame[name] = block[:, 0].astype(np.float64)
            else:
                flags = np.column_stack([block, np.full(len(block), 0.5)])  # none set: a rare one
                frame[name] = np.array([*kinds, ""], dtype=object)[flags.argmax(axis=1)]
        return pd.DataFrame(frame)


class Dataset(NamedTuple):
    observations: Observation
    encoding: Encoding
    rewards: Matrix  # rows x arms, scaled to [0, 1]
    arm_names: tuple[str, ...]


def read_dataset(
    data: Any,
    label: str | None,
    rewards: Sequence[str],
    ignore: Sequence[str],
    decimal: str | None,
    reward_range: tuple[float, float],
) -> Dataset:
    """Every column that is not the label, a reward or ignored describes the context."""
    targets = list(rewards) if label is None else [label]
    table = read_table(data, [*targets, *ignore])
    features = [name for name in table.columns if name not in (*targets, *ignore)]
    if not features:
        raise ValueError(f"{table.source} has no column left to describe the context")
    numbers = numeric_columns(table, [*features, *rewards], decimal)
    if label is None:
        means, arms = _rewards(table, numbers, rewards, reward_range), tuple(rewards)
        means = checks.scaled("rewards", means, reward_range)
    else:
        means, arms = _classes(table, label)
    return Dataset(*_encode(table, features, numbers), means, arms)


def read_rounds(
    data: Any, columns: Sequence[str], decimal: str | None, reward_range: tuple[float, float]
) -> tuple[Matrix, tuple[str, ...]]:
    """A table of rounds x arms, and the arms' names.

    Unless the arms' ``columns`` are given, they are all but those of text or of times.
    """
    table = read_table(data, columns)
    times = [name for name in table.columns if name.lower() in TIME_COLUMNS]
    arms = list(columns) or [name for name in table.columns if name not in times]
    numbers = numeric_columns(table, arms, decimal)
    arms = [name for name in arms if columns or name in numbers or not _is_prose(table, name)]
    surely_named = columns or times or isinstance(data, pd.DataFrame)
    if arms and not surely_named and all(map(_could_be_a_reward, arms)):
        raise ValueError(
            f"{table.source} needs a header that names every column, or "
            f"schedule_options['columns']: {', '.join(arms)} could be a row of data"
        )
    return _rewards(table, numbers, arms, reward_range), tuple(arms)


def _could_be_a_reward(text: str) -> bool:
    return text.lower() in MISSING or not text.translate(DECORATION).strip("0123456789.,eE-+%")


def _is_prose(table: Table, name: str) -> bool:
    texts = set(table.columns[name].tolist()) - {""}
    return bool(texts) and not any(map(looks_numeric, texts))


def _rewards(
    table: Table, numbers: dict[str, Vector], arms: Sequence[str], reward_range: tuple[float, float]
) -> Matrix:
    if len(set(arms)) < max(2, len(arms)):
        raise ValueError(
            f"{table.source} needs at least 2 different columns of rewards, not {arms}"
        )
    low, high = reward_range
    for name in arms:
        if name not in numbers:
            row, text = next(
                (i, t) for i, t in enumerate(table.columns[name]) if not looks_numeric(t)
            )
            raise table.error(name, row, f"a reward must be a number, not {text!r}")
        if (outside := (numbers[name] < low) | (numbers[name] > high)).any():
            span = f"{numbers[name].min():g} to {numbers[name].max():g}"
            raise table.error(
                name,
                outside.argmax(),
                f"{numbers[name][outside][0]:g} is outside reward_range=({low:g}, {high:g}); "
                f"the column runs from {span}",
            )
    return np.column_stack([numbers[name] for name in arms])


def _classes(table: Table, label: str) -> tuple[Matrix, tuple[str, ...]]:
    codes, names = categories(table, label)
    first_spelling: dict[str, str] = {}
    for code, name in enumerate(names):
        if name.lower() in MISSING - {"none", "-"}:  # those two can be real classes
            raise table.error(label, np.argmax(codes == code), "the label is missing")
        if (twin := first_spelling.setdefault(name.casefold(), name)) != name:
            complaint = f"{name!r} and {twin!r} differ only in case; spell the class one way"
            raise table.error(label, np.argmax(codes == code), complaint)
    if not 2 <= len(names) <= MAX_CLASSES:
        raise ValueError(f"{label!r} must have 2 to {MAX_CLASSES:,} classes, not {len(names):,}")
    checks.cells("the table of rewards", len(codes), len(names))
    return np.eye(len(names))[codes], tuple(names)


def _encode(
    table: Table, features: list[str], numbers: dict[str, Vector]
) -> tuple[Observation, Encoding]:
    """A text column with many values, such as a name, keeps its commonest repeated ones."""
    blocks: list[Any] = []
    columns: dict[str, list[str] | None] = {}
    for name in features:
        if name in numbers:
            if (huge := np.abs(numbers[name]) > np.finfo(np.float32).max).any():
                raise table.error(name, huge.argmax(), "the number is too large for 32 bits")
            columns[name] = None
            blocks.append(numbers[name].astype(np.float32))
            continue
        codes, kinds = categories(table, name)
        counts, kept = np.bincount(codes), np.arange(len(kinds))
        if len(kinds) > MAX_CATEGORIES:
            commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
            kept = np.sort(commonest[counts[commonest] > 1])
        columns[name] = [kinds[code] for code in kept]
        checks.cells("the contexts", len(codes), len(blocks) + len(kept))
        blocks += [codes == code for code in kept]
    if not blocks:
        raise ValueError(f"no column of {table.source} has numbers or repeated values")
    return np.stack(blocks, axis=1, dtype=np.float32), Encoding(columns)
