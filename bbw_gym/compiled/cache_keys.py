"""A digest of everything that the machine code of a class or a function depends on.

numba turns every global, module attribute, closure cell and default argument into a constant, and
notices edits only to the outermost function's file. A key covers them all, through every routine
that the code can reach. It holds no address, so it is the same in every process. It also remembers
where it read each value, so that checking whether any has changed takes only microseconds.
"""

import dis
import enum
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from bbw_gym.compiled.part import Part, fastmath_flags, is_deferred

KNOWN_TO_NUMBA = ("builtins", "cmath", "math", "numba", "numpy", "operator", "random")

_MISSING = object()
_LITERALS = (type(None), int, float, complex, str, bytes, range, slice, np.dtype, numba.types.Type)
_keys: dict[Any, "CodeKey"] = {}


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


_FOLDER_DIGEST = digest([path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))])


def key_of(source: type | FunctionType) -> "CodeKey":
    """The up-to-date key of a part's class or of a function."""
    key = _keys.get(source)
    if key is None or not key.is_current():
        key = _keys[source] = CodeKey(source)
    return key


def fixed_signatures(jitted: Any) -> list[Any]:
    """The signatures that a numba function was declared with, if it takes no others."""
    return [] if jitted._can_compile else list(jitted.nopython_signatures)


class CodeKey:
    """``digest`` identifies the code, and ``cacheable`` says whether it may be kept on disk."""

    def __init__(self, source: type | FunctionType) -> None:
        self.source = source
        self.cacheable = True
        self._reads: dict[tuple[int, str], tuple[Callable[[], Any], Any]] = {}
        self._arrays: list[tuple[Any, object]] = []
        self._functions: dict[FunctionType, int] = {}
        self._callers: list[FunctionType] = []
        found = self._class(source) if isinstance(source, type) else self._function(source)
        self.digest = digest(_FOLDER_DIGEST, found)

    def is_current(self) -> bool:
        for read, value in self._reads.values():
            if read() is not value:
                return False
        return all(_content(array) == content for array, content in self._arrays)

    def _read(self, getter: Callable[..., Any], holder: Any, name: str) -> Any:
        read = functools.partial(getter, holder, name, _MISSING)
        return self._reads.setdefault((id(holder), name), (read, read()))[1]

    def _class(self, cls: type) -> object:
        names = [name for name in dir(cls) if not hasattr(Part, name) and method_of(cls, name)]
        methods = [(name, self._function(self._read(getattr, cls, name))) for name in names]
        return cls.__module__, cls.__qualname__, methods, bool(self._read(getattr, cls, "CHECKED"))

    def _function(self, function: FunctionType) -> object:
        if function in self._functions:
            if function in self._callers:  # numba crashes on recursive code that it loads from disk
                self.cacheable = False
            return self._functions[function]
        self._functions[function] = len(self._functions)
        code = self._read(getattr, function, "__code__")
        global_names, names = _names(code)
        values = [self._read(dict.get, function.__globals__, name) for name in global_names]
        values += [self._read(_in_cell, cell, "") for cell in function.__closure__ or ()]
        values.append(self._read(getattr, function, "__defaults__"))
        keywords = self._read(getattr, function, "__kwdefaults__") or {}
        values += [(name, self._read(dict.get, keywords, name)) for name in keywords]
        self._callers.append(function)
        described = [self._value(value, names) for value in (code, *values)]
        self._callers.pop()
        marks = fastmath_flags(function), is_deferred(function)
        return described, marks, repr(function.__annotations__)

    def _value(self, value: Any, names: tuple[str, ...], within: tuple[Any, ...] = ()) -> object:
        """Plain data that stands for a value. ``names`` are the attributes that may be read."""

        def each(values: Any) -> list[object]:
            return [self._value(item, names, (*within, value)) for item in values]

        if isinstance(value, enum.Enum):
            return value.name, each([type(value)])
        if isinstance(value, np.ndarray | np.generic):
            self._arrays.append((value, content := _content(value)))
            return type(value).__name__, digest(content)
        if isinstance(value, _LITERALS):
            return repr(value)
        if isinstance(value, tuple):
            return each([type(value), *value])
        if isinstance(value, frozenset):
            return sorted(map(repr, each(value)))
        if isinstance(value, CodeType):
            shape = value.co_argcount, value.co_kwonlyargcount, value.co_flags & inspect.CO_VARARGS
            steps = value.co_code, getattr(value, "co_exceptiontable", b"")
            return shape, steps, value.co_names, value.co_varnames, each(value.co_consts)
        if isinstance(value, ModuleType):
            if value.__name__.split(".")[0] in KNOWN_TO_NUMBA or any(value is m for m in within):
                return value.__name__
            return each(self._attribute(value, name) for name in names)
        if isinstance(value, FunctionType) and fastmath_flags(value) is not None:
            return self._function(value)
        if is_jitted(value):
            options = sorted({**value.targetoptions, **value.locals}.items())
            settings = [(name, frozenset(o) if isinstance(o, set) else o) for name, o in options]
            return self._function(value.py_func), each(settings), repr(fixed_signatures(value))
        if isinstance(value, enum.EnumMeta):
            members: Any = value.__members__
            pairs = [(name, member.value) for name, member in members.items()]
            return value.__qualname__, issubclass(value, int), each(pairs)
        if isinstance(value, type) and issubclass(value, tuple):
            defaults = getattr(value, "_field_defaults", {}).items()
            return value.__qualname__, getattr(value, "_fields", ()), each(defaults)
        if type(value).__module__.split(".")[0] in ("numba", "ctypes"):  # opaque compiled code
            self.cacheable = False
            return id(value)
        named = value if inspect.isroutine(value) or isinstance(value, type | np.ufunc) else None
        return type(value).__name__, [getattr(named, n, "") for n in ("__module__", "__name__")]

    def _attribute(self, module: ModuleType, name: str) -> Any:
        if "__getattr__" in vars(module):
            return self._read(getattr, module, name)
        return self._read(dict.get, vars(module), name)


def method_of(cls: type, name: str) -> FunctionType | None:
    """The plain method of this name; None for a property, static method or class attribute."""
    found = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
    return found if isinstance(found, FunctionType) else None


@functools.cache
def _names(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The globals that some code and the code nested in it read, and all names that they use."""
    global_names = {op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"}
    names = set(code.co_names)
    for inner_globals, inner_names in (_names(c) for c in code.co_consts if type(c) is CodeType):
        global_names.update(inner_globals)
        names.update(inner_names)
    return tuple(sorted(global_names)), tuple(sorted(names))


def _in_cell(cell: CellType, name: str, missing: object) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return missing


def _content(array: Any) -> object:
    content = b"" if array.dtype.hasobject else hashlib.sha256(array.tobytes()).digest()
    return array.dtype, array.shape, array.strides, content
