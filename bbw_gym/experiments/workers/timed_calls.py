"""What a worker does under a time limit: import a user's code, build an agent, or play a run."""

import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bbw_gym.agent.maker import AgentMaker
from bbw_gym.experiments.runs.loop import RunRecord
from bbw_gym.experiments.runs.match import Failure, Match
from bbw_gym.experiments.workers.time_limit import limit


@dataclass(frozen=True)
class Deferred:
    """An agent whose code only a worker imports, because it may do anything at all."""

    load: Callable[[], Any]

    def __call__(self, problem: Any, seed: int) -> Any:
        raise TypeError("this agent can be played only under a timeout")


@dataclass(frozen=True)
class Limits:
    """The seconds that a worker may take over a run, and over importing a user's code."""

    run: float
    imports: float


def play(match: Match, seed: int, limits: Limits) -> RunRecord | Failure:
    try:
        with _loaded(match, limits) as ready, limit(limits.run, "the run"):
            return ready.play(seed)
    except BaseException as error:  # a worker ignores Ctrl-C, so even that is the agent's doing
        summary = f"{type(error).__name__}: {error}"
        return Failure(match.world, match.agent, seed, 0, summary, traceback.format_exc())


def check(match: Match, limits: Limits) -> bool:
    with _loaded(match, limits) as ready, limit(limits.run, "building the agent"):
        return ready.check()


def try_import(load: Callable[[], object], limits: Limits) -> None:
    with limit(limits.imports, "the import"), suppress(Exception):  # the parent will meet it too
        load()


@contextmanager
def _loaded(match: Match, limits: Limits) -> Iterator[Match]:
    """The match with its agent imported. What a deferred agent prints is dropped."""
    if not isinstance(match.maker.source, Deferred):
        yield match
        return
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
        with limit(limits.imports, "the import"):
            maker = match.maker.source.load()
        yield replace(match, maker=AgentMaker.of(maker))
