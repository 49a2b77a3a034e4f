"""Spreading runs over this machine's cores, or over a Dask cluster."""

import warnings
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import TypeAlias

import joblib
from tqdm import tqdm

from bbw_gym.experiments.episode import Episode
from bbw_gym.experiments.match import Failure, Match
from bbw_gym.support import checks
from bbw_gym.support.extras import require_extra

Run: TypeAlias = tuple[int, int]  # a match's index, and a seed
Outcome: TypeAlias = tuple[Run, Episode | Failure]


def play_all(
    matches: Sequence[Match],
    runs: Sequence[Run],
    *,
    jobs: int = -1,
    scheduler: str | None = None,
    progress: bool = True,
) -> Generator[Outcome, None, None]:
    """Yield each run's outcome as it finishes."""
    jobs = checks.whole("jobs", jobs, -1, 4096)
    if jobs == 0:
        raise ValueError("jobs must be at least 1, or -1 for one process on each core")
    if not runs:
        return
    # Seeds are the outer loop, so that workers start by compiling different agents.
    runs = sorted(runs, key=lambda run: run[::-1])
    outcomes = _on_dask(matches, runs, scheduler) if scheduler else _on_cores(matches, runs, jobs)
    with closing(outcomes):
        yield from tqdm(outcomes, total=len(runs), unit="run", leave=False, disable=not progress)


def _play(match: Match, run: Run) -> Outcome:
    return run, match.play(run[1])


def _on_cores(
    matches: Sequence[Match], runs: Sequence[Run], jobs: int
) -> Generator[Outcome, None, None]:
    jobs = min(joblib.effective_n_jobs(jobs), len(runs))
    parallel = joblib.Parallel(jobs, return_as="generator_unordered", max_nbytes=None)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # on an early stop
        warnings.filterwarnings("ignore", "A worker stopped while")  # compiling looks like a leak
        yield from parallel(joblib.delayed(_play)(matches[run[0]], run) for run in runs)


def _on_dask(
    matches: Sequence[Match], runs: Sequence[Run], scheduler: str
) -> Generator[Outcome, None, None]:
    distributed = require_extra("distributed", "dask")
    with distributed.Client(scheduler, set_as_default=False) as client:
        # Each match is a task, not scattered data, so that it outlives the worker that holds it.
        shipped = [client.submit(_same, match, pure=False) for match in matches]
        futures = {client.submit(_play, shipped[run[0]], run, pure=False): run for run in runs}
        for future in distributed.as_completed(futures, loop=client.loop):
            index, seed = run = futures.pop(future)
            try:
                yield future.result()
            except distributed.KilledWorker:
                match = matches[index]
                yield run, Failure(match.world, match.agent, seed, 0, "its workers kept dying")


def _same(match: Match) -> Match:
    return match
