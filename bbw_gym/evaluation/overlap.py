"""Checking that a log has tried a policy's arms, in the contexts where the policy plays them."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from scipy.special import kl_div

from bbw_gym.evaluation.weighting import Unanswerable
from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log
from bbw_gym.support.arrays import Indices, Matrix, Vector

MAX_BLIND = 0.02  # up to this share of a policy's decisions may be unseen; it widens the interval
THRESHOLD = 14.0  # a region of a correct log fails the check with a chance of about exp(-THRESHOLD)
SLACK = 0.05  # how far a mean weight may be from 1 in any case, since propensities get rounded
TOO_RARE = "the log took its arms there too rarely, or less often than its propensities say"
BINS = 20
SAMPLE = 10_000  # rows from which a feature's bins are chosen


class PolicyChoices(NamedTuple):
    """What a policy would have done in the rows of a log."""

    chances: Vector  # for each row, the probability that it plays the logged arm
    plays: Vector  # for each arm, in how many rows it is expected to play it
    expected: Vector  # for each row, its mean reward by the predictions, or 0 if there are none


def arm_label(problem: Problem, arm: int) -> str:
    return f"arm {problem.arm_names[arm]!r}" if problem.arm_names else f"arm {arm}"


class Overlap:
    """Importance weights average 1 in any region, unless the log there left out a wanted arm."""

    def __init__(self, log: Log, problem: Problem) -> None:
        self.log, self.problem = log, problem

    def blind_share(self, choices: PolicyChoices, propensities: Vector) -> float:
        """The share of the policy's decisions of which the log evidently says nothing.

        It raises ``Unanswerable`` unless that is small.
        """
        log, sizes = self.log, self.log.sizes
        rows = sizes.sum()
        taken = np.bincount(log.arms, minlength=self.problem.arms) > 0
        for arm in np.flatnonzero((choices.plays > 0) & ~taken).tolist():
            raise Unanswerable(f"the log never took {arm_label(self.problem, arm)}")
        blind = float((sizes * (1 - choices.chances))[propensities >= 1].sum() / rows)
        if blind > MAX_BLIND:
            raise Unanswerable(f"another arm had propensity 1 in {blind:.0%} of its decisions")
        weights = choices.chances / propensities
        if not weights.any():
            raise Unanswerable("the log never took the arm that it plays in the same row")
        sums = sizes * weights, sizes * weights**2
        typical = sums[1].sum() / sums[0].sum()
        for where, regions, expected in self._partitions(choices):
            found, squares = (np.bincount(regions, w, len(expected)) for w in sums)
            row_weight = np.maximum(typical, squares / np.where(found > 0, found, 1))
            gaps = np.abs(found - expected)
            fails = (kl_div(found, expected) / row_weight > THRESHOLD) & (gaps > SLACK * expected)
            blind = max(blind, gaps[fails].sum() / rows)
            if blind > MAX_BLIND:
                worst = np.argmax(gaps * fails)
                mean = found[worst] / expected[worst]
                cause = TOO_RARE if mean < 1 else "the propensities are wrong"
                raise Unanswerable(f"the mean weight is {mean:.2f}, not 1, {where}: {cause}")
        return blind

    def _partitions(self, choices: PolicyChoices) -> Iterator[tuple[str, Indices, Vector]]:
        """Ways to group the rows: a description, each row's region, and its expected weight."""
        rows, sizes = len(self.log.arms), self.log.sizes
        yield "over the whole log", np.zeros(rows, np.int64), np.array([float(sizes.sum())])
        yield "for one of the arms", self.log.arms, choices.plays
        for place, column in enumerate(self.features.T):
            sample = column[:: max(1, rows // SAMPLE)]
            edges = np.unique(sample)
            if len(edges) > BINS:
                edges = np.quantile(sample, np.arange(1, BINS) / BINS)
            regions = np.searchsorted(edges, column)
            where = f"for some values of the observation's entry {place}"
            yield where, regions, np.bincount(regions, sizes).astype(np.float64)

    @cached_property
    def features(self) -> Matrix:
        """Each row's observation as numbers."""
        seen, space = self.log.observations, self.problem.observation_space
        if seen is None:
            return np.zeros((len(self.log.arms), 0))
        if isinstance(space, spaces.Dict | spaces.Tuple):
            seen = [spaces.flatten(space, each) for each in seen]
        return np.asarray(seen, np.float64).reshape(len(seen), -1)
