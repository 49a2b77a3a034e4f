"""The rule that says who plays a round: the tuned agent, or the fallback."""

import numpy as np

from bbw_agents.blackbox.guarantee.ledger import RegretLedger
from bbw_gym.agent.algorithm import Algorithm, Decision, Feedback
from bbw_gym.compiled import Part, deferred
from bbw_gym.compiled.numerics import fill
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector


class Guaranteed(Part):
    """Lets the tuned agent play while the ledger is in credit, and otherwise hands the round over.

    The tuned agent may do anything, as long as it states the chances that it drew its arm with. It
    learns from every round, and gets the rewards negated. The fallback is an algorithm that has a
    theorem. It sees only its own rounds, and losses on [0, 1].

    A row of a log, and a round that offers only some arms, go to the tuned agent and have no entry.
    So does every round of an agent that is a specialist of another, for which ``uses_ledger`` is
    false: the corral may play another arm than its fallback drew, which the theorem does not allow.
    """

    STATE = ("handed_over",)
    NOTES = ("by_fallback",)

    def __init__(
        self, tuned: Algorithm, fallback: Algorithm, ledger: RegretLedger, problem: Problem
    ) -> None:
        self.tuned, self.fallback, self.ledger = tuned, fallback, ledger
        self.low, self.high = problem.reward_range
        self.scaled = Feedback(problem.arms)
        self.uses_ledger = True
        self.by_fallback = False
        self.handed_over = 0

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        has_entry = self.uses_ledger and not decision.restricted
        if has_entry:
            self.ledger.find_needs()
        else:
            fill(self.ledger.needs, 0.0)
        self.tuned.choose(decision, rng)  # in every round, so that it can learn from every round
        self.by_fallback = has_entry and not self.ledger.in_credit()
        if self.by_fallback:
            self.handed_over += 1
            self.hand_over(decision, rng)

    @deferred
    def hand_over(self, decision: Decision, rng: np.random.Generator) -> None:
        self.fallback.choose(decision, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        if self.uses_ledger and not (feedback.logged or decision.restricted):
            self.rescale(feedback)
            self.ledger.record(decision, self.scaled, self.by_fallback)
            if self.by_fallback:
                self.teach_fallback(decision)
        self.tuned.learn(decision, feedback)

    @deferred
    def teach_fallback(self, decision: Decision) -> None:
        self.fallback.learn(decision, self.scaled)

    def rescale(self, feedback: Feedback) -> None:
        scaled = self.scaled
        scaled.count, scaled.delay, scaled.overtaken = 0, feedback.delay, feedback.overtaken
        for arm in feedback.arms():
            scaled.reveal(arm, (self.high + feedback.losses[arm]) / (self.high - self.low))

    def accept_linear_regret(self) -> None:
        """Stop using the ledger, since the regret of a ``min_share`` would only exhaust it."""
        self.uses_ledger = False

    def handicap(self, deficits: Vector) -> None:
        self.tuned.handicap(deficits)  # type: ignore[attr-defined]
        self.ledger.handicap(deficits / (self.high - self.low))
