"""The check of the exercise ``Shadow``, an adversary that runs a twin of the agent it attacks."""

from typing import Any
from unittest import mock

import numpy as np

from bbw_gym.labs.student_calls import Hint, as_numbers, call_answer, expect, formatted, is_close
from bbw_gym.problem import Problem


def shadow(answer: Any, ucb: Any) -> None:
    rng = np.random.default_rng(0)
    for arms in (3, 2, 5):
        agent = call_answer("UCB(problem, seed)", ucb, Problem(arms), 0)
        schedule = call_answer(f"Shadow({arms})", answer, arms)
        means, played, tables = rng.uniform(0.2, 0.8, arms).round(2), np.zeros(0, int), []
        with _spy(ucb, "act") as acts, _spy(ucb, "update") as updates:
            for round in range(5 * arms):
                what = f"Round {round}, with {arms} arms,"
                result = call_answer(what, schedule, round, means.copy(), played.copy())
                tables.append(table := as_numbers("it", result))
                expect(
                    table.shape == (arms,),
                    f"return one mean for each of the {arms} arms, not {formatted(table)}.",
                )
                played = np.append(played, call_answer("UCB.act", agent.act, None))
                call_answer("UCB.update", agent.update, played[-1], 0.0)
        twin_rewards = [
            call.kwargs["reward"] if "reward" in call.kwargs else call.args[2]
            for call in updates.call_args_list
            if call.args[0] is not agent
        ]
        twin = any(isinstance(each, ucb) for each in getattr(schedule, "__dict__", {}).values())
        unasked = twin and all(call.args[0] is agent for call in acts.call_args_list)
        expect(not unasked, "ask the twin for its arm, so that the trick works on any learner.")
        expect(not np.any(twin_rewards), "tell the twin the reward that UCB gets for its arm: 0.")
        _compare(np.array(tables), np.eye(arms)[played], means, len(twin_rewards))


def _spy(kind: Any, method: str) -> Any:
    return mock.patch.object(kind, method, autospec=True, side_effect=getattr(kind, method))


def _compare(tables: Any, chosen: Any, means: Any, updates: int) -> None:
    if is_close(tables, 1 - chosen):
        return
    stuck = is_close(tables, np.tile(1 - chosen[0], (len(chosen), 1)))
    expect(updates or not stuck, "the twin never learns: update it in every round.")
    expect(not is_close(tables, chosen), "UCB's arm must pay 0 and the others 1, not the reverse.")
    expect(
        not is_close(tables, means * (1 - chosen)), "the other arms must pay 1, not their means."
    )
    expect(tables.any(), "the other arms must pay 1, or there is nothing to regret.")
    expect(not is_close(tables, np.ones_like(tables)), "the twin's arm must pay 0.")
    expect(updates != 2 * len(chosen), "the twin is updated twice in a round, and UCB only once.")
    round = int(np.argmin(np.isclose(tables, 1 - chosen).all(axis=1)))
    raise Hint(
        f"In round {round}, UCB plays arm {chosen[round].argmax()}. "
        f"It gave {formatted(tables[round])}, not {formatted(1 - chosen[round])}."
    )
