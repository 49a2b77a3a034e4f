"""Refuses code that numba would compile into something else than Python runs.

Left alone, numba casts any number to the type that a field or a result has, and 0.5 becomes 0.
"""

from types import FunctionType
from typing import Any

from numba import types
from numba.core import compiler, compiler_machinery, errors, ir, typed_passes

from bbw_gym.compiled.cache_keys import KNOWN_TO_NUMBA

SCALARS = {types.boolean: bool, types.int64: int, types.float64: float}

_TAKES = {
    types.boolean: (types.Boolean,),
    types.int64: (types.Boolean, types.Integer),
    types.float64: (types.Boolean, types.Integer, types.Float),
}


def fits(given: Any, wanted: Any) -> bool:
    """Whether a value of one type keeps its meaning as the other."""
    given = types.unliteral(given)
    if isinstance(given, types.Array):
        return bool(given.copy(readonly=False) == wanted)
    return isinstance(given, _TAKES.get(wanted, ())) or given == wanted


def spelt(kind: Any) -> str:
    kind = types.unliteral(kind)
    return SCALARS[kind].__name__ if kind in SCALARS else str(kind)


def _objection(statement: Any, state: Any) -> str | None:
    if isinstance(statement, ir.SetAttr):
        owner, given = state.typemap[statement.target.name], state.typemap[statement.value.name]
        if hasattr(owner, "offsets"):
            return _to_a_field(statement.attr, owner.fields.get(statement.attr), given)
    if isinstance(statement, ir.Assign):
        value, kind = statement.value, state.typemap[statement.target.name]
        if isinstance(value, ir.Arg) and isinstance(kind, types.Module):
            return f"the argument {value.name!r} is a module; pass the value that it holds"
        if isinstance(kind, types.Function) and isinstance(kind.typing_key, FunctionType):
            function = kind.typing_key
            if str(function.__module__).split(".")[0] not in KNOWN_TO_NUMBA:
                return f"it calls {function.__name__}, which must be marked @routine"
    return None


def _to_a_field(name: str, wanted: Any, given: Any) -> str | None:
    if wanted not in SCALARS:
        return f"it replaces the field {name!r}; change that in place"
    if not fits(given, wanted):
        return (
            f"the field {name!r} starts as {spelt(wanted)} and is given {spelt(given)}. A field "
            "keeps the type of its first value, so one that will hold fractions starts as 0.0"
        )
    return None


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _Rules(compiler_machinery.AnalysisPass):
    _name = "bbw_gym_rules"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.body:
                if objection := _objection(statement, state):
                    raise errors.TypingError(objection, loc=statement.loc)
            for result in block.find_exprs("cast") if state.promise is not None else ():
                if not fits(given := state.typemap[result.value.name], state.promise):
                    objection = f"it returns {spelt(given)}, but its annotation says "
                    raise errors.TypingError(objection + spelt(state.promise), loc=result.loc)
        return False


class StrictCompiler(compiler.CompilerBase):
    """numba's compiler, with the rules checked as soon as the types are known."""

    def define_pipelines(self) -> list[Any]:
        self.state.promise = self.state.return_type
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_Rules, typed_passes.NopythonTypeInference)
        passes.finalize()
        return [passes]
