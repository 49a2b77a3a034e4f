"""Carrying what an algorithm has learned over to a new one that has one more arm.

The new one is built afresh. Wherever one of its arrays is longer, the new arm's entries go in after
the old arms', and keep the values that they were built with. Specialists come after the arms, so
their indices move up. A part for which that is not enough has a method ``inherit(old, arm)``, which
is called afterwards, inner parts first.
"""

from typing import Any

import numpy as np

from bbw_gym.agent.algorithm import Decision, Player
from bbw_gym.agent.saving.state import NoteFields, Notes, indices_of, parts_of, put, state_of


def carry_over(old: Player, new: Player) -> None:
    """Give a freshly built player, which has one more arm, the state of the old one."""
    olds, news, arms = parts_of(old), parts_of(new), len(old.counts)
    for path, fields in state_of(old).items():
        for name, value in fields.items():
            put(news[path], name, _grown(value, name, olds[path], news[path], arms))
    for path, part in reversed(news.items()):
        if hasattr(part, "inherit"):
            part.inherit(olds[path], arms)


def widened(notes: Notes, old: NoteFields, new: NoteFields) -> Notes:
    """The notes of a decision that was made before the new arm came."""
    arms = len(notes["player.decision.offer"])
    return {
        key: _grown(notes[key], name, old.places[key][0], part, arms)
        for key, (part, name) in new.places.items()
    }


def _grown(value: Any, name: str, old: Any, new: Any, arms: int) -> Any:
    """A field's old value, as the part that has one more arm must hold it."""
    indices = indices_of(new)
    if isinstance(new, Decision):  # the new arm was not on offer when it was made
        if name in ("offer", "restricted"):
            return np.append(value, False) if name == "offer" else True
        indices = {"policy": "distribution"}
    if array := indices.get(name):
        moved = len(getattr(new, array)) > len(getattr(old, array)) and value >= arms
        return value + int(moved)
    if not isinstance(value, np.ndarray):
        return value
    result = np.array(getattr(new, name))
    places = []
    for before, after in zip(value.shape, result.shape, strict=True):
        each, more = np.arange(before), after - before
        places.append(each + more * (each >= arms * more))
    result[np.ix_(*places)] = value
    return result
