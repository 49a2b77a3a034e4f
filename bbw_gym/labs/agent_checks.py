"""Checks for the exercises that are agents: the right rule, and the usual wrong ones.

The agent plays first. Then each rule's choices are computed for all rounds and runs at once.
"""

from typing import Any

import numpy as np

from bbw_gym.labs.agent_runs import RIGHT_RULE, AgentRuns, check_rule, sum_before
from bbw_gym.labs.student_calls import Hint, expect, formatted


def epsilon_greedy(answer: Any) -> None:
    settings = [(4, 150, 0.2), (6, 60, 0.7), (2, 60, 0.4), (3, 10, 0.0)]
    trials = [
        AgentRuns.of(answer, arms, runs, 30, epsilon=epsilon) for arms, runs, epsilon in settings
    ]
    check_rule(trials, _greedy_rules)


def _greedy_rules(runs: AgentRuns) -> dict[str, Any]:
    counts, totals, epsilon = runs.counts, runs.totals, runs.keywords["epsilon"]
    _, rounds, arms = counts.shape
    averages, everyone = np.nan_to_num(totals / counts), np.ones(arms)
    when = np.maximum.accumulate(runs.chosen * np.arange(rounds)[:, None], axis=1).astype(int)
    latest = np.roll(np.take_along_axis(runs.paid, when, axis=1), 1, axis=1)

    def rule(scores: Any = averages, share: float = epsilon, among: Any = everyone) -> Any:
        spread = among / among.sum(axis=-1, keepdims=True)
        p = (1 - share) * np.eye(arms)[scores.argmax(axis=2)] + share * spread
        p[:, 0] = runs.chosen[:, 0]  # all arms tie, so any choice will do
        return p

    nonzero_averages = np.nan_to_num(totals / sum_before(runs.paid > 0))
    others = 1 - np.eye(arms)[averages.argmax(axis=2)]
    return {
        RIGHT_RULE: rule(),
        "compare the arms' averages, not their totals.": rule(totals),
        "an average uses all of an arm's rewards, not only the last.": rule(latest),
        "add each reward to the arm's total, do not replace the total.": (
            rule(np.nan_to_num(latest / counts))
        ),
        "divide by an arm's count, not by its count plus 1.": rule(totals / (counts + 1)),
        "a reward of 0 counts as a play too.": rule(nonzero_averages),
        "it prefers unplayed arms. Their average must be 0, and 0 / 0 is NaN, which wins argmax.": (
            rule(np.where(counts, averages, np.inf))
        ),
        "play the highest average, not the lowest.": rule(-averages),
        "its greedy arm is always arm 0, whatever the rewards are.": rule(0 * counts),
        "the agent never explores.": rule(share=0),
        "the agent always explores.": rule(share=1),
        "explore with probability epsilon, not 1 - epsilon.": rule(share=1 - epsilon),
        "use self.epsilon, not a fixed number.": rule(share=0.1),
        "when exploring, every arm is as likely, the best too.": rule(among=others),
        "exploring never picks the last arm.": rule(among=np.arange(arms) < arms - 1),
    }


def ucb(answer: Any) -> None:
    trials = [AgentRuns.of(answer, arms, 4, 120) for arms in (3, 2, 6)]
    for runs in trials:
        arms = runs.chosen.shape[2]
        for opening in runs.chosen[:, :arms].argmax(axis=2):
            expect(
                len(set(opening)) == arms,
                f"play every arm once first. With {arms} arms, it began with {formatted(opening)}.",
            )
    tables = [_indices(runs) for runs in trials]
    misses = {
        hint: [_misses(runs, table[hint]) for runs, table in zip(trials, tables, strict=True)]
        for hint in tables[0]
    }
    fitting = [hint for hint, missed in misses.items() if not any(map(len, missed))]
    if fitting:
        expect(fitting[0] in (RIGHT_RULE, _THIS_ROUND_TOO), fitting[0])
        return
    trial = next(i for i, missed in enumerate(misses[RIGHT_RULE]) if len(missed))
    runs, at = trials[trial], tuple(misses[RIGHT_RULE][trial][0])
    counts, totals = formatted(runs.counts[at]), formatted(runs.totals[at])
    played, right = runs.chosen[at].argmax(), tables[trial][RIGHT_RULE][at].argmax()
    raise Hint(
        f"With the counts {counts} and the total rewards {totals} "
        f"it played arm {played}, not arm {right}."
    )


_THIS_ROUND_TOO = "t counts the round that is being played, as many books have it"


def _indices(runs: AgentRuns) -> dict[str, Any]:
    n = runs.counts
    t, mean = n.sum(axis=2, keepdims=True), runs.totals / n
    # The width w at which Hoeffding's bound, exp(-2 n w^2), comes to t^-4.
    width = (np.log(t**4) / (2 * n)) ** 0.5
    bonuses = {
        RIGHT_RULE: width,
        _THIS_ROUND_TOO: width * (np.log(t + 1) / np.log(t)) ** 0.5,
        "the bonus has no effect: it plays the highest average.": 0,
        "add the bonus, do not subtract it.": -width,
        "the bonus lacks its factor 2.": width / 2**0.5,
        "the 2 belongs under the square root.": width * 2**0.5,
        "the bonus lacks its square root.": width**2,
        "the count belongs under the square root.": width / n**0.5,
        "the bonus lacks its logarithm.": (2 * t / n) ** 0.5,
        "use the natural logarithm, not that to base 10.": width / np.log(10) ** 0.5,
        "use the natural logarithm, not that to base 2.": width / np.log(2) ** 0.5,
        "t counts the plays of all arms, not of one.": width * (np.log(n) / np.log(t)) ** 0.5,
        "divide by the arm's count, not by its count plus 1.": width * (n / (n + 1)) ** 0.5,
    }
    return {hint: mean + bonus for hint, bonus in bonuses.items()} | {
        "add the bonus to the arm's average, not to its total.": runs.totals + width,
        "play the highest index, not the lowest.": -mean - width,
        "the rewards have no effect: it plays the highest bonus.": width,
    }


def _misses(runs: AgentRuns, index: Any) -> Any:
    """The runs and rounds, after the opening, in which an arm without the top index was played."""
    short = index.max(axis=2) - (index * runs.chosen).sum(axis=2)
    return np.argwhere(runs.counts.all(axis=2) & (short > 1e-4))


def exp3(answer: Any) -> None:
    trials = [AgentRuns.of(answer, 2, 25, 120), AgentRuns.of(answer, 5, 25, 200)]
    expect(
        trials[1].chosen[:, 0].sum(axis=0).max() < 25,
        "every seed starts with the same arm. Draw it at random, from self.rng: "
        "a fixed choice can be predicted.",
    )
    check_rule(trials, _exp3_rules)


def _exp3_rules(runs: AgentRuns) -> dict[str, Any]:
    _, rounds, arms = runs.chosen.shape
    lost, t = runs.chosen - runs.paid, np.arange(1, rounds + 1)
    rates = (arms * t / np.log(arms)) ** -0.5

    def rule(seen: Any = lost, power: int = 1, rates: Any = rates, kept: Any = 1) -> Any:
        p, score = np.empty_like(lost), np.zeros_like(lost[:, 0])
        for round, rate in enumerate(rates):
            p[:, round] = np.exp(rate * score - np.logaddexp.reduce(rate * score, 1)[:, None])
            score *= np.broadcast_to(kept, lost.shape)[:, round]
            score -= seen[:, round] / np.maximum(p[:, round], 1e-300) ** power
        return p

    return {
        RIGHT_RULE: rule(),
        "the losses lack their importance weights: divide by the arm's probability.": rule(power=0),
        "divide the loss by the arm's probability, do not multiply by it.": rule(power=-1),
        "it counts rewards as losses; the loss is 1 - reward.": rule(runs.paid),
        "it adds up weighted rewards. This EXP3 estimates losses, 1 - reward.": rule(-runs.paid),
        "a larger loss must get less weight: check the sign.": rule(-lost),
        "it learns little or nothing: all arms stay about equally likely.": rule(0 * lost),
        "add each estimate to the totals, do not replace them.": rule(kept=1 - runs.chosen),
        "it remembers only the last round: add each estimate to the totals.": rule(kept=0),
        "the rate never falls: count the rounds.": rule(rates=np.full(rounds, rates[0])),
        "it learns far too slowly, as when the rate lacks its square root.": rule(rates=rates**2),
        "the rate lacks the K in its denominator.": rule(rates=rates * arms**0.5),
    }
