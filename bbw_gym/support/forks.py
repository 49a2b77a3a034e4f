"""Taking objects safely across a fork: it waits for their locks, and then tells them of it."""

import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple


class _Hooks(NamedTuple):
    lock: Any
    before: Callable[[Any], None] | None
    in_child: Callable[[Any, int], None] | None


_watched: weakref.WeakKeyDictionary[Any, _Hooks] = weakref.WeakKeyDictionary()
_registry_lock = threading.RLock()
_held: list[Any] = []
_pid, _forks = os.getpid(), 0


def watch(
    owner: Any,
    lock: Any,
    before: Callable[[Any], None] | None = None,
    in_child: Callable[[Any, int], None] | None = None,
) -> None:
    """For as long as ``owner`` lives, hold its re-entrant lock during each fork.

    ``before`` and ``in_child`` are called with the owner. The latter also gets a number that
    differs among the children of one parent.
    """
    with _registry_lock:
        _watched[owner] = _Hooks(lock, before, in_child)


def notice() -> None:
    """Catch up on a fork that Python was not told of, as under uWSGI."""
    if _pid != os.getpid():
        with _registry_lock:
            if _pid != os.getpid():
                _prepare_owners()
                _tell_owners(os.getpid())


def _hold_all_locks() -> None:
    """Wait for one lock only while holding no other, since threads take them in any order."""
    busy = _registry_lock
    while True:
        busy.acquire()
        held = [busy]
        if (busy := _registry_lock).acquire(blocking=False):
            held.append(busy)
            for hooks in list(_watched.values()):
                if not (busy := hooks.lock).acquire(blocking=False):
                    break
                held.append(busy)
            else:
                _held.extend(held)
                return
        for lock in held:
            lock.release()


def _release_all_locks() -> None:
    held, _held[:] = _held[:], []
    for lock in held:
        lock.release()


def _prepare_owners() -> None:
    for owner, hooks in list(_watched.items()):
        if hooks.before is not None:
            hooks.before(owner)


def _tell_owners(child: int) -> None:
    global _pid
    for owner, hooks in list(_watched.items()):
        if hooks.in_child is not None:
            hooks.in_child(owner, child)
    _pid = os.getpid()


def _before() -> None:
    global _forks
    notice()
    _hold_all_locks()
    _forks += 1
    _prepare_owners()


def _after_in_child() -> None:
    _release_all_locks()
    _tell_owners(_forks)


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(
        before=_before, after_in_parent=_release_all_locks, after_in_child=_after_in_child
    )
