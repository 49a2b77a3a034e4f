"""Worker processes on this machine. Each has one run in hand, so a death costs only that run."""

import os
import signal
import threading
import time
import uuid
import warnings
from collections import Counter, deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, TypeAlias

from joblib.externals.loky import ProcessPoolExecutor

from bbw_gym.experiments.episode import Episode
from bbw_gym.experiments.match import Failure, Match

Run: TypeAlias = tuple[int, int]  # a match's index, and a seed
Outcome: TypeAlias = tuple[Run, Episode | Failure]

ATTEMPTS = 2  # at a run whose worker dies
IDLE_SECONDS = 300
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}

_idle: list["Worker"] = []  # kept for the next comparison, because starting one takes seconds
_held: dict[str, Match] = {}  # in a worker: the match that it was last sent


class Worker:
    def __init__(self) -> None:
        self.match, self.token = -1, ""
        self.pool = self._start()

    def _start(self) -> Any:
        return ProcessPoolExecutor(
            1, timeout=IDLE_SECONDS, initializer=_follow, initargs=(os.getpid(),), env=ONE_THREAD
        )

    def submit(self, matches: Sequence[Match], run: Run) -> Any:
        """A match, with its tables, is sent once for all the seeds that this worker plays."""
        index, seed = run
        news = None if index == self.match else matches[index]
        if news:
            self.match, self.token = index, uuid.uuid4().hex
        try:
            return self.pool.submit(_play, self.token, news, seed)
        except BrokenExecutor:
            self.match, self.pool = -1, self._start()
            return self.submit(matches, run)


def on_processes(
    matches: Sequence[Match], runs: Sequence[Run], jobs: int
) -> Generator[Outcome, None, None]:
    seeds: dict[int, deque[int]] = {}
    for index, seed in runs:
        seeds.setdefault(index, deque()).append(seed)
    turns = deque(seeds)  # workers take different matches while they can, and so compile them once
    busy: dict[Future[Any], tuple[Worker, Run]] = {}
    deaths: Counter[Run] = Counter()

    def employ(worker: Worker, again: Run | None = None) -> None:
        while turns and not seeds[turns[0]]:
            turns.popleft()
        if again:
            run = again
        elif seeds.get(worker.match):
            run = worker.match, seeds[worker.match].popleft()
        elif turns:
            run = turns[0], seeds[turns[0]].popleft()
            turns.rotate(-1)
        else:
            worker.match = -1
            _idle.append(worker)
            return
        busy[worker.submit(matches, run)] = worker, run

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A worker stopped while")  # compiling looks like a leak
        try:
            for _ in range(min(jobs, len(runs))):
                employ(_idle.pop() if _idle else Worker())
            while busy:
                for future in wait(busy, return_when=FIRST_COMPLETED).done:
                    worker, run = busy.pop(future)
                    if isinstance(future.exception(), BrokenExecutor):
                        deaths[run] += 1
                        outcome = matches[run[0]].death(run[1]) if deaths[run] == ATTEMPTS else None
                    else:
                        outcome = future.result()
                    if outcome is None:
                        worker.match = -1
                        employ(worker, again=run)
                    else:
                        employ(worker)
                        yield run, outcome
        finally:
            for worker, _ in busy.values():
                worker.pool.shutdown(kill_workers=True)


def _play(token: str, match: Match | None, seed: int) -> Episode | Failure | None:
    """None asks for the match again: loky replaces a process whose memory has grown."""
    if match:
        _held.clear()
        _held[token] = match
    return _held[token].play(seed) if token in _held else None


def _follow(parent: int) -> None:
    """End with the parent, however that ends. Ctrl-C is the parent's to act on."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere an orphan keeps its parent's id, and ends once it is idle
        threading.Thread(target=watch, daemon=True).start()
