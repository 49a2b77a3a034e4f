"""Lays a part's fields out as a row of 64-bit words. Compiled code sees a pointer to that row.

| A field that holds    | is stored as                                                             |
| --------------------- | ------------------------------------------------------------------------ |
| a bool, int or float  | its value, which Python then reads and writes there too                  |
| an array              | its address and shape                                                    |
| a ``Generator``       | the addresses of its state and its C functions                           |
| a part                | the address of its row; its methods are compiled into the caller         |
| a part's bound method | a *method pointer*: the address of the part's row, and that of the code  |
| a tuple of those      | their number, and the same for each; they must share one signature       |
| anything else         | nothing: the whole composition runs interpreted                          |

A call costs no boxing and no reference counting. A caller needs only the signature of a method
pointer, so an agent, which the fused loop calls that way, is compiled once for all worlds.
"""

import ctypes
import functools
from types import MethodType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from bbw_gym.compiled.cache_keys import CodeKey, key_of
from bbw_gym.compiled.compiler import CompileError, compile_entry_point
from bbw_gym.compiled.lowering import (
    GENERATOR,
    FieldLayout,
    MethodTupleType,
    PartType,
    PointerType,
    asks_for_checks,
)
from bbw_gym.compiled.part import Part, field_storage

_BOOL = types.boolean, ctypes.c_bool
_INT = types.int64, ctypes.c_int64
_FLOAT = types.float64, ctypes.c_double
SCALAR_TYPES: dict[type, tuple[Any, Any]] = {
    **dict.fromkeys([bool, np.bool_], _BOOL),
    **dict.fromkeys([int, np.int64, np.longlong], _INT),
    **dict.fromkeys([float, np.float64], _FLOAT),
}

_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class PartMemory(NamedTuple):
    type: PartType
    words: Any
    address: int
    scalars: dict[str, Any]
    keys: frozenset[CodeKey]  # of its class, and of every part and method that it holds
    held: tuple[Any, ...]  # numpy refuses to resize an array that has this second reference


class MemoryBuilder:
    """Lays out parts, again if their code has changed. It checks each key once, so use it once."""

    def __init__(self) -> None:
        self.keys: dict[Any, CodeKey] = {}
        self.current: dict[frozenset[CodeKey], bool] = {}

    def key(self, source: Any) -> CodeKey:
        if source not in self.keys:
            self.keys[source] = key_of(source)
        return self.keys[source]

    def lay_out(self, part: Any) -> PartMemory:
        old: PartMemory | None = vars(part).get("_part_memory")
        if old and self._is_current(old.keys):
            return old
        fields = part.fields() if old else dict(vars(part))
        class_key = self.key(type(part))
        keys, layout = {class_key}, []
        words: list[int] = []
        for name, value in fields.items():
            if type(value) in SCALAR_TYPES:
                kind, encoded = SCALAR_TYPES[type(value)][0], [0]
            else:
                kind, encoded = self._encode(value, keys, asks_for_checks(type(part)))
            if kind is None:
                raise CompileError(
                    f"the methods in {type(part).__name__}.{name} differ in signature"
                )
            layout.append((name, kind, len(words)))
            words += encoded
        part_type = _part_type(class_key, tuple(layout))
        row = old.words if old else (ctypes.c_int64 * len(words))()
        row[:] = words
        scalars = {}
        for name, _, offset in layout:
            if scalar := SCALAR_TYPES.get(type(fields[name])):
                scalars[name] = scalar[1].from_buffer(row, 8 * offset)
                scalars[name].value = fields[name]
                vars(part).pop(name, None)
        held = tuple(fields.values())
        memory = PartMemory(part_type, row, ctypes.addressof(row), scalars, frozenset(keys), held)
        vars(part)["_part_memory"] = memory
        return memory

    def _is_current(self, keys: frozenset[CodeKey]) -> bool:
        if keys not in self.current:
            self.current[keys] = all(self.key(key.source) is key for key in keys)
        return self.current[keys]

    def _encode(self, value: Any, keys: set[CodeKey], checked: bool) -> tuple[Any, list[int]]:
        """A field's numba type, and its words. The keys of its code are added to ``keys``.

        ``checked`` says that the field's owner asks for checks, also in the methods that it holds.
        """
        if isinstance(value, np.ndarray):
            kind = _array_type(value.dtype, value.ndim, value.flags.writeable)
            return kind, [value.ctypes.data, *value.shape]
        if isinstance(value, Part):
            memory = self.lay_out(value)
            keys |= memory.keys
            return memory.type, [memory.address]
        if isinstance(value, MethodType):
            memory, key = self.lay_out(value.__self__), self.key(value.__func__)
            keys |= memory.keys
            keys.add(key)
            pointer, code = _method_pointer(memory.type, key, checked or memory.type.checked)
            return pointer, [memory.address, code]
        if isinstance(value, tuple):
            kinds, rows = zip(*(self._encode(each, keys, checked) for each in value), strict=True)
            words = [len(rows), *(word for row in rows for word in row)]
            return MethodTupleType(kinds[0]) if len(set(kinds)) == 1 else None, words
        # numpy's bitgen_t starts with the state and the three functions that draw from it.
        address = _open_capsule(value.bit_generator.capsule, b"BitGenerator")
        return GENERATOR, list((ctypes.c_int64 * 4).from_address(address))


class _ClassDefault:
    """Replaces a class attribute that would otherwise hide the compiled field of the same name."""

    def __init__(self, name: str, value: object) -> None:
        self.name, self.value = name, value

    def __get__(self, part: Part | None, cls: type) -> object:
        scalar = None if part is None else field_storage(part, self.name)
        return self.value if scalar is None else scalar.value


# numba's types are slow to make, and every reset makes new parts, so these three are cached.


@functools.cache
def _part_type(key: CodeKey, layout: FieldLayout) -> PartType:
    for name, kind, _ in layout:
        if isinstance(kind, types.Boolean | types.Number) and hasattr(key.source, name):
            setattr(key.source, name, _ClassDefault(name, getattr(key.source, name)))
    return PartType(key, layout)


@functools.cache
def _array_type(dtype: np.dtype[Any], ndim: int, writeable: bool) -> Any:
    return types.Array(numba.from_dtype(dtype), ndim, "C", readonly=not writeable)


@functools.cache
def _method_pointer(part_type: PartType, key: CodeKey, checked: bool) -> tuple[PointerType, int]:
    entry = compile_entry_point(part_type, key, checked)
    code = entry.library.get_pointer_to_function(entry.fndesc.llvm_func_name)
    return PointerType(entry.signature.return_type, entry.signature.args[1:]), code
