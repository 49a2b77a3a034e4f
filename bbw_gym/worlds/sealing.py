"""Refusing the writes that a finished world could not honour."""

from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

Array = TypeVar("Array", bound=np.ndarray[Any, Any])


class Sealed:
    """Once ``_sealed`` is set, the attributes that it names cannot be written or deleted.

    Compiled code checks no bounds and keeps its own copies of numbers, so such a write would
    either crash the process or do nothing.
    """

    _sealed: frozenset[str] = frozenset()

    def _refuse(self, name: str) -> AttributeError:
        return AttributeError(
            f"{name} cannot be changed on a world that has been made; "
            "make a new one, with the keywords that you want"
        )

    if not TYPE_CHECKING:  # seen by mypy, these would excuse every misspelt attribute

        def __setattr__(self, name, value):
            if name in self._sealed:
                raise self._refuse(name)
            super().__setattr__(name, value)

        def __delattr__(self, name):
            if name in self._sealed:
                raise self._refuse(name)
            super().__delattr__(name)


def read_only(array: Array) -> Array:
    array.setflags(write=False)
    return array
