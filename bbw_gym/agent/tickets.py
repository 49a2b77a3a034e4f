"""The ticket of a decision whose reward comes late, and what an agent keeps beside it."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from bbw_gym.agent.algorithm import Player
from bbw_gym.agent.saving.state import Record
from bbw_gym.support.arrays import Vector

REDRAWS = 500
# Where the ids of a loaded agent start. A spreadsheet keeps 15 digits, and JavaScript a few more.
LATER_IDS = range(10**13, 10**15 - 10**13)


class _Numbers(NamedTuple):
    id: int
    action: int
    probability: float


class Ticket(_Numbers):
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


class OpenDecision(NamedTuple):
    """What an agent keeps of a decision until its reward comes."""

    ticket: Ticket
    number: int  # how many decisions came before it
    record: Record


class Lesson(NamedTuple):
    """A settled decision, as its algorithm will hear of it."""

    record: Record
    reward: float
    side_rewards: Vector
    delay: int = 0  # how many decisions were made while it was open
    overtaken: int = 0  # at most how many earlier ones are still open


def in_turn(settled: dict[int, Lesson], made: int, oldest: int, open: int) -> Iterator[Lesson]:
    """Take the lessons out in the order of their decisions, and say how late each one is.

    Of the ``made`` decisions, so many are ``open``, and the first of those is number ``oldest``.
    """
    for number in sorted(settled):
        overtaken = max(0, min(number - oldest, open))
        yield Lesson(*settled.pop(number)[:3], made - 1 - number, overtaken)


def refuse_if_full(open: int, limit: int) -> None:
    if open >= limit:
        raise RuntimeError(
            f"{open:,} decisions are open, which is the limit. Settle some (with the lowest "
            "reward, if that is what silence means), cancel some, or raise max_open"
        )


class Ids:
    """Counts up from ``first``. By default that is a random number of 14 or 15 digits.

    A file cannot know which ids were handed out after it was written, or by another process that
    opened it too. So an agent that comes from a file or a pickle starts far from all of them.
    """

    def __init__(self, first: int | None = None) -> None:
        self.first = self.next = secrets.choice(LATER_IDS) if first is None else first

    def take(self) -> int:
        """The next id."""
        self.next += 1
        return self.next - 1

    def fate(self, id: int) -> str:
        """What became of a decision that is not open."""
        if self.first <= id < self.next:
            return "is closed already"
        if self.first == 0:
            return "was never made"
        return "is unknown: it is closed already, or was made after this agent was saved"

    def __reduce__(self) -> Any:
        return Ids, ()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Ids":
        twin = Ids(self.first)
        twin.next = self.next
        return twin


def estimated_probability(player: Player, repeats: Callable[[int], int]) -> float:
    """For a sampler with no closed form: how often it would repeat the decision just made.

    Counting that decision itself makes 1 / the estimate nearly unbiased, which is what inverse
    propensity weighting needs. The agent's random stream is left where it was, but not its notes.
    """
    bits = player.rng.bit_generator
    state = bits.state
    bits.state = bits.jumped().state  # type: ignore[attr-defined]
    hits = repeats(REDRAWS)
    bits.state = state
    return float(1 + hits) / (1 + REDRAWS)
