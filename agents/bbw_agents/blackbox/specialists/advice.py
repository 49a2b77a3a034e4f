"""Specialists, as the corral sees them: further policies, which advise distributions over arms."""

import math

import numpy as np

from bbw_agents.constants import Constants
from bbw_gym.agent.algorithm import Decision, Feedback, Player
from bbw_gym.compiled import Part, vectorised
from bbw_gym.compiled.numerics import add, assign, dot, draw, fill
from bbw_gym.problem import Problem
from bbw_gym.support.arrays import Indices, Matrix, Vector

FEW_ARMS = 8  # up to so many, one vectorised pass for each arm is quicker than one pass in all


class EndOfChain(Part):
    """What follows the last ``SpecialistLink``."""

    STATE = ()

    def advise(self, decision: Decision, advice: Matrix) -> None:
        pass

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        pass


class SpecialistLink(Part):
    """One specialist, and a link to the rest. They form a chain, since compiled code has no lists.

    The specialist learns as if it had played the arm that was played, with the probabilities that
    the arm was really drawn from. One that has no closed form advises the arm that it drew.
    """

    STATE = ()

    def __init__(self, player: Player, row: int, rest: "SpecialistLink | EndOfChain") -> None:
        # Holding the player's methods, and not the player, lets one compiled corral run any agent.
        self.act, self.update = player.act, player.update
        self.decision, self.feedback = player.decision, player.feedback
        self.row, self.rest = row, rest
        self.rewards = np.zeros(len(player.decision.probabilities))

    def advise(self, decision: Decision, advice: Matrix) -> None:
        """Write this specialist's distribution into its row, and then those of the rest."""
        fill(self.decision.probabilities, 0.0)  # ``learn`` overwrote them with the corral's
        offer = decision.offer if decision.restricted else decision.offer[:0]  # empty for all arms
        arm = self.act(decision.context, decision.advice, offer)
        assign(advice[self.row], self.decision.probabilities)
        if advice[self.row, arm] == 0:
            advice[self.row, arm] = 1.0
        if decision.restricted:  # a specialist in plain Python does not know the offer
            decision.restrict(advice[self.row])
        self.rest.advise(decision, advice)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        own = self.decision
        own.arm = decision.arm
        if feedback.logged:  # ``advise`` was not called for a row of a log
            assign(own.context, decision.context)
        if not own.has_policies:
            own.policy = decision.arm
        assign(own.probabilities, decision.probabilities)
        for arm in feedback.arms():
            self.rewards[arm] = -feedback.losses[arm]
        self.feedback.delay, self.feedback.overtaken = feedback.delay, feedback.overtaken
        self.feedback.logged = feedback.logged
        self.update(self.rewards[decision.arm], self.rewards)
        self.feedback.logged = False
        self.rest.learn(decision, feedback)


class SpecialistAdvice(Part):
    """The specialists of one corral. In its vectors they come after the problem's n policies.

    A specialist loses reward while it learns, and the best fixed policy does not. So by round t it
    is given a head start of ``head_start`` sqrt(d t) + ``delay_head_start`` m, in units of the
    noise, where m is the longest that a reward has been late. After the rewards have fallen k
    times, the first term grows 1 / (1 + k) as fast.
    """

    STATE = ("longest_delay",)
    NOTES = ("advice",)

    def __init__(
        self, problem: Problem, players: list[Player], dimension: float, constants: Constants
    ) -> None:
        self.chain: SpecialistLink | EndOfChain = EndOfChain()
        for row, player in reversed(list(enumerate(players))):
            self.chain = SpecialistLink(player, row, self.chain)
        self.first = problem.policy_count
        self.has_arm_estimates = problem.policies is None and problem.arm_features == 0
        self.advice = np.zeros((len(players), problem.arms))
        self.head_start = constants.head_start * math.sqrt(dimension)
        self.delay_head_start = constants.delay_head_start
        self.longest_delay = 0

    def advise(self, decision: Decision) -> None:
        self.chain.advise(decision, self.advice)

    def spread(self, decision: Decision, overall: Vector) -> None:
        """Write the arms' probabilities, from those of the policies and the specialists."""
        if decision.has_policies and len(decision.probabilities) <= FEW_ARMS:
            for arm in range(len(decision.probabilities)):
                decision.probabilities[arm] = chance_of(arm, decision.advice, overall)
        else:
            decision.spread(overall[: self.first], decision.probabilities)
        for row in range(len(self.advice)):
            add(decision.probabilities, overall[self.first + row], self.advice[row])

    def play(self, decision: Decision, overall: Vector, rng: np.random.Generator) -> None:
        """Draw a policy or a specialist, and play its advice."""
        uniform, last = rng.random(), len(overall) - 1  # the last is often the likeliest
        policy = last if uniform >= 1 - overall[last] else draw(overall, uniform)
        if policy < self.first:
            decision.play(policy)
        else:
            decision.policy = policy
            decision.arm = draw(self.advice[policy - self.first], rng.random())

    def estimate(
        self, decision: Decision, feedback: Feedback, guess: float, estimates: Vector
    ) -> None:
        """Write each specialist's estimate: the mean of the arms' estimates, under its advice.

        Where the arms have no estimates of their own, it importance-weights the played loss.
        """
        arm = decision.arm
        for row in range(len(self.advice)):
            if decision.restricted or not self.has_arm_estimates:
                weight = self.advice[row, arm] / decision.probabilities[arm]
                estimates[self.first + row] = guess + weight * (feedback.losses[arm] - guess)
            else:
                estimates[self.first + row] = dot(self.advice[row], estimates)

    def credit_head_start(
        self, round: int, delay: int, falls: int, noise: float, estimates: Vector
    ) -> None:
        """Take this round's part of the head start off the specialists' estimates."""
        step = self.head_start / (2 * math.sqrt(round) * (1 + falls))
        if delay > self.longest_delay:
            step += self.delay_head_start * (delay - self.longest_delay)
            self.longest_delay = delay
        for row in range(len(self.advice)):
            estimates[self.first + row] -= noise * step

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        self.chain.learn(decision, feedback)


@vectorised
def chance_of(arm: int, advice: Indices, chances: Vector) -> float:
    """The summed chance of the policies that advise an arm."""
    result = 0.0
    for policy in range(len(advice)):
        result += chances[policy] * (advice[policy] == arm)
    return result
