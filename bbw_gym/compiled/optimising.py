"""Settings that make compiling quicker, and leave the machine code about as fast."""

import copy
import functools
import operator
from collections.abc import Iterator
from typing import Any

from llvmlite import binding
from numba import types
from numba.core import codegen, compiler_machinery, config, lowering, typed_passes

from bbw_gym.compiled.python_subset import StrictCompiler


def _pass_builder(machine: Any, opt: int | None = None, **choices: bool) -> Any:
    """LLVM's passes, at level 2 and with no unrolling, so that they make few copies of a loop."""
    options = binding.create_pipeline_tuning_options()
    options.speed_level = min(2, config.OPT if opt is None else opt)
    options.loop_vectorization = choices.get("loop_vectorize", config.LOOP_VECTORIZE)
    options.slp_vectorization = choices.get("slp_vectorize", config.SLP_VECTORIZE)
    options.loop_unrolling = False
    return binding.create_pass_builder(machine, options)


class _Definitions(binding.ModuleRef):
    """A module that lists only the functions that it defines."""

    @property
    def functions(self) -> Iterator[Any]:
        return (function for function in super().functions if not function.is_declaration)


class QuickLibrary(codegen.JITCodeLibrary):
    """A function and those that it calls, as LLVM code."""

    def __init__(self, shared: Any, name: str) -> None:
        own = copy.copy(shared)  # other users of numba keep its own settings
        own._pass_builder = functools.partial(_pass_builder, shared._tm)
        # The passes over a single function unroll only loops of a fixed length, which is worth it.
        own._function_pass_manager = shared._function_pass_manager
        super().__init__(own, name)
        self.enable_object_caching()

    def _optimize_functions(self, module: Any) -> None:
        """numba sets up all of LLVM's passes for each function, even one that is only declared."""
        module.__class__ = _Definitions
        super()._optimize_functions(module)


class _Lower(lowering.Lower):
    def delvar(self, name: str) -> None:
        """A variable that holds no counted reference needs no code at the end of its life."""
        if self.context.data_model_manager[self.typeof(name)].contains_nrt_meminfo():
            super().delvar(name)

    def lower_binop(self, result: Any, binop: Any, operation: Any) -> Any:
        """A float's square is one product, where numba would call a loop."""
        is_square = operation is operator.pow and self.typeof(binop.rhs.name) == types.literal(2)
        if not (is_square and self.typeof(binop.lhs.name) == result == types.float64):
            return super().lower_binop(result, binop, operation)
        value = self.loadvar(binop.lhs.name)
        return self.builder.fmul(value, value)

    def lower_call(self, result: Any, call: Any) -> Any:
        """``min`` and ``max`` of two floats need no call, and a loop of them can be vectorised."""
        function = getattr(self.typeof(call.func.name), "typing_key", None)
        kinds = [self.typeof(each.name) for each in call.args]
        if function not in (min, max) or kinds != [types.float64] * 2 or call.vararg:
            return super().lower_call(result, call)
        first, second = (self.loadvar(each.name) for each in call.args)
        flags = sorted(self.context.fastmath.flags) if self.context.fastmath else []
        wins = self.builder.fcmp_ordered("<" if function is min else ">", second, first)
        chosen = self.builder.select(wins, second, first, flags=flags)
        return self.context.cast(self.builder, chosen, types.float64, result)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "bbw_gym_lowering"
    lowering_class = _Lower


class QuickCompiler(StrictCompiler):
    library_class = QuickLibrary

    def define_pipelines(self) -> list[Any]:
        self.state.library = self.library_class(self.state.targetctx.codegen(), "bbw_gym")
        (passes,) = super().define_pipelines()
        passes.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, name)
            for step, name in passes.passes
        ]
        passes.finalize()
        return [passes]
