"""Open decisions in the agent's file. Each change also goes into the history and the journal."""

import json
import time
from collections.abc import Mapping
from typing import Any

from bbw_gym.agent.decision_store import DecisionStore, OpenDecision, Outcome, Status
from bbw_gym.agent.inputs import Inputs
from bbw_gym.agent.saving.state import Notes
from bbw_gym.agent.tickets import Ticket
from bbw_gym.durable.journal import CANCELLED, DECIDED, HEAD, LEARNED, SETTLED, Journal
from bbw_gym.durable.notes_codec import NotesCodec
from bbw_gym.tables.log_format import observation_columns, offer_text

# An id is the time of its decision, unless that is not past the last id. So even a file that was
# restored from a backup, or made anew, repeats none. They have 15 digits, which spreadsheets keep.
IDS_A_SECOND = 100_000
_OPEN = "SELECT id, number, propensity, notes FROM waiting"


class SqliteStore(DecisionStore):
    """A store whose methods are called in a transaction. ``counters`` are those of a snapshot."""

    def __init__(
        self, inputs: Inputs, journal: Journal, codec: NotesCodec, counters: Mapping[str, Any]
    ) -> None:
        super().__init__(inputs, counters["made"])
        self.database, self.journal, self.codec = journal.database, journal, codec
        self.open_count: int = counters["open"]
        self.last_id: int = counters["last_id"]

    def __len__(self) -> int:
        return self.open_count

    def start_deciding(self, observation: Any) -> None:
        columns = observation_columns(observation)
        self._observation = json.dumps(columns) if columns else None  # for `add` to write
        self.journal.in_sync = False

    def add(self, probability: float, notes: Notes) -> Ticket:
        now, packed, execute = time.time(), self.codec.packed(notes), self.database.execute
        id = max(self.last_id + 1, int(now * IDS_A_SECOND))
        ticket = self.ticket(id, probability, notes)
        offer = None if ticket.available is None else offer_text(ticket.available)
        execute(
            "INSERT INTO decisions VALUES (?, ?, ?, ?, NULL, ?, ?, 'open', ?, NULL)",
            (id, ticket.action, ticket.name, probability, offer, self._observation, now),
        )
        row = id, self.made, probability, now, packed
        execute("INSERT INTO waiting VALUES (?, ?, ?, ?, ?)", row)
        self.journal.append(HEAD.pack(DECIDED, id, 0.0) + packed)
        self.count_decision(id)
        return ticket

    def count_decision(self, id: int) -> None:
        self.made += 1
        self.open_count += 1
        self.last_id = id

    def get(self, id: int) -> OpenDecision | None:
        row = self._row(_OPEN, id)
        return None if row is None else self._open_decision(*row)

    def why_not_open(self, id: int) -> str:
        match self._row("SELECT status, reward FROM decisions", id):
            case "expired", reward:
                return f"is closed already: it expired, and was given the reward {reward:g}"
            case status, _:
                return f"is closed already: it was {status}"
        return "was never made, as far as this file knows"

    def all(self) -> list[OpenDecision]:
        rows = self.database.execute(f"{_OPEN} ORDER BY id").fetchall()
        return [self._open_decision(*row) for row in rows]

    def overdue(self, age: float) -> list[int]:
        """The ids of the decisions that have been open for ``age`` seconds."""
        now, ids = time.time(), []
        rows = self.database.execute("SELECT id, decided_at FROM waiting ORDER BY id")
        for id, decided_at in rows:
            if decided_at <= now - age:
                ids.append(id)
            elif decided_at <= now:  # a time in the future means that the clock was set back
                break
        rows.close()
        return ids

    def remove(self, decision: OpenDecision, status: Status, outcome: Outcome | None) -> None:
        if outcome is None:
            self.journal.append(HEAD.pack(CANCELLED, 0, 0.0))
        else:
            head = HEAD.pack(SETTLED, decision.number, outcome[0])
            self.journal.append(head + decision.packed + outcome[1].tobytes())
        self.open_count -= 1
        self.database.execute("DELETE FROM waiting WHERE id = ?", (decision.ticket.id,))
        self.database.execute(
            "UPDATE decisions SET status = ?, reward = ?, closed_at = ? WHERE id = ?",
            (status, None if outcome is None else outcome[0], time.time(), decision.ticket.id),
        )

    def start_learning(self) -> int:
        row = self.database.execute("SELECT number FROM waiting ORDER BY id LIMIT 1").fetchone()
        oldest: int = row[0] if row else self.made
        self.journal.append(HEAD.pack(LEARNED, oldest, 0.0))
        return oldest

    def replace_notes(self, notes: dict[int, Notes], template: Notes) -> None:
        self.journal.in_sync, self.codec = False, NotesCodec.of(template)
        for id, each in notes.items():
            packed = self.codec.packed(each)
            self.database.execute("UPDATE waiting SET notes = ? WHERE id = ?", (packed, id))

    def unpacked(self, packed: bytes) -> Notes:
        """A decision's notes, from bytes that are checked first."""
        if not self.codec.is_whole(packed):
            raise self.database.damaged("the notes of an open decision were altered")
        return self.codec.unpacked(packed)

    def _row(self, select: str, id: int) -> Any:
        id = min(id, self.last_id + 1)  # a larger one may not fit SQLite's integers
        return self.database.execute(f"{select} WHERE id = ?", (id,)).fetchone()

    def _open_decision(self, id: int, number: int, chance: float, packed: bytes) -> OpenDecision:
        notes = self.unpacked(packed)
        return OpenDecision(self.ticket(id, chance, notes), number, notes, packed)
