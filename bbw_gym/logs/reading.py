"""Reading a log of past decisions, and checking each row against a problem."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from bbw_gym.logs import observations as log_observations
from bbw_gym.logs.arms import Arms, Played, arms_in, arms_played, kind_of
from bbw_gym.logs.column_roles import Layout, layout_of
from bbw_gym.logs.offers import Offers
from bbw_gym.problem import Problem
from bbw_gym.problem.log import Log
from bbw_gym.problem.problem import MAX_REWARD
from bbw_gym.storage.history import holds_history, read_history
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Mask, Vector
from bbw_gym.tables.columns import required_numbers
from bbw_gym.tables.log_columns import OURS
from bbw_gym.tables.log_text import unescaped
from bbw_gym.tables.reading import read_table
from bbw_gym.tables.table import BadRow, Request, Table, distinct, is_typed, unique_names
from bbw_gym.tables.total_rows import refuse_totals

ROLES = OURS[1:]
KEYWORDS = (*ROLES, "features", "arms", "decimal", "names")


def read_log(
    log: Any, problem: Problem | None = None, first_action: int = 0, **columns: Any
) -> tuple[Log, Problem]:
    """The decisions in a DataFrame or a file, and their problem, which is inferred if need be.

    The keywords ``action``, ``name``, ``reward``, ``propensity`` and ``available`` say what those
    columns are called, and ``features`` lists the observation's. Without it they are x0, x1, ...,
    or all further columns of a ``DecisionLog``. ``arms`` is the number of arms, or their names in
    the order of their actions. ``decimal`` and ``names`` are as for any table.

    >>> import pandas as pd
    >>> visits = pd.DataFrame({"shown": ["red", "blue", "red"], "bought": [True, False, False]})
    >>> log, problem = read_log(visits, action="shown", reward="bought")
    >>> problem.arm_names, log.arms.tolist(), log.rewards.tolist()
    (('blue', 'red'), [1, 0, 1], [1.0, 0.0, 0.0])
    """
    checks.known_keywords("keyword for a log:", columns, KEYWORDS)
    if isinstance(log, str | Path) and holds_history(log):
        log = read_history(log)
    given = {role: str(columns[role]).strip() for role in ROLES if columns.get(role) is not None}
    called = {role: role for role in ROLES} | given
    request = Request(
        rewards=[called["reward"]],
        names=checks.names(columns.get("names")),
        decimal=columns.get("decimal"),
        log_texts=[called["action"], called["name"], called["available"], *_texts(problem)],
    )
    table = read_table(log, request)
    names = unique_names(table.source, [unescaped(name) for name in table.frame.columns])
    table = replace(table, frame=table.frame.set_axis(names, axis=1), declared=request.decimal)
    layout = layout_of(table, given, columns.get("features"))
    table = _unescaped(table, layout) if layout.own else table
    known = _known_arms(problem, listed := columns.get("arms"), first_action)

    def read(rows: int) -> tuple[Log, Problem]:
        part = replace(table, frame=table.frame.iloc[:rows])
        arms, played, offers = _choices(part, layout, known, listed, first_action)
        return _decisions(part, layout, problem, arms, played, offers)

    try:
        return read(len(table.frame))
    except BadRow as error:
        raise _earliest(error, read) from None


def _texts(problem: Problem | None) -> list[str]:
    return [] if problem is None else log_observations.text_columns(problem.observation_space)


def _unescaped(table: Table, layout: Layout) -> Table:
    """Without the apostrophes that keep a spreadsheet from computing names and text."""
    frame = table.frame.copy(deep=False)
    for name in {"name", *layout.features} & set(frame.columns):
        if not is_typed(frame[name]):
            codes, texts = distinct(frame[name])
            if (plain := list(map(unescaped, texts))) != texts:
                frame[name] = np.array(plain, object)[codes]
    return replace(table, frame=frame)


def _earliest(error: BadRow, read: Any) -> BadRow:
    """Checks go column by column, so a later one may object to an earlier row."""
    try:
        if error.place > 0:
            read(error.place)
    except BadRow as earlier:
        return _earliest(earlier, read)
    except ValueError:  # a few rows alone can leave doubts that the whole log does not
        pass
    return error


def _known_arms(problem: Problem | None, listed: Any, first: int) -> Arms | None:
    """The arms of the problem, or those that the user has listed."""
    if listed is not None:
        if isinstance(listed, list | tuple | range | np.ndarray):
            in_order = all(isinstance(a, Integral) and a == i for i, a in enumerate(listed, first))
            listed = len(listed) if in_order else [str(arm) for arm in listed]
        stated = Problem(listed)
        if problem is not None and (
            stated.arms != problem.arms or stated.arm_names not in ((), problem.arm_names)
        ):
            ours = list(problem.arm_names) or problem.arms
            raise ValueError(f"arms={listed} differs from the problem's arms, {ours}")
        problem = problem or stated
    return None if problem is None else Arms(problem.arms, problem.arm_names, first)


def _choices(
    table: Table, layout: Layout, arms: Arms | None, listed: Any, first: int
) -> tuple[Arms, Indices, Mask | None]:
    """The arms, the one that each row played, and those that it had on offer."""
    roles, actions = layout.roles, None
    if "action" in roles:
        kind = "actions" if isinstance(listed, Integral) else ""
        actions = Played.read(table, roles["action"], kind)
    wants_names = arms is None or bool(arms.names)
    if actions is None or ("name" in roles and wants_names and kind_of(actions) == "actions"):
        played = Played.read(table, roles["name"], "names")
    else:
        played, actions = actions, None

    def offers_of(names: Sequence[str], kind: str) -> Offers | None:
        return Offers.read(table, roles["available"], names, kind) if "available" in roles else None

    if arms is None:
        played = played._replace(kind=kind_of(played))
        offers = offers_of(played.texts, played.kind)
        arms = arms_in(played, actions, offers.listed() if offers else [], first)
        chosen, _ = arms_played(played, arms)
    else:
        chosen, kind = arms_played(played, arms)
        offers = offers_of(arms.names, kind)
    return arms, chosen, offers.masks(arms, chosen) if offers else None


def _decisions(
    table: Table,
    layout: Layout,
    problem: Problem | None,
    arms: Arms,
    played: Indices,
    offers: Mask | None,
) -> tuple[Log, Problem]:
    rewards = _rewards(table, layout.roles["reward"], problem)
    log = Log(played, rewards, _propensities(table, layout.roles.get("propensity")), None, offers)
    if layout.own and (again := table.frame["id"].duplicated().to_numpy()).any():
        complaint = "is in an earlier row too, so its reward would count twice"
        raise table.error("id", again.argmax(), f"{table.cell('id', again.argmax())} {complaint}")
    if problem is None:
        space = None
        if layout.features:
            frame, numbers = log_observations.originals(table, layout.features, layout.own)
            rows, space = log_observations.inferred(table, frame, numbers)
            log = log._replace(observations=rows, features=frame)
        seen = _range_of(rewards)
        return log, Problem(arms.names or arms.size, reward_range=seen, observation_space=space)
    if problem.context_size:
        rows = log_observations.in_space(table, layout.features, problem.observation_space)
        return log._replace(observations=rows), problem
    if problem.policies is None:
        return log, problem
    if not layout.features:
        raise ValueError(
            f"the policies need observations. Call their columns in {table.source} x0, x1, ..., "
            f"or list them as features=[...]. The columns are {list(table.frame.columns)}"
        )
    frame, _ = log_observations.originals(table, layout.features, layout.own)
    rows = log_observations.for_policies(table, frame, problem)
    return log._replace(observations=rows, features=frame), problem


def _rewards(table: Table, column: str, problem: Problem | None) -> Vector:
    rewards = required_numbers(table, [column], "reward")[column]
    if problem is None:
        refuse_totals(table, {column: rewards})
    low, high = np.clip(
        problem.reward_bounds if problem else (-np.inf, np.inf), -MAX_REWARD, MAX_REWARD
    )
    nearest: Vector = rewards.clip(low, high)
    if (outside := np.abs(rewards - nearest) > 1e-7 * np.abs(nearest)).any():  # as 32 bits round
        raise table.error(
            column,
            outside.argmax(),
            f"the reward {rewards[outside][0]:.9g} is outside reward_range=({low:g}, {high:g})",
        )
    return nearest


def _range_of(rewards: Vector) -> tuple[float, float]:
    low, high = float(rewards.min()), float(rewards.max())
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    return (low, high) if low < high else (min(low, 0.0), max(high, 0.0))


def _propensities(table: Table, column: str | None) -> Vector | None:
    if column is None:
        return None
    chances = required_numbers(table, [column], "propensity")[column]
    if (outside := (chances <= 0) | (chances > 1 + 1e-9)).any():
        complaint = f"a propensity must be above 0 and at most 1, not {chances[outside][0]:.9g}"
        raise table.error(column, outside.argmax(), complaint)
    return np.minimum(chances, 1.0)
