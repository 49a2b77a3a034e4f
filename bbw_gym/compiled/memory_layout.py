"""Compiled code sees a part as a pointer to its *image*, a row of 64-bit words.

| A field that holds    | is stored as                                                             |
| --------------------- | ------------------------------------------------------------------------ |
| a bool, int or float  | its value, which Python then reads and writes in the image too           |
| an array              | its address and shape                                                    |
| a ``Generator``       | the addresses of its state and its C functions                           |
| a part                | the address of its image; its methods are compiled into the caller       |
| a part's bound method | two addresses, image and code; the caller is compiled without knowing it |
| a tuple of those      | the same for each; they must share one signature                         |
| anything else         | nothing: the whole composition runs interpreted                          |

A field keeps the type of its first value, so one that will hold fractions starts as 0.0, not 0.
A call costs no boxing and no reference counting, and because the fused loop holds the agent's
bound methods (*links*), an agent is compiled once for all worlds, fused or stepped.
"""

import ctypes
import functools
from types import MethodType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from bbw_gym.compiled.cache_keys import Key, key_of
from bbw_gym.compiled.compiler import CompileError, compile_entry
from bbw_gym.compiled.lowering import GENERATOR, Layout, LinksType, LinkType, PartType
from bbw_gym.compiled.part import Part

_BOOL = types.boolean, ctypes.c_bool
_INT = types.int64, ctypes.c_int64
_FLOAT = types.float64, ctypes.c_double
CELLS: dict[type, tuple[Any, Any]] = {
    **dict.fromkeys([bool, np.bool_], _BOOL),
    **dict.fromkeys([int, np.int64, np.longlong], _INT),
    **dict.fromkeys([float, np.float64], _FLOAT),
}

_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Image(NamedTuple):
    type: PartType
    words: Any
    address: int
    cells: dict[str, Any]
    keys: frozenset[Key]  # of all the code that it leads to


class Imager:
    """Makes images, and brings old ones up to date. It checks each key once, so use it once."""

    def __init__(self) -> None:
        self.keys: dict[Any, Key] = {}
        self.current: dict[frozenset[Key], bool] = {}

    def key(self, subject: Any) -> Key:
        if subject not in self.keys:
            self.keys[subject] = key_of(subject)
        return self.keys[subject]

    def image(self, part: Any) -> Image:
        old: Image | None = vars(part).get("_image")
        if old and self._is_current(old.keys):
            return old
        fields = part.fields() if old else dict(vars(part))
        class_key = self.key(type(part))
        keys, layout = {class_key}, []
        words: list[int] = []
        for name, value in fields.items():
            if type(value) in CELLS:
                kind, encoded = CELLS[type(value)][0], [0]
            else:
                kind, encoded = self._encode(value, keys)
            if kind is None:
                raise CompileError(
                    f"the methods in {type(part).__name__}.{name} differ in signature"
                )
            layout.append((name, kind, len(words)))
            words += encoded
        part_type = _part_type(class_key, tuple(layout))
        memory = old.words if old else (ctypes.c_int64 * len(words))()
        memory[:] = words
        cells = {}
        for name, _, offset in layout:
            if cell := CELLS.get(type(fields[name])):
                cells[name] = cell[1].from_buffer(memory, 8 * offset)
                cells[name].value = fields[name]
                vars(part).pop(name, None)
        image = Image(part_type, memory, ctypes.addressof(memory), cells, frozenset(keys))
        vars(part)["_image"] = image
        return image

    def _is_current(self, keys: frozenset[Key]) -> bool:
        if keys not in self.current:
            self.current[keys] = all(self.key(key.subject) is key for key in keys)
        return self.current[keys]

    def _encode(self, value: Any, keys: set[Key]) -> tuple[Any, list[int]]:
        """A field's numba type, and its words. The keys of its code are added to ``keys``."""
        if isinstance(value, np.ndarray):
            kind = _array_type(value.dtype, value.ndim, value.flags.writeable)
            return kind, [value.ctypes.data, *value.shape]
        if isinstance(value, Part):
            image = self.image(value)
            keys |= image.keys
            return image.type, [image.address]
        if isinstance(value, MethodType):
            image, key = self.image(value.__self__), self.key(value.__func__)
            keys |= image.keys
            keys.add(key)
            link, code = _link(image.type, key)
            return link, [image.address, code]
        if isinstance(value, tuple):
            links = [self._encode(each, keys) for each in value]
            alike = all(link is links[0][0] for link, _ in links)
            return LinksType(links[0][0]) if alike else None, [w for _, ws in links for w in ws]
        # numpy's bitgen_t starts with the state and the three functions that draw from it.
        address = _open_capsule(value.bit_generator.capsule, b"BitGenerator")
        return GENERATOR, list((ctypes.c_int64 * 4).from_address(address))


class _Default:
    """Stands in for a class attribute that would hide a field once that has moved to the image."""

    def __init__(self, name: str, value: object) -> None:
        self.name, self.value = name, value

    def __get__(self, part: Part | None, cls: type) -> object:
        image = None if part is None else vars(part).get("_image")
        return image.cells[self.name].value if image and self.name in image.cells else self.value


# numba's types are slow to make, and every reset makes new parts, so these three remember.


@functools.cache
def _part_type(key: Key, layout: Layout) -> PartType:
    for name, kind, _ in layout:
        if isinstance(kind, types.Boolean | types.Number) and hasattr(key.subject, name):
            setattr(key.subject, name, _Default(name, getattr(key.subject, name)))
    return PartType(key, layout)


@functools.cache
def _array_type(dtype: np.dtype[Any], ndim: int, writeable: bool) -> Any:
    return types.Array(numba.from_dtype(dtype), ndim, "C", readonly=not writeable)


@functools.cache
def _link(part_type: PartType, key: Key) -> tuple[LinkType, int]:
    entry = compile_entry(part_type, key)
    code = entry.library.get_pointer_to_function(entry.fndesc.llvm_func_name)
    return LinkType(entry.signature.return_type, entry.signature.args[1:]), code
