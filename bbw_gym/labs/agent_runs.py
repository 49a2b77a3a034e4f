"""Playing a student's agent, and asking which rule explains what it chose.

Only ``act`` and ``update`` are used, in turn, so an agent may keep its state, break its ties and
draw its random numbers as it likes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bbw_gym.labs.student_calls import Hint, call_answer, expect, formatted
from bbw_gym.problem import Problem

MOST_DEVIATIONS = 5.0  # standard deviations of any statistic, for a rule to fit
LEAST_EVIDENCE = 14.0  # a log likelihood ratio: a right agent reaches it with chance exp(-14)
RIGHT_RULE = ""  # rules are keyed by their hints, and the right one has none


@dataclass(frozen=True)
class AgentRuns:
    """Several runs of an agent. The arrays are runs x rounds x arms."""

    chosen: Any  # 1 for the arm played
    paid: Any  # its reward, and 0 for the others
    keywords: dict[str, float]

    @classmethod
    def of(cls, answer: Any, arms: int, runs: int, rounds: int, **keywords: float) -> "AgentRuns":
        rng = np.random.default_rng([arms, rounds])
        rewards = rng.random((runs, rounds, arms)) ** rng.uniform(0.1, 2.5, (runs, 1, arms))
        rewards[:, 1:] *= rng.random((runs, rounds - 1, arms)) > 0.15
        actions = [_run(answer, seed, table, keywords) for seed, table in enumerate(rewards)]
        expect(
            _run(answer, 0, rewards[0], keywords) == actions[0],
            "two agents with one seed chose differently. Draw only from self.rng, "
            "and keep all that the agent learns in self.",
        )
        chosen = np.eye(arms)[actions]
        return cls(chosen, chosen * rewards, keywords)

    @property
    def counts(self) -> Any:
        return sum_before(self.chosen)

    @property
    def totals(self) -> Any:
        return sum_before(self.paid)


def sum_before(values: Any) -> Any:
    """The sums over the earlier rounds."""
    return np.pad(values.cumsum(axis=1), [(0, 0), (1, 0), (0, 0)])[:, :-1]


def _run(answer: Any, seed: int, rewards: Any, keywords: dict[str, float]) -> list[int]:
    arms, actions = rewards.shape[1], []
    agent = call_answer("Making the agent", answer, Problem(arms), seed, *keywords.values())
    for round, row in enumerate(rewards.tolist(), 1):
        where = f"In round {round}, with {arms} arms,"
        arm = call_answer(f"{where} act", lambda: agent.act(None))
        expect(arm is not None, "act gave None. Did you forget to return the arm?")
        if isinstance(arm, np.ndarray) and arm.ndim == 0:
            arm = arm.item()
        if not (isinstance(arm, int | np.integer) and 0 <= arm < arms):
            raise Hint(f"Hint: act must return an arm, an integer from 0 to {arms - 1}, not {arm}.")
        actions.append(int(arm))
        call_answer(f"{where} update", lambda *feedback: agent.update(*feedback), arm, row[arm], {})
    return actions


def check_rule(trials: list[AgentRuns], rules: Callable[[AgentRuns], dict[str, Any]]) -> None:
    """Raise a hint unless the right rule's probabilities explain the choices of all the trials.

    ``rules`` gives each rule's probabilities in every round, given the run's earlier rounds.
    """
    tables = [
        {hint: np.maximum(np.nan_to_num(p), 1e-6) for hint, p in rules(runs).items()}
        for runs in trials
    ]
    pairs = list(zip(trials, tables, strict=True))
    likelihood = {
        hint: sum(np.sum(runs.chosen * np.log(table[hint])) for runs, table in pairs)
        for hint in tables[0]
    }
    likelihood[RIGHT_RULE] += LEAST_EVIDENCE
    best = max(likelihood, key=likelihood.__getitem__)
    if all(_deviations(runs.chosen, table, best) < MOST_DEVIATIONS for runs, table in pairs):
        expect(best == RIGHT_RULE, best)
        return
    runs, table = max(pairs, key=lambda pair: _deviations(pair[0].chosen, pair[1], RIGHT_RULE))
    chosen, p = runs.chosen[:, 1:], table[RIGHT_RULE][:, 1:]
    likeliest = np.take_along_axis(chosen, p.argmax(axis=2, keepdims=True), axis=2).mean()
    settings = "".join(f" and {name} = {value}" for name, value in runs.keywords.items())
    raise Hint(
        f"With {p.shape[2]} arms{settings}, on random rewards, its choices do not follow the rule. "
        f"It played the rule's likeliest arm in {likeliest:.1%} of the rounds, where about "
        f"{p.max(axis=2).mean():.1%} was expected. Its shares of the arms were "
        f"{formatted(chosen.mean(axis=(0, 1)).round(2))}, "
        f"against {formatted(p.mean(axis=(0, 1)).round(2))}."
    )


def _deviations(chosen: Any, table: dict[str, Any], rule: str) -> float:
    """The most standard deviations by which any statistic of the choices departs from a rule.

    The statistics are the log likelihood, the agreement with each other rule, each arm's count,
    and how often the last arm is repeated or the arms are taken in turn.
    """
    p, (_, rounds, arms) = table[rule], chosen.shape
    last = np.pad(chosen, [(0, 0), (1, 0), (0, 0)])[:, :-1]
    in_turn = np.eye(arms)[np.arange(rounds) % arms]
    scores = [np.log(p), *table.values(), *np.eye(arms), last, in_turn]
    variances = [np.sum((p * each**2).sum(axis=2) - (p * each).sum(axis=2) ** 2) for each in scores]
    errors = [np.sum((chosen - p) * each) for each in scores]
    return float(np.max(np.abs(errors) / np.sqrt(np.abs(variances) + 1)))
