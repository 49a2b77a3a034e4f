"""Teaches numba to use a part's memory: a type for each kind of field, and code to access it."""

import functools
import inspect
import operator
from collections.abc import Iterator
from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, errors, imputils
from numba.core.typing import templates

from bbw_gym.compiled.cache_keys import CodeKey, digest, method_of
from bbw_gym.compiled.check_mode import is_checked
from bbw_gym.compiled.compiler import compile_method, deferred_code
from bbw_gym.compiled.part import is_built_in, is_deferred
from bbw_gym.compiled.python_subset import converts, type_name

FieldLayout = tuple[tuple[str, Any, int], ...]  # each field's name, type and first word

GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
_BIT_GENERATOR = types.NumPyRandomBitGeneratorType("bit_generator")
_DRAWS = ("next_uint64", "next_uint32", "next_double")
_WORD = ir.IntType(64)

_class_keys: dict[str, list[CodeKey]] = {}  # by type name, so that the cache never pickles a class


def asks_for_checks(cls: Any) -> bool:
    return bool(cls.CHECKED) and not is_built_in(cls.__module__)


class PartType(types.Type):
    """A pointer to a part's memory. The type's name has a digest of the fields and the code."""

    def __init__(self, key: CodeKey, layout: FieldLayout) -> None:
        self.class_name = key.source.__name__
        self.fields = {name: kind for name, kind, _ in layout}
        self.offsets = {name: offset for name, _, offset in layout}
        parts = [kind for kind in self.fields.values() if isinstance(kind, PartType)]
        self.cacheable: bool = key.cacheable and all(part.cacheable for part in parts)
        self.checked: bool = asks_for_checks(key.source) or any(part.checked for part in parts)
        super().__init__(f"{self.class_name}_{digest(key.digest, layout)}")
        _class_keys[self.name] = [key, *filter(CodeKey.is_current, _class_keys.get(self.name, []))]

    def source(self) -> Any:
        """A class of this type whose code has not changed since."""
        return next(filter(CodeKey.is_current, _class_keys[self.name])).source

    def method(self, name: str) -> Any:
        return method_of(self.source(), name)


def parts_within(part_type: PartType) -> Iterator[PartType]:
    """This type, and those of the parts whose methods are compiled into its own."""
    yield part_type
    for kind in part_type.fields.values():
        if isinstance(kind, PartType):
            yield from parts_within(kind)


class _CallableType(types.Callable):
    def get_call_signatures(self) -> tuple[tuple[()], bool]:
        return (), True

    def get_impl_key(self, signature: Any) -> type:
        return type(self)


class BoundMethodType(_CallableType):
    """``part.method``, where the part's type is known: a direct call."""

    def __init__(self, part_type: PartType, method: str) -> None:
        self.part_type, self.method = part_type, method
        super().__init__(f"{part_type}.{method}")

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        _, *parameters = inspect.signature(self.part_type.method(self.method)).parameters.values()
        try:
            given = inspect.Signature(parameters).bind(*arguments, **dict(keywords)).arguments
        except TypeError as error:
            raise errors.TypingError(f"in its call of {self.method}: {error}") from None
        kinds = tuple(
            types.unliteral(given[p.name]) if p.name in given else numba.typeof(p.default)
            for p in parameters
        )
        result = types.none
        if not is_deferred(self.part_type.method(self.method)):
            result = compile_method(self.part_type, self.method, kinds).signature.return_type
        in_order = inspect.Signature([p.replace(kind=p.POSITIONAL_OR_KEYWORD) for p in parameters])
        return templates.signature(result, *kinds, recvr=self).replace(pysig=in_order)


class PointerType(_CallableType):
    """A field that holds a bound method, of which only the signature is known: an indirect call."""

    def __init__(self, result: Any, arguments: tuple[Any, ...]) -> None:
        self.result, self.arguments = result, arguments
        super().__init__(f"method{arguments} -> {result}")

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        same_count = len(arguments) == len(self.arguments)
        if keywords or not same_count or not all(map(converts, arguments, self.arguments)):
            given = ", ".join([*map(type_name, arguments), *dict(keywords)])
            raise errors.TypingError(
                f"a method held in a field takes ({', '.join(map(type_name, self.arguments))}), "
                f"all by position, and is given ({given})"
            )
        return templates.signature(self.result, *self.arguments, recvr=self)


class MethodTupleType(types.Type):
    """A field that holds a tuple of bound methods."""

    def __init__(self, pointer: PointerType) -> None:
        self.pointer = pointer
        super().__init__(f"tuple of {pointer}")


for _type in (PartType, BoundMethodType, PointerType, MethodTupleType):
    extending.register_model(_type)(extending.models.OpaqueModel)


@extending.unbox(PartType)
def _unbox(part_type: PartType, address: Any, c: Any) -> Any:
    return extending.NativeValue(c.pyapi.long_as_voidptr(address))


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = PartType

    def generic_resolve(self, part_type: PartType, name: str) -> Any:
        if name in part_type.fields:
            return part_type.fields[name]
        if part_type.method(name):
            return BoundMethodType(part_type, name)
        raise errors.TypingError(
            f"{part_type.class_name} has no field or plain method {name!r}. Set every field in "
            "__init__; compiled code sees no class attribute, property or static method"
        )


def _address(builder: Any, memory: Any, offset: int, content: Any) -> Any:
    word = builder.gep(builder.bitcast(memory, _WORD.as_pointer()), [_WORD(offset)])
    return builder.bitcast(word, content.as_pointer())


def _load_constant(builder: Any, memory: Any, offset: int, content: Any) -> Any:
    """Load a word that never changes, and say so, which lets loops keep it in a register."""
    value = builder.load(_address(builder, memory, offset, content))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@extending.lower_getattr_generic(PartType)
def _read(context: Any, builder: Any, part_type: PartType, memory: Any, name: str) -> Any:
    if name not in part_type.fields:
        return memory
    field_type, offset = part_type.fields[name], part_type.offsets[name]
    if isinstance(field_type, PartType):
        return _load_constant(builder, memory, offset, cgutils.voidptr_t)
    if isinstance(field_type, PointerType | MethodTupleType):
        return _address(builder, memory, offset, ir.IntType(8))
    if isinstance(field_type, types.Array):
        return _read_array(context, builder, field_type, memory, offset)
    if field_type == GENERATOR:
        return _read_generator(context, builder, memory, offset)
    slot = _address(builder, memory, offset, context.get_data_type(field_type))
    return context.unpack_value(builder, field_type, slot)


def _read_array(context: Any, builder: Any, array_type: Any, memory: Any, offset: int) -> Any:
    item = context.get_data_type(array_type.dtype)
    shape = [_load_constant(builder, memory, offset + 1 + i, _WORD) for i in range(array_type.ndim)]
    strides = [_WORD(context.get_abi_sizeof(item))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    members = {
        "data": _load_constant(builder, memory, offset, item.as_pointer()),
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
        "itemsize": strides[-1],
        "nitems": functools.reduce(builder.mul, shape),
    }
    model = context.data_model_manager[array_type]
    array = model.get_value_type()(None)  # the other members stay null, since nothing owns it
    for member, value in members.items():
        array = model.set(builder, array, value, member)
    return array


def _read_generator(context: Any, builder: Any, memory: Any, offset: int) -> Any:
    bits = cgutils.create_struct_proxy(_BIT_GENERATOR)(context, builder)
    for index, member in enumerate(["state", *(f"fnptr_{draw}" for draw in _DRAWS)]):
        setattr(bits, member, _load_constant(builder, memory, offset + index, _WORD))
    generator = cgutils.create_struct_proxy(GENERATOR)(context, builder)
    generator.bit_generator = bits._getvalue()
    return generator._getvalue()


@extending.lower_setattr_generic(PartType)
def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    memory, value = arguments
    field_type, offset = signature.args[0].fields[name], signature.args[0].offsets[name]
    slot = _address(builder, memory, offset, context.get_data_type(field_type))
    context.pack_value(builder, field_type, value, slot)


@extending.lower_builtin(BoundMethodType, BoundMethodType, types.VarArg(types.Any))
def _call_bound(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    bound, *argument_types = signature.args
    if is_deferred(bound.part_type.method(bound.method)):
        code = _deferred_code(context, builder, bound, tuple(argument_types))
        return _call_code(context, builder, code, signature, arguments)
    callee = compile_method(bound.part_type, bound.method, tuple(argument_types))
    context.add_linking_libs([callee.library])
    result = context.call_internal(builder, callee.fndesc, callee.signature, arguments)
    return imputils.impl_ret_new_ref(context, builder, signature.return_type, result)


def _deferred_code(context: Any, builder: Any, bound: Any, kinds: tuple[Any, ...]) -> Any:
    """The address of a deferred method's code. The first call asks Python for it, and keeps it."""
    name = builder.module.get_unique_name("deferred")
    slot = cgutils.add_global_variable(builder.module, cgutils.voidptr_t, name)
    slot.linkage, slot.initializer = "internal", cgutils.voidptr_t(None)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(slot))):
        python, checked = context.get_python_api(builder), bool(is_checked.get())
        find = functools.partial(deferred_code, bound.part_type, bound.method, kinds, checked)
        function = python.unserialize(python.serialize_object(find))
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, function)):
            context.call_conv.return_exc(builder)
        address = python.call_function_objargs(function, [])
        python.decref(function)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, address)):
            context.call_conv.return_exc(builder)
        builder.store(python.long_as_voidptr(address), slot)
        python.decref(address)
    return builder.load(slot)


@extending.lower_builtin(PointerType, PointerType, types.VarArg(types.Any))
def _call_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    memory, code = (_load_constant(builder, arguments[0], i, cgutils.voidptr_t) for i in (0, 1))
    return _call_code(context, builder, code, signature, [memory, *arguments[1:]])


def _call_code(context: Any, builder: Any, code: Any, signature: Any, arguments: Any) -> Any:
    convention = context.call_conv
    function_type = convention.get_function_type(signature.return_type, signature.args)
    function = builder.bitcast(code, function_type.as_pointer())
    status, result = convention.call_function(
        builder, function, signature.return_type, signature.args, arguments
    )
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@extending.type_callable(operator.getitem)
def _type_pointer_at(context: Any) -> Any:
    def result(methods: Any, index: Any) -> Any:
        fits = isinstance(methods, MethodTupleType) and isinstance(index, types.Integer)
        return methods.pointer if fits else None

    return result


@extending.lower_builtin(operator.getitem, MethodTupleType, types.Integer)
def _pointer_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    row, count = arguments[0], _load_constant(builder, arguments[0], 0, _WORD)
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    index = builder.select(cgutils.is_neg_int(builder, index), builder.add(index, count), index)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, count)
    return builder.gep(row, [builder.add(_WORD(8), builder.mul(index, _WORD(16)))])
