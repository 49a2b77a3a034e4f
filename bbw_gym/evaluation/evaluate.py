"""What policies and learning agents would have earned, judged from a log of other decisions."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bbw_gym.evaluation.fixed_policies import FixedPolicies
from bbw_gym.evaluation.learning_agents import maker_of
from bbw_gym.evaluation.overlap import Overlap
from bbw_gym.evaluation.replay import LogReplay, propensity_floor
from bbw_gym.evaluation.weighting import Estimate, Unanswerable, weighted_mean
from bbw_gym.logs.arms import lists_numbers_as_names
from bbw_gym.logs.reading import read_log
from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log
from bbw_gym.problem.problem import UNBOUNDED
from bbw_gym.support import checks
from bbw_gym.support.randomness import seeded_globals

COLUMNS = [*Estimate._fields, "rounds", "logged", "method", "note"]


def evaluate(
    log: Any,
    entrants: Any,
    *,
    problem: Problem | None = None,
    seed: int = 0,
    runs: int | None = None,
    **columns: Any,
) -> pd.DataFrame:
    """Estimate from a log of past decisions what other policies and agents would have earned.

    Args:
        log: A DataFrame or a file, as ``learn_from`` takes it. Each row needs its propensity, which
            is the probability with which the logged arm was chosen.
        entrants: A dict by label, a list, or just one. A fixed policy is a callable of the
            observation, a fitted model, an arm, or a probability for each arm. A learning agent is
            a name, a class, a callable ``(problem, seed) -> agent``, or an agent, which is copied.
        problem: The arms, reward range and observations. By default it is inferred from the log.
        seed: For the replays of agents, and for policies that draw from the global generators.
        runs: How many replays of an agent are averaged: by default 20, and fewer on long logs.
        **columns: What the log's columns are called, as for ``learn_from``. That includes
            ``propensity=0.5`` for a fixed split, and ``count`` for rows that are totals.

    Returns:
        A row for each entrant, under its label. ``value`` is its mean reward per decision, with a
            95% interval from ``low`` to ``high``, and ``logged`` is the log's own. Where the log
            cannot answer for an entrant, its figures are NaN and its ``note`` says why.

    Examples:
        >>> log = pd.DataFrame({"action": [0, 1] * 50, "reward": [0, 1, 0, 0] * 25})
        >>> log["propensity"] = 0.5
        >>> evaluate(log, {"second": 1}).loc["second", ["value", "effective"]].tolist()
        [0.5, 50.0]
    """
    labelled, seed = _labelled(entrants), checks.whole("seed", seed, 0)
    runs = None if runs is None else checks.whole("runs", runs, 2)
    decisions, known = read_log(log, problem, **columns)
    if problem is not None and any(hasattr(each, "predict") for each in labelled.values()):
        as_written, _ = read_log(log, None, 0, **columns | {"arms": known.arm_names or known.arms})
        decisions = decisions._replace(features=as_written.features)
    declared = problem is not None
    evaluator = _Evaluator(decisions, known, declared, columns.get("arms"))
    rows = []
    for label, entrant in labelled.items():
        try:
            rows.append(evaluator.result(entrant, seed, runs))
        except Exception as error:
            if type(error) in (ValueError, TypeError):
                raise type(error)(f"cannot evaluate {label!r}: {error}") from error
            error.add_note(f"while evaluating {label!r}")
            raise
    table = pd.DataFrame(rows, pd.Index(list(labelled), tupleize_cols=False), COLUMNS)
    return table.assign(logged=np.average(decisions.rewards, weights=decisions.counts))


class _Evaluator:
    """Evaluates entrants on one log, and keeps what is the same for all of them."""

    def __init__(self, log: Log, problem: Problem, declared: bool, listed: Any) -> None:
        if log.propensities is None:
            raise ValueError(
                "the log has no propensities, so it cannot say what other choices would have "
                "earned. Log the probability of each action, and name its column with propensity=; "
                "if it never changed, give the number, as in propensity=0.5"
            )
        self.log, self.problem, self.propensities = log, problem, log.propensities
        self.declared, self.listed = declared, listed
        numbers_are = "names" if lists_numbers_as_names(listed, 0) else ""
        self.policies = FixedPolicies(log, problem, not declared and listed is None, numbers_are)
        self.overlap = Overlap(log, problem)
        seen = float(log.rewards.min()), float(log.rewards.max())
        # The extreme rewards to assume, where the log says nothing of a decision.
        self.bounds = seen if seen[0] < seen[1] else problem.reward_bounds
        # An inferred range does not limit the intervals, unless every reward is 0 or 1.
        is_known = declared or np.isin(log.rewards, [0, 1]).all()
        self.limits = problem.reward_bounds if is_known else UNBOUNDED

    @cached_property
    def written_out(self) -> "_Evaluator":
        """The evaluator of the same log with a row for each decision, in place of counts."""
        checks.cells("the log with its counts written out", int(self.log.sizes.sum()), 4)
        log = self.log.repeated(self.log.sizes)
        return _Evaluator(log, self.problem, self.declared, self.listed)

    @cached_property
    def replay(self) -> tuple[LogReplay, float]:
        """The replay, and the share of a learner's decisions of which the log says nothing."""
        if self.problem.graph is not None:
            raise ValueError("a log has no side rewards, so give a problem without the graph")
        uniform = self.policies.uniform()  # a learner may play any arm, as this policy does
        floor, least = propensity_floor(self.log, self.propensities), self.propensities.min()
        if floor > least:
            with suppress(Unanswerable):  # if raising them loses too much weight, none is raised
                blind = self.overlap.blind_share(uniform, np.maximum(self.propensities, floor))
                return LogReplay(self.log, self.problem, self.propensities, floor), blind
        replay = LogReplay(self.log, self.problem, self.propensities, float(least))
        return replay, self.overlap.blind_share(uniform, self.propensities)

    def result(self, entrant: Any, seed: int, runs: int | None) -> dict[str, Any]:
        make = maker_of(entrant, self.problem)
        row: dict[str, Any] = {"method": "weighting" if make is None else "replay"}
        notes = []
        try:
            if self.log.counts is not None:
                with seeded_globals(seed):
                    needs_rows = make is not None or self.policies.draws_at_random(entrant)
                if needs_rows:
                    return self.written_out.result(entrant, seed, runs)
            if make is None:
                with seeded_globals(seed):
                    choices = self.policies.of(entrant)
                blind = self.overlap.blind_share(choices, self.propensities)
                weights = choices.chances / self.propensities
                estimate = weighted_mean(weights, self.log.rewards, self.bounds, self.log.sizes)
            else:
                replay, blind = self.replay
                estimate = replay.estimate(make, seed, runs, self.bounds)
                row["rounds"] = float(replay.rounds)
                notes.append(f"over its first {replay.rounds:,} rounds")
                if replay.raised:
                    notes.append(f"{replay.raised:,} propensities raised to {replay.floor:.2g}")
        except Unanswerable as reason:
            return row | {"note": f"no answer: {reason}"}
        if blind > 1e-9:
            notes.append(f"the log is blind to {100 * blind:.2g}% of its decisions")
            least, most = self.bounds
            estimate = estimate._replace(
                low=estimate.low + blind * (least - estimate.low),
                high=estimate.high + blind * (most - estimate.high),
            )
        low, high = np.clip([estimate.low, estimate.high], *self.limits)
        return row | estimate._asdict() | {"low": low, "high": high, "note": "; ".join(notes)}


def _labelled(entrants: Any) -> dict[Any, Any]:
    """The entrants by label. A list with floats in it is one entrant, a distribution over arms."""
    if isinstance(entrants, Mapping):
        labelled = dict(entrants)
    else:
        several = isinstance(entrants, list | tuple | range)
        if not several or any(isinstance(each, float) for each in entrants):
            entrants = [entrants]
        labelled = {_label(each): each for each in entrants}
        if len(labelled) < len(entrants):
            raise ValueError("two entrants have the same name; give a dict, to label them")
    if not labelled:
        raise ValueError("there is nothing to evaluate; give a policy or an agent")
    return labelled


def _label(entrant: Any) -> Any:
    if isinstance(entrant, str | int | np.integer):
        return entrant
    if isinstance(entrant, list | tuple | dict | np.ndarray):
        return str(entrant)
    return getattr(entrant, "__name__", type(entrant).__name__)
