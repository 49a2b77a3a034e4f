"""Each algorithm once more, in plain numpy and scipy, sharing no code with the library.

A transcription is a generator. It yields the probabilities for a round, and is sent what happened:
the arm, the losses (NaN where unseen), and the next observation.
"""

import itertools

import numpy as np
from scipy.optimize import brentq
from scipy.special import entr, rel_entr, softmax

from bbw_agents.estimators.arm_coordinates import (
    geometry_of,  # the design is an input, and has tests of its own
)


def greedy(scores):
    best = np.isclose(scores, np.max(scores), rtol=0, atol=1e-12)
    return best / best.sum()


def graph_of(problem):
    return np.eye(problem.arms) if problem.graph is None else problem.graph


def independence(problem):
    return problem.arms if problem.graph is None else problem.feedback_graph.independence.high


def weighted(losses, p, graph):
    return np.nan_to_num(losses / np.maximum(p @ graph, 1e-300))


def least_squares(x, p, arm, losses):
    return x @ np.linalg.solve(x.T @ np.diag(p) @ x, x[arm]) * losses[arm]


def from_averages(rule):
    def transcription(problem, observation, **parameters):
        counts, sums = np.zeros(problem.arms), np.zeros(problem.arms)
        for t in itertools.count(1):
            means = np.where(counts > 0, 1 - sums / np.maximum(counts, 1), 1)
            _, losses, _ = yield rule(t, counts, means, **parameters)
            counts, sums = counts + ~np.isnan(losses), sums + np.nan_to_num(losses)

    return transcription


@from_averages
def epsilon_greedy(t, counts, means, epsilon=None):
    epsilon = min(1, np.sqrt(len(means) / t)) if epsilon is None else epsilon
    return (1 - epsilon) * greedy(means) + epsilon / len(means)


@from_averages
def ucb(t, counts, means, alpha=0.5):
    return greedy(means + np.sqrt(alpha * np.log(t) / counts) if counts.all() else counts == 0)


@from_averages
def kl_ucb(t, counts, means):
    def index(mean, count):
        def excess(q):
            return count * (rel_entr(mean, q) + rel_entr(1 - mean, 1 - q)) - np.log(t)

        return brentq(excess, mean, 1 - 1e-15) if excess(1 - 1e-15) > 0 else 1

    return greedy(list(map(index, means, counts)) if counts.all() else counts == 0)


def exp3(problem, observation):
    k, total, graph = problem.arms, np.zeros(problem.arms), graph_of(problem)
    for t in itertools.count(1):
        p = softmax(-np.sqrt(np.log(k) / (independence(problem) * t)) * total)
        total += weighted((yield p)[1], p, graph)


def exp2(problem, observation):
    (x, design, d), total = geometry_of(problem), np.zeros(problem.arms)
    for t in itertools.count(1):
        eta = min(np.sqrt(np.log(problem.arms) / (d * t)), 1 / (2 * d))
        p = (1 - d * eta) * softmax(-eta * total) + d * eta * design
        arm, losses, _ = yield p
        total += least_squares(x, p, arm, losses)


def exp4(problem, observation):
    total = np.zeros(problem.policy_count)
    for t in itertools.count(1):
        advice = problem.advice(observation)
        weights = softmax(-np.sqrt(np.log(len(total)) / (problem.arms * t)) * total)
        p = np.bincount(advice, weights, problem.arms)
        arm, losses, observation = yield p
        total += (advice == arm) * losses[arm] / p[arm]


def tsallis_inf(problem, observation, estimator="rv"):
    total = np.zeros(problem.arms)
    for t in itertools.count(1):
        eta = (4 if estimator == "rv" else 2) / np.sqrt(t)

        def weights(x, eta=eta, total=total):
            return 4 / (eta * (total - x)) ** 2

        p = weights(brentq(lambda x: weights(x).sum() - 1, total.min() - 1e6, total.min() - 1e-6))
        baseline = (p >= eta**2) / 2 * (estimator == "rv")
        total = total + np.nan_to_num(((yield p)[1] - baseline) / p) + baseline


def exp3_plus_plus(problem, observation, alpha, beta, rate):
    k, dim, graph = problem.arms, independence(problem), graph_of(problem)
    counts, sums, total = np.zeros((3, k))
    for t in itertools.count(1):
        opening = not counts.all()
        if opening:
            p = greedy(counts == 0)
        else:
            radius = np.sqrt(alpha * np.log(t * k ** (1 / alpha)) / (2 * counts))
            upper, lower = np.clip([sums / counts + radius, sums / counts - radius], 0, 1)
            gaps = np.maximum(0, lower - upper.min())
            xi = beta * np.log(t) / np.maximum(t * gaps**2, 1e-100)
            covered = np.zeros(k, bool)
            for arm in np.argsort(gaps, kind="stable"):
                if covered[arm]:
                    xi[arm] = 4 / t**2
                else:
                    covered |= graph[arm] > 0
            epsilon = np.minimum(min(1 / (2 * k), np.sqrt(dim * np.log(k) / (t * k * k)) / 2), xi)
            p = (1 - epsilon.sum()) * softmax(
                -rate * np.sqrt(np.log(k) / (dim * t)) * total
            ) + epsilon
        _, losses, _ = yield p
        counts, sums = counts + ~np.isnan(losses), sums + np.nan_to_num(losses)
        total += 0 if opening else weighted(losses, p, graph)


def sao(problem, observation, scale):
    k, n = problem.arms, problem.horizon
    g = scale * np.log(float(n) ** 4)
    p, active, tau, q = np.full(k, 1 / k), set(range(k)), np.full(k, n), np.zeros(k)
    estimated, plain, pulls, failed = np.zeros(k), np.zeros(k), np.zeros(k), False

    def w(s):
        return np.sqrt(4 * k * g / s + 5 * (k * g / s) ** 2)

    t = 0
    while not failed:
        arm, losses, _ = yield p
        t, reward = t + 1, 1 - losses[arm]
        estimated[arm] += reward / p[arm]
        plain[arm] += reward
        pulls[arm] += 1
        for i in range(k):
            gap = (max(estimated[j] for j in active) - estimated[i]) / t
            if i in active and gap > 6 * w(t):
                active, tau[i], q[i] = active - {i}, t, p[i]
            s = min(tau[i], t)
            late = 0 if i in active else (t - s) / (q[i] * tau[i] * t)
            slack = np.sqrt(4 * (k * s / t**2 + late) * g + 5 * (k * g / s) ** 2)
            if pulls[i]:
                failed |= (
                    abs(estimated[i] / t - plain[i] / pulls[i]) > np.sqrt(2 * g / pulls[i]) + slack
                )
            failed |= i not in active and (gap > 10 * w(tau[i] - 1) or gap <= 2 * w(tau[i]))
        p = q * tau / (t + 1)
        p[list(active)] = (1 - p.sum()) / len(active)

    gains, gamma = np.zeros(k), 1.05 * np.sqrt(k * np.log(k) / n)
    while True:
        p = (1 - gamma) * softmax(0.95 * np.sqrt(np.log(k) / (n * k)) * gains) + gamma / k
        gains += (np.nan_to_num(1 - (yield p)[1]) + np.sqrt(np.log(k * n) / (n * k))) / p


def adaptive_exp3_g(problem, observation, scale):
    k, horizon, total, entropies = problem.arms, problem.horizon, np.zeros(problem.arms), 0
    beta = c = scale * np.sqrt(
        independence(problem) * np.log(horizon) * np.log(k * horizon) / np.log(k)
    )
    while True:
        q = softmax(-total / beta)
        p = (1 - 1 / (2 * beta)) * q + 1 / (2 * beta * k)
        total += weighted((yield p)[1], p, problem.graph)
        entropies += entr(q).sum()
        beta += c / np.sqrt(1 + entropies / np.log(k))


def adaptive_exp3_g_on_a_revealing_arm(problem, observation, scale):
    k, horizon, total = problem.arms, problem.horizon, np.zeros(problem.arms)
    c1, c2 = np.cbrt(np.log(horizon) * np.log(k * horizon)), np.sqrt(np.log(horizon))
    c1, c2 = scale * c1, scale * c2
    beta, a, b, g = max(c2, 2), [], [], []
    while True:
        q = softmax(-total / beta)
        a.append(entr(q).sum())
        b.append(1 - q.max())
        g.append(c1 * b[-1] / (4 * (c1 + np.cbrt(sum(b)))))
        gamma = g[-1] + 1 / (2 * beta)
        p = (1 - gamma) * q + gamma * np.eye(k)[0]
        total += weighted((yield p)[1], p, problem.graph)
        past = np.sum(np.array(b[:-1]) * a[1:] / g[:-1])
        beta += c2 * b[-1] / (g[-1] * np.sqrt(c1 + past))


def hybrid_weights(total, a, beta, extra):
    """Nested bisection on beta p^(a-1) + extra p^(-a) = L + x."""

    def weights(x):
        low, high = np.full(len(total), -200.0), np.zeros(len(total))
        for _ in range(55):
            middle = (low + high) / 2
            pull = beta * np.exp((a - 1) * middle) + extra * np.exp(-a * middle)
            low, high = np.where(pull > total - total.min() + x, (middle, high), (low, middle))
        return np.exp(low)

    start = beta + extra
    return weights(brentq(lambda x: weights(x).sum() - 1, start / 2, 2 * start * len(total)))


def spm(problem, observation):
    n, kind, total = problem.policy_count, problem.kind, np.zeros(problem.policy_count)
    x, design, d = geometry_of(problem) if kind == "linear" else (None, 0, problem.arms)
    a = {"mab": 0.5, "graph": 1 - 1 / (2 * (1 + np.log(n / independence(problem))))}.get(
        kind, 1 - 1 / (4 * np.log(n))
    )
    beta = {"linear": 8 * d, "contextual": 8 * n}.get(kind, 4 * n) / (1 - a)
    extra = 0 if kind == "mab" else 32 * d / ((1 - a) ** 2 * beta)
    while True:
        q = hybrid_weights(total, a, beta, extra)
        star = min(q.max(), 1 - q.max())
        z = d * star ** (1 - a) / (1 - a)
        if kind == "mab":
            z = np.sum(np.minimum(q, star) ** (1 - a)) / (1 - a)
        if kind == "graph":
            z = np.sum(np.minimum(q, star) ** (2 - a) / (q @ problem.graph)) / (1 - a)
        gamma, advice = 4 * z / beta * (kind == "linear"), problem.advice(observation)
        p = np.bincount(advice, (1 - gamma) * q + gamma * design, problem.arms)
        arm, losses, observation = yield p
        if kind == "linear":
            total += least_squares(x, p, arm, losses)
        else:
            total += weighted(losses, p, graph_of(problem))[advice]
        beta += z / (beta * np.sum(q**a - q) / a)


def from_ridge(rule):
    def transcription(problem, observation):
        def rows(observation):
            if problem.features is None:  # a block of features for each arm
                return np.kron(np.eye(problem.arms), np.append(observation, 1))
            return geometry_of(problem).features / np.sqrt(geometry_of(problem).leverage)

        size = rows(observation).shape[1]
        a, b = np.eye(size), np.zeros(size)
        for t in itertools.count(1):
            x, inverse = rows(observation), np.linalg.inv(a)
            arm, losses, observation = yield rule(t, x @ inverse @ b, x @ inverse @ x.T)
            a, b = a + np.outer(x[arm], x[arm]), b + x[arm] * (0.5 - losses[arm])

    return transcription


@from_ridge
def linucb(t, means, covariance):
    return greedy(means + 1.25 * np.sqrt(covariance.diagonal()))


@from_ridge
def squarecb(t, means, covariance):
    p = 1 / (len(means) + 5 * np.sqrt(len(means) * t) * (means.max() - means))
    return p + (1 - p.sum()) * greedy(means)


@from_ridge
def lints(t, means, covariance):
    draws = np.random.default_rng(t).multivariate_normal(means, covariance / 4, 4000)
    return np.bincount(draws.argmax(axis=1), minlength=len(means)) / 4000


@from_averages
def thompson(t, counts, means):
    draws = np.random.default_rng(t).beta(
        1 + counts * means, 1 + counts * (1 - means), (4000, len(means))
    )
    return np.bincount(draws.argmax(axis=1), minlength=len(means)) / 4000


def gaussian_thompson(rewards, draws=20_000):
    """Each arm's chance given its rewards: the variance is drawn first, and then the mean."""
    unready = np.array([len(each) < 3 for each in rewards])
    if unready.any():
        return unready / unready.sum()
    rng, means = np.random.default_rng(0), []
    for each in rewards:
        squares = len(each) * np.var(each) if np.ptp(each) else 1.0
        variances = squares / rng.chisquare(len(each) - 2, draws)
        means.append(rng.normal(np.mean(each), np.sqrt(variances / len(each))))
    return np.bincount(np.argmax(means, axis=0), minlength=len(rewards)) / draws


def botw_linear(problem, observation, scale):
    (x, design, d), n, horizon = geometry_of(problem), problem.arms, problem.horizon
    risk, least = np.log(horizon * n / 0.05), 0
    confidence, gamma = 2**15 * scale**0.5 * risk, min(0.5, np.sqrt(d * np.log(n / 0.05) / horizon))

    def norms(p):
        return np.diag(x @ np.linalg.inv(x.T @ np.diag(p) @ x) @ x.T)

    def radius(t):
        return np.sqrt(2**15 * scale * risk * d * np.log(horizon) * t)

    while True:
        sums, bonuses, own = np.zeros(n), np.zeros(n), 0
        for t0 in itertools.count(1):
            p = (1 - gamma) * softmax(-gamma / d * (sums - bonuses)) + gamma * design
            arm, losses, _ = yield p
            sums, own = sums + least_squares(x, p, arm, losses), own + losses[arm]
            bonuses += 2 * norms(p) * np.sqrt(np.log(20) / (d * horizon))
            first, second = np.sort(sums)[:2] - own
            if t0 >= least and first <= 5 * radius(t0) and second >= 25 * radius(t0):
                break
        best, gaps, behind = sums.argmin(), (sums - sums.min()) / t0, 0
        others, w = np.arange(n) != best, np.ones(n)
        for _ in range(200):
            w *= norms(w) / (d * np.where(others, gaps, 1e-3 * gaps.max()))
        w *= others * confidence * np.max(norms(w)[others] / gaps[others] ** 2)
        for t in itertools.count(t0 + 1):
            p = w / max(t, w.sum()) / 2
            p[best] = 1 - p.sum()
            arm, losses, _ = yield p
            sharp = np.sqrt(2 * risk / (t * (1 + norms(p))))
            z = sharp * least_squares(x, p, arm, losses)
            plain = (arm == best) * losses[arm] / p[best]
            sums += np.where(others, np.sign(z) * np.log(1 + abs(z) + z * z / 2) / sharp, plain)
            behind += losses[arm] - plain
            ratios = (sums - sums[best])[others] / t / gaps[others]
            if behind >= 20 * radius(t0) or ratios.min() < 0.39 or ratios.max() > 1.81:
                least = 2 * t0
                break
