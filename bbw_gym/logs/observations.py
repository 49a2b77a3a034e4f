"""A log's columns as the observations that an agent would have been given."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from gymnasium import spaces

from bbw_gym.logs.column_roles import LogLayout, numbered
from bbw_gym.problem import Problem
from bbw_gym.problem.input_checks import in_discrete_space
from bbw_gym.problem.policies import TablePolicies
from bbw_gym.support.arrays import Matrix, Vector
from bbw_gym.tables.cells import folded
from bbw_gym.tables.columns import numeric_columns, required_numbers, with_types
from bbw_gym.tables.dataset_policies import TableSpace
from bbw_gym.tables.encoding import fit_encoding
from bbw_gym.tables.log_format import RESERVED_COLUMNS, observation_columns
from bbw_gym.tables.table import Table, distinct, is_typed


def read_observations(
    table: Table, layout: LogLayout, problem: Problem | None
) -> tuple[Any, pd.DataFrame | None]:
    """Each row's observation, and the columns as a DataFrame unless a space describes them."""
    if problem is not None and problem.context_size:
        return _in_space(table, layout.features, problem.observation_space), None
    if not (layout.features if problem is None else problem.policies):
        return None, None
    if not layout.features:
        raise ValueError(
            f"the policies need observations. Call their columns in {table.source} x0, x1, ..., "
            f"or list them as features=[...]. The columns are {list(table.frame.columns)}"
        )
    frame, numbers = _typed_columns(table, layout)
    if problem is not None:
        return _for_policies(table, frame, problem), frame
    if len(numbers) == frame.shape[1] and not any(np.isnan(v).any() for v in numbers.values()):
        return np.column_stack([numbers[name] for name in layout.features]), frame
    return fit_encoding(table, layout.features, numbers)[0], frame


def _in_space(table: Table, features: list[str], space: spaces.Space[Any]) -> Any:
    """Observations in a space. Named parts are found by name, and others are ``features``."""
    wanted = list(observation_columns(_placeholder(space)))
    if isinstance(space, TableSpace) and _has_dataset_columns(table, features, space):
        return space.encode(table)
    if not all(re.fullmatch(r"x\d+", name) for name in wanted) or isinstance(space, spaces.Dict):
        features = _by_name(table, wanted)
    elif len(features) != len(wanted):
        raise ValueError(
            f"an observation has {len(wanted)} entries, but {table.source} has {len(features)} "
            "columns for it. Call them x0, x1, ..., or list them in order as features=[...]. "
            f"The columns are {list(table.frame.columns)}"
        )
    return _build(table, iter(features), space)


def text_columns(space: spaces.Space[Any]) -> list[str]:
    """The columns that hold text, even where it looks like a number."""
    if not isinstance(space, spaces.Dict | spaces.Tuple | spaces.Text):
        return []
    return [name for name, cell in observation_columns(_placeholder(space)).items() if cell == ""]


def _by_name(table: Table, wanted: list[str]) -> list[str]:
    present = {folded(name): name for name in table.frame.columns}
    found = [name if name in table.frame else present.get(folded(name), "") for name in wanted]
    if "" in found:
        raise ValueError(
            f"{table.source} has no column {wanted[found.index('')]!r}. The parts of this "
            f"observation go by name, as {wanted}, and the columns are {list(table.frame.columns)}"
        )
    return found


def _placeholder(space: spaces.Space[Any]) -> Any:
    """A placeholder observation, which shows the columns that the space needs."""
    if isinstance(space, spaces.Dict):
        return {key: _placeholder(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(_placeholder, space))
    if isinstance(space, spaces.Text):
        return ""
    if space.shape is None:
        raise ValueError(f"a log's columns cannot hold an observation from {space}")
    return np.zeros(space.shape)


def _build(table: Table, names: Iterator[str], space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        parts = [_build(table, names, part) for part in space.values()]
        return [dict(zip(space.keys(), row, strict=True)) for row in zip(*parts, strict=True)]
    if isinstance(space, spaces.Tuple):
        return list(zip(*(_build(table, names, part) for part in space), strict=True))
    if isinstance(space, spaces.Text):
        codes, texts = distinct(table.frame[name := next(names)])
        outside = np.array([text not in space for text in texts])[codes]
        table.refuse(name, outside, f"the text is not in {space}")
        return [texts[code] for code in codes]
    columns = [next(names) for _ in range(math.prod(space.shape))]
    values = _matrix(table, columns)
    if not isinstance(space, spaces.Box) and not (inside := in_discrete_space(space, values)).all():
        row, place = np.argwhere(~inside)[0]
        raise table.error(columns[place], row, f"{values[row, place]:g} is not in {space}")
    with np.errstate(all="ignore"):  # the space's dtype is used only if it changes no value
        typed = values.astype(space.dtype, copy=False)
        same = typed is values or (np.abs(typed - values) <= 1e-13 * np.abs(values)).all()
    return (typed if same else values).reshape(len(values), *space.shape)


def _matrix(table: Table, columns: list[str]) -> Matrix:
    numbers = required_numbers(table, columns, "feature")
    return np.column_stack([numbers[name] for name in columns])


def _has_dataset_columns(table: Table, features: list[str], space: TableSpace) -> bool:
    """Whether a log of a dataset world has that table's own columns, and they are to be encoded."""
    columns, width = set(space.encoding.columns), len(space.feature_names)
    has_advice = width > len(space.encoding.names)
    is_encoded = len(features) == width and not set(features) <= columns
    return columns <= set(table.frame.columns) and not has_advice and not is_encoded


def _typed_columns(table: Table, layout: LogLayout) -> tuple[pd.DataFrame, dict[str, Vector]]:
    """The observation's columns with their source's types, and the values of the numeric ones."""
    exact = layout.is_decision_log and table.delimiter == ","  # no spreadsheet has saved it since
    numeric = [name for name in layout.features if not exact or _was_numbers(table.frame[name])]
    for name in [name for name in numeric if pd.api.types.is_object_dtype(table.frame[name])]:
        holds_list = table.frame[name].map(pd.api.types.is_list_like).to_numpy(bool)
        table.refuse(name, holds_list, "the cell holds a list; give each of its entries a column")
    numbers = numeric_columns(table, numeric)
    columns = {}
    for name in layout.features:
        if name in numeric:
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


def _for_policies(table: Table, frame: pd.DataFrame, problem: Problem) -> Any:
    """Observations in the first form that the policies accept, for a problem without a space."""
    failures, is_table = [], isinstance(problem.policies, TablePolicies)
    forms = [_matrix(table, list(frame.columns))] if is_table else _possible_forms(table, frame)
    for observations in forms:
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


def _possible_forms(table: Table, frame: pd.DataFrame) -> Iterator[Any]:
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
    """The nested mapping that ``observation_columns`` flattened into these cells."""
    whole: dict[str, Any] = {}
    for column, value in row.items():
        is_prefixed = column.startswith("x.") and column[2:].casefold() in RESERVED_COLUMNS
        *path, last = (column[2:] if is_prefixed else column).split(".")
        with suppress(AttributeError, TypeError):  # a name that only looks like a path
            part = whole
            for key in path:
                part = part.setdefault(key, {})
            if found := re.fullmatch(r"(.+)\[\d+\]", last):
                part[found[1]] = np.append(part[found[1]], value) if found[1] in part else [value]
            else:
                part[last] = value
    return whole
