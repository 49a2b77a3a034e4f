"""Run ordinary Python classes as machine code. This is the one folder that knows numba."""

from bbw_gym.compiled.machinery import Part, compilable, native, routine, vectorised

__all__ = ["Part", "compilable", "native", "routine", "vectorised"]
