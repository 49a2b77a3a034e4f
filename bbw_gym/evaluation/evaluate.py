"""What policies and learning agents would have earned, judged from a log of other decisions."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bbw_gym.evaluation.declared import declared_in
from bbw_gym.evaluation.fixed_policies import FixedPolicies
from bbw_gym.evaluation.influence import Influence
from bbw_gym.evaluation.learning_agents import maker_of
from bbw_gym.evaluation.overlap import Overlap, PolicyChoices
from bbw_gym.evaluation.replay import LogReplay, propensity_floor
from bbw_gym.evaluation.reward_models import checked_model, cross_fitted
from bbw_gym.evaluation.weighting import Estimate, Unanswerable, weighted_mean
from bbw_gym.logs.arms import lists_numbers_as_names
from bbw_gym.logs.open_decisions import TooEarly
from bbw_gym.logs.reading import check_problem, read_finished_log
from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log
from bbw_gym.problem.problem import UNBOUNDED
from bbw_gym.support import checks
from bbw_gym.support.arrays import Matrix
from bbw_gym.support.randomness import seeded_globals

COLUMNS = [*Estimate._fields, "rounds", "logged", "method", "note"]
DIFFERENCES = ["difference", "difference_low", "difference_high"]


def evaluate(
    log: Any,
    entrants: Any,
    *,
    problem: Problem | None = None,
    versus: Any = None,
    reward_model: Any = None,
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
            If it has no observations, a policy still gets the log's.
        versus: The label of the entrant that the others are compared with. It adds the columns
            ``difference``, ``difference_low`` and ``difference_high``.
        reward_model: For doubly robust estimates of policies, ``"linear"`` or a regressor with
            ``fit`` and ``predict``. Copies of it learn each arm's reward from the features.
        seed: For the replays of agents, the model, and policies that use the global generators.
        runs: How many replays of an agent are averaged: by default 20, and fewer on long logs.
        **columns: What the log's columns are called, as for ``learn_from``. That includes
            ``propensity=0.5`` for a fixed split, and ``count`` for rows that are totals.

    Returns:
        A row for each entrant, under its label. ``value`` is its mean reward per decision, with a
            95% interval from ``low`` to ``high``, and ``logged`` is the log's own. Where the log
            cannot answer for an entrant, its figures are NaN and its ``note`` says why.

    Raises:
        ValueError: If the log is not valid, has no propensities or no finished decisions, or if
            there is nothing to evaluate or ``versus`` names no entrant.
        TypeError: If the log, an entrant or the reward model is of the wrong type, or a keyword is
            unknown.
        OSError: If the log's file cannot be read.

    Examples:
        >>> log = pd.DataFrame({"action": [0, 1] * 50, "reward": [0, 1, 0, 0] * 25})
        >>> log["propensity"] = 0.5
        >>> evaluate(log, {"second": 1}).loc["second", ["value", "effective"]].tolist()
        [0.5, 50.0]
    """
    labelled, seed = _labelled(entrants), checks.whole("seed", seed, 0)
    check_problem(problem)
    runs = None if runs is None else checks.whole("runs", runs, 2)
    if versus is not None and versus not in labelled:
        raise ValueError(f"versus={versus!r} is not one of the entrants' labels, {list(labelled)}")
    model = None if reward_model is None else checked_model(reward_model)
    index = pd.Index(list(labelled), tupleize_cols=False)
    shown = COLUMNS if versus is None else [*COLUMNS[:3], *DIFFERENCES, *COLUMNS[3:]]
    if problem is None and columns.get("arms") is None:
        names = declared_in(log).arms  # a young history may lack some of them
        columns["arms"] = names if isinstance(names, list) else None
    has_functions = any(map(callable, labelled.values()))
    try:
        decisions, known, waiting = read_finished_log(log, problem, 0, has_functions, **columns)
    except TooEarly as reason:
        table = pd.DataFrame(np.nan, index, shown)
        return table.assign(method="", note=f"no answer: it is too early, as {reason}")
    if problem is not None and any(hasattr(each, "predict") for each in labelled.values()):
        listed = {"arms": known.arm_names or known.arms}
        as_written = read_finished_log(log, None, 0, **columns | listed)[0]
        decisions = decisions._replace(features=as_written.features)
    evaluator = _Evaluator(decisions, known, problem is not None, columns.get("arms"), model, seed)
    evaluator = evaluator if model is None or decisions.counts is None else evaluator.written_out
    results = {}
    for label, entrant in labelled.items():
        try:
            result = evaluator.result(entrant, runs)
            results[label] = result._replace(influence=None) if versus is None else result
        except Exception as error:
            if type(error) in (ValueError, TypeError):
                raise type(error)(f"cannot evaluate {label!r}: {error}") from error
            error.add_note(f"while evaluating {label!r}")
            raise
    rows = [
        result.row
        | ({} if versus is None else evaluator.difference(result, results[versus]))
        | {"note": "; ".join(filter(None, [result.row["note"], waiting]))}
        for result in results.values()
    ]
    table = pd.DataFrame(rows, index, shown)
    return table.assign(logged=np.average(decisions.rewards, weights=decisions.counts))


class _Result(NamedTuple):
    row: dict[str, Any]
    influence: Influence | None = None  # only a fixed policy has one
    blind: float = 0.0  # the share of its decisions of which the log says nothing


class _Evaluator:
    """Evaluates entrants on one log, and keeps what is the same for all of them."""

    def __init__(
        self, log: Log, problem: Problem, declared: bool, listed: Any, model: Any, seed: int
    ) -> None:
        assert log.propensities is not None
        self.model, self.seed = model, seed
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
        return _Evaluator(log, self.problem, self.declared, self.listed, self.model, self.seed)

    @cached_property
    def predictions(self) -> Matrix:
        features, arms = self.overlap.features, self.problem.arms
        return cross_fitted(self.model, self.log, features, arms, self.seed)

    @cached_property
    def replay(self) -> tuple[LogReplay, float]:
        """The replay, and the share of a learner's decisions of which the log says nothing."""
        if self.problem.graph is not None:
            raise ValueError("a log has no side rewards, so give a problem without the graph")
        uniform = self.policies.uniform()  # a learner may play any arm, as this policy does
        has_input = self.problem.context_size or self.problem.policies
        log = self.log if has_input else self.log._replace(observations=None)
        floor, least = propensity_floor(log, self.propensities), self.propensities.min()
        if floor > least:
            with suppress(Unanswerable):  # if raising them loses too much weight, none is raised
                blind = self.overlap.blind_share(uniform, np.maximum(self.propensities, floor))
                return LogReplay(log, self.problem, self.propensities, floor), blind
        replay = LogReplay(log, self.problem, self.propensities, float(least))
        return replay, self.overlap.blind_share(uniform, self.propensities)

    def result(self, entrant: Any, runs: int | None) -> _Result:
        make = maker_of(entrant, self.problem)
        method = "weighting" if self.model is None else "doubly robust"
        row: dict[str, Any] = {"method": method if make is None else "replay"}
        notes, influence, seed = [], None, self.seed
        try:
            if self.log.counts is not None:
                with seeded_globals(seed):
                    needs_rows = make is not None or self.policies.draws_at_random(entrant)
                if needs_rows:
                    return self.written_out.result(entrant, runs)
            if make is None:
                predictions = None if self.model is None else self.predictions
                with seeded_globals(seed):
                    choices = self.policies.of(entrant, predictions)
                blind = self.overlap.blind_share(choices, self.propensities)
                estimate, influence = self._weighted(choices)
            else:
                replay, blind = self.replay
                estimate = replay.estimate(make, seed, runs, self.bounds)
                row["rounds"] = float(replay.rounds)
                notes.append(f"over its first {replay.rounds:,} rounds")
                if replay.raised:
                    notes.append(f"{replay.raised:,} propensities raised to {replay.floor:.2g}")
        except Unanswerable as reason:
            return _Result(row | {"note": f"no answer: {reason}"})
        if blind > 1e-9:
            notes.append(f"the log is blind to {100 * blind:.2g}% of its decisions")
            least, most = self.bounds
            estimate = estimate._replace(
                low=estimate.low + blind * (least - estimate.low),
                high=estimate.high + blind * (most - estimate.high),
            )
        low, high = np.clip([estimate.low, estimate.high], *self.limits)
        row |= estimate._asdict() | {"low": low, "high": high, "note": "; ".join(notes)}
        return _Result(row, influence, blind)

    def _weighted(self, choices: PolicyChoices) -> tuple[Estimate, Influence]:
        weights = choices.chances / self.propensities
        rewards, sizes = self.log.rewards, self.log.sizes
        estimate = weighted_mean(weights, rewards, self.bounds, sizes)
        if self.model is None:
            return estimate, Influence.of(weights, rewards, sizes)
        modelled = self.predictions[np.arange(len(rewards)), self.log.arms]
        influence = Influence.of(weights, rewards, sizes, modelled, choices.expected)
        low, high = influence.interval(rewards, self.bounds, sizes)
        value = float(np.clip(influence.value, *self.limits))
        return Estimate(value, low, high, estimate.effective), influence

    def difference(self, one: _Result, other: _Result) -> dict[str, Any]:
        """One entrant's value minus another's. Two fixed policies are compared row by row."""
        if "value" not in one.row or "value" not in other.row:
            return {}
        first, second = one.influence, other.influence
        if one is other:
            low = high = 0.0
        elif first is None or second is None or len(first.moves) != len(second.moves):
            low, high = one.row["low"] - other.row["high"], one.row["high"] - other.row["low"]
        else:
            log = self.log if len(first.moves) == len(self.log.arms) else self.written_out.log
            low, high = first.minus(second).interval(log.rewards, self.bounds, log.sizes)
            if blind := one.blind + other.blind:
                margin = blind * (self.bounds[1] - self.bounds[0])
                low, high = low - margin, high + margin
        difference, most = one.row["value"] - other.row["value"], self.limits[1] - self.limits[0]
        ends = np.clip([min(low, difference), max(high, difference)], -most, most)
        return dict(zip(DIFFERENCES, [difference, *ends], strict=True))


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
