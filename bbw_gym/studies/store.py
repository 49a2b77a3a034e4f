"""Finished runs on disk, in one SQLite file.

Format 1, named by ``PRAGMA user_version``:

``runs(key, seed, curve, pulls, versions)``
    ``key`` is a digest of everything that decides a match's results. ``curve`` holds four rows of
    little-endian doubles: round, regret, observed regret and reward. ``pulls`` (of each named arm)
    and ``versions`` are JSON.
``studies(id, manifest)``
    Each distinct study that was run into the file, as JSON: its seeds, its worlds' facts, and each
    match's labels and key. The highest id is the latest.

Nothing is ever overwritten, and each run is a transaction of its own.
"""

import json
import platform
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from bbw_gym.experiments.episode import Episode
from bbw_gym.experiments.results import Results, WorldFacts
from bbw_gym.worlds.ledger import Curve

FORMAT = 1
APPLICATION = int.from_bytes(b"bbwg")
FILE_NAME = "results.sqlite"
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    key TEXT, seed INTEGER, curve BLOB, pulls TEXT, versions TEXT, PRIMARY KEY (key, seed)
);
CREATE TABLE IF NOT EXISTS studies (id INTEGER PRIMARY KEY, manifest TEXT UNIQUE);
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def library_versions() -> dict[str, str]:
    packages = ("bbw-gym", "gymnasium", "numba", "numpy", "scipy")
    return {"python": platform.python_version()} | {
        name: metadata.version(name) for name in packages
    }


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.versions = json.dumps(library_versions())

    def seeds_done(self, key: str) -> set[int]:
        rows = self.connection.execute("SELECT seed FROM runs WHERE key = ?", [key])
        return {seed for (seed,) in rows}

    def add_run(self, key: str, seed: int, episode: Episode) -> None:
        curve = np.array(episode.curve, dtype="<f8").tobytes()
        row = key, seed, curve, json.dumps(episode.pulls.tolist()), self.versions
        self.connection.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?)", row)

    def add_study(self, manifest: dict[str, Any]) -> None:
        self.connection.execute(
            "REPLACE INTO studies (manifest) VALUES (?)", [json.dumps(manifest)]
        )

    def studies(self) -> list[dict[str, Any]]:
        rows = self.connection.execute("SELECT manifest FROM studies ORDER BY id")
        return [json.loads(manifest) for (manifest,) in rows]

    def results(self, manifest: dict[str, Any]) -> Results:
        """Those runs of a study that have finished."""
        runs = []
        for match in manifest["matches"]:
            query = "SELECT seed, curve, pulls FROM runs WHERE key = ?"
            stored = {seed: rest for seed, *rest in self.connection.execute(query, [match["key"]])}
            for seed in (seed for seed in manifest["seeds"] if seed in stored):
                runs.append((match["world"], match["agent"], seed, _episode(*stored[seed])))
        worlds = {world: WorldFacts(**facts) for world, facts in manifest["worlds"].items()}
        flagged = [
            (each["world"], each["agent"]) for each in manifest["matches"] if each["flagged"]
        ]
        return Results.of(runs, worlds, flagged)


def _episode(curve: bytes, pulls: str) -> Episode:
    rounds, *totals = np.frombuffer(curve, dtype="<f8").reshape(4, -1)
    return Episode(Curve(rounds.astype(np.int64), *totals), np.array(json.loads(pulls), np.int64))


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Open or create a store. A file of any other kind is refused and left alone."""
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            if connection.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,):
                connection.executescript(SCHEMA)
            if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION,):
                raise ValueError(f"{path} is a database, but not one of bbw-gym's results")
            if (found := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise ValueError(
                    f"{path} has format {found}, from a newer bbw-gym; upgrade to open it"
                )
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise OSError(
            f"cannot use {path}: {error}. Finished runs are safe. If the disk is full, make room; "
            "then run the same command again"
        ) from error
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} is not a readable results file: {error}") from error


def load_results(path: str | Path, study: int = -1) -> Results:
    """Read results from a study's folder or its SQLite file.

    ``study`` counts the different studies that were run into it; the default is the latest.
    """
    file = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise FileNotFoundError(f"there are no results at {file}")
    with open_store(file) as store:
        studies = store.studies()
        if not -len(studies) <= study < len(studies):
            raise ValueError(f"{file} holds {len(studies)} studies, so there is no study {study}")
        return store.results(studies[study])
