"""Learning from decisions whose reward has not come, where silence means failure.

Successes come early and failures only at expiry, so an agent that waited for both would see only
successes. Instead, an open decision is *presumed* to have failed at an age that is drawn from the
delays of the recent successes. So of the decisions of any age, the same share of the failures and
of the successes is known.

An age is counted both in the decisions made since and in whole seconds, and both must be reached.
The seconds matter when traffic rises. The decisions serve a simulation, in which no time passes.

The draws are stratified: decision n takes the quantile (n mod STRATA + 1/2) / STRATA of the delays.
"""

import heapq
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from bbw_gym.support.arrays import Vector

STRATA = 16
RECENT = 256  # delays that are kept
ENOUGH_SUCCESSES = 10  # an arm is tested once the average arm would have had so many


class Timed(Protocol):
    @property
    def decided_at(self) -> float: ...


Open = TypeVar("Open", bound=Timed)


class Silence:
    """Which open decisions are presumed to have failed.

    Attributes:
        reward: What a failure pays. Any other reward is a success.
        delays: The ages at which the recent successes came, in decisions.
        seconds: The same in whole seconds, but only for decisions that are older than one that has
            failed. Of younger ones, only the quick successes are known.
        young: A heap with the number and the seconds of each success that is too young for that.
        successes: How many have come.
        next: For each stratum, the number of its first decision that is not yet presumed failed.
        unknown: For each arm, how many of its decisions are open and not presumed failed.
        refuted: For each arm, how many presumed failures were none. So many later ones are skipped.
        has_news: Whether a success has come since the last presumptions. None are made without, as
            successes may be reported in batches.
    """

    def __init__(self, reward: float, first: int, open_arms: list[int]) -> None:
        self.reward = reward
        self.delays: list[int] = []
        self.seconds: list[int] = []
        self.young: list[list[int]] = []
        self.successes, self.has_news = 0, False
        self.next = [first + (stratum - first) % STRATA for stratum in range(STRATA)]
        self.unknown, self.refuted = Counter(open_arms), Counter[int]()

    def closed(self, number: int, arm: int, reward: float | None, age: int) -> bool:
        """Note a decision's reward, or None if it was cancelled. Return whether to learn it."""
        presumed, failed = number < self.next[number % STRATA], reward == self.reward
        if not presumed:
            self.unknown[arm] -= 1
        elif not failed:
            self.refuted[arm] += 1
        while failed and self.young and self.young[0][0] < number:
            self.seconds = [*self.seconds[1 - RECENT :], heapq.heappop(self.young)[1]]
        if reward is None or failed:
            return failed and not presumed
        self.delays = [*self.delays[1 - RECENT :], age]
        self.successes, self.has_news = self.successes + 1, True
        return True

    def time_success(self, number: int, seconds: int) -> None:
        heapq.heappush(self.young, [number, seconds])

    def due(self, made: int, find: Callable[[int], Open | None]) -> list[Open]:
        """The open decisions that have now reached their age. ``find`` gives one by its number."""
        self.has_news, now, found = False, time.time(), []
        delays, seconds = sorted(self.delays), sorted(self.seconds) or [0]
        for stratum, first in enumerate(self.next):
            quantile = (stratum + 0.5) / STRATA
            age, wait = (each[int(quantile * len(each))] for each in (delays, seconds))
            for number in range(first, made - age, STRATA):
                if decision := find(number):
                    if 0 <= now - decision.decided_at < wait:
                        break
                    found.append(decision)
                self.next[stratum] = number + STRATA
        return found

    def presume(self, arm: int) -> bool:
        """Note that an open decision is presumed failed. Return whether to learn that."""
        self.unknown[arm] -= 1
        if self.refuted[arm]:
            self.refuted[arm] -= 1
            return False
        return True

    def untested(self, known: Vector) -> list[int]:
        """The arms with few known outcomes, and more than that still to come."""
        enough = ENOUGH_SUCCESSES * max(1.0, known.sum()) / max(1, self.successes)
        few = (arm for arm, count in self.unknown.items() if count > known[arm])
        return [arm for arm in few if known[arm] < enough]

    def as_data(self) -> dict[str, Any]:
        counts = {name: sorted((+vars(self)[name]).items()) for name in ("unknown", "refuted")}
        return vars(self) | counts | {"next": list(self.next), "young": list(self.young)}

    @classmethod
    def from_data(cls, data: dict[str, Any] | None) -> "Silence | None":
        if data is None:
            return None
        silence = cls(0.0, 0, [])
        vars(silence).update(data, **{n: Counter(dict(data[n])) for n in ("unknown", "refuted")})
        return silence
