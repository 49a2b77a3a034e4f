"""Refuses code that numba would compile to give other results than it does in Python.

Left alone, numba casts any number to the type that a field or a result has, and 0.5 becomes 0.
"""

from types import FunctionType
from typing import Any

from numba import types
from numba.core import compiler, compiler_machinery, errors, ir, typed_passes

from bbw_gym.compiled.cache_keys import KNOWN_TO_NUMBA

PYTHON_TYPES = {types.boolean: bool, types.int64: int, types.float64: float}

_CONVERTIBLE = {
    types.boolean: (types.Boolean,),
    types.int64: (types.Boolean, types.Integer),
    types.float64: (types.Boolean, types.Integer, types.Float),
}


def converts(given: Any, wanted: Any) -> bool:
    """Whether a value of one type keeps its meaning as the other."""
    given = types.unliteral(given)
    if isinstance(given, types.Array):
        return bool(given.copy(readonly=False) == wanted)
    return isinstance(given, _CONVERTIBLE.get(wanted, ())) or given == wanted


def type_name(kind: Any) -> str:
    kind = types.unliteral(kind)
    return PYTHON_TYPES[kind].__name__ if kind in PYTHON_TYPES else str(kind)


def _fault(statement: Any, state: Any) -> str | None:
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
        passes.finalize()
        return [passes]
