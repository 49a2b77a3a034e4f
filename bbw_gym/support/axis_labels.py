"""Matching the labelled axes of pandas objects, so that their order does not matter."""

from typing import Any


def labels_of(value: Any, axis: int = 0) -> list[Any] | None:
    """The labels along an axis of a Series or a DataFrame; None for anything else."""
    axes = getattr(value, "axes", ())
    return list(axes[axis]) if axis < len(axes) else None


def names_of(value: Any, axis: int = 0) -> tuple[str, ...]:
    """The labels as text. The default index 0, 1, 2, ... gives none."""
    labels = labels_of(value, axis)
    return () if labels is None or _is_default_index(labels) else tuple(map(str, labels))


def matched(**tables: tuple[Any, int]) -> list[Any]:
    """Reorder tables, each given as (table, axis), to the labels of the first that has any.

    >>> import pandas as pd
    >>> first, second = pd.Series({"a": 1, "b": 2}), pd.Series({"b": 20, "a": 10})
    >>> matched(first=(first, 0), second=(second, 0))[1].tolist()
    [10, 20]
    """
    results, first_name = [], ""
    order: list[Any] = []
    for what, (table, axis) in tables.items():
        labels = labels_of(table, axis)
        if labels is not None and labels != order:
            if order and len(set(labels)) == len(labels) == len(order) and {*labels} == {*order}:
                place = {label: index for index, label in enumerate(labels)}
                table = table.take([place[label] for label in order], axis=axis)
            elif not order or _is_default_index(order):
                first_name, order = what, labels
            elif not _is_default_index(labels):
                raise ValueError(
                    f"{what} and {first_name} are matched by label, so they need the same labels, "
                    f"once each, but have {labels[:10]} and {order[:10]}"
                )
        results.append(table)
    return results


def in_order(what: str, table: Any, names: tuple[str, ...]) -> Any:
    """A table with a row for each named arm. If its rows have labels, they are matched to those."""
    labels = names_of(table)
    if not (names and labels):
        return table
    if sorted(labels) != sorted(names):
        raise ValueError(f"the arms are {names[:10]}, but {what} has the labels {labels[:10]}")
    return table.take([labels.index(name) for name in names])


def _is_default_index(labels: list[Any]) -> bool:
    return labels == list(range(len(labels)))
