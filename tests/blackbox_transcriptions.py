"""bobw-paper once more, in plain numpy and scipy, sharing no code with the library.

Every constant is written out, and every state is recomputed from the history. A transcription draws
its own actions, so from the agent's random stream it must play exactly what the agent plays.
Losses are by arm, and NaN where unseen.
"""

from itertools import combinations

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, softmax


def draw(p, rng):
    return int(np.searchsorted(np.cumsum(p), rng.random(), side="right"))


def others_weight(lead, eta, barrier, power):
    """The q that minimises q lead - sum q_i^power / ((1 - power) eta) - barrier sum ln q_i."""

    def pull(q):
        return power / (1 - power) / eta * q ** (power - 1) + barrier / q

    return expit(brentq(lambda z: lead - pull(expit(z)) + pull(expit(-z)), -40, 40, xtol=1e-14))


def subsets(k):
    return [list(each) for size in range(1, k + 1) for each in combinations(range(k), size)]


def independence(edges):
    apart = ~edges | np.eye(len(edges), dtype=bool)
    return max(len(each) for each in subsets(len(edges)) if apart[np.ix_(each, each)].all())


class Structure:
    """What a problem's feedback looks like: its dimension, its design and its estimator."""

    def __init__(self, problem):
        self.k, self.n, self.x, self.weak = problem.arms, problem.policy_count, None, False
        self.graph = np.eye(self.k, dtype=bool) if problem.graph is None else problem.graph
        self.loops = self.graph.diagonal()
        self.dimension, self.design = min(self.k, self.n), np.full(self.n, 1 / self.n)
        if problem.features is not None:
            self.x = np.column_stack([problem.features, np.ones(self.k)])
            rank = np.linalg.matrix_rank(self.x)
            while (leverages := self.kernel(self.design).diagonal()).max() > 1.01 * rank:
                self.design = self.design * leverages / rank
            self.dimension = leverages.max()
        elif not all(self.loops | (self.graph.sum(axis=0) == self.k - 1)):
            self.weak = True
            self.explorers = next(s for s in subsets(self.k) if self.graph[s].any(axis=0).all())
            self.dimension = len(self.explorers)
            self.design = np.isin(range(self.k), self.explorers) / self.dimension
        elif problem.graph is not None:
            self.dimension = independence(self.graph | self.graph.T)

    def kernel(self, p):
        return self.x @ np.linalg.pinv(self.x.T @ np.diag(p) @ self.x, 1e-12) @ self.x.T

    def on_arms(self, p, advice):
        return np.bincount(advice, p, self.k)

    def estimate(self, p, advice, losses, guess):
        """Each policy's loss, when arms are played with the chances p and guessed at ``guess``."""
        surprise = np.nan_to_num(losses - guess)
        if self.x is not None:
            return guess + self.kernel(p) @ surprise
        return (guess + surprise / np.maximum(p @ self.graph, 1e-300))[advice]


class Epochs:
    """Algorithm 1. A subclass has ``restart``, ``choose`` and ``learn``."""

    def __init__(self, structure, rng, first_length):
        self.s, self.rng, self.epoch = structure, rng, 0
        self.begin(int(rng.random() * structure.n), first_length)

    def begin(self, candidate, least_length):
        self.epoch, self.candidate, self.least_length = self.epoch + 1, candidate, least_length
        self.plays, self.bonus = [], 0
        self.point = np.eye(self.s.n)[candidate]
        self.restart()

    def act(self, advice):
        """The policy played, and the chance that each policy had."""
        self.advice = advice
        policy, self.overall = self.choose()
        self.plays.append(policy)
        return policy, self.overall

    def update(self, losses):
        self.learn(losses)
        length, counts = len(self.plays), np.bincount(self.plays, minlength=self.s.n)
        heirs = set(np.flatnonzero(counts >= length / 2).tolist()) - {self.candidate}
        if length >= self.least_length and heirs:
            if len(heirs) == 2:  # the paper leaves a tie open; it goes to the first to get there
                heirs.remove(self.plays[-1])
            self.begin(heirs.pop(), 2 * length)

    def weights(self, eta, totals):
        """Exponential weights on all but the candidate."""
        return softmax(np.where(self.point, -np.inf, -eta * totals))


class Paper(Epochs):
    """What both published corrals share. ``qs`` holds the base's q in each round of the epoch."""

    def __init__(self, problem, rng, structure):
        super().__init__(structure, rng, 2 * self.c2 * np.log(problem.horizon))

    def restart(self):
        self.totals, self.z, self.qs = np.zeros(self.s.n), np.zeros(2), np.zeros(0)

    def teach_base(self, losses, delivered, guess=0):
        chances = self.qs[-1] * self.s.on_arms(self.p, self.advice)
        self.totals += self.s.estimate(chances, self.advice, losses, guess) if delivered else guess


class SquareRootPaper(Paper):
    """Algorithm 2. A subclass has the base: ``c1``, ``c2`` and its distribution ``base``."""

    def choose(self):
        t = len(self.qs) + 1
        eta = 1 / (np.sqrt(t) + 8 * np.sqrt(self.c1))
        q = others_weight(self.z[1] - self.bonus - self.z[0], eta, 8 * self.c2, 1 / 2)
        q = (1 - 1 / (2 * t**2)) * q + 1 / (4 * t**2)
        self.qs = np.append(self.qs, q)
        self.p = self.base()
        self.side = int(self.rng.random() < q)
        policy = [self.candidate, draw(self.p, self.rng)][self.side]
        return policy, (1 - q) * self.point + q * self.p

    def learn(self, losses):
        s, q, arm = self.s, self.qs[-1], self.advice[self.plays[-1]]
        loss, guess = losses[arm] if s.loops[arm] else 0, 0
        if not s.loops.all():  # Appendix H, and Algorithm 11's set J
            other_side = [self.p, self.point][self.side]
            hidden = ~s.loops & (other_side > 0)
            loss -= other_side[hidden] @ losses[hidden]
            guess = 1.0 * (~s.loops & (self.p > 1 / 2))
        self.z += (loss + 1) * np.eye(2)[self.side] / [1 - q, q] - 1
        self.teach_base(losses, self.side == 1, guess)
        self.bonus = np.sqrt(self.c1 * np.sum(1 / self.qs)) + self.c2 / self.qs.min()


class PaperExp2(SquareRootPaper):
    """Algorithms 1, 2 and 9."""

    def __init__(self, problem, rng):
        s = Structure(problem)
        self.c1, self.c2 = 49 * s.dimension * np.log(s.n), 2 * s.dimension * np.log(s.n)
        super().__init__(problem, rng, s)

    def base(self):
        d, qs = self.s.dimension, self.qs
        eta = min(np.sqrt(np.log(self.s.n) / (d * np.sum(1 / qs))), qs.min() / (2 * d))
        gamma = d * eta / qs[-1]
        return (1 - gamma) * self.weights(eta, self.totals) + gamma * self.s.design


class PaperExp4(SquareRootPaper):
    """Algorithms 1, 2 and 10. On plain arms, each arm is a policy."""

    def __init__(self, problem, rng):
        s = Structure(problem)
        self.c1, self.c2 = 4 * s.dimension * np.log(s.n), 0
        super().__init__(problem, rng, s)

    def base(self):
        eta = np.sqrt(np.log(self.s.n) / (self.s.dimension * np.sum(1 / self.qs)))
        return self.weights(eta, self.totals)


class PaperTsallis(SquareRootPaper):
    """Algorithms 1, 2 and 11. On plain arms the agent must be asked for this base by name."""

    def __init__(self, problem, rng, base=None):
        assert base == "tsallis" or problem.graph is not None
        s = Structure(problem)
        self.m = s.k
        if problem.graph is not None:
            self.m = min(independence(s.graph & s.graph.T), s.dimension * np.log(s.k))
        self.c1, self.c2 = 324 * (1 + self.m) * np.log(s.k), 0
        super().__init__(problem, rng, s)

    def base(self):
        b = max(1 / 2, 1 - 1 / np.log(self.s.k))
        eta = np.sqrt(np.log(self.s.k) / ((1 + self.m) * np.sum(1 / self.qs)))
        totals = np.where(self.point, np.inf, self.totals)

        def weights(x):
            return ((1 - b) * eta * (totals - totals.min() + x)) ** (1 / (b - 1))

        return weights(brentq(lambda x: weights(x).sum() - 1, 0.5 / eta, 100 / eta, xtol=1e-14))


class PaperWeak(Paper):
    """Algorithms 1, 5 and 12, with the repairs of docs/blackbox.md."""

    def __init__(self, problem, rng):
        s = Structure(problem)
        self.c1, self.c2 = 216 * s.dimension * np.log(s.k), 4 * s.dimension * np.log(s.k)
        self.revealers = [next(j for j in s.explorers if s.graph[j, i]) for i in range(s.k)]
        super().__init__(problem, rng, s)

    def base(self):
        d, qs = self.s.dimension, self.qs
        eta = 1 / ((np.sqrt(d) * np.sum(qs**-0.5) / np.log(self.s.k)) ** (2 / 3) + 4 * d / qs.min())
        gamma = np.sqrt(eta * d / qs[-1])
        return (1 - gamma) * self.weights(eta, self.totals) + gamma * self.s.design

    def choose(self):
        eta = 1 / ((len(self.qs) + 1) ** (2 / 3) + 8 * np.cbrt(self.c1))
        w = others_weight(self.z[1] - self.bonus - self.z[0], eta, 8 * self.c2, 2 / 3)
        self.gamma = gamma = max(np.sqrt(eta) * w ** (2 / 3), eta * w ** (1 / 3))
        self.qs = np.append(self.qs, (1 - gamma) * w)
        self.p = self.base()
        self.explores = self.rng.random() < gamma
        self.side = int(self.rng.random() < (1 / 2 if self.explores else w))
        self.choice = [self.candidate, draw(self.p, self.rng)][self.side]
        probing = np.bincount(self.revealers, (self.point + self.p) / 2, self.s.k)
        overall = (1 - gamma) * ((1 - w) * self.point + w * self.p) + gamma * probing
        return self.revealers[self.choice] if self.explores else self.choice, overall

    def learn(self, losses):
        if self.explores:
            self.z[self.side] += 2 * losses[self.choice] / self.gamma
        self.teach_base(losses, self.side == 1 and not self.explores)
        self.bonus = np.cbrt(self.c1) * np.sum(self.qs**-0.5) ** (2 / 3) + self.c2 / self.qs.min()
