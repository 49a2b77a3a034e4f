"""The corral of ``bobw``."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bbw_agents.blackbox.base_probability import base_probability
from bbw_agents.blackbox.specialists.advice import SpecialistAdvice
from bbw_agents.blackbox.tuned.fall_test import FallTest
from bbw_agents.blackbox.tuned.floors import Floor
from bbw_agents.blackbox.tuned.hedge import Hedge
from bbw_agents.blackbox.user_part_checks import CheckedLearner
from bbw_agents.constants import Constants
from bbw_agents.estimators.loss_scale import MeasuredScale
from bbw_agents.estimators.offers import estimate_on_offer, reassign_sleepers
from bbw_agents.estimators.outlier_limits import OutlierLimits
from bbw_agents.protocols import Estimator, Learner
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import add, assign, dot, draw, fill, scale, smallest, total
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Vector

ADAPT_EVERY = 16  # the rounds between two calls of the floor's ``adapt``
PLAN_SHARE = 128  # a plan is kept for at most the rounds so far, divided by this


class Corral(Part):
    """A choice between the candidate and a learner, above a floor of exploration.

    It follows the candidate with the weight 1 - q, and the learner's distribution p over the other
    policies and specialists with the weight q. One estimate of every loss is made in each round,
    and a policy's *deficit* D is its summed estimate less the leader's. As in the paper, q is the
    ``base_probability`` of the candidate's lead less a bonus. In round t:

        lead = sum of <p, estimate> - estimate(candidate)
        bonus = the largest regret that the learner has had in this epoch, on the estimates
        width = ``width`` noise sqrt(d t), the deficit that noise alone could cause
        jump = ``floor_gain`` (recent mean loss - least loss) + ``floor_span`` span
        need = min(1, jump / (D + width) + ``floor_noise`` noise^2 t / (D + width)^2)

    The floor then lets each policy be seen with the chance that it needs, or that the ledger asks
    for. The need's first term keeps one sample from moving a deficit by a large share. In a
    stochastic world D grows linearly, so the needs fall as 1 / t and cost logarithmic regret. On a
    weakly observable graph, t^(2/3) takes the place of sqrt(t), and ``weak`` multiplies both
    ``width`` and ``floor_noise``.

    Each round forgives ``optimism`` / t of a deficit's part beyond the width. When the rewards fall
    while a specialist leads, every other specialist and the best fixed policy are brought within
    ``kept`` widths of it.

    A *plan* holds the weights and the needs, and lasts for at most ``longest_plan`` rounds. Where
    there are policies, their advice changes, so the floor is applied to the plan in every round.

    It learns from losses that ``OutlierLimits`` has limited, and the specialists get them whole. A
    prize's credit, which importance weighting would multiply, only excuses its arm's next losses.

    A policy whose arm is not on offer is *asleep*. Its chance goes to the leader of the others.
    Nothing is proved about this corral, and the ledger's theorem needs nothing of it.
    """

    STATE = (
        *("round", "candidate", "deficits", "margin", "lead", "bonus"),
        *("weights", "needs", "overall", "plan_lasts"),
    )
    NOTES = ("proposal",)
    INDICES = {"candidate": "deficits"}

    def __init__(
        self,
        problem: Problem,
        estimator: Estimator,
        floor: Floor,
        specialists: SpecialistAdvice,
        ledger_needs: Vector,
        constants: Constants,
        learner: Callable[[int], Any] | None = None,
    ) -> None:
        size = specialists.first + len(specialists.advice)
        self.estimator, self.floor = estimator, floor
        self.specialists, self.ledger_needs = specialists, ledger_needs
        self.scale = MeasuredScale(problem.unbounded_noise)
        self.limits = OutlierLimits(problem.arms)
        self.falls = FallTest(constants.threshold)
        self.deficits = np.zeros(size)
        self.learner: Learner = (
            Hedge(self.deficits, self.scale, constants.learner_rate)
            if learner is None
            else CheckedLearner(learner, size)
        )
        self.root = 3 if problem.weakly_observable else 2  # regret can grow as t^(1 - 1/root)
        self.rate = constants.rate
        self.optimism, self.kept = constants.optimism, constants.kept
        self.for_gain, self.for_span = constants.floor_gain, constants.floor_span
        weak = constants.weak if problem.weakly_observable else 1.0
        self.for_noise = weak * constants.floor_noise
        self.width_factor = weak * constants.width * math.pow(estimator.dimension, 1 / self.root)
        self.longest_plan = constants.longest_plan
        self.round = 1
        self.candidate = 0
        self.margin = 0.0  # the candidate's lead over the best of the rest
        self.lead = 0.0  # the candidate's lead over the learner
        self.bonus = 0.0
        self.proposal = np.zeros(size)  # the learner's distribution
        self.weights, self.needs = np.zeros(size), np.zeros(size)  # the plan
        self.plan_lasts = 0  # for how many more decisions the plan is kept
        self.overall = np.zeros(size)  # each policy's and specialist's chance, with the floor
        self.latest_needs = np.zeros(size)  # for the floor to adapt to
        self.estimates = np.zeros(size)
        self.scaled_estimates = np.zeros(size)  # as the learner gets them, in spans

    def restart(self, candidate: int) -> None:
        self.learner.restart(candidate)
        self.candidate = candidate
        self.rank()
        self.lead, self.bonus, self.plan_lasts = self.margin, 0.0, 0

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        kept = self.plan_lasts > 0 and not decision.restricted
        if kept:
            self.plan_lasts -= 1
        else:
            self.plan(decision)
        if (decision.has_policies or not kept) and not self.apply_floor(decision):
            fill(decision.probabilities, 0.0)
            decision.restrict(decision.probabilities)
            decision.policy = self.candidate
            decision.arm = draw(decision.probabilities, rng.random())
            return
        if not decision.has_policies:
            self.specialists.spread(decision, self.overall)
        self.specialists.play(decision, self.overall, rng)

    def plan(self, decision: Decision) -> None:
        """Write each policy's and specialist's weight and need."""
        rounds = min(self.longest_plan, 1 + self.round // PLAN_SHARE)
        self.plan_lasts = 0 if decision.restricted else rounds - 1
        lead = (self.lead - self.bonus) / self.scale.noise
        q = base_probability(lead, self.rate / self.regret_growth(), 0.0, self.root)
        assign(self.proposal, self.learner.distribution())
        assign(self.weights, self.proposal)
        scale(self.weights, q)
        self.weights[self.candidate] += 1 - q
        self.find_needs(self.needs)
        for p in range(len(self.ledger_needs)):
            self.needs[p] = max(self.needs[p], self.ledger_needs[p])

    def apply_floor(self, decision: Decision) -> bool:
        """Write ``overall`` and the arms' probabilities, and say whether anyone is awake."""
        overall, specialists = self.overall, self.specialists
        assign(overall, self.weights)
        specialists.advise(decision)
        if decision.restricted and not reassign_sleepers(decision, self.deficits, overall):
            return False
        for i in range(specialists.first, len(overall)):
            overall[i] = max(overall[i], self.needs[i])
        specialists.spread(decision, overall)
        self.floor.meet(decision, self.needs, overall)
        factor = 1 / total(overall)
        scale(overall, factor)
        scale(decision.probabilities, factor)
        return True

    def regret_growth(self) -> float:
        return math.sqrt(self.round) if self.root == 2 else math.pow(self.round, 2 / 3)

    def width(self) -> float:
        return self.scale.noise * self.width_factor * self.regret_growth()

    def find_needs(self, needs: Vector) -> None:
        width, gain = self.width(), self.scale.level - self.scale.low
        jump = self.for_gain * gain + self.for_span * self.scale.span
        noise = self.for_noise * self.round * self.scale.noise**2
        for i in range(len(needs)):
            inverse = 1 / (self.deficits[i] + width)
            needs[i] = min(1.0, inverse * (jump + noise * inverse))

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        if feedback.logged or feedback.delay > 0:
            self.plan_lasts = 0  # the advice in the notes is that of an older plan
        self.limits.observe(feedback)
        limited = self.limits.limited
        guess = self.scale.guess(limited)
        self.scale.observe(limited)
        if not feedback.logged:  # the policies get a handicap for the whole log instead
            self.limits.excuse()
            self.estimate(decision, limited, guess)
        self.specialists.learn(decision, feedback)
        if feedback.logged:
            return
        if self.scale.shrinkage < 1:  # outliers were found, which had inflated the deficits
            scale(self.deficits, self.scale.shrinkage)
            self.restart(self.candidate)
            self.falls.restart()
        elif self.scale.varies():
            self.adjust_estimates(decision, limited)
            self.add_estimates()
        self.round += 1
        if self.round % ADAPT_EVERY == 0:
            self.find_needs(self.latest_needs)
            self.floor.adapt(self.latest_needs)

    def estimate(self, decision: Decision, feedback: Feedback, guess: float) -> None:
        """Write every policy's and specialist's estimate."""
        of_policies = self.estimates[: self.specialists.first]
        if decision.restricted:
            estimate_on_offer(decision, feedback, guess, of_policies)
        else:
            fill(of_policies, guess)
            self.estimator.estimate(decision.probabilities, decision, feedback, of_policies)
        self.specialists.estimate(decision, feedback, guess, self.estimates)

    def adjust_estimates(self, decision: Decision, feedback: Feedback) -> None:
        """Take off what is forgiven: a little of each deficit, and much of it after a fall."""
        estimates, deficits = self.estimates, self.deficits
        width, forgiven = self.width(), self.optimism / self.round
        for i in range(len(estimates)):
            estimates[i] -= forgiven * max(0.0, deficits[i] - width)
        self.specialists.credit_head_start(
            self.round, feedback.delay, self.falls.count, self.scale.noise, estimates
        )
        if self.falls.fires(decision.arm, feedback, self.scale.span):
            self.cut_lead(self.kept * width)

    def cut_lead(self, kept: float) -> None:
        """If a specialist leads, bring the others and the best fixed policy within ``kept``."""
        first = self.specialists.first
        of_policies = smallest(self.deficits[:first])
        if of_policies > 0:
            for i in range(len(self.estimates)):
                behind = of_policies if i < first else self.deficits[i]
                self.estimates[i] -= max(0.0, behind - kept)

    def add_estimates(self) -> None:
        estimates, origin, per_span = self.estimates, self.scale.origin, 1 / self.scale.span
        for i in range(len(estimates)):
            self.scaled_estimates[i] = (estimates[i] - origin) * per_span
        self.learner.update(self.scaled_estimates)
        add(self.deficits, 1.0, estimates)
        self.rank()
        self.lead += dot(self.proposal, estimates) - estimates[self.candidate]
        self.bonus = max(self.bonus, self.lead - self.margin)

    def handicap(self, deficits: Vector) -> None:
        """Put the policies as far behind as a log says. No specialist is behind."""
        self.deficits[: len(deficits)] += deficits
        self.rank()

    def inherit(self, old: "Corral", arm: int) -> None:
        self.plan_lasts = 0
        self.rank()

    def rank(self) -> None:
        """Find the margin, and measure the deficits from the leader again."""
        deficits, own = self.deficits, self.deficits[self.candidate]
        deficits[self.candidate] = np.inf
        rival = smallest(deficits)
        deficits[self.candidate] = own
        self.margin, least = rival - own, min(rival, own)
        for i in range(len(deficits)):
            deficits[i] -= least
