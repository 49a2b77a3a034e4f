"""The check of the adversary that runs a twin of its victim."""

from typing import Any
from unittest import mock

import numpy as np

from bbw_gym.labs.hints import Hint, attempt, expect, numbers, same, shown
from bbw_gym.problem import Problem


def shadow(answer: Any, victim: Any) -> None:
    rng = np.random.default_rng(0)
    for arms in (3, 2, 5):
        real = attempt("UCB(problem, seed)", victim, Problem(arms), 0)
        schedule = attempt(f"Shadow({arms})", answer, arms)
        means, played, tables = rng.uniform(0.2, 0.8, arms).round(2), np.zeros(0, int), []
        with _spy(victim, "act") as asked, _spy(victim, "update") as told:
            for round in range(5 * arms):
                what = f"Round {round}, with {arms} arms,"
                result = attempt(what, schedule, round, means.copy(), played.copy())
                tables.append(table := numbers("it", result))
                expect(
                    table.shape == (arms,),
                    f"return one mean for each of the {arms} arms, not {shown(table)}.",
                )
                played = np.append(played, attempt("UCB.act", real.act, None))
                attempt("UCB.update", real.update, played[-1], 0.0)
        lessons = [
            call.kwargs["reward"] if "reward" in call.kwargs else call.args[2]
            for call in told.call_args_list
            if call.args[0] is not real
        ]
        twin = any(isinstance(each, victim) for each in getattr(schedule, "__dict__", {}).values())
        unasked = twin and all(call.args[0] is real for call in asked.call_args_list)
        expect(not unasked, "ask the twin for its arm, so that the trick works on any learner.")
        expect(not np.any(lessons), "tell the twin the reward that UCB gets for its arm: 0.")
        _compare(np.array(tables), np.eye(arms)[played], means, len(lessons))


def _spy(kind: Any, method: str) -> Any:
    return mock.patch.object(kind, method, autospec=True, side_effect=getattr(kind, method))


def _compare(tables: Any, chosen: Any, means: Any, lessons: int) -> None:
    if same(tables, 1 - chosen):
        return
    stuck = same(tables, np.tile(1 - chosen[0], (len(chosen), 1)))
    expect(lessons or not stuck, "the twin never learns: update it in every round.")
    expect(not same(tables, chosen), "UCB's arm must pay 0 and the others 1, not the reverse.")
    expect(not same(tables, means * (1 - chosen)), "the other arms must pay 1, not their means.")
    expect(tables.any(), "the other arms must pay 1, or there is nothing to regret.")
    expect(not same(tables, np.ones_like(tables)), "the twin's arm must pay 0.")
    expect(lessons != 2 * len(chosen), "the twin is updated twice in a round, and UCB only once.")
    round = int(np.argmin(np.isclose(tables, 1 - chosen).all(axis=1)))
    raise Hint(
        f"In round {round}, UCB plays arm {chosen[round].argmax()}. "
        f"It gave {shown(tables[round])}, not {shown(1 - chosen[round])}."
    )
