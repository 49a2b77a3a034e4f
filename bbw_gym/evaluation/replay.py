"""What a learning agent would have earned, by playing it against the rows of a log.

Each row is kept with probability floor / propensity, which makes the log look uniform. A kept row
is a round if the agent plays its arm. Whatever the agent plays, that has the chance ``floor``, so
the rounds are distributed as those of a real run, and there are about floor x rows of them.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from bbw_gym.evaluation.weighting import MIN_EFFECTIVE, Estimate, Unanswerable, weighted_mean
from bbw_gym.experiments.results.statistics import CONFIDENCE
from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log
from bbw_gym.problem.policies import safe_copy
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Vector
from bbw_gym.support.randomness import seeded_globals, stream

KEPT = 0.99  # the share of its weight that each arm keeps when tiny propensities are raised
FEW = 5  # raising this many rows, or 1 - KEPT of an arm's rows, counts as raising only a few
RUNS = 5, 20  # the lowest and highest default number of runs
STEPS = 500_000  # the default number of runs aims at this many steps in all


def propensity_floor(log: Log, propensities: Vector) -> float:
    """The least propensity, unless a few tiny ones would cost more than half of the rounds.

    The floor is then the highest to which they can be raised while each arm keeps its weight.
    Where only a few rows are raised, it may fall short of that by three standard deviations.
    """
    floor = 1.0
    for arm in np.unique(log.arms):
        own = np.sort(propensities[log.arms == arm]).clip(1e-100)
        expected = len(log.arms) if log.offers is None else log.offers.has(arm).sum()
        raised = np.arange(len(own))  # how many rows are raised if own[i] is the floor
        kept, squares = (raised * w + np.cumsum(w[::-1])[::-1] for w in (1 / own, own**-2.0))
        margin = 3 * np.sqrt(squares) * (raised <= max(FEW, (1 - KEPT) * len(own)))
        floor = min(floor, own[kept + margin >= KEPT * min(expected, kept[0])][-1])
    return float(floor if floor > 2 * propensities.min() else propensities.min())


class LogReplay:
    """Runs of agents on one log. Each run takes the rows in another random order."""

    def __init__(self, log: Log, problem: Problem, propensities: Vector, floor: float) -> None:
        self.log, self.problem = log, problem
        self.floor = floor
        self.raised = int(np.sum(propensities < self.floor))
        self.propensities = np.maximum(propensities, self.floor)
        self.rounds = round(self.floor * len(log.arms))
        if self.rounds < MIN_EFFECTIVE:
            raise Unanswerable(
                f"replay gives only {self.rounds} rounds, as propensities go down to "
                f"{self.floor:.2g}; at least {MIN_EFFECTIVE} needed"
            )
        self.rows_differ = log.observations is not None or log.offers is not None

    def estimate(
        self, make: Callable[[int], Any], seed: int, runs: int | None, bounds: tuple[float, float]
    ) -> Estimate:
        """The mean of several runs. Its variance has a part from the log and one from the agent.

        As many runs again are made on resampled logs. They vary by both parts, so their extra
        variance estimates the log's. It is taken to be at least that of a policy that cannot learn.
        """
        rewards, rows, rng = self.log.rewards, len(self.log.arms), stream("replay", seed)
        steps = self.rounds * (self.problem.arms if self.rows_differ else 1)
        runs = runs or int(np.clip(STEPS // (2 * steps), *RUNS))
        weights, plain, resampled = np.zeros(rows), [], []
        for _ in range(runs):
            played = self.run(make, rng.permutation(rows), rng)
            weights += np.bincount(played, minlength=rows) / len(played)
            plain.append(rewards[played].mean())
            resampled.append(rewards[self.run(make, rng.integers(rows, size=rows), rng)].mean())
        value, low, high, effective = weighted_mean(weights, rewards, bounds)
        shares, level = weights / runs, (1 + CONFIDENCE) / 2
        fixed = np.sum((shares * (rewards - value)) ** 2)
        of_runs = np.var(plain, ddof=1)
        of_log = max(self._reward_variance(shares, value), np.var(resampled, ddof=1) - of_runs)
        of_agent = of_runs / runs * (stdtrit(runs - 1, level) / ndtri(level)) ** 2
        stretch = float(np.sqrt((of_log + of_agent) / fixed)) if np.ptp(rewards[weights > 0]) else 1
        low, high = value - stretch * (value - low), value + stretch * (high - value)
        # Even if no run differs from another, the log may lack a rare row with an extreme reward.
        unseen = weighted_mean(weights, np.full(rows, value), bounds)
        return Estimate(value, min(low, unseen.low), max(high, unseen.high), effective)

    def _reward_variance(self, shares: Vector, value: float) -> float:
        """The variance of the weighted mean. Where rows are alike, only that within arms counts."""
        arms, rewards = self.log.arms, self.log.rewards
        if self.rows_differ:
            return float(np.sum((shares * (rewards - value)) ** 2))
        totals = np.bincount(arms, shares)
        means = np.bincount(arms, shares * rewards) / np.where(totals > 0, totals, 1)
        return float(np.sum((shares * (rewards - means[arms])) ** 2))

    def run(self, make: Callable[[int], Any], order: Indices, rng: np.random.Generator) -> Indices:
        """The rows that became the rounds of a new agent."""
        kept = order[rng.random(len(order)) < self.floor / self.propensities[order]]
        seed = int(rng.integers(2**31))
        with seeded_globals(seed):
            play = self._by_rows if self.rows_differ else self._by_arms
            played = np.fromiter(play(make(seed), kept), np.int64)
        if not len(played):
            raise Unanswerable("in some runs it never played the logged arm")
        return played

    def _by_rows(self, agent: Any, kept: Indices) -> Iterator[int]:
        log = self.log
        for row, logged in zip(kept.tolist(), log.arms[kept].tolist(), strict=True):
            observation = None if log.observations is None else safe_copy(log.observations[row])
            if log.offers is None or log.offers[row].all():
                arm = self._arm(agent.act(observation))
            else:
                arm = self._arm(agent.act(observation, available=log.offers[row].copy()))
                if not log.offers[row][arm]:
                    raise ValueError(f"the agent played arm {arm}, which was not on offer")
            if arm == logged:
                agent.update(arm, float(log.rewards[row]), {})
                yield row

    def _by_arms(self, agent: Any, kept: Indices) -> Iterator[int]:
        """With no observations or offers, each action gets its arm's next row; none is wasted."""
        arms = self.log.arms[kept]
        queues = [itertools.cycle(kept[arms == arm].tolist()) for arm in range(self.problem.arms)]
        for _ in range(self.rounds):
            arm = self._arm(agent.act(None))
            if (row := next(queues[arm], None)) is None:
                raise Unanswerable(f"the log has too few rows of arm {arm}")
            agent.update(arm, float(self.log.rewards[row]), {})
            yield row

    def _arm(self, action: Any) -> int:
        if type(action) is int and 0 <= action < self.problem.arms:
            return action
        return checks.whole("an action", np.asarray(action).tolist(), 0, self.problem.arms - 1)
