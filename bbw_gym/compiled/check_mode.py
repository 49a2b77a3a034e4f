"""Whether the code that is now being compiled is checked.

An entry point is checked or not as a whole: with it go all the methods and routines that it calls,
and numba's own functions. So the library's code has a checked and an unchecked version.
"""

import contextlib
import gc
from collections.abc import Iterator
from contextvars import ContextVar

from numba.core import callconv, compiler_lock, config

is_checked: ContextVar[bool | None] = ContextVar("is_checked", default=None)  # None: not compiling


class _CheckedErrorModel(callconv.NumpyErrorModel):
    """numpy's model, under a name of its own.

    numba's functions inherit their caller's model and are kept apart by it. That is not so for the
    option ``boundscheck``, so without this a checked caller could be given an unchecked version.
    """


callconv.error_models["checked"] = _CheckedErrorModel


def error_model() -> str:
    return "checked" if is_checked.get() else "numpy"


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes millions of objects, which Python would search for garbage many times."""
    collects = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()


@contextlib.contextmanager
def compiling(checked: bool) -> Iterator[None]:
    """Only numba's global setting reaches its own functions, so it is changed under its lock."""
    with compiler_lock.global_compiler_lock, _collector_paused():
        config.reload_config()
        before, token = config.BOUNDSCHECK, is_checked.set(checked)
        config.BOUNDSCHECK = 1 if checked else before
        try:
            yield
        finally:
            config.BOUNDSCHECK = before
            is_checked.reset(token)
