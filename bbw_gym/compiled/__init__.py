"""Run ordinary Python classes as machine code. This is the one folder that knows numba.

An algorithm, a schedule or the simulator is a ``Part``: a plain class whose ``__init__`` is
any Python, and whose other methods keep to the subset that numba compiles. Calling a method runs
it interpreted. ``native(part.method)`` runs the same method, on the same state, compiled.

The two give the same result, or an error names the cause; docs/compiled.md has the rules and their
limits. Each file imports only from those below it:

| File         | What it has or does                                                |
| ------------ | ------------------------------------------------------------------ |
| ``watching`` | tells a clock when code is being compiled                          |
| ``calling``  | ``native``, and why a part stays interpreted                       |
| ``image``    | a part's fields as words in memory                                 |
| ``lowering`` | teaches numba to read those words                                  |
| ``compiler`` | compiles one function, and words its errors                        |
| ``inlining`` | leaves methods and routines unoptimised, for their entry to finish |
| ``rules``    | refuses code that would compute something else than Python does    |
| ``cache``    | keeps machine code on disk                                         |
| ``keys``     | a digest of all that compiling freezes                             |
| ``part``     | ``Part`` and ``routine``                                           |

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
    native,
    warn_if_interpreted,
    why_interpreted,
)
from bbw_gym.compiled.part import Part, routine, vectorised

__all__ = [
    "CompileError",
    "InterpretedWarning",
    "Part",
    "compilable",
    "native",
    "routine",
    "vectorised",
    "warn_if_interpreted",
    "why_interpreted",
]
