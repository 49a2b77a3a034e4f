"""Reading a history of rewards to replay: a row for each round, and a column for each arm."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bbw_gym.support.arrays import Matrix, Vector
from bbw_gym.tables.cells import is_missing, looks_numeric
from bbw_gym.tables.columns import numeric_columns
from bbw_gym.tables.dataset import reward_table
from bbw_gym.tables.reading import read_table
from bbw_gym.tables.table import ReadOptions, Table, distinct
from bbw_gym.tables.total_rows import refuse_totals

HOW_TO_NAME_ARMS = "name the arms in schedule_options, as 'columns': [...]"
SUMMARIES: dict[str, Any] = {"sum": np.sum, "mean": np.mean, "highest": np.max, "lowest": np.min}
SAMPLE_ROWS = 200  # about how many rows are compared to find a column of totals


def read_rounds(
    data: Any, options: ReadOptions, reward_range: tuple[float, float]
) -> tuple[Matrix, tuple[str, ...]]:
    """Rounds x arms, and the arms' names.

    Unless the options name the arms, they are all columns but those of text. A table that looks
    like a log, or has a column that looks like a counter or a total, is then refused.
    """
    table = read_table(data, options)
    named = list(options.rewards)
    numbers = numeric_columns(table, named or table.frame.columns)
    refuse_totals(table, numbers, rounds=True)
    if not named:
        _refuse_counters_and_logs(table, numbers)
    arms = named or [n for n in table.frame.columns if n in numbers or not _is_text(table, n)]
    hint = "" if named else f". If it is not an arm, {HOW_TO_NAME_ARMS}"
    return reward_table(table, numbers, arms, reward_range, hint), tuple(arms)


def _refuse_counters_and_logs(table: Table, numbers: dict[str, Vector]) -> None:
    whole = {name: values for name, values in numbers.items() if (values % 1 == 0).all()}
    doubts = [
        f"column {name!r} runs like a counter or a time, so it may not be an arm"
        for name, values in whole.items()
        if _is_a_counter(values)
    ][:1]
    doubts += [
        f"column {name!r} is the {summary} of other columns, so it may not be an arm"
        for name, summary in _summaries(numbers)
    ][:1]
    codes = [n for n in table.frame.columns if n in whole or n not in numbers]
    if choices := [name for name in codes if _could_name_arms(table, name)]:
        name = min(choices, key=lambda name: name in numbers)
        doubts.append(
            f"column {name!r} repeats a few values, so this may be a log, whose rows each say "
            "which one arm was played. An agent's learn_from and bbw_gym.evaluate take a log. "
            "A replay needs every arm's reward in every round, so it needs a pivot, such as "
            "log.pivot_table(index=period, columns=arm, values=reward).dropna()"
        )
    if doubts:
        raise ValueError(
            f"{table.source}: {'; and '.join(doubts)}. If each row is a round with a reward for "
            f"every arm, {HOW_TO_NAME_ARMS}. The columns of numbers are {list(numbers)}"
        )


def _summaries(numbers: dict[str, Vector]) -> Iterator[tuple[str, str]]:
    """The columns that summarise those on their left, those on their right or both, and how."""
    if len(numbers) < 3:
        return
    table = np.column_stack(list(numbers.values()))
    table = table[:: max(1, len(table) // SAMPLE_ROWS)]
    for place, (name, own) in enumerate(zip(numbers, table.T, strict=True)):
        step = next((10.0**-d for d in range(9) if (own.round(d) == own).all()), 1e-9)
        for others in (table[:, :place], table[:, place + 1 :], np.delete(table, place, axis=1)):
            if others.shape[1] < 2 or not np.ptp(own) > 0:
                continue
            for summary, function in SUMMARIES.items():
                rounding = step * (others.shape[1] + 1) / 2 if summary == "sum" else step
                gap = np.abs(function(others, axis=1) - own).max()
                if gap <= min(rounding, np.ptp(own) / 10) and (own != others.T).any(axis=1).all():
                    yield name, summary


def _is_a_counter(values: Vector) -> bool:
    """Whether whole numbers go one way, mostly go up by one, or number the rows in any order."""
    steps, kinds = np.diff(values), len(np.unique(values))
    one_way = (steps >= 0).all() or (steps <= 0).all()
    shuffled = kinds == len(values) == np.ptp(values) + 1
    return kinds > 2 and bool(one_way or shuffled or np.mean(steps == 1) > 2 / 3)


def _could_name_arms(table: Table, name: str) -> bool:
    """Whether a column could name the arm that was played in each row."""
    codes, texts = distinct(table.frame[name])
    return len(codes) > 2 and "" not in texts and 2 <= len(texts) <= max(2, len(codes) / 2)


def _is_text(table: Table, name: str) -> bool:
    texts = [text for text in distinct(table.frame[name])[1] if not is_missing(text)]
    return bool(texts) and not any(map(looks_numeric, texts))
