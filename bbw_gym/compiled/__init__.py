"""Run ordinary Python classes as machine code. Only this folder imports numba.

An algorithm, a schedule or the simulator is a ``Part``: a plain class whose ``__init__`` is
any Python, and whose other methods keep to the subset that numba compiles. Calling a method runs
it interpreted. ``native(part.method)`` runs the same method, on the same state, compiled.

The two give the same result, or an error names the cause; docs/compiled.md has the rules and their
limits. Each file imports only from those below it:

| File               | Its job                                                           |
| ------------------ | ----------------------------------------------------------------- |
| ``compile_events`` | tells a caller when compiling starts and ends                     |
| ``numerics``       | small routines on vectors, for algorithms to call                 |
| ``native_calls``   | ``native``, and why a part stays interpreted                      |
| ``memory_layout``  | lays a part's fields out in memory                                |
| ``lowering``       | teaches numba to read and write that memory                       |
| ``compiler``       | compiles one function, and shortens numba's errors                |
| ``inlining``       | skips the optimising of code that will be inlined                 |
| ``optimising``     | makes the rest of the optimising quicker                          |
| ``python_subset``  | refuses code that would give other results than it does in Python |
| ``runtime_checks`` | checks a user's arithmetic, variables and recursion as they run   |
| ``check_mode``     | says whether the code that is being compiled is checked           |
| ``cache``          | keeps machine code on disk                                        |
| ``cache_keys``     | a digest of everything that the machine code depends on           |
| ``part``           | ``Part``, ``routine`` and ``deferred``                            |

Examples:
    >>> class Counter(Part):
    ...     def __init__(self) -> None:
    ...         self.count = 0
    ...     def add(self, amount: int) -> int:
    ...         self.count += amount
    ...         return self.count
    >>> counter = Counter()
    >>> counter.add(1), native(counter.add)(2), counter.count
    (1, 3, 3)
"""

from bbw_gym.compiled.compiler import CompileError
from bbw_gym.compiled.native_calls import (
    InterpretedWarning,
    compilable,
    compile_deferred,
    native,
    warn_if_interpreted,
    why_interpreted,
)
from bbw_gym.compiled.part import Part, deferred, routine, vectorised

__all__ = [
    "CompileError",
    "InterpretedWarning",
    "Part",
    "compilable",
    "compile_deferred",
    "deferred",
    "native",
    "routine",
    "vectorised",
    "warn_if_interpreted",
    "why_interpreted",
]
