"""A worker's time limit.

The timer is ``faulthandler``'s, which works even while compiled code holds the interpreter's lock.
When time is up, it writes the worker's stack for the supervisor and ends the process.
"""

import faulthandler
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import gymnasium as gym

from bbw_gym.agent import agent_specs
from bbw_gym.compiled.compile_events import around_compiling
from bbw_gym.support import checks
from bbw_gym.support.supervision import MESSAGES, Supervisor

MOST_SECONDS = 1_000_000
LEAST_FOR_IMPORT = 10.0  # seconds: a file may import large libraries, however quick its runs

_folder = Path()  # in a worker: its supervisor's folder


def checked_timeout(timeout: Any) -> float | None:
    if timeout is None:
        return None
    return checks.positive("timeout, in seconds,", timeout, MOST_SECONDS)


def overrun(supervisor: Supervisor) -> TimeoutError | None:
    """In the parent: the error of a worker that ran out of time. Its note is the worker's stack."""
    message, _, stack = supervisor.messages().partition("\n")
    if not stack:
        return None
    error = TimeoutError(message)
    error.add_note(stack)
    return error


def prepare(folder: Path) -> None:
    """In a new worker: load what every run needs, so that the first is not charged for it."""
    global _folder
    _folder = folder
    agent_specs()
    gym.make("BBW-MAB-v0").reset(seed=0)


@contextmanager
def limit(seconds: float, what: str) -> Iterator[None]:
    """End this worker if the block takes longer, not counting the time that numba compiles."""
    with (_folder / MESSAGES).open("w", encoding="utf-8") as file:
        print(f"{what} passed its time limit of {seconds:g} s", file=file, flush=True)
        timer = _Timer(seconds, file)
        with around_compiling(timer.pause, timer.resume):
            timer.resume()
            try:
                yield
            finally:
                timer.pause()


class _Timer:
    """It starts paused. Pauses are counted, because compiling one function compiles others."""

    def __init__(self, seconds: float, file: TextIO) -> None:
        self.left, self.file = seconds, file
        self.pauses, self.since = 1, 0.0

    def resume(self) -> None:
        self.pauses -= 1
        if not self.pauses:
            self.since = time.monotonic()
            faulthandler.dump_traceback_later(max(self.left, 1e-3), file=self.file, exit=True)

    def pause(self) -> None:
        if not self.pauses:
            faulthandler.cancel_dump_traceback_later()
            self.left -= time.monotonic() - self.since
        self.pauses += 1
