"""The level and the size of the losses, which every constant of an algorithm is measured in."""

import math

import numpy as np

from bbw_gym.agent.algorithm import Feedback
from bbw_gym.compiled import Part, routine

LEAST_SPAN = 1e-100  # below this, squares would round to 0
MEMORY = 100  # the rounds that the level averages over
REVIEWS = 32, 1024  # the span is reviewed at each power of two from the one count to the other
OUTLIER_RATIO = 8.0  # a span that is this many times the recent one came from outliers
TAIL = 3.0  # of unbounded noise, the span covers so many standard deviations from the level
PRIOR_COUNT = 2.0  # how many rounds of the greatest possible noise are assumed before any is seen


@routine
def noise_of(squares: float, count: float, span: float) -> float:
    """Twice the standard deviation, from a sum of squared errors. With no errors, the span."""
    return math.sqrt((4 * squares + PRIOR_COUNT * span * span) / (count + PRIOR_COUNT))


class MeasuredScale(Part):
    """For losses in any unit: the span and the noise are those of the losses seen so far.

    Until two losses differ there is nothing to measure and nothing to learn, so any unit will do.

    A reward's delay may depend on its value: a purchase is known sooner than the lack of one. So
    the level averages over one more round for each reward that was overtaken, to cover both kinds.

    Rewards often start with outliers, as they do under a normalising wrapper, and these come too
    soon for ``OutlierLimits`` to know them. So at each early doubling of the count, a span far
    wider than that of the latest half is replaced by the latter.

    The extremes of ``unbounded`` noise grow for ever, and say nothing of the means. There a loss
    widens the span by no more than ``TAIL`` allows. It still counts in full towards all else.

    Attributes:
        origin: A loss to measure others from. It changes only when outliers are dropped.
        level: The recent mean loss.
        span: How far apart two losses can be.
        noise: Twice their standard deviation, which is at most the span.
        shrinkage: Below 1 in a round that drops outliers: the new span over the old.
    """

    STATE = ("count", "origin", "low", "high", "squares", "level", "span", "noise", "recent")

    def __init__(self, unbounded: bool = False) -> None:
        self.unbounded = unbounded
        self.count = 0
        self.origin = self.low = self.high = 0.0  # the first loss, the least and the greatest
        self.squares = 0.0  # of each loss's distance from the level before it
        self.level, self.span, self.noise, self.shrinkage = 0.0, 1.0, 1.0, 1.0
        self.recent = np.array([math.inf, -math.inf])  # the extremes since the last review

    def guess(self, feedback: Feedback) -> float:
        """What this round's losses were expected to be."""
        return feedback.mean() if self.count == 0 and feedback.count > 0 else self.level

    def observe(self, feedback: Feedback) -> None:
        self.shrinkage = 1.0
        if feedback.count == 0:
            return
        if self.count == 0:
            self.origin = self.low = self.high = self.level = feedback.losses[feedback.seen[0]]
        self.count += 1
        mean = square = 0.0
        for arm in feedback.arms():
            loss = feedback.losses[arm]
            mean += loss - self.level
            square += (loss - self.level) ** 2
            if self.unbounded:
                reach = TAIL * math.sqrt((self.squares + square) / self.count)
                loss = max(self.level - reach, min(self.level + reach, loss))
            self.low, self.high = min(self.low, loss), max(self.high, loss)
        self.squares += square / feedback.count
        self.level += mean / (feedback.count * min(self.count, MEMORY + feedback.overtaken))
        if self.count <= REVIEWS[1]:
            self.review(feedback)
        if self.varies():
            self.span = self.high - self.low
            self.noise = min(self.span, noise_of(self.squares, self.count, self.span))

    def review(self, feedback: Feedback) -> None:
        """Track the recent extremes, and at each doubling drop a span that outliers made."""
        low, high = self.recent[0], self.recent[1]
        for arm in feedback.arms():
            low, high = min(low, feedback.losses[arm]), max(high, feedback.losses[arm])
        if self.count & (self.count - 1) == 0:
            had_outliers = LEAST_SPAN < high - low < (self.high - self.low) / OUTLIER_RATIO
            if self.count >= REVIEWS[0] and had_outliers:
                self.shrinkage = (high - low) / (self.high - self.low)
                self.low, self.high, self.level = low, high, max(low, min(high, self.level))
                self.origin = self.level  # the first loss may have been one of the outliers
                self.squares = self.count * (high - low) ** 2 / 4
            low, high = math.inf, -math.inf
        self.recent[0], self.recent[1] = low, high

    def varies(self) -> bool:
        """Whether the span and the noise mean anything yet."""
        return self.high - self.low > LEAST_SPAN
