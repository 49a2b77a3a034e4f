"""Compiles a method or a routine only as far as its callers need.

numba optimises each function and makes machine code of it. Methods and routines are inlined into an
entry point, which is optimised as a whole. Skipping that step for them saves about 40% of the time.
"""

from typing import Any

from bbw_gym.compiled.optimising import QuickCompiler, QuickLibrary


class _NoEngine:
    """Stands in for the engine that machine code is loaded into."""

    def set_env(self, name: str, environment: Any) -> None:
        """This is left to the entry point; see ``give_environments``."""


class _UnoptimisedLibrary(QuickLibrary):
    """A function and those that it calls, as LLVM code that never becomes machine code itself."""

    codegen = _NoEngine()

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class InlinedCompiler(QuickCompiler):
    library_class = _UnoptimisedLibrary


def give_environments(entry: Any) -> None:
    """Let inlined code reach Python's objects, as it does to print or to raise an error."""
    for environment in entry._find_referenced_environments():
        entry.library.codegen.set_env(environment.env_name, environment)
