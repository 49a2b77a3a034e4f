"""Teaches numba to read an image: a type for each kind of field, and the code that reads it."""

import inspect
import operator
from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, errors, imputils
from numba.core.typing import templates
from numba.np.arrayobj import populate_array

from bbw_gym.compiled.cache_keys import Key, digest, method_of
from bbw_gym.compiled.compiler import compile_method
from bbw_gym.compiled.python_subset import fits, spelt

Layout = tuple[tuple[str, Any, int], ...]  # each field's name, type and first word

GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
_BIT_GENERATOR = types.NumPyRandomBitGeneratorType("bit_generator")
_DRAWS = ("next_uint64", "next_uint32", "next_double")
_WORD = ir.IntType(64)

_class_keys: dict[str, list[Key]] = {}  # by type name, so that the cache never pickles a class


class PartType(types.Type):
    """A pointer to an image. Its name stands for its fields and for all the code in it."""

    def __init__(self, key: Key, layout: Layout) -> None:
        self.title = key.subject.__name__
        self.fields = {name: kind for name, kind, _ in layout}
        self.offsets = {name: offset for name, _, offset in layout}
        parts = [kind for kind in self.fields.values() if isinstance(kind, PartType)]
        self.lasting: bool = key.lasting and all(part.lasting for part in parts)
        super().__init__(f"{self.title}_{digest(key.digest, layout)}")
        _class_keys[self.name] = [key, *filter(Key.holds, _class_keys.get(self.name, []))]

    def method(self, name: str) -> Any:
        """From any class that is still as it was when it gave this type its name."""
        cls: Any = next(filter(Key.holds, _class_keys[self.name])).subject
        return method_of(cls, name)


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
        _, *parameters = inspect.signature(self.part_type.method(self.method)).parameters.values()
        try:
            given = inspect.Signature(parameters).bind(*arguments, **dict(keywords)).arguments
        except TypeError as error:
            raise errors.TypingError(f"in its call of {self.method}: {error}") from None
        kinds = tuple(
            types.unliteral(given[p.name]) if p.name in given else numba.typeof(p.default)
            for p in parameters
        )
        result = compile_method(self.part_type, self.method, kinds).signature.return_type
        in_order = inspect.Signature([p.replace(kind=p.POSITIONAL_OR_KEYWORD) for p in parameters])
        return templates.signature(result, *kinds, recvr=self).replace(pysig=in_order)


class LinkType(_CallableType):
    """A field that holds a bound method, of which only the signature is known: an indirect call."""

    def __init__(self, result: Any, arguments: tuple[Any, ...]) -> None:
        self.result, self.arguments = result, arguments
        super().__init__(f"link{arguments} -> {result}")

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        if (
            keywords
            or len(arguments) != len(self.arguments)
            or not all(map(fits, arguments, self.arguments))
        ):
            raise errors.TypingError(
                f"a method held in a field takes ({', '.join(map(spelt, self.arguments))}), all by "
                f"position, and is given ({', '.join([*map(spelt, arguments), *dict(keywords)])})"
            )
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
            return part_type.fields[name]
        if part_type.method(name):
            return BoundType(part_type, name)
        raise errors.TypingError(
            f"{part_type.title} has no field or plain method {name!r}. Set every field in "
            "__init__; compiled code sees no class attribute, property or static method"
        )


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
    field_type, offset = part_type.fields[name], part_type.offsets[name]
    if isinstance(field_type, PartType):
        return _constant(builder, image, offset, cgutils.voidptr_t)
    if isinstance(field_type, LinkType | LinksType):
        return _slot(builder, image, offset, ir.IntType(8))
    if isinstance(field_type, types.Array):
        return _read_array(context, builder, field_type, image, offset)
    if field_type == GENERATOR:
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
    generator = cgutils.create_struct_proxy(GENERATOR)(context, builder)
    generator.bit_generator = bits._getvalue()
    return generator._getvalue()


@extending.lower_setattr_generic(PartType)
def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    image, value = arguments
    field_type, offset = signature.args[0].fields[name], signature.args[0].offsets[name]
    slot = _slot(builder, image, offset, context.get_data_type(field_type))
    context.pack_value(builder, field_type, value, slot)


@extending.lower_builtin(BoundType, BoundType, types.VarArg(types.Any))
def _call_bound(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    bound, *argument_types = signature.args
    callee = compile_method(bound.part_type, bound.method, tuple(argument_types))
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
