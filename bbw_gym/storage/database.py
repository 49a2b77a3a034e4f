"""One process's connection to a durable agent's file. Threads share it, and a fork closes it."""

import errno
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")

APPLICATION_ID = int.from_bytes(b"bbwA")
FORMAT = 1
LOCK_TIMEOUT = 60.0  # seconds to wait for another process's transaction
SMALLEST_DATABASE = 512  # bytes

TABLES = (
    """CREATE TABLE decisions (
        id INTEGER PRIMARY KEY,
        action INTEGER NOT NULL,
        name TEXT,
        propensity REAL NOT NULL,
        reward REAL,
        available TEXT,            -- NULL if every arm of that time was on offer
        observation TEXT,          -- a JSON object of named values
        status TEXT NOT NULL,      -- open, settled, expired or cancelled
        decided_at REAL NOT NULL,  -- seconds since 1970
        closed_at REAL
    )""",
    """CREATE TABLE added_arms (
        action INTEGER PRIMARY KEY,
        name TEXT,
        after_id INTEGER NOT NULL,  -- the last decision that was made without it
        earlier_arms TEXT NOT NULL
    )""",
    """CREATE TABLE waiting (
        id INTEGER PRIMARY KEY,
        number INTEGER NOT NULL,  -- how many decisions came before it
        propensity REAL NOT NULL,
        decided_at REAL NOT NULL,
        notes BLOB NOT NULL
    )""",
    "CREATE TABLE snapshot (agent BLOB NOT NULL)",
    "CREATE TABLE journal (step INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, event BLOB)",
)


class Database:
    """A durable agent's file. It connects when it is first used, and again after a fork."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()
        self.lock = threading.RLock()
        self.closed = False
        self._connection: sqlite3.Connection | None = None
        with _registry_lock:
            _databases.add(self)

    def prepare(self, fill: Callable[[], None]) -> None:
        """Get ready to write. If the file is new, make its tables and ``fill`` them."""

        def create() -> None:
            if self._is_blank():  # asked again, now that no other process can write
                self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                self.execute(f"PRAGMA user_version = {FORMAT}")
                for table in TABLES:
                    self.execute(table)
                fill()

        with self.lock:
            self._connect("rwc")
            blank = self.transact(self._is_blank, writes=False)
            try:
                self._retrying("PRAGMA journal_mode = WAL")
            except sqlite3.Error as error:
                raise self._explained(error) from error
            if blank:
                self.transact(create)

    def read(self, work: Callable[[], Result]) -> Result:
        """Look at the file as it is at one moment, without holding up those who write to it."""

        def checked() -> Result:
            if self._is_blank():
                raise self._not_an_agent()
            return work()

        return self.transact(checked, writes=False)

    def transact(self, work: Callable[[], Result], writes: bool = True) -> Result:
        """Do all of the work or none of it. Once this returns, it is on the disk."""
        with self.lock:
            connection = self._connection or self._connect("rw")
            try:
                self._retrying("BEGIN IMMEDIATE" if writes else "BEGIN")
                result = work()
                self.execute("COMMIT")
            except sqlite3.Error as error:
                raise self._explained(error) from error
            finally:
                if connection.in_transaction:
                    connection.rollback()
            return result

    def commit_so_far(self) -> None:
        """Within a transaction, keep what is done and start another. Others may write between."""
        self.execute("COMMIT")
        self._retrying("BEGIN IMMEDIATE")

    def copy_to(self, path: Path) -> None:
        """Write the file, as it is at one moment, to a new or empty one."""
        with self.lock:
            self.read(lambda: None)
            try:
                self.execute("VACUUM INTO ?", (str(path),))
            except sqlite3.Error as error:
                raise self._explained(error) from error

    def close(self) -> None:
        with self.lock:
            self.closed = True
            self.disconnect()

    def disconnect(self) -> None:
        if self._connection is not None and not self._connection.in_transaction:
            connection, self._connection = self._connection, None
            connection.close()

    def damaged(self, how: object) -> ValueError:
        return ValueError(f"{self.path} is damaged ({how}); restore it from a backup")

    def _connect(self, mode: str) -> sqlite3.Connection:
        if self.closed:
            raise ValueError(f"the agent in {self.path} was closed; open it again")
        if not (needed := self.path.parent if mode == "rwc" else self.path).exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(needed))
        if self.path.exists() and 0 < self.path.stat().st_size < SMALLEST_DATABASE:
            raise self._not_an_agent()  # SQLite would write over a file of one byte
        try:
            self._connection = connection = sqlite3.connect(
                f"{self.path.as_uri()}?mode={mode}",
                uri=True,
                timeout=0,
                isolation_level=None,
                check_same_thread=False,
            )
            self.execute = connection.execute
            self._retrying("PRAGMA synchronous = FULL")
            self.execute("PRAGMA fullfsync = ON")  # or macOS may leave a commit in a cache
        except sqlite3.Error as error:
            self.disconnect()
            raise self._explained(error) from error
        return connection

    def _retrying(self, statement: str) -> Any:
        """Retry while the file is locked. SQLite's own wait can be starved, and ignores Ctrl-C."""
        deadline = time.monotonic() + LOCK_TIMEOUT
        while True:
            try:
                return self.execute(statement).fetchone()
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            time.sleep(0.001)

    def _is_blank(self) -> bool:
        """Whether the file is still empty. One of another kind or a newer format is refused."""
        owner, version, tables = (
            self._retrying(query)[0]
            for query in (
                "PRAGMA application_id",
                "PRAGMA user_version",
                "SELECT count(*) FROM sqlite_master",
            )
        )
        if not (owner or version or tables):
            return True
        if owner != APPLICATION_ID:
            raise self._not_an_agent()
        if version > FORMAT:
            raise ValueError(f"{self.path} has format {version}, from a newer bbw-gym; upgrade it")
        return False

    def _not_an_agent(self) -> ValueError:
        return NotAnAgentError(
            f"{self.path} is not a file that open_agent made, and was left as it is. "
            "(A file from agent.save is for load_agent.)"
        )

    def _explained(self, error: sqlite3.Error) -> Exception:
        match _code(error):
            case sqlite3.SQLITE_NOTADB:
                return self._not_an_agent()
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_ERROR:
                return self.damaged(error)
            case sqlite3.SQLITE_BUSY:
                return TimeoutError(f"another process has held {self.path} for {LOCK_TIMEOUT:g} s")
            case sqlite3.SQLITE_FULL:
                return OSError(errno.ENOSPC, f"the disk is full. {self.path} is as it was")
            case sqlite3.SQLITE_IOERR:
                return OSError(errno.EIO, f"{self.path}: {error}. Is the disk or a quota full?")
        return OSError(f"{self.path} cannot be used: {error}")


class NotAnAgentError(ValueError):
    """The file is of some other kind."""


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


# A child that inherits a connection believes that it holds the parent's locks on the file. So a
# fork waits for the transactions that are under way, and closes every connection first.

_databases: weakref.WeakSet[Database] = weakref.WeakSet()
_registry_lock = threading.Lock()
_paused: list[Database] = []


def _pause_all() -> None:
    _registry_lock.acquire()
    for database in list(_databases):
        database.lock.acquire()
        _paused.append(database)
        database.disconnect()


def _resume_all() -> None:
    while _paused:
        _paused.pop().lock.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(before=_pause_all, after_in_parent=_resume_all, after_in_child=_resume_all)
