"""bobw once more, in plain numpy, sharing nothing with the library but the constants.

Losses are the rewards negated, by arm, and NaN where unseen.
"""

from collections import namedtuple

import numpy as np
from scipy.special import softmax

from bbw_agents.constants import CONSTANTS
from blackbox_transcriptions import Structure, draw, others_weight
from specialist_transcriptions import ChangeTest, Detrended, Limits, Restarting, Scale, deviation

Plan = namedtuple("Plan", "weights needs proposal until")
Choice = namedtuple(
    "Choice", "epoch context advice policy arm probabilities overall proposal handed_over"
)


class Ledger:
    """Its losses are on [0, 1]."""

    def __init__(self, problem, structure, constants):
        self.s, self.c = structure, constants
        self.plain = all(
            each is None for each in (problem.graph, problem.features, problem.policies)
        )
        self.balances = np.full(structure.n, 2 * structure.dimension + constants.opening)
        self.misses, self.t, self.guess, self.variance, self.longest = 0, 1, 1 / 2, 1 / 4, 0

    def needs(self):
        jump = self.guess if self.s.x is None else 2.25 * max(self.guess, 1 - self.guess)
        jumps = self.c.ledger_jumps * (jump if self.s.loops.all() else 2)
        noise, x = self.c.ledger_noise * self.variance * self.misses, np.maximum(2, self.balances)
        return np.minimum(1 / 2, np.maximum(jumps / x, noise / x**2))

    def allowances(self, q):
        size = self.s.dimension * np.log(self.s.n)
        if self.s.weak:
            return self.c.weak_allowance * np.cbrt(size * (1 - q) ** 2 / self.t)
        if self.plain:
            return self.c.allowance * (1 - np.eye(len(q))) @ np.sqrt(q / self.t)
        return self.c.allowance * np.sqrt(size * (1 - q) / self.t)

    def entries(self, q, picks, arm, losses):
        s, g, seen_chances = self.s, self.guess, q @ self.s.graph
        rooms = np.maximum(0, self.balances - self.longest) / 2
        if s.x is not None:
            h = s.kernel(q)
            charge = np.maximum(0, np.maximum((h - 1) * g, (1 - h) * (1 - g)) - rooms[:, None]) @ q
            cut = np.minimum((1 - h[arm]) * (losses[arm] - g), rooms)
            return np.where(charge <= 1, cut + charge, losses[arm])
        if s.loops.all():
            g = np.minimum(g, rooms * seen_chances[picks])
            return losses[arm] - g - np.nan_to_num(losses[picks] - g) / seen_chances[picks]
        errors, others = np.nan_to_num(losses - g) / seen_chances, 1 - np.eye(s.k)
        most = (1 - g) * others @ (q / seen_chances) + g * (1 - q) / seen_chances
        share = np.minimum(1, rooms / most)
        return share * (others @ (q * errors) - (1 - q) * errors) + (1 - share) * (1 - q)

    def record(self, choice, losses, delay, overtaken):
        q, picks = choice.probabilities, choice.advice[: self.s.n].argmax(axis=1)
        self.balances += 4 * max(0, delay + overtaken - self.longest)
        self.longest = max(self.longest, delay + overtaken)
        if not choice.handed_over:
            self.balances -= self.entries(q, picks, choice.arm, losses)
        self.balances += self.allowances(q)[picks]
        self.misses, self.t = self.misses + 1 - q[picks], self.t + 1
        if len(errors := losses[~np.isnan(losses)] - self.guess):
            weight = 1 / min(self.t, 100 + overtaken)
            self.guess += weight * errors.mean()
            self.variance += weight * (np.mean(errors**2) - self.variance)


class Bobw:
    """Its experts are the n policies and then the specialists. Each advises a row of chances.

    Its fallback follows a policy that is drawn uniformly.
    """

    def __init__(self, problem, rng, specialists=(), caution=1, constants=CONSTANTS):
        self.s = s = Structure(problem)
        self.rng, self.specialists, self.c, self.caution = rng, specialists, constants, caution
        self.problem, self.size = problem, s.n + len(specialists)
        built_in = [isinstance(each, Restarting) for each in specialists]
        self.pooled = problem.arm_features and any(built_in)
        if self.pooled:  # the arms count as one policy, which is uniform play
            s.dimension = 2
        self.ledger = Ledger(problem, s, constants) if problem.bounded and not self.pooled else None
        plain = not problem.context_size or problem.policies is not None
        known = all(isinstance(each, Restarting | Detrended) for each in specialists)
        self.head_start = constants.head_start if known else constants.user_head_start
        self.longest_plan = constants.longest_plan if plain and all(built_in) else 1
        self.shares = np.minimum(1, s.dimension * s.design + 1 / s.k)  # on features
        self.totals, self.scale, self.limits = np.zeros(self.size), Scale(), Limits(s.k)
        self.t, self.lessons, self.decisions, self.longest, self.epoch = 1, 1, 0, 0, 0
        self.test, self.since_fall = ChangeTest(constants.threshold, rises=False), []
        self.falls = self.cuts = self.handed_over = 0
        self.begin(s.n if specialists else int(rng.random() * self.size), constants.first_epoch)

    def begin(self, candidate, least_length):
        self.epoch, self.candidate, self.least_length = self.epoch + 1, candidate, least_length
        self.plays = []
        self.restart()

    def restart(self):
        self.bonus, self.learners_total, self.plan = 0, self.rival(), None

    def rival(self):
        return np.delete(self.totals, self.candidate).min()

    def width(self):
        d, t = self.s.dimension, self.t
        size = self.c.weak * np.cbrt(d * t**2) if self.s.weak else np.sqrt(d * t)
        return self.c.width * self.scale.noise * size

    def needs(self):
        c, scale = self.c, self.scale
        gain = scale.level - scale.seen.min() if len(scale.seen) else 0
        jump = c.floor_gain * gain + c.floor_span * scale.span
        noise = c.floor_noise * (c.weak if self.s.weak else 1) * scale.noise**2 * self.t
        distance = self.totals - self.totals.min() + self.width()
        return np.minimum(1, self.caution * (jump / distance + noise / distance**2))

    def floor(self, overall, advice, needs):
        """Add to each policy in turn, or to an arm that reveals it, what it is short of."""
        s = self.s
        for p, arm in enumerate(advice[: s.n].argmax(axis=1)):
            played, need, revealer = overall @ advice, needs[p], p
            if not s.loops[arm]:
                need += min(1, played[p]) * (np.delete(needs, p).max() - need)
                revealer = self.problem.feedback_graph.revealers[p]  # any dominating set would do
                if not s.weak:
                    revealer = np.where(np.arange(s.n) == p, -1, needs).argmax()
            need *= self.shares[p] if s.x is not None else 1 / s.k if self.pooled else 1
            overall[revealer] += max(0, need - (played @ s.graph)[arm])

    def planned(self):
        s, c, point = self.s, self.c, np.eye(self.size)[self.candidate]
        power = 2 / 3 if s.weak else 1 / 2
        lead = (self.learners_total - self.totals[self.candidate] - self.bonus) / self.scale.noise
        q = others_weight(lead, c.rate / self.t**power, 0, power)
        eta = c.learner_rate / (self.scale.noise * np.sqrt(self.lessons))
        proposal = softmax(np.where(point, -np.inf, -eta * self.totals))
        needs = self.needs()
        needs[: s.n] = np.maximum(needs[: s.n], self.ledger.needs() if self.ledger else 0)
        until = self.decisions + min(self.longest_plan, 1 + self.t // 128)
        return Plan((1 - q) * point + q * proposal, needs, proposal, until)

    def floored(self, context, policies):
        n, needs, overall = self.s.n, self.plan.needs, self.plan.weights.copy()
        advice = np.vstack([policies, *(each.advise(context) for each in self.specialists)])
        overall[n:] = np.maximum(overall[n:], needs[n:])
        self.floor(overall, advice, needs[:n])
        return overall / overall.sum(), advice

    def choose(self, context, picks):
        """``picks`` holds each policy's arm."""
        s, ledger, self.decisions = self.s, self.ledger, self.decisions + 1
        if anew := self.plan is None or self.decisions == self.plan.until:
            self.plan = self.planned()
        if anew or self.problem.policies is not None:
            self.mixture = self.floored(context, np.eye(s.k)[picks])
        (overall, advice), proposal = self.mixture, self.plan.proposal
        policy = draw(overall, self.rng)
        arm, chances = (
            picks[policy] if policy < s.n else draw(advice[policy], self.rng),
            overall @ advice,
        )
        handed_over = bool(ledger) and ledger.balances.min() - ledger.longest < 2
        if handed_over:
            self.handed_over += 1
            policy = draw(np.full(s.n, 1 / s.n), self.rng)
            arm, chances = picks[policy], advice[: s.n].mean(axis=0)
        return Choice(
            self.epoch, context, advice, policy, arm, chances, overall, proposal, handed_over
        )

    def learn(self, choice, losses, delay=0, overtaken=0):
        if self.ledger:
            low, high = self.problem.reward_range
            self.ledger.record(choice, (high + losses) / (high - low), delay, overtaken)
        if delay:
            self.plan = None
        limited, credits = self.limits.observe(losses)
        guess, excused = self.scale.guess(limited), self.limits.excused(limited, credits)
        of_arms = self.s.estimate(choice.probabilities, np.arange(self.s.k), excused, guess)
        self.scale.observe(limited, overtaken)
        for each in self.specialists:
            each.learn(choice.context, choice.arm, losses, overtaken)
        if self.scale.shrinkage < 1:
            self.totals *= self.scale.shrinkage
            self.restart()
            self.test.restart()
            self.since_fall = []
        elif self.scale.varies:
            estimates = choice.advice @ of_arms
            if self.pooled:
                estimates[: self.s.k] = of_arms.mean()
            estimates -= self.forgiven(delay)
            if self.fell(excused[choice.arm], overtaken):
                estimates -= self.cut()
            self.add(estimates, choice.proposal)
        self.t += 1
        if self.s.x is not None and self.t % 16 == 0:
            weights = self.shares * self.needs()[: self.s.k]
            self.shares = np.maximum(0.01 / self.s.k, weights * self.s.kernel(weights).diagonal())
        if choice.epoch == self.epoch:
            self.count(choice.policy)

    def forgiven(self, delay):
        c, beyond = self.c, np.maximum(0, self.totals - self.totals.min() - self.width())
        head_start = self.head_start * np.sqrt(self.s.dimension / self.t) / 2
        head_start /= 1 + self.falls
        head_start += c.delay_head_start * max(0, delay - self.longest)
        self.longest = max(self.longest, delay)
        is_specialist = np.arange(self.size) >= self.s.n
        return (
            self.caution * c.optimism / self.t * beyond
            + is_specialist * self.scale.noise * head_start
        )

    def fell(self, loss, overtaken):
        if np.isnan(loss):
            return False
        past, n = np.array(self.since_fall), len(self.since_fall)
        error = (past.mean() - loss) / deviation(n * past.var(), n, self.scale.span) if n else 0
        self.since_fall.append(loss)
        if fired := self.test.fires({0: error}, 0, overtaken):
            self.falls, self.since_fall = self.falls + 1, []
            self.test.restart()
        return fired

    def cut(self):
        behind = self.totals - self.totals.min()
        behind[: self.s.n] = behind[: self.s.n].min()
        cut = np.maximum(0, behind - self.c.kept * self.width()) * (behind[0] > 0)
        self.cuts += cut.any()
        return cut

    def add(self, estimates, proposal):
        self.lessons += 1
        self.totals += estimates
        self.learners_total += proposal @ estimates
        self.bonus = max(self.bonus, self.learners_total - self.rival())

    def count(self, policy):
        self.plays.append(policy)
        length = len(self.plays)
        heirs = set(np.flatnonzero(np.bincount(self.plays) >= length / 2).tolist())
        heirs -= {self.candidate}
        if length >= self.least_length and heirs:
            self.begin((heirs - {policy} or heirs).pop(), 2 * length)  # the first to get there
