"""Compiles a method or a routine only as far as its callers need.

numba optimises each function and makes machine code of it. Ours are always inlined into an entry,
where all that is done again, so for them it would be about 40% of the time, spent on nothing.
"""

from typing import Any

from numba.core import codegen

from bbw_gym.compiled.python_subset import StrictCompiler


class _Unloaded:
    """Stands in for the engine that machine code is loaded into."""

    def set_env(self, name: str, environment: Any) -> None:
        """The entry does this, in ``give_environments``."""


class _Source(codegen.JITCodeLibrary):
    """LLVM's form of a function and of those that it calls."""

    codegen = _Unloaded()

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class InlinedCompiler(StrictCompiler):
    def define_pipelines(self) -> list[Any]:
        self.state.library = _Source(self.state.targetctx.codegen(), "inlined")
        return super().define_pipelines()


def give_environments(entry: Any) -> None:
    """Let inlined code reach Python's objects, as it does to print or to raise an error."""
    for environment in entry._find_referenced_environments():
        entry.library.codegen.set_env(environment.env_name, environment)
