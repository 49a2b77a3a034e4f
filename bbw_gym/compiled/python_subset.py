"""Refuses code that numba would compile to give other results than it does in Python.

Left alone, numba casts any number to the type that a field or a result has, and 0.5 becomes 0.
"""

from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import compiler, compiler_machinery, errors, ir, typed_passes
from numba.core.extending import _Intrinsic
from numba.np.ufunc.dufunc import DUFunc

from bbw_gym.compiled.cache_keys import KNOWN_TO_NUMBA
from bbw_gym.compiled.check_mode import is_checked
from bbw_gym.compiled.part import is_built_in
from bbw_gym.compiled.runtime_checks import CHECKED_PASSES

PYTHON_TYPES = {types.boolean: bool, types.int64: int, types.float64: float}

_CONVERTIBLE = {
    types.boolean: (types.Boolean,),
    types.int64: (types.Boolean, types.Integer),
    types.float64: (types.Boolean, types.Integer, types.Float),
}
_UNCHECKABLE_TYPES = (
    types.ArrayCTypes,
    types.ClassType,
    types.ExternalFunction,
    types.ExternalFunctionPointer,
    types.FunctionType,
    types.ObjModeDispatcher,
)
_UNCHECKABLE_FUNCTIONS = (np.lib.stride_tricks.as_strided, numba.carray, numba.farray)
_OPT_OUT = "which cannot be checked; do without it, or set CHECKED = False in the class"


def converts(given: Any, wanted: Any) -> bool:
    """Whether a value of one type keeps its meaning as the other."""
    given = types.unliteral(given)
    if isinstance(given, types.Array):
        return bool(given.copy(readonly=False) == wanted)
    return isinstance(given, _CONVERTIBLE.get(wanted, ())) or given == wanted


def type_name(kind: Any) -> str:
    kind = types.unliteral(kind)
    return PYTHON_TYPES[kind].__name__ if kind in PYTHON_TYPES else str(kind)


def _holds_only(kind: Any, allowed: tuple[type, ...]) -> bool:
    if isinstance(kind, types.Optional):
        return _holds_only(kind.type, allowed)
    if isinstance(kind, types.BaseTuple):
        return all(_holds_only(each, allowed) for each in kind)
    if isinstance(kind, types.List | types.Set):
        return _holds_only(kind.dtype, allowed)
    return isinstance(types.unliteral(kind), allowed)


def _escape_fault(statement: Any, state: Any) -> str | None:
    """A field's array or generator has no Python object behind it that could keep it alive."""
    plain = (types.Number, types.Boolean, types.UnicodeType, types.NoneType, types.EnumMember)
    kinds = [state.typemap[variable.name] for variable in statement.list_vars()]
    if isinstance(statement, ir.DynamicRaise) and not all(_holds_only(k, plain) for k in kinds):
        return "an exception can hold only numbers and text"
    printable = (*plain, types.Array, types.DictType, types.ListType)
    if isinstance(statement, ir.Print) and not all(_holds_only(k, printable) for k in kinds):
        return "print takes only numbers, text, arrays and collections of them"
    return None


def _uncheckable(statement: Any, state: Any) -> str | None:
    """What a user's statement does that could reach memory unseen by the checks."""
    value = statement.value if isinstance(statement, ir.Assign) else statement
    kinds = [state.typemap[variable.name] for variable in statement.list_vars()]
    for kind in kinds:
        key = kind.typing_key if isinstance(kind, types.Function) else None
        is_opaque = isinstance(key, DUFunc | _Intrinsic) or key in _UNCHECKABLE_FUNCTIONS
        if is_opaque or isinstance(kind, _UNCHECKABLE_TYPES):
            return f"it uses {getattr(key, '__name__', kind)}, {_OPT_OUT}"
    operation = getattr(value, "op", type(value).__name__).lower()
    if operation.endswith("etitem") and any(isinstance(k, types.NumpyFlatType) for k in kinds):
        return f"it indexes an array's flat, {_OPT_OUT}"
    callee = state.typemap[value.func.name] if operation == "call" else None
    if getattr(callee, "typing_key", None) is np.outer and len(value.list_vars()) > 3:
        return f"it gives np.outer an array to write to, {_OPT_OUT}"
    is_read_only = any(isinstance(kind, types.Array) and not kind.mutable for kind in kinds)
    if is_read_only and hasattr(callee, "arguments"):
        return "it gives a read-only array to a method held in a field; give it a copy"
    return None


def _fault(statement: Any, state: Any) -> str | None:
    if fault := _escape_fault(statement, state):
        return fault
    if _is_checked_user_code(state) and (fault := _uncheckable(statement, state)):
        return fault
    if isinstance(statement, ir.SetAttr):
        owner, given = state.typemap[statement.target.name], state.typemap[statement.value.name]
        if hasattr(owner, "offsets"):
            return _assignment_fault(statement.attr, owner.fields.get(statement.attr), given)
    if isinstance(statement, ir.Assign):
        value, kind = statement.value, state.typemap[statement.target.name]
        if isinstance(value, ir.Arg) and isinstance(kind, types.Module):
            return f"the argument {value.name!r} is a module; pass the value that it holds"
        if isinstance(kind, types.Function) and isinstance(kind.typing_key, FunctionType):
            function = kind.typing_key
            if str(function.__module__).split(".")[0] not in KNOWN_TO_NUMBA:
                return f"it calls {function.__name__}, which must be marked @routine"
    return None


def _is_checked_user_code(state: Any) -> bool:
    module = state.func_id.func.__globals__.get("__name__")
    return bool(is_checked.get()) and not is_built_in(module)


def _assignment_fault(name: str, wanted: Any, given: Any) -> str | None:
    if wanted not in PYTHON_TYPES:
        return f"it replaces the field {name!r}; change that in place"
    if not converts(given, wanted):
        return (
            f"the field {name!r} starts as {type_name(wanted)} and is given {type_name(given)}. A "
            "field keeps the type of its first value, so one that will hold fractions starts as 0.0"
        )
    return None


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _SubsetCheck(compiler_machinery.AnalysisPass):
    _name = "bbw_gym_rules"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        annotated = state.annotated_result
        if annotated is not None and state.func_ir.is_generator:
            raise errors.TypingError("it yields, but its annotation says " + type_name(annotated))
        for block in state.func_ir.blocks.values():
            for statement in block.body:
                if fault := _fault(statement, state):
                    raise errors.TypingError(fault, loc=statement.loc)
            for result in block.find_exprs("cast") if annotated is not None else ():
                if not converts(given := state.typemap[result.value.name], annotated):
                    fault = f"it returns {type_name(given)}, but its annotation says "
                    raise errors.TypingError(fault + type_name(annotated), loc=result.loc)
        return False


class StrictCompiler(compiler.CompilerBase):
    """numba's compiler, with the rules checked as soon as the types are known."""

    def define_pipelines(self) -> list[Any]:
        self.state.annotated_result = self.state.return_type
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_SubsetCheck, typed_passes.NopythonTypeInference)
        if _is_checked_user_code(self.state):
            passes.passes = [(CHECKED_PASSES.get(step, step), name) for step, name in passes.passes]
        passes.finalize()
        return [passes]
