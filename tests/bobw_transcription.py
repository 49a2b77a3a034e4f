"""The default bobw once more, in plain numpy, sharing no code with the library.

Losses are the rewards negated, by arm, and NaN where unseen.
"""

from collections import namedtuple

import numpy as np
from scipy.special import softmax

from blackbox_transcriptions import Structure, draw, others_weight
from specialist_transcriptions import Restarting, Scale

# The tuned numbers, as they stand in constants.py.
TUNED = {  # name: (with restarting on arms, with other specialists, with none)
    "first_epoch": (40, 40, 40),
    "rate": (20.0, 16.0, 16.0),
    "barrier": (0.9, 1.6, 1.6),
    "boldness": (1.7, 1.15, 1.15),
    "optimism": (0.08, 0.1, 0.1),
    "floor_tsallis": (0.035, 0.04, 0.04),
    "floor_barrier": (0.3, 1.5, 1.5),
    "width": (0.45, 0.4, 0.4),
    "reach": (0.3, None, None),
    "slack": (0.065, None, None),
    "share": (10.0, 4.0, 0),
    "head_start": (0.65, 0.3, 0),
    "patience": (0.05, 0.05, 0),
}

Tuning = namedtuple("Tuning", TUNED)
ADVISED, GUARDED, ALONE = (Tuning(*column) for column in zip(*TUNED.values(), strict=True))


Choice = namedtuple("Choice", "epoch context advice policy arm probabilities overall proposal")


class Bobw:
    """Its experts are the n policies and then the specialists. Each advises a row of chances."""

    def __init__(self, problem, rng, specialists, caution=1):
        self.s, self.rng, self.specialists = Structure(problem), rng, specialists
        self.c, self.caution = GUARDED if specialists else ALONE, caution
        if problem.policies is None and any(isinstance(each, Restarting) for each in specialists):
            self.c = ADVISED
        self.pooled = problem.arm_features and self.c is ADVISED
        if self.pooled:  # the arms count as one policy, which is uniform play
            self.s.dimension, self.s.shares = 2, lambda picks: np.full(self.s.k, 1 / self.s.k)
        self.relieves = problem.policies is None
        self.size = self.s.n + len(specialists)
        self.totals, self.totals_in_spans = np.zeros(self.size), np.zeros(self.size)
        self.scale, self.t, self.variance, self.longest, self.epoch = Scale(), 1, 0, 0, 0
        self.limited = 0  # how often a sample's reach was cut short
        self.begin(self.s.n if specialists else int(rng.random() * self.size), self.c.first_epoch)

    def begin(self, candidate, least_length):
        self.epoch, self.candidate, self.least_length = self.epoch + 1, candidate, least_length
        self.plays, self.bonus, self.learners_total = [], 0, self.rival()

    def rival(self):
        return np.delete(self.totals, self.candidate).min()

    def width(self):
        s, t = self.s, self.t
        if s.weak:
            return self.scale.noise * 0.7 * np.cbrt(s.dimension * np.log(s.k) * t**2)
        return self.scale.noise * self.c.width * np.sqrt(s.dimension * t)

    def floor(self, picks):
        s, c, time, span = self.s, self.c, self.t * self.scale.noise**2, self.scale.span
        if s.weak:
            lead = max(0, self.rival() - self.totals[self.candidate])
            if self.specialists:
                lead = np.ptp(np.sort(self.totals[: s.k])[:2])
            distance = lead + self.width()
            shares = np.append(s.design > 0, [0] * len(self.specialists))
            return shares * (0.5 * np.log(s.k) * time / distance**2 + 1.5 * span / distance)
        deficits = self.totals - self.totals.min()
        distance, shares = deficits + self.width(), s.shares(picks)
        close = np.maximum(0, 1 - distance[: s.n] / max(deficits[: s.n].mean(), 1e-100)) ** 2
        if close.sum() > s.dimension:
            close *= s.dimension / close.sum()
        shares = shares + np.maximum(0, 1 - shares) * close
        shares = np.append(shares, [c.share] * len(self.specialists))
        return shares * (c.floor_tsallis * time / distance**2 + c.floor_barrier * span / distance)

    def choose(self, context, picks):
        """``picks`` holds each policy's arm."""
        s, c, point = self.s, self.c, np.eye(self.size)[self.candidate]
        advice = np.vstack(
            [np.eye(s.k)[picks], *(each.advise(context) for each in self.specialists)]
        )
        power = 2 / 3 if s.weak else 1 / 2
        lead = (self.learners_total - self.totals[self.candidate] - self.bonus) / self.scale.noise
        q = others_weight(lead, c.rate / self.t**power, c.barrier, power)
        eta = c.boldness * np.sqrt(np.log(self.size) / (1 + self.variance))
        proposal = softmax(np.where(point, -np.inf, -eta * self.totals_in_spans))
        wish, floor = (1 - q) * point + q * proposal, self.caution * self.floor(picks)
        for j in range(s.n, self.size if self.relieves else 0):
            wanted = np.maximum(floor[: s.n], np.minimum(advice[j], 0.04 * floor[j]))
            floor[: s.n] = np.maximum(0, wanted - wish[j] * advice[j])
        floor *= 0.9 / max(0.9, floor.sum())
        overall = floor + (1 - floor.sum()) * wish
        policy = draw(overall, self.rng)
        arm = picks[policy] if policy < s.n else draw(advice[policy], self.rng)
        return Choice(self.epoch, context, advice, policy, arm, overall @ advice, overall, proposal)

    def learn(self, choice, losses, delay=0, overtaken=0):
        guess = self.scale.guess(losses)
        of_arms = self.s.estimate(choice.probabilities, np.arange(self.s.k), losses, guess)
        self.scale.observe(losses, overtaken)
        for each in self.specialists:
            each.learn(choice.context, choice.arm, losses, overtaken)
        if self.scale.shrinkage < 1:
            self.totals *= self.scale.shrinkage
            self.bonus, self.learners_total = 0, self.rival()
        elif self.scale.varies:
            estimates = choice.advice @ of_arms
            if self.pooled:
                estimates[: self.s.k] = of_arms.mean()
            self.add(self.adjusted(estimates, guess, delay), choice.proposal)
        self.t += 1
        if choice.epoch == self.epoch:
            self.count(choice.policy)

    def adjusted(self, estimates, guess, delay):
        c, deficits = self.c, self.totals - self.totals.min()
        if c.reach is not None:
            least = guess - self.scale.span - c.slack * self.width() - c.reach * deficits
            self.limited += (estimates < least).any()
            estimates = np.maximum(estimates, least)
        head_start = c.head_start * np.sqrt(self.s.dimension / self.t) / 2
        head_start += c.patience * max(0, delay - self.longest)
        self.longest = max(self.longest, delay)
        estimates[self.s.n :] -= self.scale.noise * head_start
        beyond = np.maximum(0, deficits - self.width())
        return estimates - self.caution * c.optimism / self.t * beyond

    def add(self, estimates, proposal):
        in_spans = (estimates - self.scale.origin) / self.scale.span
        eta = self.c.boldness * np.sqrt(np.log(self.size) / (1 + self.variance))
        others = np.arange(self.size) != self.candidate
        now = softmax(np.where(others, -eta * self.totals_in_spans, -np.inf))
        self.variance += now @ (in_spans - now @ in_spans) ** 2
        self.totals_in_spans += in_spans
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
