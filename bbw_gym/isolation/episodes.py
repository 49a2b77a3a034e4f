"""An episode's own copy of a user's function.

The user's own loop runs between an episode's rounds, and must go on seeing its variables. So here
the code itself is cloned, and the clones get the copies of the variables.
"""

import abc
import builtins
import io
import pickle
from collections.abc import Callable
from functools import cached_property
from types import CellType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

import cloudpickle
import gymnasium as gym

from bbw_gym.isolation.copying import Copier, Shared
from bbw_gym.isolation.ownership import is_users
from bbw_gym.isolation.variables import Scope, scopes_of

Function = Callable[..., Any]


def is_env(thing: Any) -> bool:
    """A function that names an env means the one that is being played, so that is never copied."""
    return isinstance(thing, gym.Env)


class EpisodeFunction:
    """``call`` is a clone of the function, which is made when it is first needed.

    >>> count = eval("lambda: seen.append(1) or len(seen)", {"__name__": "mine", "seen": []})
    >>> own = EpisodeFunction(count)
    >>> own.call(), own.call(), count()
    (1, 2, 1)
    """

    def __init__(self, function: Function, *, started: bool = False) -> None:
        self.function = function
        if started:
            self.call = cloned(function)

    @cached_property
    def call(self) -> Function:
        return cloned(self.function)

    def __deepcopy__(self, memo: object) -> "EpisodeFunction":
        started = "call" in vars(self)
        return EpisodeFunction(self.call if started else self.function, started=started)

    def __reduce__(self) -> Any:
        """Only cloudpickle can store a clone. An env that it names goes in the outer pickle."""
        if "call" not in vars(self):
            return EpisodeFunction, (self.function,)
        outside: list[Any] = []

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, thing: Any) -> int | None:
                if not isinstance(thing, gym.Env | Shared):
                    return None
                outside.append(thing)
                return len(outside) - 1

        Pickler(file := io.BytesIO()).dump(self.call)
        return _unpickled, (file.getvalue(), outside)


def _unpickled(stored: bytes, outside: list[Any]) -> EpisodeFunction:
    class Unpickler(pickle.Unpickler):
        persistent_load = staticmethod(outside.__getitem__)

    return EpisodeFunction(Unpickler(io.BytesIO(stored)).load(), started=True)


def cloned(function: Function) -> Function:
    """A copy of a callable that shares no variable with it."""
    copier, clones = Copier(function, is_env), _Clones()
    for module in (each for each in copier.kept if isinstance(each, ModuleType)):
        clones.of(module)  # first, since their functions must get the same globals
    copy, variables = copier.load(clones.of)
    for (holder, names), copies in variables:
        if id(holder) in clones.made:
            Scope(clones.made[id(holder)], names).write(copies)
    result: Function = copy
    return result


class _Clones:
    """Clones of functions, classes, modules, namespaces and cells, with the same contents."""

    def __init__(self) -> None:
        self.made: dict[int, Any] = {}  # by the id of the original
        self.builtins = vars(builtins) | {"__import__": self._import}

    def of(self, thing: Any) -> Any:
        if isinstance(thing, FunctionType) and any(scopes_of(thing)):
            return self._once(thing, self._function)
        if isinstance(thing, ModuleType) and is_users(thing):
            return self._once(thing, self._module)
        is_plain_class = type(thing) in (type, abc.ABCMeta)
        return self._once(thing, self._class) if is_plain_class and is_users(thing) else thing

    def _once(self, thing: Any, make: Function) -> Any:
        if id(thing) not in self.made:
            self.made[id(thing)] = make(thing)
        return self.made[id(thing)]

    def _function(self, old: FunctionType) -> FunctionType:
        cells = tuple(self._once(cell, _cell) for cell in old.__closure__ or ())
        namespace = self._once(old.__globals__, self._namespace)
        new = FunctionType(old.__code__, namespace, old.__name__, old.__defaults__, cells)
        for name in ("__kwdefaults__", "__module__", "__qualname__", "__annotations__"):
            setattr(new, name, getattr(old, name))
        vars(new).update(vars(old))
        self.made[id(vars(old))] = vars(new)
        return new

    def _namespace(self, old: dict[str, Any]) -> dict[str, Any]:
        return old | {"__builtins__": self.builtins}

    def _module(self, old: ModuleType) -> ModuleType:
        new = ModuleType(old.__name__)
        vars(new).update(self._namespace(vars(old)))
        self.made[id(vars(old))] = vars(new)
        return new

    def _class(self, old: type) -> type:
        automatic = MemberDescriptorType | GetSetDescriptorType
        body = {name: v for name, v in vars(old).items() if not isinstance(v, automatic)}
        body["__qualname__"] = old.__qualname__
        new: type = type(old)(old.__name__, tuple(map(self.of, old.__bases__)), body)
        return new

    def _import(self, *arguments: Any, **keywords: Any) -> Any:
        module = __import__(*arguments, **keywords)
        return self.made.get(id(module), module)


def _cell(old: CellType) -> CellType:
    new, names = CellType(), ["cell_contents"]
    Scope(new, names).write(Scope(old, names).read())
    return new
