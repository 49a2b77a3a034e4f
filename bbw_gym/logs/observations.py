"""A log's columns as the observations that an agent would have been given."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from gymnasium import spaces

from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Matrix, Vector, bounds
from bbw_gym.tables.cells import folded
from bbw_gym.tables.columns import categories, numeric_columns, required_numbers, with_types
from bbw_gym.tables.encoding import encode
from bbw_gym.tables.log_columns import OURS, observation_columns
from bbw_gym.tables.policies import TableSpace
from bbw_gym.tables.table import Table, distinct, is_typed


def numbered(table: Table) -> list[str]:
    """The columns x0, x1, ..., in the order of their numbers."""
    found = sorted((int(n[1:]), n) for n in table.frame.columns if re.fullmatch(r"[xX]\d+", n))
    return [name for _, name in found]


def in_space(table: Table, features: list[str], space: spaces.Space[Any]) -> Any:
    """The parts of a ``Dict`` are found by name, and all else is ``features`` in order."""
    wanted = list(observation_columns(_blank(space)))
    if isinstance(space, TableSpace) and (encoded := _encoded(table, features, space)) is not None:
        return encoded
    if not all(re.fullmatch(r"x\d+", name) for name in wanted) or isinstance(space, spaces.Dict):
        features = _by_name(table, wanted)
    elif len(features) != len(wanted):
        raise ValueError(
            f"an observation has {len(wanted)} entries, but {table.source} has {len(features)} "
            "columns for it. Call them x0, x1, ..., or list them in order as features=[...]. "
            f"The columns are {list(table.frame.columns)}"
        )
    return _built(table, iter(features), space)


def text_columns(space: spaces.Space[Any]) -> list[str]:
    """The columns that hold text, even where it looks like a number."""
    if not isinstance(space, spaces.Dict | spaces.Tuple | spaces.Text):
        return []
    return [name for name, cell in observation_columns(_blank(space)).items() if cell == ""]


def _by_name(table: Table, wanted: list[str]) -> list[str]:
    present = {folded(name): name for name in table.frame.columns}
    found = [name if name in table.frame else present.get(folded(name), "") for name in wanted]
    if "" in found:
        raise ValueError(
            f"{table.source} has no column {wanted[found.index('')]!r}. The parts of this "
            f"observation go by name, as {wanted}, and the columns are {list(table.frame.columns)}"
        )
    return found


def _blank(space: spaces.Space[Any]) -> Any:
    """Something with the structure of an observation."""
    if isinstance(space, spaces.Dict):
        return {key: _blank(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(_blank, space))
    if isinstance(space, spaces.Text):
        return ""
    if space.shape is None:
        raise ValueError(f"a log's columns cannot hold an observation from {space}")
    return np.zeros(space.shape)


def _built(table: Table, names: Iterator[str], space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        parts = [_built(table, names, part) for part in space.values()]
        return [dict(zip(space.keys(), row, strict=True)) for row in zip(*parts, strict=True)]
    if isinstance(space, spaces.Tuple):
        return list(zip(*(_built(table, names, part) for part in space), strict=True))
    if isinstance(space, spaces.Text):
        codes, texts = distinct(table.frame[name := next(names)])
        if not (fits := np.array([text in space for text in texts])[codes]).all():
            raise table.error(name, fits.argmin(), f"the text is not in {space}")
        return [texts[code] for code in codes]
    columns = [next(names) for _ in range(math.prod(space.shape))]
    values = _matrix(table, columns)
    if not isinstance(space, spaces.Box):
        _check_discrete(table, columns, values, space)
    with np.errstate(all="ignore"):  # a Box may be left, so its type must not change a value
        typed = values.astype(space.dtype, copy=False)
        same = typed is values or (np.abs(typed - values) <= 1e-13 * np.abs(values)).all()
    return (typed if same else values).reshape(len(values), *space.shape)


def _matrix(table: Table, columns: list[str]) -> Matrix:
    numbers = required_numbers(table, columns, "feature")
    return np.column_stack([numbers[name] for name in columns])


def _check_discrete(table: Table, columns: list[str], values: Matrix, space: Any) -> None:
    start = np.ravel(getattr(space, "start", 0))
    count = 2 if isinstance(space, spaces.MultiBinary) else getattr(space, "nvec", None)
    end = start + np.ravel(space.n if count is None else count)
    if (outside := (values < start) | (values >= end) | (values % 1 != 0)).any():
        row, place = np.argwhere(outside)[0]
        raise table.error(columns[place], row, f"{values[row, place]:g} is not in {space}")


def _encoded(table: Table, features: list[str], space: TableSpace) -> Any:
    """The observations of a dataset world, if the log has the columns of that world's table."""
    encoding = space.encoding
    has_columns = set(encoding.columns) <= set(table.frame.columns)
    has_advice = len(space.feature_names) > len(encoding.names)
    is_encoded = len(features) == len(space.feature_names) and set(features) - set(encoding.columns)
    if not has_columns or has_advice or is_encoded:
        return None
    measures = [name for name, kinds in encoding.columns.items() if kinds is None]
    numbers = required_numbers(table, measures, "feature", gaps=encoding.with_gaps)
    blocks: list[Any] = []
    for name, kinds in encoding.columns.items():
        if kinds is not None:
            codes, found = categories(table, name)
            blocks += [codes == (found.index(kind) if kind in found else -1) for kind in kinds]
        elif name in encoding.with_gaps:
            median = np.median(space.served[:, len(blocks)])
            marks = space.served[:, encoding.names.index(f"{name} is missing")]
            filler = space.served[marks.argmax(), len(blocks)] if marks.any() else median
            blocks.append(np.where(np.isnan(numbers[name]), filler, numbers[name]))
        else:
            blocks.append(numbers[name])
    blocks += [np.isnan(numbers[name]) for name in encoding.with_gaps]
    return np.column_stack(blocks).astype(np.float32)


def originals(
    table: Table, features: list[str], own: bool
) -> tuple[pd.DataFrame, dict[str, Vector]]:
    """The columns as their user knows them, and the numbers of those that hold numbers."""
    exact = own and table.delimiter == ","
    measures = [name for name in features if not exact or _was_numbers(table.frame[name])]
    numbers = numeric_columns(table, measures, table.declared)
    columns = {}
    for name in features:
        if name in measures:
            columns[name] = with_types(table, name, numbers.get(name))
        else:
            codes, texts = distinct(table.frame[name])
            values = np.array([text or None for text in texts], object)[codes]
            columns[name] = pd.Series(values, table.frame.index)
    return pd.DataFrame(columns, copy=False), numbers


def _was_numbers(column: Any) -> bool:
    """Whether a ``DecisionLog`` was handed numbers. It never writes one as 007, 4G or 5%."""
    as_written = re.compile(r"(-?((0|[1-9]\d*)(\.\d+)?([eE][-+]\d+)?|inf)|nan)?")
    return is_typed(column) or all(map(as_written.fullmatch, distinct(column)[1]))


def inferred(
    table: Table, frame: pd.DataFrame, numbers: dict[str, Vector]
) -> tuple[Any, spaces.Box]:
    """Observations for a log that comes with no problem, and the box around them."""
    features = list(frame.columns)
    if len(numbers) == len(features) and not any(np.isnan(v).any() for v in numbers.values()):
        rows: Any = np.column_stack([numbers[name] for name in features])
    else:
        rows, _ = encode(table, features, numbers)
    return rows, spaces.Box(*bounds(rows), dtype=rows.dtype.type)


def for_policies(table: Table, frame: pd.DataFrame, problem: Problem) -> Any:
    """With no space to give an observation's form, it is the first one that the policies take."""
    failures = []
    for observations in _forms(table, frame):
        try:
            problem.advice_table(observations[:20])
        except Exception as error:  # whatever a user's function raises
            failures.append(error)
        else:
            return observations
    raise ValueError(
        f"the policies cannot read the columns {list(frame.columns)} of {table.source} "
        f"({failures[0]!r}). Give the Problem an observation_space, or say features=[...]"
    ) from failures[0]


def _forms(table: Table, frame: pd.DataFrame) -> Iterator[Any]:
    names = list(frame.columns)
    has_names = set(names) != set(numbered(table))
    if has_names:
        yield [_nested(row) for row in frame.to_dict("records")]
    if all(is_typed(frame[name]) for name in names):
        values = _matrix(table, names)
        for array in [values] if (values % 1).any() else [values, values.astype(np.int64)]:
            if len(names) == 1:
                yield array[:, 0].tolist()
            yield array
    elif not has_names and len(names) == 1:
        yield frame[names[0]].tolist()
    else:
        yield list(frame.itertuples(index=False, name=None))
    if has_names:
        yield frame.to_dict("records")


def _nested(row: dict[Any, Any]) -> dict[str, Any]:
    """The mapping that ``observation_columns`` made these cells of."""
    whole: dict[str, Any] = {}
    for column, value in row.items():
        is_ours = column.startswith("x.") and column[2:].casefold() in OURS
        *path, last = (column[2:] if is_ours else column).split(".")
        with suppress(AttributeError, TypeError):  # a name that only looks like a path
            part = whole
            for key in path:
                part = part.setdefault(key, {})
            if found := re.fullmatch(r"(.+)\[\d+\]", last):
                part[found[1]] = np.append(part[found[1]], value) if found[1] in part else [value]
            else:
                part[last] = value
    return whole
