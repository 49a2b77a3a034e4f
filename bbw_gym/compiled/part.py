"""What compiled code is written with: parts and routines."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_CONVERTIBLE: dict[type, tuple[type, ...]] = {
    bool: (bool, np.bool_),
    int: (int, np.integer, np.bool_),
    float: (float, int, np.floating, np.integer, np.bool_),
}


class Part:
    """The base of a class whose methods can run interpreted or compiled, on the same state.

    Its *fields* are the attributes that ``__init__`` sets, and ``__init__`` is any Python. The
    other methods keep to the Python that numba compiles, and may call functions that are marked
    ``@routine``. Calling a method runs it interpreted, and ``native(part.method)`` runs it
    compiled.

    A field can hold a bool, an int, a float, a C-contiguous array, a numpy ``Generator``, another
    part, or a part's bound methods. It keeps the type of its first value, so one that will hold
    fractions starts as 0.0. An array is changed in place, and never replaced.

    Attributes:
        CHECKED: Whether a user's class is compiled with checks of its indices and its arithmetic.
            Set it to False in the class for a little more speed. A mistake may then crash the
            process, or give wrong numbers.
    """

    CHECKED = True

    def fields(self) -> dict[str, Any]:
        """Every field's current value, by name."""
        memory = vars(self).get("_part_memory")
        return {key: getattr(self, key) for key in (memory.type.fields if memory else vars(self))}

    def __getstate__(self) -> dict[str, Any]:
        return self.fields()

    if not TYPE_CHECKING:  # if mypy saw these, it would accept every misspelt attribute

        def __getattr__(self, name):
            memory = vars(self).get("_part_memory")
            if memory is None or name not in memory.scalars:
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
            return memory.scalars[name].value

        def __setattr__(self, name, value):
            fields = vars(self)
            if "_part_memory" not in fields:
                fields[name] = value
                return
            what, scalars = f"{type(self).__name__}.{name}", fields["_part_memory"].scalars
            if name in scalars:
                scalars[name].value = as_scalar(what, type(scalars[name].value), value)
            elif name not in fields:
                raise AttributeError(f"{what} is new to a compiled part; set it in __init__")
            elif value is not fields[name]:
                raise AttributeError(f"compiled code is using {what}; change it in place")

        def __delattr__(self, name):
            if "_part_memory" in vars(self):
                raise AttributeError(f"compiled code is using {type(self).__name__}.{name}")
            super().__delattr__(name)


def is_built_in(module: object) -> bool:
    """Whether the module of this name is the library's, and not a user's."""
    return str(module).partition(".")[0] in ("bbw_gym", "bbw_agents")


def field_storage(part: object, name: str) -> Any:
    """The fixed place of a compiled part's field: an array, or a ctypes scalar with a ``value``.

    It is None for any other field, and until the part is compiled. Nothing checks what is written.
    """
    fields = vars(part)
    if "_part_memory" not in fields:
        return None
    if type(array := fields.get(name)) is np.ndarray:
        return array if array.flags.writeable else None
    return fields["_part_memory"].scalars.get(name)


def as_scalar(what: str, kind: type, value: Any) -> Any:
    """The value as a bool, a 64-bit int or a float, if that loses nothing."""
    if not issubclass(type(value), _CONVERTIBLE[kind]):
        raise TypeError(f"{what} has the type {kind.__name__}, and cannot take {value!r}")
    if kind is int and not -(2**63) <= int(value) < 2**63:
        raise OverflowError(f"{what} has 64 bits, and cannot take {value!r}")
    return kind(value)


# A routine is marked by an attribute, which survives when the function is pickled for a worker.


def routine(function: Function) -> Function:
    """A decorator that lets compiled methods call a function. From Python it stays as it was."""
    vars(function)["_fastmath_flags"] = ()
    return function


def vectorised(function: Function) -> Function:
    """Like ``routine``, but lets the compiler reorder and fuse the arithmetic, for speed.

    The function must never meet NaN, and its last digits may differ from those of plain Python.
    """
    vars(function)["_fastmath_flags"] = ("reassoc", "contract", "nnan", "nsz")
    return function


def deferred(method: Function) -> Function:
    """A decorator for a seldom needed method, which is compiled only when it is first called.

    It returns nothing, and each of its arguments is annotated as a ``Generator`` or a part's class.
    """
    vars(method)["_deferred"] = True
    return method


def is_deferred(method: Callable[..., Any] | None) -> bool:
    return hasattr(method, "_deferred")


def fastmath_flags(function: Callable[..., Any]) -> tuple[str, ...] | None:
    """The LLVM fast-math flags that a routine allows; None if the function is not a routine."""
    return vars(function).get("_fastmath_flags")
