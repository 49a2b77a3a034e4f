"""One process's copy of the agent, which follows the file's journal.

The file holds a snapshot, which is a saved agent without its open decisions, and a journal of the
latest events. Each change to the agent is an event, and a process applies those that it has missed
before it adds its own. Each event's checksum goes on from that of the one before, so a process
that finds its last checksum in the journal knows that the file's past is its own. If it does not,
it starts again from the snapshot.

An event is its kind, a number and a reward, and after those a decision's notes and side rewards.

A snapshot from an earlier release is migrated together with all the notes in the file, and the same
transaction writes them back. That release then finds a newer snapshot, and refuses the file.
"""

import io
import secrets
import struct
import zlib
from collections.abc import Callable

import numpy as np

from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.loading import migrated
from bbw_gym.agent.saving.agent_file import FORMAT, SavedAgent, agent_bytes, agent_from
from bbw_gym.agent.saving.state import Record
from bbw_gym.agent.tickets import Lesson, in_turn
from bbw_gym.durable.record_codec import Layout
from bbw_gym.durable.request import Request
from bbw_gym.storage.database import Database

SNAPSHOT_EVERY = 600  # events. A decision and its reward make three

DECIDED = b"d"  # with the decision's id
SETTLED = b"s"  # with how many decisions came before it
CANCELLED = b"c"
LEARNED = b"l"  # from all that were settled, with the number of the oldest that is still open
_HEAD = struct.Struct("<cqd")
_COUNTERS = ("step", "checksum", "open", "last_id", "origin")  # which a snapshot keeps


class Replica:
    """The agent as of some step of the journal.

    Its methods are called within a transaction, and ``follow`` comes first. It stops being
    ``trusted`` as soon as it changes, and is trusted again once that transaction is committed. So
    after a rollback it starts again from the snapshot.
    """

    agent: AlgorithmAgent
    layout: Layout

    def __init__(self, database: Database, request: Request) -> None:
        self.database, self.request = database, request
        self.trusted = False  # whether it holds nothing that the file may lack
        self.step = self.checksum = self.snapshot_step = 0
        self.open = 0  # how many decisions are
        self.last_id = 0
        self.settled: dict[int, Lesson] = {}  # and not yet learned from, by their numbers
        self.origin = request.origin

    def begin(self) -> None:
        """Fill a new file."""
        self.agent = self.request.agent
        self.layout = Layout.of(self.agent.notebook.take())
        self.start_anew()

    def is_outdated(self) -> bool:
        """Whether the snapshot is from an earlier release, so that ``follow`` has to write."""
        return self._snapshot()[1] < FORMAT

    def follow(self) -> None:
        """Catch up with the file."""
        if not (self.trusted and self._replayed(self.record)):
            self.trusted = False
            self._load()

    def decided(self, id: int, notes: bytes) -> None:
        """Write the event of a decision that the agent has just made."""
        self._count_decision(id)
        self._write(_HEAD.pack(DECIDED, id, 0.0) + notes)

    def settle(self, number: int, lesson: Lesson, notes: bytes) -> None:
        """Write the event of a reward. The agent learns from it at the next ``catch_up``."""
        self._write(
            _HEAD.pack(SETTLED, number, lesson.reward) + notes + lesson.side_rewards.tobytes()
        )
        self.open -= 1
        self.settled[number] = lesson

    def cancel(self) -> None:
        self._write(_HEAD.pack(CANCELLED, 0, 0.0))
        self.open -= 1

    def catch_up(self) -> None:
        """Learn from the decisions that were settled."""
        if self.settled:
            row = self.database.execute("SELECT number FROM waiting ORDER BY id LIMIT 1").fetchone()
            oldest = row[0] if row else self.agent.made
            self._write(_HEAD.pack(LEARNED, oldest, 0.0))
            self._learn(oldest)

    def record(self, notes: bytes) -> Record:
        """A decision's notes, from bytes that are checked first."""
        if not self.layout.is_whole(notes):
            raise self.database.damaged("the notes of an open decision were altered")
        return self.layout.unpacked(notes)

    def tidy(self) -> None:
        """Take a snapshot if one is due. Some events stay, for processes that are just behind."""
        if self.step - self.snapshot_step >= SNAPSHOT_EVERY and not self.settled:
            self._take_snapshot()
            oldest = self.step - SNAPSHOT_EVERY
            self.database.execute("DELETE FROM journal WHERE step < ?", (oldest,))

    def start_anew(self) -> None:
        """After a change that is no event, send every process to a new snapshot."""
        self.database.execute("DELETE FROM journal")
        self.checksum = secrets.randbits(32)
        self._write(b"anew")
        self._take_snapshot()

    def _write(self, event: bytes) -> None:
        self.trusted = False
        self.step, self.checksum = self.step + 1, zlib.crc32(event, self.checksum)
        self.database.execute(
            "INSERT INTO journal VALUES (?, ?, ?)", (self.step, self.checksum, event)
        )

    def _replayed(self, record_of: Callable[[bytes], Record]) -> bool:
        """Apply the events that it has missed. False says that the journal lacks its last one."""
        rows = self.database.execute(
            "SELECT step, checksum, event FROM journal WHERE step >= ? ORDER BY step", (self.step,)
        ).fetchall()
        if not rows or rows[0][:2] != (self.step, self.checksum):
            return False
        self.trusted = False
        for step, checksum, event in rows[1:]:
            if not isinstance(event, bytes) or zlib.crc32(event, self.checksum) != checksum:
                raise self.database.damaged("its journal was altered")
            self._apply(event, record_of)
            self.step, self.checksum = step, checksum
        self.trusted = True
        return True

    def _apply(self, event: bytes, record_of: Callable[[bytes], Record]) -> None:
        kind, number, reward = _HEAD.unpack_from(event)
        end = _HEAD.size + self.layout.size
        if kind == DECIDED:
            self.agent.redraw(record_of(event[_HEAD.size :]))
            self._count_decision(number)
        elif kind == LEARNED:
            self._learn(number)
        else:
            self.open -= 1
            if kind == SETTLED:
                record, sides = record_of(event[_HEAD.size : end]), np.frombuffer(event[end:])
                self.settled[number] = Lesson(record, reward, sides.copy())

    def _count_decision(self, id: int) -> None:
        self.agent.made += 1
        self.open += 1
        self.last_id = id

    def _learn(self, oldest: int) -> None:
        self.agent.teach(in_turn(self.settled, self.agent.made, oldest, self.open))

    def _take_snapshot(self) -> None:
        self.trusted = False
        saved = self.agent.as_saved()
        saved.counters |= {name: getattr(self, name) for name in _COUNTERS}
        saved.counters["layout"] = self.layout.fields
        self.database.execute("DELETE FROM snapshot")
        self.database.execute("INSERT INTO snapshot VALUES (?)", (agent_bytes(saved),))
        self.snapshot_step = self.step

    def _snapshot(self) -> tuple[SavedAgent, int]:
        row = self.database.execute("SELECT * FROM snapshot").fetchone()
        if row is None or not isinstance(row[0], bytes):
            raise self.database.damaged("it has no snapshot")
        return agent_from(io.BytesIO(row[0]), f"the snapshot in {self.database.path}")

    def _load(self) -> None:
        saved, written_in = self._snapshot()
        for name in _COUNTERS:
            setattr(self, name, saved.counters[name])
        self.snapshot_step, self.settled = self.step, {}
        self.layout = Layout(saved.counters["layout"])
        if written_in < FORMAT:
            self._upgrade(saved, written_in)
            return
        self._revive(saved)
        if self.layout.shapes() != Layout.of(self.agent.notebook.take()).shapes():
            path = self.database.path
            raise ValueError(f"{path} is from a version of {saved.name} that kept other notes")
        self._replay_journal(self.record)

    def _revive(self, saved: SavedAgent) -> None:
        if differences := list(dict.fromkeys(self.request.differences(saved))):
            raise ValueError(
                f"{self.database.path} holds another agent: {'; '.join(differences)}. Open it as "
                "it was made, or use a new file"
            )
        self.agent = self.request.revived(saved)

    def _replay_journal(self, record_of: Callable[[bytes], Record]) -> None:
        if not self._replayed(record_of):
            raise self.database.damaged("its journal does not go on from its snapshot")

    def _upgrade(self, saved: SavedAgent, written_in: int) -> None:
        """Migrate all the file's notes as if they were the snapshot's open decisions."""
        execute = self.database.execute
        waiting = execute("SELECT id, notes FROM waiting").fetchall()
        journal = execute(
            "SELECT step, substr(event, ?, ?) FROM journal"
            " WHERE step > ? AND substr(event, 1, 1) IN (?, ?)",
            (_HEAD.size + 1, self.layout.size, self.step, DECIDED, SETTLED),
        ).fetchall()
        old = {notes: self.record(notes) for _, notes in waiting + journal}
        saved.tickets = [[row, saved.counters["first_action"], 1.0, row] for row in range(len(old))]
        saved.notes = {key: np.array([each[key] for each in old.values()]) for key in saved.notes}
        self._revive(migrated(saved, written_in))
        new = {notes: self.agent.waiting.pop(row).record for row, notes in enumerate(old)}
        self._replay_journal(new.__getitem__)
        self.catch_up()
        self.layout = Layout.of(self.agent.notebook.take())
        for id, notes in waiting:
            packed = self.layout.packed(new[notes])
            execute("UPDATE waiting SET notes = ? WHERE id = ?", (packed, id))
        self.start_anew()
