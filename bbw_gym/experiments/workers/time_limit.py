"""A worker's time limit. The clock is ``faulthandler``'s, which needs no turn at the interpreter.

When time is up it writes where the worker was to a file and ends the process, be that in a loop, a
sleep or compiled code. The parent reads the file, and ends whatever the worker had started.
"""

import faulthandler
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import gymnasium as gym

from bbw_gym.agent import agent_specs
from bbw_gym.compiled.compile_events import around_compiling
from bbw_gym.support import checks
from bbw_gym.support.process_groups import end_group

MOST_SECONDS = 1_000_000
LEAST_FOR_IMPORT = 10.0  # seconds: a file may import large libraries, however quick its runs

_folder = Path()  # in a worker: where its parent looks


def checked_timeout(timeout: Any) -> float | None:
    return (
        None if timeout is None else checks.positive("timeout, in seconds,", timeout, MOST_SECONDS)
    )


def for_import(timeout: float) -> float:
    return max(timeout, LEAST_FOR_IMPORT)


class Watch:
    """The parent's side, for one worker."""

    def __init__(self) -> None:
        self.temporary = tempfile.TemporaryDirectory(prefix="bbw-", ignore_cleanup_errors=True)
        self.folder = Path(self.temporary.name)
        (self.folder / "note").touch()

    def overrun(self) -> TimeoutError | None:
        """What the worker took too long over, if anything. The error's note is the stack."""
        note = (self.folder / "note").read_text("utf-8", "replace")
        complaint, _, stack = note.partition("\n")
        if not stack:
            return None
        error = TimeoutError(complaint)
        error.add_note(stack)
        return error

    def end_processes(self) -> None:
        with suppress(OSError, ValueError):  # it has not started yet, so it leads no group
            end_group(int((self.folder / "pid").read_text()))


def prepare(folder: Path) -> None:
    """In a new worker: lead a group of processes, and do what would slow only the first run."""
    global _folder
    _folder = folder
    if os.name == "posix":
        os.setsid()
        (folder / "pid").write_text(str(os.getpid()))
    agent_specs()
    gym.make("BBW-MAB-v0").reset(seed=0)


@contextmanager
def limit(seconds: float, what: str) -> Iterator[None]:
    """End this worker if the block takes longer, not counting the time that numba compiles."""
    with (_folder / "note").open("w", encoding="utf-8") as note:
        print(f"{what} passed its time limit of {seconds:g} s", file=note, flush=True)
        clock = _Clock(seconds, note)
        with around_compiling(clock.pause, clock.resume):
            clock.resume()
            try:
                yield
            finally:
                clock.pause()


class _Clock:
    def __init__(self, seconds: float, note: TextIO) -> None:
        self.left, self.note = seconds, note
        self.pauses, self.since = 1, 0.0  # compiling one function compiles others

    def resume(self) -> None:
        self.pauses -= 1
        if not self.pauses:
            self.since = time.monotonic()
            faulthandler.dump_traceback_later(max(self.left, 1e-3), file=self.note, exit=True)

    def pause(self) -> None:
        if not self.pauses:
            faulthandler.cancel_dump_traceback_later()
            self.left -= time.monotonic() - self.since
        self.pauses += 1
