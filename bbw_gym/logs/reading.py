"""Reading a log of past decisions, and checking each row against a problem."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from gymnasium import spaces

from bbw_gym.logs.arms import (
    ArmColumn,
    KnownArms,
    infer_arms,
    infer_kind,
    lists_numbers_as_names,
    match_arms,
)
from bbw_gym.logs.column_roles import LogLayout, find_columns
from bbw_gym.logs.observations import read_observations, text_columns
from bbw_gym.logs.offers import OfferColumn
from bbw_gym.logs.open_decisions import TooEarly, finished_stretch
from bbw_gym.logs.totals import read_totals, split_by_outcome
from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log, Offers
from bbw_gym.problem.problem import MAX_REWARD, UNBOUNDED
from bbw_gym.storage.history import read_history
from bbw_gym.storage.open_file import is_database
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Vector, bounds
from bbw_gym.tables.cells import number
from bbw_gym.tables.columns import required_numbers
from bbw_gym.tables.log_format import FIRST_COLUMNS, RESERVED_COLUMNS, unescaped
from bbw_gym.tables.reading import read_table
from bbw_gym.tables.table import ReadOptions, RowError, Table, distinct, is_typed, unique_names
from bbw_gym.tables.total_rows import refuse_totals

ROLES = (*RESERVED_COLUMNS[1:], "count")
KEYWORDS = (*ROLES, "features", "arms", "decimal", "names")


def read_log(
    log: Any, problem: Problem | None = None, first_action: int = 0, **columns: Any
) -> tuple[Log, Problem]:
    """The decisions in a DataFrame or a file, and their problem, which is inferred if need be.

    The keywords ``action``, ``name``, ``reward``, ``propensity`` and ``available`` say what those
    columns are called, and ``features`` lists the observation's. Without it they are x0, x1, ...,
    or all further columns of a ``DecisionLog``. ``arms`` is the number of arms, or their names in
    the order of their actions. ``decimal`` and ``names`` are as for any table.
    ``propensity`` may be a number, which every row then has. ``count`` names the column of how many
    decisions each row totals, and the reward is then their number of successes.

    >>> visits = pd.DataFrame({"shown": ["red", "blue", "red"], "bought": [True, False, False]})
    >>> log, problem = read_log(visits, action="shown", reward="bought")
    >>> problem.arm_names, log.arms.tolist(), log.rewards.tolist()
    (('blue', 'red'), [1, 0, 1], [1.0, 0.0, 0.0])
    """
    table, layout, fixed = _table_of(_frame_if_history(log), problem, columns)
    return _log_of(table, layout, fixed, problem, first_action, columns.get("arms"))


def read_finished_log(
    log: Any,
    problem: Problem | None,
    first_action: int,
    keeps_features: bool = False,
    /,
    **columns: Any,
) -> tuple[Log, Problem, str]:
    """Like ``read_log``, but only as far as nearly all outcomes are known, with a note on that.

    It raises ``TooEarly`` if that leaves nothing, and needs the propensities. With
    ``keeps_features`` the features are read even if the problem has no use for them.
    """
    checks.known_keywords("keyword for a log:", columns, KEYWORDS)
    log, open_ids, cancelled = _frame_if_history(log), (), 0
    if isinstance(log, pd.DataFrame):
        if log.empty and set(FIRST_COLUMNS) <= set(log.columns):
            raise TooEarly(
                "the history is empty. Decisions that can expire enter it only when all earlier "
                "ones are closed, since the outcomes that come first may be unlike the rest"
            )
        log = log.copy(deep=False)
        open_ids, cancelled = log.attrs.pop("open_ids", ()), log.attrs.pop("cancelled", 0)
    table, layout, fixed = _table_of(log, problem, columns)
    table, judged, note = finished_stretch(table, layout.roles.get("id"), open_ids, cancelled)
    if "count" in layout.roles:  # a row of totals does not stay one row
        table = replace(table, frame=table.frame[judged])
    decisions, problem = _log_of(
        table, layout, fixed, problem, first_action, columns.get("arms"), keeps_features
    )
    if decisions.propensities is None:
        raise ValueError(
            "the log has no propensities, so it cannot say what other choices would have "
            "earned. Log the probability of each action, and name its column with propensity=; "
            "if it never changed, give the number, as in propensity=0.5"
        )
    if decisions.counts is None and not judged.all():
        decisions = decisions.take(np.flatnonzero(judged))
    return decisions, problem, note


def check_problem(problem: Any) -> None:
    if not isinstance(problem, Problem | None):
        raise TypeError(
            f"problem must be a Problem, such as agent.problem, not {type(problem).__name__}"
        )


def _frame_if_history(log: Any) -> Any:
    return read_history(log) if isinstance(log, str | Path) and is_database(log) else log


def _table_of(
    log: Any, problem: Problem | None, columns: dict[str, Any]
) -> tuple[Table, LogLayout, float | None]:
    """The log's cells, the roles of its columns, and the propensity if one number was given."""
    checks.known_keywords("keyword for a log:", columns, KEYWORDS)
    if problem is not None and problem.plays != "arm":
        raise ValueError(f"a log holds single arms, so it cannot be of this {problem.kind} problem")
    given = {role: str(columns[role]).strip() for role in ROLES if columns.get(role) is not None}
    called = {role: role for role in ROLES} | given
    texts = [] if problem is None else text_columns(problem.observation_space)
    options = ReadOptions(
        rewards=[called["reward"]],
        names=checks.names(columns.get("names")),
        decimal=columns.get("decimal"),
        log_text_columns=[called["action"], called["name"], called["available"], *texts],
        optional=["id", *called.values(), *checks.names(columns.get("features"))],
    )
    table = read_table(log, options)
    names = unique_names(table.source, [unescaped(name) for name in table.frame.columns])
    table = replace(table, frame=table.frame.set_axis(names, axis=1))
    if (fixed := _fixed_propensity(table, given.get("propensity"))) is not None:
        del given["propensity"]
    layout = find_columns(table, given, columns.get("features"))
    return _unescaped(table, layout) if layout.is_decision_log else table, layout, fixed


def _log_of(
    table: Table,
    layout: LogLayout,
    fixed: float | None,
    problem: Problem | None,
    first_action: int,
    listed: Any,
    keeps_features: bool = False,
) -> tuple[Log, Problem]:
    known, totals = _known_arms(problem, listed, first_action), None
    as_written = keeps_features and not (problem and (problem.context_size or problem.policies))
    if "count" in layout.roles:
        if (
            problem is not None
            and not problem.reward_bounds[0] <= 0 < 1 <= problem.reward_bounds[1]
        ):
            raise ValueError("with count=, each reward is 0 or 1, which is outside reward_range")
        table, *totals = read_totals(table, layout.roles["count"], layout.roles["reward"])

    def read(rows: int) -> tuple[Log, Problem]:
        part = replace(table, frame=table.frame.iloc[:rows])
        arms, played, offers = _choices(part, layout, known, listed, first_action)
        rewards = np.zeros(rows) if totals else _rewards(part, layout.roles["reward"], problem)
        propensities = _propensities(part, layout.roles.get("propensity"), fixed)
        if layout.is_decision_log and (again := part.frame["id"].duplicated().to_numpy()).any():
            complaint = "is in an earlier row too, so its reward would count twice"
            part.refuse("id", again, f"{part.cell('id', again.argmax())} {complaint}")
        observations, features = read_observations(part, layout, None if as_written else problem)
        ids = part.frame[layout.roles["id"]].to_numpy() if "id" in layout.roles else None
        log = Log(played, rewards, propensities, observations, offers, features, ids)
        return log, problem or _inferred_problem(arms, rewards, observations)

    try:
        decisions, problem_read = read(len(table.frame))
    except RowError as error:
        raise _earliest(error, read) from None
    return split_by_outcome(decisions, *totals) if totals else decisions, problem_read


def _unescaped(table: Table, layout: LogLayout) -> Table:
    """The table without the apostrophes that ``DecisionLog`` puts before formula-like text."""
    frame = table.frame.copy(deep=False)
    for name in {"name", *layout.features} & set(frame.columns):
        if not is_typed(frame[name]):
            codes, texts = distinct(frame[name])
            if (plain := list(map(unescaped, texts))) != texts:
                frame[name] = np.array(plain, object)[codes]
    return replace(table, frame=frame)


def _earliest(error: RowError, read: Any) -> RowError:
    """Columns are checked in turn, so read the rows above a fault again to find the first one."""
    try:
        if error.position > 0:
            read(error.position)
    except RowError as earlier:
        return _earliest(earlier, read)
    except ValueError:  # the first rows alone can be ambiguous, where the whole log is not
        pass
    return error


def _known_arms(problem: Problem | None, listed: Any, first: int) -> KnownArms | None:
    """The arms of the problem, or those that the user has listed."""
    if listed is not None:
        if np.iterable(listed) and not isinstance(listed, str | set | frozenset):
            has_names = lists_numbers_as_names(listed, first) or any(
                isinstance(arm, str) for arm in listed
            )
            listed = [str(arm) for arm in listed] if has_names else len(list(listed))
        stated = Problem(listed)
        if problem is not None and (
            stated.arms != problem.arms or stated.arm_names not in ((), problem.arm_names)
        ):
            ours = list(problem.arm_names) or problem.arms
            raise ValueError(f"arms={listed} differs from the problem's arms, {ours}")
        problem = problem or stated
    return None if problem is None else KnownArms(problem.arms, problem.arm_names, first)


def _choices(
    table: Table, layout: LogLayout, arms: KnownArms | None, listed: Any, first: int
) -> tuple[KnownArms, Indices, Offers | None]:
    """The arms, the one that each row played, and those that it had on offer."""
    roles, actions = layout.roles, None
    if "action" in roles:
        kind = "actions" if isinstance(listed, Integral) else ""
        if lists_numbers_as_names(listed, first) and "name" not in roles:
            kind = "names"
        actions = ArmColumn(table, roles["action"], kind)
    wants_names = arms is None or bool(arms.names)
    if actions is None or ("name" in roles and wants_names and infer_kind(actions) == "actions"):
        played = ArmColumn(table, roles["name"], "names")
    else:
        played, actions = actions, None

    def offers_of(names: Sequence[str], kind: str) -> OfferColumn | None:
        return OfferColumn(table, roles["available"], names, kind) if "available" in roles else None

    if arms is None:
        played.kind = infer_kind(played)
        offers = offers_of(played.texts, played.kind)
        arms = infer_arms(played, actions, offers.listed() if offers else [], first)
        chosen, _ = match_arms(played, arms)
    else:
        chosen, kind = match_arms(played, arms)
        offers = offers_of(arms.names, kind)
    return arms, chosen, offers.offers(arms, chosen) if offers else None


def _rewards(table: Table, column: str, problem: Problem | None) -> Vector:
    rewards = required_numbers(table, [column], "reward")[column]
    if problem is None:
        refuse_totals(table, {column: rewards})
    low, high = np.clip(problem.reward_bounds if problem else UNBOUNDED, -MAX_REWARD, MAX_REWARD)
    nearest: Vector = rewards.clip(low, high)
    if (outside := np.abs(rewards - nearest) > 1e-7 * np.abs(nearest)).any():  # float32's rounding
        fault = f"the reward {rewards[outside][0]:.9g} is outside reward_range=({low:g}, {high:g})"
        table.refuse(column, outside, fault)
    return nearest


def _inferred_problem(arms: KnownArms, rewards: Vector, observations: Any) -> Problem:
    low, high = float(rewards.min()), float(rewards.max())
    if low >= 0 and high <= 1:
        low, high = 0.0, 1.0
    elif low == high:
        low, high = min(low, 0.0), max(high, 0.0)
    space = None
    if observations is not None:
        space = spaces.Box(*bounds(observations), dtype=observations.dtype.type)
    return Problem(arms.names or arms.size, reward_range=(low, high), observation_space=space)


def _fixed_propensity(table: Table, given: str | None) -> float | None:
    """The number that was given as the propensity, unless it is the name of a column."""
    if given is None or given in table.frame.columns or np.isnan(value := number(given, ".")):
        return None
    return checks.positive("propensity", value, 1)


def _propensities(table: Table, column: str | None, fixed: float | None) -> Vector | None:
    if column is None:
        return None if fixed is None else np.full(len(table.frame), fixed)
    propensities = required_numbers(table, [column], "propensity")[column]
    if (outside := (propensities <= 0) | (propensities > 1 + 1e-9)).any():
        fault = f"a propensity must be above 0 and at most 1, not {propensities[outside][0]:.9g}"
        table.refuse(column, outside, fault)
    if fixed is not None:
        fault = f"the log's own propensity differs from propensity={fixed:g}; leave one of them out"
        table.refuse(column, ~np.isclose(propensities, fixed, 0.01, 0), fault)
    return np.minimum(propensities, 1.0)
