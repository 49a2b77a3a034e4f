"""Adding up what a policy plays in the rows of a log, without a table of rows x arms."""

import numpy as np

from bbw_gym.evaluation.overlap import PolicyChoices, arm_label
from bbw_gym.evaluation.weighting import Unanswerable
from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log, Offers
from bbw_gym.support.arrays import Indices, Matrix, Vector


class Tally:
    """One policy's answers. Its probabilities are conditioned on each row's offer.

    ``predictions`` are a model's rewards (rows x arms), if there is a model.
    """

    def __init__(self, log: Log, problem: Problem, predictions: Matrix | None) -> None:
        self.log, self.problem, self.predictions = log, problem, predictions
        self.rows, self.sizes = len(log.arms), log.sizes
        every_arm = Offers(np.ones((1, problem.arms), bool), np.zeros(self.rows, np.int64))
        self.offers = log.offers or every_arm
        self._sums = PolicyChoices(np.zeros(self.rows), np.zeros(problem.arms), np.zeros(self.rows))
        self._without_arm = 0  # how many rows offer none of its arms

    def choices(self) -> PolicyChoices:
        """The result, once each row has been added."""
        if self._without_arm:
            raise Unanswerable(f"none of its arms was on offer in {self._without_arm:,} rows")
        return self._sums

    def add_arms(self, arms: Indices) -> None:
        """Add the arm that it plays in each row."""
        absent = ~self.offers.has(arms)
        for arm in arms[absent][:1].tolist():
            label, count = arm_label(self.problem, arm), np.sum(arms[absent] == arm)
            raise Unanswerable(f"{label} was not on offer in {count:,} rows where it plays it")
        self.add_entries(np.arange(self.rows), arms, np.ones(self.rows))

    def add_entries(self, rows: Indices, arms: Indices, chances: Vector) -> None:
        """Add all of some rows' probabilities above 0, each with its row and its arm."""
        chances = chances * self.offers.masks[self.offers.codes[rows], arms]
        totals = np.bincount(rows, chances)[rows]
        self._without_arm += len(np.unique(rows[totals == 0]))
        chances /= np.where(totals > 0, totals, 1)
        np.add.at(self._sums.chances, rows, chances * (arms == self.log.arms[rows]))
        np.add.at(self._sums.plays, arms, chances * self.sizes[rows])
        if self.predictions is not None:
            np.add.at(self._sums.expected, rows, chances * self.predictions[rows, arms])

    def add_table(self, rows: Indices, chances: Matrix) -> None:
        """Add a probability for each arm in some rows."""
        chances = self._on_offer(chances, self.offers.codes[rows])
        self._without_arm += int(np.sum(~chances.any(axis=1)))
        self._sums.chances[rows] = chances[np.arange(len(rows)), self.log.arms[rows]]
        self._sums.plays[:] += np.einsum("r,ra->a", self.sizes[rows], chances)
        if self.predictions is not None:
            self._sums.expected[rows] = np.einsum("ra,ra->r", chances, self.predictions[rows])

    def add_constant(self, chances: Vector) -> None:
        """Add one distribution for all the rows."""
        masks, codes, played = self.offers.masks, self.offers.codes, self.log.arms
        totals = np.einsum("oa,a->o", masks, chances)[codes]
        self._without_arm += int(np.sum(totals == 0))
        totals[totals == 0] = 1
        self._sums.chances[:] = chances[played] / totals
        self._sums.plays[:] = chances * self.offers.sums(self.sizes / totals)
        if self.predictions is not None:
            sums = np.einsum("ra,ra,a->r", self.predictions, masks[codes], chances)
            self._sums.expected[:] = sums / totals

    def _on_offer(self, chances: Matrix, codes: Indices) -> Matrix:
        if self.log.offers is not None:
            chances = chances * self.offers.masks[codes]
            totals = chances.sum(axis=1, keepdims=True)
            chances /= np.where(totals > 0, totals, 1)
        return chances
