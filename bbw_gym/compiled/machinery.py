"""Run ordinary Python classes as machine code. This is the one file that knows numba.

An algorithm, a schedule or the simulator is a :class:`Part`: a plain class whose ``__init__`` is
any Python, and whose other methods keep to the subset that numba compiles. Calling a method runs
it interpreted. ``native(part.method)`` runs the same method, on the same state, compiled.

>>> class Counter(Part):
...     def __init__(self) -> None:
...         self.count = 0
...     def add(self, amount: int) -> int:
...         self.count += amount
...         return self.count
>>> counter = Counter()
>>> counter.add(1), native(counter.add)(2), counter.count
(1, 3, 3)

Compiled code sees a part as a pointer to its *image*, a row of 64-bit words:

======================  ==========================================================================
A field that holds      is stored as
======================  ==========================================================================
a bool, int or float    its value, which Python then reads and writes in the image too
an array                its address and shape
a ``Generator``         the addresses of its state and its C functions
a part                  the address of its image; its methods are compiled into the caller
a part's bound method   two addresses, image and code; the caller is compiled without knowing it
a tuple of those        the same for each; they must share one signature
anything else           nothing: the whole composition runs interpreted
======================  ==========================================================================

A field keeps the type of its first value, so one that will hold fractions starts as 0.0, not 0.
A call costs no boxing and no reference counting, and because the fused loop holds the agent's
bound methods, an agent is compiled once for all worlds, fused or stepped.
"""

import contextlib
import ctypes
import functools
import hashlib
import inspect
import operator
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import caching, cgutils, imputils
from numba.core.typing import templates
from numba.np.arrayobj import populate_array

from bbw_gym.support.arrays import Indices, Mask, Vector

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_MACHINERY = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
_CELLS = {types.boolean: ctypes.c_bool, types.int64: ctypes.c_int64, types.float64: ctypes.c_double}
_ANNOTATIONS = {
    type(None): types.none,
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
    Vector: types.float64[::1],
    Indices: types.int64[::1],
    Mask: types.boolean[::1],
}
_GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
_BIT_GENERATOR = types.NumPyRandomBitGeneratorType("bit_generator")
_DRAWS = ("next_uint64", "next_uint32", "next_double")
_WORD = ir.IntType(64)

_routines: set[Callable[..., Any]] = set()
_classes: dict[str, type] = {}  # by type name, so that numba's cache never pickles a class


# What the rest of the library uses.


class Part:
    """State and methods that run interpreted or compiled. See the module's description."""

    def fields(self) -> dict[str, Any]:
        """Every field's current value, by name."""
        image = vars(self).get("_image")
        return {name: getattr(self, name) for name in (image.type.fields if image else vars(self))}

    def __getstate__(self) -> dict[str, Any]:
        return self.fields()

    if not TYPE_CHECKING:  # seen by mypy, these would excuse every misspelt attribute

        def __getattr__(self, name):
            image = vars(self).get("_image")
            if image is None or name not in image.cells:
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
            return image.cells[name].value

        def __setattr__(self, name, value):
            image = vars(self).get("_image")
            if image is None:
                vars(self)[name] = value
            elif name in image.cells:
                image.cells[name].value = value
            elif value is not vars(self).get(name):
                raise AttributeError(f"compiled code is using {name!r}; change it in place")


def routine(function: Function) -> Function:
    """Let compiled methods call a plain function. From Python it stays a plain function."""
    _routines.add(function)
    return cast(Function, extending.register_jitable(**_OPTIONS)(function))


def vectorised(function: Function) -> Function:
    """A routine that never meets NaN, and whose arithmetic the compiler may reorder and fuse."""
    _routines.add(function)
    freedom = {"reassoc", "contract", "nnan", "nsz"}
    return cast(Function, extending.register_jitable(fastmath=freedom, **_OPTIONS)(function))


def compilable(value: object) -> bool:
    """Whether compiled code can hold this value, and all that it holds in turn."""
    if isinstance(value, MethodType):
        return isinstance(value.__self__, Part) and compilable(value.__self__)
    if isinstance(value, tuple):
        return bool(value) and all(isinstance(v, MethodType) and compilable(v) for v in value)
    if isinstance(value, Part):
        if "_image" in vars(value):
            return True
        return not numba.config.DISABLE_JIT and all(map(compilable, value.fields().values()))
    if isinstance(value, np.ndarray):
        return value.flags.c_contiguous and value.dtype.kind in "bif"
    return isinstance(value, int | float | np.bool_ | np.integer | np.random.Generator)


def native(method: Function) -> Function:
    """A part's bound method, compiled if the part allows it and unchanged otherwise.

    The method's annotations give its signature. Nothing checks the arguments: the caller must.
    """
    if not compilable(method):
        return method
    bound = cast(Any, method)
    image = _image(bound.__self__)
    call = _NativeCall(_compile_entry(image.type, bound.__func__).entry_point, image.address)
    call.method = method  # keeps the image alive
    return cast(Function, call)


class _NativeCall(functools.partial[Any]):
    method: Callable[..., Any]

    def __reduce__(self) -> Any:
        return native, (self.method,)


# From a part to its image.


class _Image(NamedTuple):
    type: "PartType"
    words: Any
    cells: dict[str, Any]

    @property
    def address(self) -> int:
        return ctypes.addressof(self.words)


def _image(part: Part) -> _Image:
    fields = vars(part)
    if "_image" not in fields:
        words: list[int] = []
        cells: dict[str, Any] = {}
        layout = []
        for name, value in fields.items():
            field_type, field_words = _encode(value)
            layout.append((name, field_type, len(words)))
            words += field_words
        memory = (ctypes.c_int64 * len(words))(*words)
        for name, field_type, offset in layout:
            if cell := _CELLS.get(field_type):
                cells[name] = cell.from_buffer(memory, 8 * offset)
                cells[name].value = fields.pop(name)
        cls: type = type(part)
        fields["_image"] = _Image(_part_type(cls, tuple(layout)), memory, cells)
    return cast(_Image, fields["_image"])


# numba's types are slow to make, and every reset makes new parts, so these three remember.


@functools.cache
def _part_type(cls: type, layout: tuple[tuple[str, Any, int], ...]) -> "PartType":
    name = f"{cls.__name__}_{_digest(_class_digest(cls), layout)}"
    _classes[name] = cls
    return PartType(name, {field: (field_type, offset) for field, field_type, offset in layout})


@functools.cache
def _array_type(dtype: np.dtype[Any], ndim: int) -> Any:
    return types.Array(numba.from_dtype(dtype), ndim, "C")


@functools.cache
def _link(part_type: "PartType", function: FunctionType) -> tuple["LinkType", int]:
    entry = _compile_entry(part_type, function)
    code = entry.library.get_pointer_to_function(entry.fndesc.llvm_func_name)
    return LinkType(entry.signature.return_type, entry.signature.args[1:]), code


def _encode(value: Any) -> tuple[Any, list[int]]:
    """A field's numba type, and its words in the image."""
    if isinstance(value, Part):
        image = _image(value)
        return image.type, [image.address]
    if isinstance(value, MethodType):
        image = _image(cast(Part, value.__self__))
        link, code = _link(image.type, value.__func__)
        return link, [image.address, code]
    if isinstance(value, tuple):
        links = [_encode(each) for each in value]
        return LinksType(links[0][0]), [word for _, words in links for word in words]
    if isinstance(value, np.ndarray):
        return _array_type(value.dtype, value.ndim), [value.ctypes.data, *value.shape]
    if isinstance(value, np.random.Generator):
        interface = value.bit_generator.ctypes
        draws = [ctypes.cast(getattr(interface, draw), ctypes.c_void_p).value for draw in _DRAWS]
        return _GENERATOR, [interface.state_address, *cast(list[int], draws)]
    if isinstance(value, bool | np.bool_):
        return types.boolean, [0]
    return (types.float64 if isinstance(value, float) else types.int64), [0]


# Compiling and caching. numba notices edits only to the file of the outermost function, so each
# composition gets a cache file of its own, named by a digest of all the code that it can reach.


def _digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:16]


def _class_digest(cls: type) -> str:
    methods = inspect.getmembers(cls, inspect.isfunction)
    own = [(name, list(_reach(method))) for name, method in methods if not hasattr(Part, name)]
    return _digest(_MACHINERY, cls.__module__, cls.__qualname__, own)


def _reach(function: Any) -> Iterator[object]:
    """A function's bytecode and constants, and those of the routines that it calls."""
    codes = [function.__code__]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        yield code.co_code, code.co_names, [c for c in code.co_consts if not inspect.iscode(c)]
    scope = inspect.getclosurevars(function)
    for _, value in sorted({**scope.globals, **scope.nonlocals}.items()):
        if isinstance(value, FunctionType):
            yield from _reach(value) if value in _routines else [value.__qualname__]
        elif not isinstance(value, ModuleType):
            yield value.tobytes() if isinstance(value, np.ndarray) else value


class _OptionalCache(caching.FunctionCache):
    """A disk cache whose failure, on a full or read-only disk, costs only time."""

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, result)


@functools.cache
def _compile_entry(part_type: "PartType", function: FunctionType) -> Any:
    hints = typing.get_type_hints(function)
    result = _ANNOTATIONS[hints.pop("return")]
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copy.__qualname__ = f"{part_type.name}_{function.__name__}"
    dispatcher = numba.njit(**_OPTIONS)(copy)
    with contextlib.suppress(RuntimeError):  # there is no folder to write to
        dispatcher._cache = _OptionalCache(copy)
    signature = result(part_type, *(_ANNOTATIONS[hint] for hint in hints.values()))
    dispatcher.compile(signature)
    return dispatcher.overloads[signature.args]


@functools.cache
def _compile_method(part_type: "PartType", name: str, arguments: tuple[Any, ...]) -> Any:
    function = getattr(_classes[part_type.name], name)
    dispatcher = numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)
    dispatcher.compile((part_type, *arguments))
    return dispatcher.overloads[(part_type, *arguments)]


# Teaching numba to read an image.


class PartType(types.Type):
    """A pointer to an image. ``fields`` maps each name to its type and its first word."""

    def __init__(self, name: str, fields: dict[str, tuple[Any, int]]) -> None:
        self.fields = fields
        super().__init__(name)


class _CallableType(types.Callable):
    def get_call_signatures(self) -> tuple[tuple[()], bool]:
        return (), True

    def get_impl_key(self, signature: Any) -> type:
        return type(self)


class BoundType(_CallableType):
    """``part.method``, where the part's type is known: a direct call."""

    def __init__(self, part_type: PartType, method: str) -> None:
        self.part_type, self.method = part_type, method
        super().__init__(f"{part_type}.{method}")

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        arguments = tuple(map(types.unliteral, arguments))
        result = _compile_method(self.part_type, self.method, arguments).signature.return_type
        return templates.signature(result, *arguments, recvr=self)


class LinkType(_CallableType):
    """A field that holds a bound method, of which only the signature is known: an indirect call."""

    def __init__(self, result: Any, arguments: tuple[Any, ...]) -> None:
        self.result, self.arguments = result, arguments
        super().__init__(f"link{arguments} -> {result}")

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return templates.signature(self.result, *self.arguments, recvr=self)


class LinksType(types.Type):
    """A field that holds a tuple of bound methods."""

    def __init__(self, link: LinkType) -> None:
        self.link = link
        super().__init__(f"tuple of {link}")


for _type in (PartType, BoundType, LinkType, LinksType):
    extending.register_model(_type)(extending.models.OpaqueModel)


@extending.unbox(PartType)
def _unbox(part_type: PartType, address: Any, c: Any) -> Any:
    return extending.NativeValue(c.pyapi.long_as_voidptr(address))


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = PartType

    def generic_resolve(self, part_type: PartType, name: str) -> Any:
        if name in part_type.fields:
            return part_type.fields[name][0]
        is_method = inspect.isfunction(getattr(_classes[part_type.name], name, None))
        return BoundType(part_type, name) if is_method else None


def _slot(builder: Any, image: Any, offset: int, content: Any) -> Any:
    word = builder.gep(builder.bitcast(image, _WORD.as_pointer()), [_WORD(offset)])
    return builder.bitcast(word, content.as_pointer())


def _constant(builder: Any, image: Any, offset: int, content: Any) -> Any:
    """Load a word that never changes, and say so, which lets loops keep it in a register."""
    value = builder.load(_slot(builder, image, offset, content))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@extending.lower_getattr_generic(PartType)
def _read(context: Any, builder: Any, part_type: PartType, image: Any, name: str) -> Any:
    if name not in part_type.fields:
        return image
    field_type, offset = part_type.fields[name]
    if isinstance(field_type, PartType):
        return _constant(builder, image, offset, cgutils.voidptr_t)
    if isinstance(field_type, LinkType | LinksType):
        return _slot(builder, image, offset, ir.IntType(8))
    if isinstance(field_type, types.Array):
        return _read_array(context, builder, field_type, image, offset)
    if field_type == _GENERATOR:
        return _read_generator(context, builder, image, offset)
    slot = _slot(builder, image, offset, context.get_data_type(field_type))
    return context.unpack_value(builder, field_type, slot)


def _read_array(context: Any, builder: Any, array_type: Any, image: Any, offset: int) -> Any:
    item = context.get_data_type(array_type.dtype)
    shape = [_constant(builder, image, offset + 1 + axis, _WORD) for axis in range(array_type.ndim)]
    strides = [_WORD(context.get_abi_sizeof(item))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(array_type)(context, builder)
    data = _constant(builder, image, offset, item.as_pointer())
    populate_array(array, data, shape, strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _read_generator(context: Any, builder: Any, image: Any, offset: int) -> Any:
    bits = cgutils.create_struct_proxy(_BIT_GENERATOR)(context, builder)
    for index, member in enumerate(["state", *(f"fnptr_{draw}" for draw in _DRAWS)]):
        setattr(bits, member, _constant(builder, image, offset + index, _WORD))
    generator = cgutils.create_struct_proxy(_GENERATOR)(context, builder)
    generator.bit_generator = bits._getvalue()
    return generator._getvalue()


@extending.lower_setattr_generic(PartType)
def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    image, value = arguments
    field_type, offset = signature.args[0].fields[name]
    if field_type not in _CELLS:
        raise TypeError(f"compiled code cannot replace the field {name!r}; change it in place")
    slot = _slot(builder, image, offset, context.get_data_type(field_type))
    context.pack_value(builder, field_type, value, slot)


@extending.lower_builtin(BoundType, BoundType, types.VarArg(types.Any))
def _call_bound(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    bound, *argument_types = signature.args
    callee = _compile_method(bound.part_type, bound.method, tuple(argument_types))
    context.add_linking_libs([callee.library])
    result = context.call_internal(builder, callee.fndesc, callee.signature, arguments)
    return imputils.impl_ret_new_ref(context, builder, signature.return_type, result)


@extending.lower_builtin(LinkType, LinkType, types.VarArg(types.Any))
def _call_link(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    convention = context.call_conv
    function_type = convention.get_function_type(signature.return_type, signature.args)
    image = _constant(builder, arguments[0], 0, cgutils.voidptr_t)
    code = _constant(builder, arguments[0], 1, function_type.as_pointer())
    status, result = convention.call_function(
        builder, code, signature.return_type, signature.args, [image, *arguments[1:]]
    )
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@extending.type_callable(operator.getitem)
def _type_link_at(context: Any) -> Any:
    return lambda links, index: links.link if isinstance(links, LinksType) else None


@extending.lower_builtin(operator.getitem, LinksType, types.Integer)
def _link_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    links, index = arguments
    return builder.gep(links, [builder.mul(index, _WORD(16))])  # two words each
