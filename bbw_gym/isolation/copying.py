"""Giving a run, or an episode, its own copy of all the state that a user handed in.

Objects are copied. Functions, classes and modules keep their identity, so nothing compiles again;
instead their variables are swapped for copies while the run goes on, and swapped back afterwards.
"""

import copyreg
import io
import pickle
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import GeneratorType, MethodType
from typing import Any, Generic, TypeVar

import cloudpickle
import numpy as np

from bbw_gym.isolation.swap import Key, Swap
from bbw_gym.isolation.variables import (
    Scope,
    behind,
    is_code,
    is_constant,
    is_users,
    scopes_of,
)

T = TypeVar("T")

LARGE = 2**20  # bytes; an array of this size is lent read-only until something tries to write to it
_FUNCTION_STATE = ("__defaults__", "__kwdefaults__")


class Fresh(Generic[T]):
    """``with fresh as copy:`` works on a copy of ``given``, and goes on with it the next time.

    A variable whose original is seen to change in between is driven from outside, like an agent
    that a schedule watches. Its copy would lag, so the original is used from then on.

    Args:
        keep: Says which objects are to stay the originals.
        scopes: Variables inside the kept objects that are to be copied after all.
        lend: Whether to lend large arrays. If ``lent`` and the work fails, do it again without.

    >>> def count(seen=[]):
    ...     seen.append(1)
    ...     return len(seen)
    >>> count.__module__ = "mine"
    >>> with Fresh(count) as copy:
    ...     copy(), copy()
    (1, 2)
    >>> count()
    1
    """

    def __init__(
        self,
        given: T,
        keep: Callable[[Any], bool] = lambda thing: False,
        scopes: Iterable[Scope] = (),
        *,
        lend: bool = True,
    ) -> None:
        copier = _Copier(keep, lend)
        self.given, self.keep = given, keep
        self.copy, self.values = copier.copy(given, scopes)
        self.lent = copier.lent
        self.swap: Swap | None = Swap(copier.scopes, self.values, copier.kept)

    def __getstate__(self) -> dict[str, Any]:
        """Cells and modules cannot be pickled, so they are found again."""
        return vars(self) | {"swap": None}

    def __enter__(self) -> T:
        if self.swap is None:
            copier = _Copier(self.keep, lend=True)
            copier.copy(self.given, ())
            self.swap = Swap(copier.scopes, self.values, copier.kept)
        self.swap.enter()
        return self.copy

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        assert self.swap is not None
        self.swap.leave()


def variables_behind(given: Any, keep: Callable[[Any], bool], scopes: Iterable[Scope]) -> list[Any]:
    """What the variables of the user's code hold now, for ``set_variables`` in a worker.

    A worker imports a module anew, and would miss what has been done to it since its import here.
    """
    copier = _Copier(keep, lend=True)
    with suppress(TypeError):  # which its runs will report
        copier.copy(given, scopes)
    return [(code, [_sendable(scope) for scope in scopes_of(code)]) for code in copier.code]


def set_variables(variables: list[Any]) -> None:
    for code, values in variables:
        for scope, each in zip(scopes_of(code), values, strict=True):
            scope.write(each)


def _sendable(scope: Scope) -> dict[str, Any]:
    values = {}
    for name, value in scope.read().items():
        if _is_state(name, value) and not is_code(value):
            with suppress(Exception):  # the worker has a lock or an open file of its own
                cloudpickle.dumps(value, buffer_callback=lambda buffer: None)
                values[name] = value
    return values


def _kept(index: int) -> Any:
    """Stands in a pickle for an object that is handed over beside it."""


class _Copier(pickle.Pickler):
    """Copies by pickling, which visits every object, and so finds all the code on the way."""

    def __init__(self, keep: Callable[[Any], bool], lend: bool) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file, protocol=4)
        self.keep, self.lend, self.lent = keep, lend, False
        self.kept: list[Any] = []
        self.code: list[Any] = []
        self.scopes: dict[str, Scope] = {}
        self.unread: list[Scope] = []
        # These are seeded for each run, so a method that is bound to one must stay bound to it.
        torch = getattr(sys.modules.get("torch"), "default_generator", None)
        self.generators = vars(random)["_inst"], vars(np.random.mtrand)["_rand"], torch

    def copy(self, given: T, scopes: Iterable[Scope]) -> tuple[T, dict[Key, Any]]:
        """A copy, and the copies of those variables that need one."""
        self.unread += scopes
        self.dump(given)
        labels: dict[int, str] = {}
        namesakes: Counter[str] = Counter()
        dumped = []
        while self.unread:
            scope = self.unread.pop()
            values = {name: v for name, v in scope.read().items() if not is_constant(v)}
            if id(scope.holder) not in labels:
                namesakes[scope.label] += 1
                labels[id(scope.holder)] = f"{scope.label} {namesakes[scope.label]}"
            label = labels[id(scope.holder)]
            self.scopes.setdefault(label, scope).widen(scope)
            values = {name: v for name, v in values.items() if _is_state(name, v)}
            self.dump(values)
            dumped.append((label, values))
        self.file.seek(0)
        loader = _Loader(self.file)
        loader.kept = self.kept
        copy, copies = loader.load(), dict[Key, Any]()
        for label, values in dumped:
            copies |= {
                (label, name): v for name, v in loader.load().items() if v is not values[name]
            }
        return copy, copies

    def reducer_override(self, thing: Any) -> Any:
        if thing is _kept:
            return NotImplemented
        if isinstance(thing, MethodType):
            return MethodType, (thing.__func__, thing.__self__)
        if is_code(thing):
            if is_users(thing):
                self.code.append(thing)
                self.unread += scopes_of(thing)
            if others := [each for each in behind(thing) if each is not object]:
                self.unread.append(Scope("", {"": others}))
        elif self.keep(thing) or type(thing) is object or any(thing is g for g in self.generators):
            pass
        elif type(thing) in (np.ndarray, np.memmap) and not thing.dtype.hasobject:
            thing = self._array(thing)
        elif isinstance(thing, GeneratorType):
            raise TypeError(
                f"each run needs its own copy of the generator {thing.__name__}, and Python cannot "
                "copy one; keep its values in a list, or create it during the run"
            )
        else:
            try:
                reduce = copyreg.dispatch_table.get(type(thing))
                recipe = reduce(thing) if reduce else thing.__reduce_ex__(4)
            except Exception:  # an open file, a lock, a connection: it leads out of the process
                recipe = ""
            if not isinstance(recipe, str):
                return recipe
        self.kept.append(thing)
        return _kept, (len(self.kept) - 1,)

    def _array(self, array: Any) -> Any:
        if not (self.lend and array.nbytes >= LARGE):
            return array.copy(order="K")
        self.lent, view = True, array.view()
        view.setflags(write=False)
        return view


class _Loader(pickle.Unpickler):
    kept: list[Any]

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _kept.__name__):
            return self.kept.__getitem__
        return super().find_class(module, name)


def _is_state(name: str, value: Any) -> bool:
    """Python's own entries in a class or a module are none, but special methods lead to some."""
    if not (name.startswith("__") and name.endswith("__")):
        return True
    return callable(value) or (name in _FUNCTION_STATE and isinstance(value, dict | tuple))
