"""Telling a caller when code is being compiled, or loaded from the cache."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


class _Listener(event.Listener):
    def __init__(self, before: Callable[[], None], after: Callable[[], None]) -> None:
        self.before, self.after = before, after

    def on_start(self, _: object) -> None:
        self.before()

    def on_end(self, _: object) -> None:
        self.after()


@contextmanager
def around_compiling(before: Callable[[], None], after: Callable[[], None]) -> Iterator[None]:
    """Within the block, call these around each compilation. Compilations can be nested."""
    with event.install_listener("numba:compiler_lock", _Listener(before, after)):
        yield
