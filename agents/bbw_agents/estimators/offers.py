"""Rounds in which only some arms are on offer. A policy whose arm is not on offer is *asleep*."""

from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import routine
from bbw_gym.support.arrays import Vector


@routine
def estimate_sleepers(decision: Decision, feedback: Feedback, estimates: Vector) -> None:
    """Give each sleeping policy the loss that was played, so that it neither gains nor falls back.

    Each policy is then judged only on the rounds in which it is awake (Freund, Schapire, Singer and
    Warmuth 1997).
    """
    if decision.restricted:
        for policy in range(len(decision.advice)):
            if decision.asleep(policy):
                estimates[policy] = feedback.losses[decision.arm]


@routine
def estimate_on_offer(
    decision: Decision, feedback: Feedback, guess: float, estimates: Vector
) -> None:
    """Plain importance weighting, since the arms on offer may not span a problem's structure."""
    arm = decision.arm
    correction = (feedback.losses[arm] - guess) / decision.probabilities[arm]
    for policy in range(len(decision.advice)):
        estimates[policy] = guess + (decision.advice[policy] == arm) * correction
    estimate_sleepers(decision, feedback, estimates)


@routine
def reassign_sleepers(decision: Decision, deficits: Vector, chances: Vector) -> bool:
    """Give the sleepers' chances to the leader of the rest, and say whether anyone is awake.

    Specialists come after the policies. They never sleep, and they win ties.
    """
    policies, leader, freed = len(decision.advice), -1, 0.0
    for i in range(len(chances)):
        if i < policies and decision.asleep(i):
            freed += chances[i]
            chances[i] = 0.0
        elif leader < 0 or deficits[i] <= deficits[leader]:
            leader = i
    if leader >= 0:
        chances[leader] += freed
    return leader >= 0
