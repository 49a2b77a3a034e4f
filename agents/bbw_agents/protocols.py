"""The interfaces between parts. Any object with these methods fits, compiled or plain Python.

Every vector has an entry for each policy; where a problem has no policies, for each arm.
"""

from typing import Protocol

from bbw_gym.agent.algorithm import Algorithm, Decision, Feedback
from bbw_gym.support.arrays import Vector

NO_CANDIDATE = -1


class Estimator(Protocol):
    """Turns one round's feedback into an unbiased estimate of every policy's loss."""

    dimension: float  # what the variance of the estimates scales with
    design: Vector  # the distribution to explore with

    def estimate(
        self, probabilities: Vector, decision: Decision, feedback: Feedback, estimates: Vector
    ) -> None:
        """Add an importance-weighted correction to ``estimates``, which hold a guess of each loss.

        ``probabilities`` holds each arm's chance of being played with its feedback delivered.
        The closer the guess is to the losses, the smaller the variance.
        """


class Learner(Protocol):
    """What ``bobw`` wraps: a full-information algorithm. Estimates can be large, or negative."""

    def restart(self, candidate: int) -> None:
        """A new epoch: give this policy no weight. Keep what has been learned, or forget it."""

    def distribution(self) -> Vector:
        """The probability that it gives each policy in the next round."""

    def update(self, estimates: Vector) -> None:
        """Take in one round's estimate of each policy's loss."""


class Leader(Protocol):
    """Follow-the-regularised-leader, with the learning rate left to the caller."""

    def restart(self, candidate: int) -> None:
        """Forget all losses, and give this policy no weight unless it is ``NO_CANDIDATE``."""

    def distribution(self, rate: float) -> Vector:
        """The probability of each policy at this learning rate."""

    def update(self, estimates: Vector) -> None:
        """Add one round's estimates to the summed losses."""


class StableBase(Protocol):
    """What ``bobw-paper`` wraps: a bandit algorithm that copes with withheld feedback.

    Told that feedback comes with probability q, it promises a regret of at most
    sqrt(c1 sum 1/q) + c2 / min q; on a weakly observable graph,
    c1^(1/3) (sum q^(-1/2))^(2/3) + c2 / min q.
    """

    c1: float
    c2: float

    def restart(self, candidate: int) -> None:
        """Forget everything, and compete on all policies but the candidate."""

    def distribution(self, q: float) -> Vector:
        """Its probability for each policy, in a round whose feedback comes with probability q."""

    def update(self, decision: Decision, feedback: Feedback) -> None:
        """Feedback came. ``decision.policy`` was drawn from ``decision.distribution``."""

    def skip(self, decision: Decision) -> None:
        """A round passed without feedback. Here too ``decision.q`` is its q."""


class CandidateAware(Algorithm, Protocol):
    """What ``Epochs`` runs: safe against every policy, and better still against its candidate."""

    def restart(self, candidate: int) -> None:
        """Begin an epoch in which this policy is the candidate."""
