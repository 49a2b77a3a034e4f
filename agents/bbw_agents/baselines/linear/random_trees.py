"""Features on which a linear model can fit a reward that is not linear in the context."""

import numpy as np

from bbw_gym.compiled import Part
from bbw_gym.compiled.numerics import assign
from bbw_gym.support.arrays import Indices, Vector

TREES = 24
LEVELS = 3  # of a tree. Each asks two questions, and so has four times the nodes of the one above
PACE = 128  # question n waits for n + n^2 / PACE contexts


class RandomTrees(Part):
    """Shallow trees of random questions. Each node is a feature, which is 1 if a context is in it.

    A question asks whether one of the context's features is above a threshold, and all the nodes
    of a level ask the same ones. It is made from two contexts that were seen: the feature is one
    in which they differ, and the threshold lies half way between them. So units do not matter, and
    the time to read a context does not depend on its size.

    The questions are made one by one, ever more slowly, and never change.
    """

    STATE = ("seen", "made", "asked", "thresholds", "last")
    INDICES = {"asked": "last"}

    def __init__(self, context_size: int) -> None:
        self.seen = self.made = 0  # contexts and questions
        self.asked = np.zeros(2 * LEVELS * TREES, np.int64)  # each question's feature
        self.thresholds = np.zeros(len(self.asked))
        self.draws = np.random.default_rng(0).random(len(self.asked))  # which pick those features
        self.last = np.zeros(context_size)  # the context at which the last question was made
        sizes = np.tile(4 ** np.arange(1, LEVELS + 1), TREES)
        self.starts = sizes.cumsum() - sizes  # each level's first node
        self.moved = np.zeros(sizes.sum(), bool)

    def read_sparse(self, context: Vector, indices: Indices, values: Vector) -> int:
        count, node, depth = max(0, min(self.made // 2, len(self.starts))), 0, 0
        asked, thresholds, starts = self.asked, self.thresholds, self.starts
        for level in range(count):
            first, second = np.uint64(2 * level), np.uint64(2 * level + 1)
            node = 2 * node + int(context[np.uint64(asked[first])] > thresholds[first])
            node = 2 * node + int(context[np.uint64(asked[second])] > thresholds[second])
            indices[level], values[level] = starts[level] + node, 1.0
            depth += 1
            if depth == LEVELS:
                node = depth = 0
        return count

    def observe(self, context: Vector) -> bool:
        self.seen += 1
        if self.seen == 1:
            assign(self.last, context)
        elif 0 <= self.made < len(self.asked) and self.seen > self.made + self.made**2 / PACE:
            self.make_question(context)
        return False

    def make_question(self, context: Vector) -> None:
        """Part this context from the last one, unless they are equal."""
        differing = 0
        for j in range(len(context)):
            differing += context[j] != self.last[j]
        skipped = int(self.draws[self.made] * differing)
        for j in range(len(context)):
            skipped -= context[j] != self.last[j]
            if skipped < 0:
                self.asked[self.made] = j
                self.thresholds[self.made] = context[j] / 2 + self.last[j] / 2
                self.made += 1
                assign(self.last, context)
                return
