"""The result of a live test: each arm's value, its lift over a control, and whether one has won."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.evaluation.confidence_sequences import (
    ArmSums,
    lift_interval,
    row_terms,
    value_interval,
)
from bbw_gym.evaluation.declared import declared_in
from bbw_gym.experiments.results.statistics import CONFIDENCE
from bbw_gym.logs.arms import lists_numbers_as_names
from bbw_gym.logs.open_decisions import TooEarly
from bbw_gym.logs.reading import check_problem, read_finished_log
from bbw_gym.problem import Problem
from bbw_gym.problem.arm_reader import ArmReader, UnknownArmError
from bbw_gym.problem.log import Log
from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix

COLUMNS = ["value", "low", "high", "lift", "lift_low", "lift_high"]
ERROR = 1 - CONFIDENCE
LEAST_PROPENSITY = 1e-100  # so that the squares of the weights stay finite
LOW_SHARE = 0.05  # the part of an even share below which the verdict advises a min_share
MOST_NAMED = 3  # how many arms a sentence lists


class Readout(pd.DataFrame):
    """The DataFrame that ``readout`` returns. It prints with its verdict.

    Attributes:
        verdict: Sentences that say whether there is a winner, by how much, and whether to stop.
        winner: The arm that has been shown to beat every other, or ``None``.
        control: The arm that the lifts are measured from.
    """

    _metadata = ["verdict", "winner", "control"]
    verdict: str
    winner: Any
    control: Any

    def __repr__(self) -> str:
        return f"{pd.DataFrame(self)!r}\n\n{self.verdict}"

    def _repr_html_(self) -> str:
        return f"{pd.DataFrame(self).to_html(max_rows=60)}<p>{html.escape(self.verdict)}</p>"


def readout(
    log: Any,
    control: Any = None,
    *,
    reward_range: tuple[float, float] | None = None,
    problem: Problem | None = None,
    **columns: Any,
) -> Readout:
    """Say which arm of a live test is best, by how much, and whether the test may stop.

    The 95% intervals hold however often you look, while an agent shifts the traffic, and while the
    level of the rewards moves.

    Args:
        log: A DataFrame or a file, as ``evaluate`` takes it, or a file of ``open_agent``.
        control: The arm that the others are compared with. By default it is the first, and names
            that only the log gives are in alphabetical order.
        reward_range: The lowest and highest possible reward. By default it is that of the problem
            or the agent's file, or else (0, 1) if all rewards lie there.
        problem: The arms and the reward range. By default the arms are inferred from the log.
        **columns: What the log's columns are called, as for ``evaluate``. That includes
            ``propensity=0.5`` for a fixed split, and ``count`` for rows that are totals.

    Returns:
        A row for each arm, under its name. ``value`` is its mean reward over the rounds in which
            it was on offer, from ``low`` to ``high``. ``lift`` is its value minus the control's,
            over the rounds in which both were, from ``lift_low`` to ``lift_high``. A figure that
            the log cannot give is NaN, and ``verdict`` says why.

    Raises:
        ValueError: If the log cannot be read, has no propensities or has a reward outside the
            range, or if the control is not one of its arms.
        TypeError: If the log is of the wrong type, or a keyword is unknown.
        OSError: If the log's file cannot be read.

    Examples:
        >>> totals = pd.DataFrame({"action": ["old", "new"], "n": 20_000, "reward": [400, 600]})
        >>> result = readout(totals, control="old", count="n", propensity=0.5)
        >>> result.winner, round(float(result.loc["new", "lift"]), 3)
        ('new', 0.01)
    """
    check_problem(problem)
    declared, is_inferred = declared_in(log), False
    bounds, first = declared.reward_bounds, declared.first_action
    if problem is not None:
        bounds = problem.reward_bounds
    else:
        columns["features"] = []  # a readout does not use them
        columns["arms"] = declared.arms if columns.get("arms") is None else columns["arms"]
        is_inferred = columns["arms"] is None
    if reward_range is not None:
        bounds = checks.reward_range(reward_range, finite=False)
    try:
        decisions, problem, note = read_finished_log(log, problem, first, **columns)
    except TooEarly as reason:
        arms = columns["arms"] if problem is None else problem.arm_names or problem.arms
        labels = range(first, first + arms) if isinstance(arms, int) else arms
        labels = list(([] if control is None else [control]) if labels is None else labels)
        verdict = f"It is too early to say: {reason}. Look again once more have been closed."
        return _readout(np.full((6, len(labels)), np.nan), labels, verdict, None, control)
    labels = list(problem.arm_names or range(first, first + problem.arms))
    if is_inferred and not problem.arm_names and decisions.offers is None:
        decisions, labels = _without_unseen(decisions, labels)
    base = _control_arm(control, problem, labels, columns.get("arms"))
    least, span, obstacle = _reward_scale(decisions, bounds)
    sums = _LogSums(decisions._replace(rewards=(decisions.rewards - least) / span), len(labels))
    own = sums.overall
    values = least + span * np.array([own.mean, *value_interval(own, ERROR)])
    lifts = span * sums.lifts_over(base)
    assert decisions.propensities is not None
    is_fixed = np.ptp(decisions.propensities) == 0 and own.floor.min() < 1
    misses_split = is_fixed & (own.w > own.rounds) & ~own.has_floor
    for arm in np.flatnonzero(own.is_overweight | misses_split)[:1]:
        obstacle = (
            f"the propensities are wrong, or rows are missing. {labels[arm]!r} was played more "
            "often than they say. Log every decision, with the probability that it really had"
        )
    winner = None
    if obstacle:
        values[1:] = lifts[1:] = np.nan
        verdict = f"There are no intervals and no winner, because {obstacle}."
    else:
        leader = int(np.nan_to_num(lifts[0], nan=-np.inf).argmax())
        behind = lifts if leader == base else span * sums.lifts_over(leader)
        rivals = [arm for arm in np.flatnonzero(~(behind[2] < 0)) if arm != leader]
        winner = None if rivals else labels[leader]
        verdict = _verdict(labels, lifts, base, leader, rivals)
        is_rare = (~own.has_floor | (own.floor < LOW_SHARE / len(labels))) & (own.plays > 0)
        if rivals and (rare := [arm for arm in (leader, *rivals) if is_rare[arm]]):
            verdict += (
                f" At times {_listed(labels, rare)} had almost no chance of being played, which "
                "keeps the intervals wide; give the agent a min_share."
            )
    verdict += f" So far {note}." if note else ""
    return _readout(np.vstack([values, lifts]), labels, verdict, winner, labels[base])


class _LogSums:
    """The sums of each arm over a log whose rewards are scaled to [0, 1]."""

    def __init__(self, log: Log, arms: int) -> None:
        assert log.propensities is not None
        self.log, self.arms, self.sizes = log, arms, log.sizes.astype(np.float64)
        propensities = np.maximum(log.propensities, LEAST_PROPENSITY)
        self.terms = [self.sizes * term for term in row_terms(1 / propensities, log.rewards)]
        self.floors = np.ones(arms)
        np.minimum.at(self.floors, log.arms, propensities)
        self.overall = self.of_arms(slice(None))

    def of_arms(self, rows: Any) -> ArmSums:
        """For each arm, over those of the rows in which it was on offer."""
        played = self.log.arms[rows]
        sums: list[Any] = [np.bincount(played, term[rows], self.arms) for term in self.terms]
        return ArmSums(self._where_offered([self.sizes], rows)[0], self.floors, *sums)

    def lifts_over(self, base: int) -> Matrix:
        """Each arm's lift and the ends of its interval, over the rounds that offered both arms."""
        offers = self.log.offers
        own = self.overall if offers is None else self.of_arms(offers.has(base))
        sums = self._where_offered(self.terms, np.flatnonzero(self.log.arms == base))
        other = ArmSums(own.rounds, np.full(self.arms, self.floors[base]), *sums)
        error = ERROR / (self.arms - 1)
        lifts = np.array([own.mean - other.mean, *lift_interval(own, other, error)])
        lifts[:, base] = 0.0
        return lifts

    def _where_offered(self, terms: list[Any], rows: Any) -> list[Any]:
        """For each term and each arm, the sum over those of the rows that offered the arm."""
        if self.log.offers is None:
            return [np.full(self.arms, term[rows].sum()) for term in terms]
        offers = self.log.offers.take(np.arange(len(self.sizes))[rows])
        return [offers.sums(term[rows]) for term in terms]


def _without_unseen(log: Log, labels: list[Any]) -> tuple[Log, list[Any]]:
    """Only the actions that occur, if two do. A log of the actions 1 and 2 has no arm 0."""
    is_seen = np.bincount(log.arms, minlength=len(labels)) > 0
    if is_seen.all() or is_seen.sum() < 2:
        return log, labels
    seen = [labels[arm] for arm in np.flatnonzero(is_seen)]
    return log._replace(arms=(is_seen.cumsum() - 1)[log.arms]), seen


def _control_arm(control: Any, problem: Problem, labels: list[Any], listed: Any) -> int:
    if control is None:
        return 0
    if not problem.arm_names:
        texts = list(map(str, labels))
        return texts.index(checks.one_of("control", str(control), texts))
    reader = ArmReader.for_policy(control, problem.arms, problem.arm_names)
    if lists_numbers_as_names(listed, 0):
        reader.numbers_are = "names"
    try:
        return int(reader.read([control])[0])
    except UnknownArmError as error:
        raise ValueError(f"the control is not an arm of the log: {error}") from None


def _reward_scale(log: Log, bounds: tuple[float, float] | None) -> tuple[float, float, str]:
    """The lowest possible reward and the width of the range, or why there are none."""
    lowest, highest = log.rewards.min(), log.rewards.max()
    least, most = bounds or (0.0, 1.0)
    fits = least - 1e-7 * abs(least) <= lowest and highest <= most + 1e-7 * abs(most)
    if fits and np.isfinite(most - least):
        return least, most - least, ""
    if bounds and not fits:
        raise ValueError(
            f"the rewards go from {lowest:g} to {highest:g}, which is outside "
            f"reward_range=({least:g}, {most:g}); cap them at its ends first"
        )
    obstacle = (
        "the rewards have no known limits, so one that is still to come could outweigh all the "
        "rest. Cap amounts such as revenue and give reward_range=(low, high), or give bbw status "
        "--reward-range LOW HIGH"
    )
    return 0.0, max(-lowest, highest) or 1.0, obstacle


def _verdict(labels: list[Any], lifts: Matrix, base: int, leader: int, rivals: list[Any]) -> str:
    others = np.flatnonzero(~np.isnan(lifts[0]) & (np.arange(len(labels)) != base))
    if not len(others):
        return (
            f"It is too early to say: no arm can be compared with the control {labels[base]!r}, "
            "since that needs outcomes of both from rounds that offered both."
        )
    arm = others[lifts[0, others].argmax()]
    lift, low, high = lifts[:, arm]
    figures = (
        f"{labels[arm]!r} has a lift of {lift:+.3g} per decision over the control "
        f"{labels[base]!r} ({CONFIDENCE:.0%} interval {low:+.3g} to {high:+.3g})"
    )
    if not rivals:
        return f"The winner is {labels[leader]!r}, and you may stop the test. Arm {figures}."
    verdict = f"There is no winner yet, so keep the test running. Arm {figures}."
    if len(labels) > 2:
        beats = "beats the control, but" if low > 0 and arm == leader else "leads, but"
        verdict += (
            f" Arm {labels[leader]!r} {beats} may be no better than {_listed(labels, rivals)}."
        )
    return verdict


def _listed(labels: list[Any], arms: Sequence[Any]) -> str:
    names = [repr(labels[arm]) for arm in arms[:MOST_NAMED]]
    names += [f"{len(arms) - MOST_NAMED:,} more"] * (len(arms) > MOST_NAMED)
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _readout(
    figures: Matrix, labels: list[Any], verdict: str, winner: Any, control: Any
) -> Readout:
    table = Readout(figures.T, pd.Index(labels, name="arm"), COLUMNS)
    table.verdict, table.winner, table.control = verdict, winner, control
    return table
