"""This process's hold on a file that SQLite may be using.

POSIX drops all of a process's locks on a file when it closes any descriptor of that file. So the
library reads such a file through descriptors that stay open for as long as anything here uses it.

A user's thread may still open and close it. On Linux the writers therefore also take turns at a
lock that belongs to a descriptor, and so outlasts the closing of others.
"""

import os
import struct
import sys
import threading
import weakref
from pathlib import Path

from bbw_gym.support import forks

if sys.platform == "linux":
    import fcntl

SQLITE_MAGIC = b"SQLite format 3\0"
_TURN_BYTE = 2**30 + 512  # the first after those that SQLite locks
_FLOCK = struct.Struct("hhqqi4x")  # C's struct flock: type, whence, start, length, pid


class OpenFile:
    """One file, under whatever name. Its ``lock`` is held by the thread that is using it."""

    def __init__(self, identity: tuple[int, int]) -> None:
        self.identity, self.lock = identity, threading.RLock()
        self._descriptors: dict[int, int] = {}  # by their flags
        weakref.finalize(self, _close, self._descriptors)
        forks.watch(self, self.lock, in_child=lambda file, _: _close(file._descriptors))

    @staticmethod
    def at(path: Path) -> "OpenFile":
        """The object that all of this process shares for the file."""
        new = OpenFile(_identity(path))
        with _registry.lock:
            return _registry.files.setdefault(new.identity, new)

    def is_at(self, path: Path) -> bool:
        try:
            return _identity(path) == self.identity
        except FileNotFoundError:
            return False

    def read(self, path: Path, size: int, start: int = 0) -> bytes:
        forks.notice()
        with self.lock:
            os.lseek(descriptor := self._descriptor(path, os.O_RDONLY), start, os.SEEK_SET)
            return os.read(descriptor, size)

    def take_turn(self, path: Path) -> None:
        """Become the only writer, or raise ``BlockingIOError``."""
        if sys.platform == "linux":
            request = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, _TURN_BYTE, 1, 0)
            fcntl.fcntl(self._descriptor(path, os.O_RDWR), fcntl.F_OFD_SETLK, request)

    def end_turn(self) -> None:
        if sys.platform == "linux" and os.O_RDWR in self._descriptors:
            request = _FLOCK.pack(fcntl.F_UNLCK, os.SEEK_SET, _TURN_BYTE, 1, 0)
            fcntl.fcntl(self._descriptors[os.O_RDWR], fcntl.F_OFD_SETLK, request)

    def _descriptor(self, path: Path, flags: int) -> int:
        if flags not in self._descriptors:
            self._descriptors[flags] = os.open(path, flags | getattr(os, "O_BINARY", 0))
        return self._descriptors[flags]


def is_database(path: str | Path) -> bool:
    """Whether this is a file of SQLite. Ask before opening or replacing a path that a user gave."""
    path = Path(path)
    return path.is_file() and OpenFile.at(path).read(path, len(SQLITE_MAGIC)) == SQLITE_MAGIC


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _close(descriptors: dict[int, int]) -> None:
    while descriptors:
        os.close(descriptors.popitem()[1])


class _Registry:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.files = weakref.WeakValueDictionary[tuple[int, int], OpenFile]()
        forks.watch(self, self.lock)


_registry = _Registry()
