"""Right and wrong answers to the exercises that are functions. A hint of None means no hint."""

import numpy as np
import pytest
from scipy import optimize, special

from bbw_gym.labs import check
from bbw_gym.labs.formula_cases import FORMULAS

ROOT = "optimize.brentq(lambda q: {}, 1e-12, 1 - 1e-12)"
SHIFTED = "w = np.exp({}); return w / w.sum()"
RIVAL = "r = np.argmax(np.where(np.arange(len(n)) == c, -1, n)); return r if {} else c"
MOMENT = "S = x.T @ np.diag(p) @ x; return {}"

ANSWERS = {
    "regret_curve(m, a)": (
        [
            "np.cumsum(m.max() - m[a])",
            "(sum(max(m) - m[b] for b in a[: t + 1]) for t in range(len(a)))",
            "list(np.arange(1, len(a) + 1) * max(m) - np.cumsum([m[b] for b in a]))",
        ],
        {
            "m.max() - m[a]": "adds up over the rounds",
            "np.sum(m.max() - m[a])": "after every round",
            "np.cumsum(m[a] - m.max())": "other way round",
            "np.cumsum(m[a].max() - m[a])": "played or not",
            "m -= m.max(); return np.cumsum(-m[a])": "changes its argument means",
            "[0.7, 0.7, 1.1]": "same result whatever",
            "np.cumsum(m.max() - m[a])[:, None]": "the shape",
            "print(m)": "forget to return",
            "[None] * len(a)": "not a number",
            "'regret'": "not a number",
            "m[99]": "raised IndexError",
            "np.cumsum(1 - m[a])": None,
        },
    ),
    "estimate_losses(a, r, p)": (
        [
            "np.eye(len(p))[a] * (1 - r) / p",
            "[(1 - r) / q if b == a else 0 for b, q in enumerate(p)]",
            "e = np.zeros_like(p); e[a] = 1 / p[a] - r / p[a]; return e",
        ],
        {
            "np.eye(len(p))[a] * r / p": "weights the reward",
            "np.eye(len(p))[a] * (1 - r)": "divide by the probability of",
            "(1 - r) / p": "only the played arm",
            "(1 - r) / p[a]": "an entry for every arm",
            "e = np.array([0] * len(p)); e[a] = (1 - r) / p[a]; return e": "integers",
            "q = p[a]; p[:] = 0; p[a] = (1 - r) / q; return p": "changes its argument p",
            "np.eye(len(p))[a] * (1 - r) / (p + 0.01)": None,
        },
    ),
    "exponential_weights(L, rate)": (
        [
            SHIFTED.format("-rate * (L - L.min())"),
            "special.softmax(-rate * L)",
            "[1 / sum(np.exp(rate * (a - b)) for b in L) for a in L]",
        ],
        {
            SHIFTED.format("-rate * L"): "subtract the least loss",
            SHIFTED.format("-rate * (L - L.max())"): "overflows",
            SHIFTED.format("-rate * (L - L[0])"): "NaN or inf comes from",
            SHIFTED.format("rate * L"): "check the sign",
            SHIFTED.format("L.min() - L"): "rate is not used",
            "np.exp(-rate * (L - L.min()))": "sum to 1",
            "L -= L.min(); return special.softmax(-rate * L)": "changes its argument",
            SHIFTED.format("-rate * np.minimum(L, 300)"): None,
        },
    ),
    "corral_probability(lead, rate)": (
        [
            ROOT.format("q**-0.5 - (1 - q) ** -0.5 - rate * lead"),
            ROOT.format("lead - (1 / np.sqrt(q) - 1 / np.sqrt(1 - q)) / rate"),
            "q = np.linspace(0, 1, 200_001); "
            "return q[np.argmin(q * lead - 2 / rate * (q**0.5 + (1 - q) ** 0.5))]",
        ],
        {
            ROOT.format("q**-0.5 - (1 - q) ** -0.5 + rate * lead"): "check the sign",
            ROOT.format("2 * (q**-0.5 - (1 - q) ** -0.5) - rate * lead"): "left over",
            ROOT.format("q**-0.5 - (1 - q) ** -0.5 - lead / rate"): "divided by the rate",
            ROOT.format("q**-0.5 - (1 - q) ** -0.5 - lead"): "rate is not used",
            ROOT.format("q**-0.5 + (1 - q) ** -0.5 - rate * lead"): "raised ValueError",
            "special.expit(-rate * lead)": None,
        },
    ),
    "next_bonus(b, own, L, c)": (
        [
            "max(b, own - np.delete(L, c).min())",
            "max([b] + [own - x for a, x in enumerate(L) if a != c])",
            "L = L.copy(); L[c] = np.inf; return np.maximum(b, own - L.min())",
        ],
        {
            "max(b, own - L.min())": "does not compete with it",
            "max(b, own - L[L != L[c]].min())": "by its number, not by its loss",
            "own - np.delete(L, c).min()": "never falls",
            "max(b, own - np.delete(L, c).max())": "least loss, not the most",
            "max(b, own - L[c])": "not with the candidate",
            "L[c] = np.inf; return max(b, own - L.min())": "changes its argument total_losses",
            "max(b, own - (L * (np.arange(len(L)) != c)).min())": None,
        },
    ),
    "next_candidate(n, c, least)": (
        [
            RIVAL.format("n.sum() >= least and 2 * n[r] >= n.sum()"),
            "next((a for a, k in enumerate(n) if a != c and least <= sum(n) <= 2 * k), c)",
            "r = max(set(range(len(n))) - {c}, key=lambda a: (n[a], a)); "
            "return c if n.sum() < least or n[r] / n.sum() < 0.5 else r",
        ],
        {
            "next((a for a, k in enumerate(n) if a != c and least <= sum(n) <= 2 * k), c) / 1": (
                "return an integer"
            ),
            "n.argmax() if n.sum() >= least else c": "it takes half",
            RIVAL.format("n.sum() > least and 2 * n[r] >= n.sum()"): "long enough",
            RIVAL.format("n.sum() >= least and 2 * n[r] > n.sum()"): "exactly half",
            RIVAL.format("2 * n[r] >= n.sum()"): "must also have lasted",
            RIVAL.format("n.sum() >= least or 2 * n[r] >= n.sum()"): "both conditions",
            RIVAL.format("n.sum() >= least and n[r] >= n.sum() // 2"): "rounds down",
            "n.argmax() if least <= n.sum() <= 2 * n.max() else c": "may tie",
            RIVAL.format("n.sum() >= least and 2 * n[r] >= least"): None,
        },
    ),
    "chance_seen(g, p)": (
        ["p @ g", "[p[column].sum() for column in g.T]", "(g * p[:, None]).sum(axis=0)"],
        {
            "g @ p": "down the columns",
            "p": "also seen",
            "p + p @ g": "counts twice",
            "p @ g / sum(p @ g)": "do not scale",
            "(g * p).sum(axis=0)": "not b's own",
        },
    ),
    "linear_estimates(x, p, a, loss)": (
        [
            MOMENT.format("x @ np.linalg.solve(S, x[a] * loss)"),
            MOMENT.format("[y @ np.linalg.pinv(S) @ x[a] * loss for y in x]"),
            "loss * x[a] @ np.linalg.inv(sum(q * np.outer(y, y) for q, y in zip(p, x))) @ x.T",
        ],
        {
            "x @ np.linalg.solve(x.T @ x, x[a] * loss)": "by its probability",
            MOMENT.format("np.linalg.solve(S, x[a] * loss)"): "that is theta",
            MOMENT.format("x @ S**-1 @ x[a] * loss"): "not the inverse",
            MOMENT.format("x @ S @ x[a] * loss"): "not by S",
            MOMENT.format("x @ np.linalg.solve(S, x[a] * loss / p[a])"): "S does that work",
        },
    ),
    "arm_probabilities(advice, w, arms)": (
        [
            "np.bincount(advice, w, minlength=arms)",
            "(w[advice == a].sum() for a in range(arms))",
            "p = np.zeros(arms); np.add.at(p, advice, w); return p / p.sum()",
        ],
        {
            "p = np.zeros(arms); p[advice] += w; return p": "counts only once",
            "np.bincount(advice, w)": "needs its 0",
            "np.bincount(advice, minlength=arms) / len(w)": "not equally",
            "[w[advice == a].sum() for a in np.unique(advice)]": "needs an entry",
            "np.full(arms, np.nan)": "NaN",
        },
    ),
    "recent_reward(t, s)": (
        [
            "np.diff(s, prepend=0) / np.diff(t, prepend=0)",
            "[s[0] / t[0]] + [(s[i] - s[i - 1]) / (t[i] - t[i - 1]) for i in range(1, len(t))]",
            "map(np.divide, s - np.r_[0, s[:-1]], t - np.r_[0, t[:-1]])",
        ],
        {
            "s / t": "from the start",
            "np.diff(s) / np.diff(t)": "first stretch",
            "np.diff(s, prepend=0)": "by its length",
            "np.diff(s, prepend=0) / t[0]": "equally long",
            "np.diff(s, prepend=0) / 200": None,
        },
    ),
    "weighted_value(a, p, r, w)": (
        [
            "np.mean((w == a) * r / p)",
            "sum(r[i] / p[i] for i in range(len(a)) if a[i] == w[i]) / len(a)",
            "float(np.where(a != w, 0, r) @ (1 / p)) / a.size",
        ],
        {
            "r[w == a].mean()": "and count all rows",
            "(r / p)[w == a].mean()": "not only of those that match",
            "np.mean(r / p)": "counts as 0",
            "np.sum((w == a) * r / p) / np.sum((w == a) / p)": "sum of the weights",
            "np.mean((w == a) * r / np.maximum(p, 0.2))": None,
        },
    ),
    "action_values(r, p, v)": (
        [
            "r + p @ v",
            "r + (p * v).sum(axis=2)",
            "[[r[s, a] + np.dot(p[s, a], v) for a in range(2)] for s in range(len(r))]",
        ],
        {
            "p @ v": "reward of the step itself",
            "(r + p @ v).max(axis=1)": "every action's value",
            "r + v[:, None]": "not that of the present state",
            "r + v.max()": "cannot choose its next state",
            "r += p @ v; return r": "changes its argument means",
            "r + 0.9 * p @ v": None,
        },
    ),
    "episode_regret(q, s, a)": (
        [
            "sum(q[h, s[h]].max() - q[h, s[h], a[h]] for h in range(len(s)))",
            "(q.max(axis=2, keepdims=True) - q)[np.arange(len(s)), s, a].sum()",
            "sum(max(x[i]) - x[i][j] for x, i, j in zip(q, s, a))",
        ],
        {
            "sum(x[i, j] - max(x[i]) for x, i, j in zip(q, s, a))": "other way round",
            "[max(x[i]) - x[i, j] for x, i, j in zip(q, s, a)]": "up to one number",
            "sum(x.max() - x[i, j] for x, i, j in zip(q, s, a))": "in the same state",
            "sum(max(q[0, i]) - q[0, i, j] for i, j in zip(s, a))": "its own values",
        },
    ),
    "tries_to_recover(n, low, high, r)": (
        [
            "n * (r - low) / (high - r)",
            "n * (high - low) / (high - r) - n",
            "optimize.brentq(lambda x: (n * low + x * high) / (n + x) - r, 0, 1e4)",
        ],
        {
            "n * (high - low) / (high - r)": "only the new tries",
            "n * (high - r) / (r - low)": "the closer the rival",
            "n * (r - low) / (r - high)": "check the signs",
            "n * (r - low) / (high - low)": "together",
        },
    ),
}


def defined(signature, body):
    space = {"np": np, "optimize": optimize, "special": special}
    exec(f"def {signature}: {body if 'return ' in body else f'return {body}'}", space)
    return space[signature.partition("(")[0]]


def test_every_formula_has_three_right_answers_and_four_mistakes():
    assert {signature.partition("(")[0] for signature in ANSWERS} == set(FORMULAS)
    for right, wrong in ANSWERS.values():
        assert len(right) >= 3
        assert len({*filter(None, wrong.values())}) >= 4


@pytest.mark.parametrize(
    ("signature", "body"), [(s, body) for s, (right, _) in ANSWERS.items() for body in right]
)
def test_a_right_answer_passes(signature, body, capsys):
    check(defined(signature, body))
    assert capsys.readouterr().out.endswith(" passes.\n")


@pytest.mark.parametrize(
    ("signature", "body", "hint"),
    [(s, *mistake) for s, (_, wrong) in ANSWERS.items() for mistake in wrong.items()],
)
def test_a_mistake_gets_its_own_hint_or_only_the_facts(signature, body, hint):
    with pytest.raises(AssertionError, match=hint or r"call with \w+=.* gave .*, not ") as caught:
        check(defined(signature, body))
    assert hint or "Hint" not in str(caught.value)
