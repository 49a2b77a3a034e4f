"""Where a user's code keeps state outside any object: closures, defaults, globals and classes."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

from bbw_gym.isolation.ownership import is_imported_early, is_users, mentions

_DEFAULTS = ("__defaults__", "__kwdefaults__")


class Unset:
    """The value of a variable that does not exist."""


class Scope(NamedTuple):
    """Some variables of a dict or an object. With no ``names`` they are all of them."""

    holder: Any
    names: Sequence[str] | None = None

    def read(self) -> dict[str, Any]:
        holder = self.holder
        if self.names is None:
            return dict(holder if isinstance(holder, dict) else vars(holder))
        if isinstance(holder, dict):
            return {name: holder.get(name, Unset) for name in self.names}
        with suppress(ValueError):  # which an empty cell raises
            return {name: getattr(holder, name) for name in self.names}
        return dict.fromkeys(self.names, Unset)

    def state(self) -> dict[str, Any]:
        """The variables without Python's own entries, but with special methods and defaults."""
        return {
            name: value
            for name, value in self.read().items()
            if not name.startswith("__") or callable(value) or name in _DEFAULTS
        }

    def write(self, values: Mapping[str, Any]) -> None:
        holder = self.holder
        base: Any = type if isinstance(holder, type) else object
        for name, value in values.items():
            if isinstance(holder, dict):
                holder.pop(name, None) if value is Unset else holder.update({name: value})
            elif value is not Unset:
                base.__setattr__(holder, name, value)
            else:
                with suppress(AttributeError):
                    base.__delattr__(holder, name)


def scopes_of(code: Any) -> Iterator[Scope]:
    """The variables of a function, a class or a module that belong to the user."""
    if isinstance(code, FunctionType) and is_users(getattr(code, "__wrapped__", None)):
        yield from map(_contents, code.__closure__ or ())  # it is some decorator's wrapper
    if not is_users(code):
        return
    if isinstance(code, FunctionType):
        yield from (Scope(code, _DEFAULTS), Scope(vars(code)))
        yield from map(_contents, code.__closure__ or ())
        yield Scope(code.__globals__, mentions(code.__code__)[0])
    else:
        yield Scope(code if isinstance(code, type) else vars(code))


def _contents(cell: CellType) -> Scope:
    return Scope(cell, ["cell_contents"])


def code_behind(code: Any) -> Iterator[Any]:
    """Other code that this leads to: base classes, what a decorator wraps, and late imports."""
    if isinstance(code, type):
        yield from code.__bases__
    elif not isinstance(code, ModuleType):
        yield getattr(code, "__wrapped__", None)
    if isinstance(code, FunctionType) and is_users(code):
        for name, members, level in mentions(code.__code__)[1]:
            with suppress(Exception):  # the statement itself will say so, if it is ever reached
                if level or is_imported_early(name.partition(".")[0]):
                    yield __import__(name, code.__globals__, None, members, level)
                    yield sys.modules.get(name)
