"""Limits on how much a few extreme losses count, until they have recurred."""

import math

import numpy as np

from bbw_agents.estimators.loss_scale import LEAST_SPAN, MEMORY
from bbw_gym.agent.algorithm import Feedback
from bbw_gym.compiled import Part, routine
from bbw_gym.support.arrays import Vector

RECURRENCES = 6  # a size of loss that has been seen so often is usual
LOSSES_PER_RANK = 8  # at first, one loss in so many is outside the usual range at each end
OPENING = 256  # among so many losses, an arm's first is never an outlier
WIDENING = 4.0  # a range that grows by this factor at once has taken in former outliers
PRIZE_WIDTHS = 10.0  # of the usual range: how much of a prize beyond the range is credited
TRIAL_ROUNDS = 50.0  # and for how many rounds the credit makes up for its arm's gap
TRIAL_COST = 3.0  # about what a specialist loses in trying an arm, for each unit of credit


class OutlierLimits(Part):
    """Replaces an outlier by the nearer end of the *usual range*, so that it drowns nothing.

    The usual range runs from the 6th least loss so far to the 6th greatest, and of the first
    n < 40 losses it takes the (1 + n // 8)th. If the two ends are equal, it extends to the nearest
    other loss, so losses that take only two values are never limited. For each arm it also extends
    to that arm's latest loss that was no outlier. An *outlier* lies more than the range's width
    beyond it. So a fault in a few rewards does little harm, while a rare prize or penalty counts
    in full from its 6th time on.

    A prize can recur only if its arm is played. So the part of it beyond the range earns a
    *credit*, of at most ``PRIZE_WIDTHS`` widths plus ``TRIAL_ROUNDS`` times the gap between its
    arm's recent average and the best one. A penalty needs none, since its arm stays in play.

    Attributes:
        limited: The latest feedback, with its outliers replaced.
        credits: For each arm that it revealed, the credit, which is to be taken off that loss.
        widened: Whether the latest feedback made former outliers usual.
    """

    STATE = ("count", "least", "greatest", "counts", "means", "latest", "unspent")

    def __init__(self, arms: int) -> None:
        self.count = 0
        self.least = np.full(RECURRENCES, math.inf)  # the least losses, in rising order
        self.greatest = np.full(RECURRENCES, math.inf)  # the same for the negated losses
        self.counts, self.means = np.zeros(arms), np.zeros(arms)  # of the recent limited losses
        self.latest = np.zeros(arms)  # each arm's latest loss that was no outlier
        self.unspent = np.zeros(arms)  # what ``excuse`` has left of each arm's credits
        self.widened = False
        self.limited = Feedback(arms)
        self.credits = np.zeros(arms)

    def observe(self, feedback: Feedback) -> None:
        limited = self.limited
        limited.count, limited.logged = 0, feedback.logged
        limited.delay, limited.overtaken = feedback.delay, feedback.overtaken
        low, high = self.usual_range()
        before = high - low if self.count >= RECURRENCES * LOSSES_PER_RANK else 0.0
        for arm in feedback.arms():
            self.count += 1
            keep_least(self.least, feedback.losses[arm])
            keep_least(self.greatest, -feedback.losses[arm])
        low, high = self.usual_range()
        self.widened = 0 < WIDENING * before < high - low
        for arm in feedback.arms():
            limited.reveal(arm, self.limit(arm, feedback.losses[arm], low, high))

    def limit(self, arm: int, loss: float, low: float, high: float) -> float:
        """Return the limited loss, and write its credit. The ends are those of the usual range."""
        if self.counts[arm] > 0:
            low, high = min(low, self.latest[arm]), max(high, self.latest[arm])
        elif self.count <= OPENING:
            low, high = min(low, loss), max(high, loss)
        width, self.credits[arm] = high - low, 0.0
        self.means[arm] = max(low, min(high, self.means[arm])) if self.counts[arm] > 0 else high
        if loss - high > width:
            loss = high
        elif low - loss > width:
            trial = TRIAL_ROUNDS * self.gap(arm, low)
            self.credits[arm] = min(low - loss, PRIZE_WIDTHS * width + trial)
            loss = low
        else:
            self.latest[arm] = loss
        if self.counts[arm] == 0:
            self.latest[arm] = loss
        self.counts[arm] = min(self.counts[arm] + 1, MEMORY)
        self.means[arm] += (loss - self.means[arm]) / self.counts[arm]
        return loss

    def excuse(self) -> None:
        """Take each revealed arm's gap off its limited loss, for as long as its credits last."""
        for arm in self.limited.arms():
            self.unspent[arm] += TRIAL_COST * self.credits[arm]
            if self.unspent[arm] > 0:
                spent = min(self.unspent[arm], self.gap(arm, self.usual_range()[0]))
                self.unspent[arm] -= spent
                self.limited.losses[arm] -= spent

    def usual_range(self) -> tuple[float, float]:
        rank = min(RECURRENCES - 1, self.count // LOSSES_PER_RANK)
        low, high = self.least[rank], -self.greatest[rank]
        if high - low > LEAST_SPAN:
            return low, high
        below, above = -math.inf, math.inf
        for i in range(rank):
            if low - self.least[i] > LEAST_SPAN:
                below = self.least[i]
            if -self.greatest[i] - high > LEAST_SPAN:
                above = -self.greatest[i]
        if low - below < above - high:
            return below, high
        return low, above if above < math.inf else high

    def gap(self, arm: int, low: float) -> float:
        """How far an arm's recent average trails the best one, within the usual range."""
        best = own = self.means[arm]
        for other in range(len(self.means)):
            if self.counts[other] > 0:
                best = min(best, max(low, self.means[other]))
        return float(own - best)


@routine
def keep_least(least: Vector, value: float) -> None:
    """Put a value in its place in a rising list, and drop the greatest."""
    if value < least[len(least) - 1]:
        for i in range(len(least)):
            if value < least[i]:
                least[i], value = value, least[i]
