"""Compiles one function: an entry point that Python calls, a method, or a routine."""

import contextlib
import inspect
import re
import typing
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numba
from numba import extending, types
from numba.core import errors, registry
from numba.core.cpu_options import FastMathOptions

from bbw_gym.compiled.cache import DiskCache
from bbw_gym.compiled.cache_keys import KNOWN_TO_NUMBA, CodeKey, digest, fixed_signatures, key_of
from bbw_gym.compiled.check_mode import compiling, error_model, is_checked
from bbw_gym.compiled.inlining import InlinedCompiler, give_environments
from bbw_gym.compiled.optimising import QuickCompiler
from bbw_gym.compiled.part import fastmath_flags
from bbw_gym.support import arrays

_OPTIONS = {
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": QuickCompiler,
}
_INLINED = {"no_cpython_wrapper": True, "pipeline_class": InlinedCompiler}
_ANNOTATIONS = {
    type(None): types.none,
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
    arrays.Vector: types.float64[::1],
    arrays.Indices: types.int64[::1],
    arrays.Mask: types.boolean[::1],
}
_FAST = {"reassoc", "contract", "nsz", "arcp", "afn"}
_CANNOT_COMPILE = " cannot be compiled: "

_entry_points: dict[tuple[str, str, bool, tuple[Any, ...]], Any] = {}
_methods: dict[tuple[str, str, str], Any] = {}
_routines: dict[str, Any] = {}
_retained: list[Any] = []  # numba's types refer to a compiled routine only weakly


class CompileError(TypeError):
    """A part's method breaks a rule of compiled code. The message names both."""


def compile_entry_point(
    part_type: Any, key: CodeKey, checked: bool, kinds: tuple[Any, ...] = ()
) -> Any:
    """A method that can be called from Python or by pointer.

    ``kinds`` are the types of its arguments and then of its result. By default they are annotated.
    """
    name = part_type.name, key.digest, checked, kinds
    if name not in _entry_points:
        function: Any = key.source
        method = f"{part_type.class_name}.{function.__name__}"
        with compiling(checked), _short_errors(method, CompileError):
            *arguments, result = kinds or _annotated_types(function)
            dispatcher = _dispatcher(function, f"{part_type.class_name}_{digest(name)}")
            if part_type.cacheable and key.cacheable:
                with contextlib.suppress(RuntimeError):  # there is no folder to write to
                    dispatcher._cache = DiskCache(dispatcher.py_func)
            dispatcher.compile(result(part_type, *arguments))
        _entry_points[name] = dispatcher.overloads[(part_type, *arguments)]
        if dispatcher.stats.cache_misses:
            give_environments(_entry_points[name])
    return _entry_points[name]


def deferred_code(part_type: Any, name: str, arguments: tuple[Any, ...], checked: bool) -> int:
    """The address of a deferred method's code, which is compiled or loaded if need be."""
    key = key_of(part_type.method(name))
    entry = compile_entry_point(part_type, key, checked, (*arguments, types.none))
    return int(entry.library.get_pointer_to_function(entry.fndesc.llvm_func_name))


def compile_method(part_type: Any, name: str, arguments: tuple[Any, ...]) -> Any:
    """A method that compiled code calls directly, compiled for these types of arguments."""
    with _short_errors(f"{part_type.class_name}.{name}", errors.TypingError):
        if (version := (part_type.name, name, error_model())) not in _methods:
            _methods[version] = _dispatcher(part_type.method(name), part_type.name, **_INLINED)
        dispatcher = _methods[version]
        if dispatcher.is_compiling:
            raise TypeError("it calls itself, which only a routine may do")
        dispatcher.compile((part_type, *arguments))
    return dispatcher.overloads[(part_type, *arguments)]


_type_of_other_function = extending.typeof_impl.dispatch(FunctionType)
_type_of_other_jitted = extending.typeof_impl.dispatch(registry.CPUDispatcher)


@extending.typeof_impl.register(FunctionType)
def _type_of_function(function: FunctionType, context: Any) -> Any:
    """numba sees a routine as a compiled function, and as a new one whenever its key changes."""
    if (flags := fastmath_flags(function)) is None:
        return _type_of_other_function(function, context)
    return _routine_type(function, set(flags), {}, [])


@extending.typeof_impl.register(registry.CPUDispatcher)
def _type_of_jitted(jitted: Any, context: Any) -> Any:
    """A part calls a user's numba function as a routine, and not the code that numba made of it."""
    package = str(jitted.py_func.__module__).partition(".")[0]
    if is_checked.get() is None or package in KNOWN_TO_NUMBA or jitted.__module__ == __name__:
        return _type_of_other_jitted(jitted, context)
    flags = FastMathOptions(jitted.targetoptions.get("fastmath", False)).flags
    return _routine_type(jitted.py_func, flags, jitted.locals, fixed_signatures(jitted))


def _routine_type(
    function: FunctionType, flags: set[str], local_types: dict[str, Any], signatures: list[Any]
) -> Any:
    if is_checked.get():  # a promise that there is no NaN or infinity would let LLVM drop checks
        flags = (_FAST if "fast" in flags else flags) - {"nnan", "ninf"}
    key = key_of(function)
    label = digest(key.digest, error_model(), sorted(flags), local_types, signatures)
    if label not in _routines or not _routines[label][0].is_current():
        options: dict[str, Any] = {"fastmath": flags or False, "no_cpython_wrapper": True}
        options |= _INLINED if key.cacheable else {}  # a recursive routine cannot be inlined
        dispatcher = _dispatcher(function, label, locals=local_types, **options)
        _routines[label] = key, dispatcher
        _retained.append(dispatcher)
        try:
            for signature in signatures:
                dispatcher.compile(signature)
        except Exception:
            del _routines[label]
            raise
        dispatcher.disable_compile(bool(signatures))
    return types.Dispatcher(_routines[label][1])


def _dispatcher(function: FunctionType, label: str, **options: Any) -> Any:
    """A numba copy of a function. The label gives each version its own symbols and cache file."""
    code, scope = function.__code__, function.__globals__
    copy = FunctionType(code, scope, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    copy.__qualname__ = f"{label}_{code.co_name}"
    copy.__module__ = __name__  # a worker process may be unable to import the original module
    return numba.njit(error_model=error_model(), **_OPTIONS | options)(copy)


def _annotated_types(function: FunctionType) -> list[Any]:
    """The types of a method's arguments, and then of its result."""
    hints = typing.get_type_hints(function, localns=vars(arrays))
    names = [*list(inspect.signature(function).parameters)[1:], "return"]
    for name in names:
        if hints.get(name) not in _ANNOTATIONS:
            what = "its result" if name == "return" else f"the argument {name!r}"
            raise TypeError(
                f"{what} needs one of the annotations None, bool, int, float, Vector, Indices, Mask"
            )
    return [_ANNOTATIONS[hints[name]] for name in names]


@contextlib.contextmanager
def _short_errors(method: str, kind: type[Exception]) -> Iterator[None]:
    """Shorten numba's long error to one line about the innermost method, and chain the two."""
    try:
        yield
    except Exception as error:
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        if inner := re.search(rf"\S+{_CANNOT_COMPILE}.*", text):
            raise kind(inner[0]) from error
        paragraph = re.sub(r"Failed in \w+ mode pipeline.*", "", text).strip()
        cause = re.split(r'\n\s*(?:File "|During:|There are \d+ candidate)', paragraph)[0]
        cause = re.sub(r"Function\(<(?:built-in )?function (\w+).*?>\)", r"\1", cause)
        place = re.search(r'File "(.*)", line (\d+)', text)
        where = f" ({place[1]}, line {place[2]})" if place else ""
        raise kind(f"{method}{_CANNOT_COMPILE}{' '.join(cause.split())}{where}") from error
