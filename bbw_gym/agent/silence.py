"""Learning from decisions whose reward has not come, where silence means failure.

Successes come early and failures only at expiry, so an agent that waited for both would see only
successes. Instead, an open decision is *presumed* to have failed at an age that is drawn from the
delays of the recent successes. So of the decisions of any age, the same share of the failures and
of the successes is known. Ages count the decisions made since, and need no clock.

The draws are stratified: decision n takes the quantile (n mod STRATA + 1/2) / STRATA of the delays.
"""

from collections import Counter
from typing import Any

from bbw_gym.support.arrays import Vector

STRATA = 16
RECENT = 256  # delays that are kept
ENOUGH_SUCCESSES = 10  # an arm is tested once the average arm would have had so many


class Silence:
    """Which open decisions are presumed to have failed.

    Attributes:
        reward: What a failure pays. Any other reward is a success.
        delays: The ages at which the recent successes came.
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
        if reward is None or failed:
            return failed and not presumed
        self.delays = [*self.delays[1 - RECENT :], age]
        self.successes, self.has_news = self.successes + 1, True
        return True

    def due(self, made: int) -> list[int]:
        """Move on to the present, and return the numbers of the decisions that were passed."""
        self.has_news, delays, passed = False, sorted(self.delays), list[int]()
        for stratum, first in enumerate(self.next):
            age = delays[int((stratum + 0.5) / STRATA * len(delays))]
            passed += (numbers := range(first, made - age, STRATA))
            self.next[stratum] += STRATA * len(numbers)
        return sorted(passed)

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
        return vars(self) | counts | {"next": list(self.next)}

    @classmethod
    def from_data(cls, data: dict[str, Any] | None) -> "Silence | None":
        if data is None:
            return None
        silence = cls(0.0, 0, [])
        vars(silence).update(data, **{n: Counter(dict(data[n])) for n in ("unknown", "refuted")})
        return silence
