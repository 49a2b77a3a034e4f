"""Worker processes on this machine. Each has one run in hand, so a death costs only that run."""

import os
import signal
import threading
import time
import uuid
import warnings
from collections import Counter, deque
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from pathlib import Path
from typing import Any, TypeAlias

from joblib.externals.loky import ProcessPoolExecutor

from bbw_gym.experiments.runs.loop import RunRecord
from bbw_gym.experiments.runs.match import Failure, Match
from bbw_gym.experiments.workers import time_limit, timed_calls
from bbw_gym.support.process_groups import end_this_process

Run: TypeAlias = tuple[int, int]  # a match's index, and a seed
Outcome: TypeAlias = tuple[Run, RunRecord | Failure]

ATTEMPTS = 2  # at a run whose worker dies
IDLE_SECONDS = 300
POLL_SECONDS = 0.25
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}

_idle: list["Worker"] = []  # kept for the next comparison, because starting one takes seconds
_held: dict[str, Match] = {}  # in a worker: the match that it was last sent


class Worker:
    """With a timeout it serves one comparison, and ends with every process that it started."""

    def __init__(self, timeout: float | None = None) -> None:
        self.limits = (
            None if timeout is None else timed_calls.Limits(timeout, time_limit.for_import(timeout))
        )
        self._start()

    def _start(self) -> None:
        self.match, self.token, self.last_sent = -1, "", time.monotonic()
        self.watch = time_limit.Watch() if self.limits else None
        self.pool: Any = ProcessPoolExecutor(
            1,
            timeout=None if self.watch else IDLE_SECONDS,
            initializer=_follow,
            initargs=(os.getpid(), self.watch and self.watch.folder),
            env=ONE_THREAD,
        )

    def overrun(self) -> TimeoutError | None:
        return self.watch.overrun() if self.watch else None

    def stop(self) -> None:
        if self.watch:
            self.watch.end_processes()
        self.pool.shutdown(kill_workers=True)
        if self.watch:
            self.watch.temporary.cleanup()
        self.watch = None

    def restart(self) -> None:
        self.stop()
        self._start()

    def submit(self, matches: Sequence[Match], run: Run) -> Any:
        """A match, with its tables, is sent once for all the seeds that this worker plays."""
        index, seed = run
        # loky would replace a process that has left for want of work, but can then miss its death.
        if time.monotonic() - self.last_sent > 0.9 * IDLE_SECONDS:
            self.restart()
        self.last_sent = time.monotonic()
        news = None if index == self.match else matches[index]
        if news:
            self.match, self.token = index, uuid.uuid4().hex
        try:
            return self.pool.submit(_play, self.token, news, seed, self.limits)
        except BrokenExecutor:
            self.restart()
            return self.submit(matches, run)


def finished(busy: Mapping[Future[Any], Worker]) -> list[Future[Any]]:
    """Wait until some have ended or are out of time.

    The death of a worker goes unseen while a process that it started holds its pipes open.
    """
    while True:
        done = wait(busy, POLL_SECONDS, FIRST_COMPLETED).done
        if over := [future for future, each in busy.items() if future in done or each.overrun()]:
            return over


def on_processes(
    matches: Sequence[Match], runs: Sequence[Run], jobs: int, timeout: float | None = None
) -> Generator[Outcome, None, None]:
    """Yield each run's outcome as it comes. A worker stays with one match while that has seeds."""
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
            if timeout is None:
                _idle.append(worker)
            else:
                worker.stop()
            return
        busy[worker.submit(matches, run)] = worker, run

    def forfeit(failure: Failure) -> list[Outcome]:
        """Give up an agent's other runs, each of which might cost the time limit again."""
        lost: list[Outcome] = []
        for index, left in seeds.items():
            if matches[index].agent == failure.agent:
                untried = failure._replace(world=matches[index].world, tried=False)
                lost += [((index, seed), untried._replace(seed=seed)) for seed in left]
                left.clear()
        return lost

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A worker stopped while")  # compiling looks like a leak
        try:
            for _ in range(min(jobs, len(runs))):
                employ(_idle.pop() if _idle and timeout is None else Worker(timeout))
            while busy:
                for future in finished({future: each for future, (each, _) in busy.items()}):
                    worker, run = busy[future]
                    match, outcome = matches[run[0]], None
                    if overrun := worker.overrun():
                        outcome = _late(match, run[1], overrun)
                        worker.restart()
                    elif isinstance(future.exception(), BrokenExecutor):
                        deaths[run] += 1
                        outcome = match.death(run[1]) if deaths[run] == ATTEMPTS else None
                        worker.restart()
                    else:
                        outcome = future.result()
                    del busy[future]  # only now, so that an error above stops this worker too
                    if outcome is None:
                        worker.match = -1
                        employ(worker, again=run)
                        continue
                    deferred, lost = isinstance(match.entrant, timed_calls.Deferred), []
                    if deferred and isinstance(outcome, Failure) and outcome.round <= 0:
                        lost = forfeit(outcome)
                    employ(worker)
                    yield from [(run, outcome), *lost]
        finally:
            for worker, _ in busy.values():
                worker.stop()


def _late(match: Match, seed: int, error: TimeoutError) -> Failure:
    summary, stack = f"TimeoutError: {error}", error.__notes__[0]
    return Failure(match.world, match.agent, seed, -1, summary, stack, TimeoutError)


def _play(
    token: str, match: Match | None, seed: int, limits: timed_calls.Limits | None
) -> RunRecord | Failure | None:
    """None asks for the match again: loky replaces a process whose memory has grown."""
    if match:
        _held.clear()
        _held[token] = match
    if token not in _held:
        return None
    return timed_calls.play(_held[token], seed, limits) if limits else _held[token].play(seed)


def _follow(parent: int, watched: Path | None) -> None:
    """End with the parent, however that ends. Ctrl-C is the parent's to act on."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        end_this_process()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere an orphan keeps its parent's id, and ends once it is idle
        threading.Thread(target=watch, daemon=True).start()
    if watched:
        time_limit.prepare(watched)
