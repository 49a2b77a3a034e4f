"""The ticket that ``decide`` returns, for a decision whose reward comes late."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class _TicketTuple(NamedTuple):
    id: int
    action: int
    probability: float


class Ticket(_TicketTuple):
    """A decision that is waiting for its reward.

    Attributes:
        id: What ``settle`` takes.
        action: The arm to play.
        probability: The chance that the agent gave that arm.
        name: The arm's name, if the arms have names.
        available: The arms that were on offer, by name if they have names; None if all were.
        arms: All the arms that the agent had, in the same form.
    """

    name: str | None = None
    available: tuple[Any, ...] | None = None
    arms: Sequence[Any] = ()

    def __repr__(self) -> str:
        shown = {"name": self.name, "available": self.available}
        more = "".join(f", {key}={v!r}" for key, v in shown.items() if v is not None)
        return f"{super().__repr__()[:-1]}{more})"
