"""The layout of a results file, and the migrations that lead to it.

Format 3, named by ``PRAGMA user_version``:

``runs(key, seed, curve, pulls, versions, names, checksum, inputs)``
    ``key`` is a digest of everything that decides a match's results. ``curve`` holds equally long
    rows of little-endian doubles, and ``names`` says what each is: ``round``, or a measure. So a
    new measure needs no new format. ``names``, ``pulls`` and ``versions`` are JSON. ``pulls`` is a
    list of each arm's plays, or has the lists ``arms`` and ``counts``, where arm -1 stands for all
    that are not listed. It is empty if the plays were not kept. ``checksum`` covers the columns
    before it. ``inputs`` is JSON too, with the digest of each file that the run read, by its path.
``studies(id, manifest, turn)``
    Each distinct study that was run into the file, as JSON: its seeds, the facts of its worlds and
    agents, and each match's labels and key. ``id`` orders them by when they were first run, and
    ``turn`` by when they were last run.

Every column that a checksum does not cover is in an index, so SQLite's own check finds damage.

Format 2 lacks ``inputs``.
Format 1 also lacks ``names`` and ``checksum``, and its rows are those of ``FORMAT_1_NAMES``. It
lacks ``turn`` too, and its highest id is the latest. It has the plays of named arms only, and
the settings of neither worlds nor agents.
"""

import hashlib
import sqlite3

APPLICATION = int.from_bytes(b"bbwg")
FORMAT_1_NAMES = '["round", "regret", "observed_regret", "reward"]'

# As bytes, because damaged text may not decode.
CONTENT = "CAST(curve AS BLOB), CAST(pulls AS BLOB), CAST(versions AS BLOB)"

MIGRATIONS = (  # entry n leads from format n to the next; an empty file has format 0
    (
        "CREATE TABLE runs (key TEXT, seed INTEGER, curve BLOB, pulls TEXT, versions TEXT,"
        " PRIMARY KEY (key, seed))",
        "CREATE TABLE studies (id INTEGER PRIMARY KEY, manifest TEXT UNIQUE)",
        f"PRAGMA application_id = {APPLICATION}",
    ),
    (
        "ALTER TABLE runs ADD COLUMN names TEXT",
        "ALTER TABLE runs ADD COLUMN checksum TEXT",
        f"UPDATE runs SET names = '{FORMAT_1_NAMES}',"
        f" checksum = checksum(key, seed, {CONTENT}, '{FORMAT_1_NAMES}')",
        "ALTER TABLE studies ADD COLUMN turn INTEGER",
        "UPDATE studies SET turn = id",
    ),
    ("ALTER TABLE runs ADD COLUMN inputs TEXT", "CREATE INDEX turns ON studies (turn)"),
)
FORMAT = len(MIGRATIONS)
RUN_COLUMNS = (0, 5, 7, 8)  # in each format


def checksum(*columns: object) -> str:
    """SHA-256 of the columns' own SHA-256 digests. What is not bytes counts as its UTF-8 text."""
    parts = (each if isinstance(each, bytes) else str(each).encode() for each in columns)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection) -> None:
    """Bring a file to the latest format in one transaction, so that a failure changes nothing."""
    connection.create_function("checksum", -1, checksum)
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for statements in MIGRATIONS[format_of(connection) :]:  # another process may be ahead
            for statement in statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {FORMAT}")
