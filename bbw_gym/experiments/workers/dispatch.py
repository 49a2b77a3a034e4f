"""Spreading runs over this machine's cores, or over a Dask cluster."""

import sys
from collections.abc import Generator, Sequence
from contextlib import closing

import joblib
from tqdm import tqdm

from bbw_gym.experiments.runs.match import Match
from bbw_gym.experiments.workers.processes import Outcome, Run, on_processes
from bbw_gym.support import checks
from bbw_gym.support.extras import require_extra


def play_all(
    matches: Sequence[Match],
    runs: Sequence[Run],
    *,
    jobs: int = -1,
    scheduler: str | None = None,
    progress: bool = True,
    timeout: float | None = None,
) -> Generator[Outcome, None, None]:
    """Yield each run's outcome as it finishes. A timeout needs a worker, even for one job."""
    jobs = checks.whole("jobs", jobs, -1, 4096)
    if jobs == 0:
        raise ValueError("jobs must be at least 1, or -1 for one process on each core")
    if not runs:
        return
    # Seeds are the outer loop, so that workers start by compiling different agents.
    runs = sorted(runs, key=lambda run: run[::-1])
    if scheduler:
        outcomes = _on_dask(matches, runs, scheduler)
    elif (jobs := joblib.effective_n_jobs(jobs)) > 1 or timeout is not None:
        outcomes = on_processes(matches, runs, jobs, timeout)
    else:
        outcomes = (_play(matches[run[0]], run) for run in runs)
    shown = progress and _is_interactive(sys.stderr)
    with closing(outcomes):
        yield from tqdm(outcomes, total=len(runs), unit="run", leave=False, disable=not shown)


def _is_interactive(stream: object) -> bool:
    """Whether a stream leads to a terminal or a notebook, and not to a file or a pipe."""
    return type(stream).__module__.startswith("ipykernel") or getattr(stream, "isatty", bool)()


def _play(match: Match, run: Run) -> Outcome:
    return run, match.play(run[1])


def _on_dask(
    matches: Sequence[Match], runs: Sequence[Run], scheduler: str
) -> Generator[Outcome, None, None]:
    distributed = require_extra("distributed", "dask")
    with distributed.Client(scheduler, set_as_default=False) as client:
        # Dask can repeat a task whose worker died, but would lose data sent with ``scatter``.
        shipped = [client.submit(_identity, match, pure=False) for match in matches]
        futures = {client.submit(_play, shipped[run[0]], run, pure=False): run for run in runs}
        for future in distributed.as_completed(futures, loop=client.loop):
            index, seed = run = futures.pop(future)
            try:
                yield future.result()
            except distributed.KilledWorker:
                yield run, matches[index].death(seed)


def _identity(match: Match) -> Match:
    return match
