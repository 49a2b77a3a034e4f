"""What a saved agent holds of its store: the open decisions, the learned logs and the silence."""

import time

import numpy as np

from bbw_gym.agent.decision_store import DecisionStore, IdCounter, MemoryStore
from bbw_gym.agent.inputs import Inputs
from bbw_gym.agent.learned_logs import ROW
from bbw_gym.agent.saving.agent_file import SavedAgent
from bbw_gym.agent.saving.state import NoteFields, within
from bbw_gym.agent.silence import Silence


def save_store(store: DecisionStore, fields: NoteFields, saved: SavedAgent, whole: bool) -> None:
    """Add a store to a file's contents. Unless ``whole``, its decisions and logs are left out."""
    decisions, logs = (store.all(), store.learned_logs()) if whole else ([], [])
    saved.tickets = [[*each.ticket, each.number] for each in decisions]
    saved.notes = {key: np.array([each.notes[key] for each in decisions]) for key in fields.places}
    saved.counters |= {
        "made": store.made,
        "decided_at": np.array([each.decided_at for each in decisions]),
        "learned_logs": [log.view(np.uint8) for log in logs],
        "silence": store.silence and store.silence.as_data(),
    }


def restored_store(saved: SavedAgent, fields: NoteFields, inputs: Inputs) -> MemoryStore:
    """The store in a file's contents. It gives new decisions ids of its own."""
    store = MemoryStore(inputs, saved.counters["made"], IdCounter())
    store.logs = [log.view(ROW) for log in saved.counters.get("learned_logs", [])]
    store.silence = Silence.from_data(saved.counters.get("silence"))
    fresh_notes = within(saved.afresh, fields.read())
    times = saved.counters.get("decided_at", np.full(len(saved.tickets), time.time())).tolist()
    for row, (id, _, probability, number) in enumerate(saved.tickets):
        notes = {
            key: column[row] if column.ndim > 1 else column[row].item()
            for key, column in saved.notes.items()
        }
        store.put(id, probability, number, fields.checked(notes | fresh_notes), times[row])
    return store
