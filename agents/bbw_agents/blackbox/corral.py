"""The corral with the slack taken out."""

import math

import numpy as np

from bbw_agents.blackbox.balance import balance
from bbw_agents.blackbox.floors import Floor
from bbw_agents.protocols import Estimator, Learner
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import add, assign, dot, fill, scale, smallest, total

MOST_EXPLORATION = 0.9
OPTIMISM = 0.1


class Corral(Part):
    """A choice between the candidate and a learner, above a floor of exploration.

    It plays floor + (1 - sum floor) ((1 - q) candidate + q p), where p is the learner's
    distribution. One estimate of every policy's loss is made from that overall distribution, and
    the corral, the floor and the learner all read it. As in the paper, q is the Tsallis and
    log-barrier balance of the candidate's lead less a bonus. In round t:

        lead = sum of <p, estimate> - estimate(candidate)
        bonus = the largest regret that the learner has had in this epoch, on the estimates
        learning rate = ``rate`` / sqrt(t), or ``rate`` / t^(2/3) on a weakly observable graph

    The bonus is measured, so the learner declares no constants. Estimates outlive an epoch: a new
    one starts with the lead that its candidate has already earned.

    Nothing is proved about this corral. docs/blackbox.md lists each departure from the paper.

    Args:
        rate: The scale of the learning rate.
        barrier: The weight of the log-barrier.
        optimism: In round t, a policy is forgiven optimism / t of its deficit beyond the floor's
            width, so one that was unlucky, or has improved, is found sooner.
        centring: The step of the running mean loss, which is every estimate's guess.
    """

    STATE = ("round", "candidate", "deficits", "margin", "lead", "bonus", "guess", "overall")
    NOTES = ("proposal",)
    INDICES = {"candidate": "deficits"}

    def __init__(
        self,
        learner: Learner,
        estimator: Estimator,
        floor: Floor,
        *,
        rate: float = 16.0,
        barrier: float = 1.6,
        optimism: float = OPTIMISM,
        centring: float = 0.01,
    ) -> None:
        size = len(estimator.design)
        self.learner, self.estimator, self.floor = learner, estimator, floor
        self.rate, self.barrier, self.optimism, self.centring = rate, barrier, optimism, centring
        self.round = 1
        self.candidate = 0
        self.deficits = np.zeros(size)  # summed estimates, less the leader's
        self.margin = 0.0  # the candidate's lead over the best of the rest
        self.lead = 0.0  # its lead over the learner
        self.bonus = 0.0
        self.guess = np.full(size, 0.5)
        self.estimates = np.zeros(size)
        self.proposal = np.zeros(size)  # the learner's distribution
        self.overall = np.zeros(size)

    def restart(self, candidate: int) -> None:
        self.learner.restart(candidate)
        self.candidate = candidate
        self.rank()
        self.lead, self.bonus = self.margin, 0.0

    def choose(self, decision: Decision, rng: np.random.Generator) -> None:
        root, overall = self.floor.root, self.overall
        clock = math.sqrt(self.round) if root == 2 else math.pow(self.round, 2 / 3)
        q = balance(self.lead - self.bonus, self.rate / clock, self.barrier, root)
        assign(self.proposal, self.learner.distribution())

        self.floor.fill(decision, self.round, self.deficits, self.margin, overall)
        exploration = total(overall)
        if exploration > MOST_EXPLORATION:
            scale(overall, MOST_EXPLORATION / exploration)
            exploration = MOST_EXPLORATION
        add(overall, (1 - exploration) * q, self.proposal)
        overall[self.candidate] += (1 - exploration) * (1 - q)
        decision.sample(overall, rng)

    def learn(self, decision: Decision, feedback: Feedback) -> None:
        estimates, deficits = self.estimates, self.deficits
        self.estimate(decision, feedback)
        width, forgiven = self.floor.width(self.round), self.optimism / self.round
        for i in range(len(estimates)):
            estimates[i] -= forgiven * max(0.0, deficits[i] - width)
        self.learner.update(estimates)
        add(deficits, 1.0, estimates)
        self.rank()
        self.lead += dot(self.proposal, estimates) - estimates[self.candidate]
        self.reward_learner(decision)
        self.round += 1

    def estimate(self, decision: Decision, feedback: Feedback) -> None:
        centre = self.guess[0]
        self.estimator.estimate(
            decision.probabilities, decision, feedback, self.guess, self.estimates
        )
        if feedback.count > 0:
            fill(self.guess, centre + self.centring * (feedback.mean() - centre))

    def reward_learner(self, decision: Decision) -> None:
        self.bonus = max(self.bonus, self.lead - self.margin)

    def rank(self) -> None:
        """Find the margin, and measure the deficits from the leader again."""
        deficits, own = self.deficits, self.deficits[self.candidate]
        deficits[self.candidate] = np.inf
        rival = smallest(deficits)
        deficits[self.candidate] = own
        self.margin, least = rival - own, min(rival, own)
        for i in range(len(deficits)):
            deficits[i] -= least
