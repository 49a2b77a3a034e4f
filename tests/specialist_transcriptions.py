"""The specialists once more, in plain numpy, sharing nothing with the library but the constants.

Losses are the rewards negated, by arm, and NaN where unseen.
"""

import numpy as np
from scipy.special import rel_entr

from bbw_agents.constants import CONSTANTS
from blackbox_transcriptions import Structure

RIDGE = 1.0


def tails(x):
    weights = np.exp(-x) / np.sqrt(1 + CONSTANTS.taper * x)
    return weights / weights.sum()


def deviation(squares, count, span):
    """A standard deviation, after two imagined rounds of the most noise that the span allows."""
    return np.sqrt((squares + 2 * (span / 2) ** 2) / (count + 2))


class Scale:
    def __init__(self):
        self.seen, self.squares, self.rounds, self.shrinkage = np.zeros(0), [], [], 1
        self.level, self.span, self.noise, self.varies = 0, 1, 1, False

    def guess(self, losses):
        return self.level if self.squares or np.isnan(losses).all() else np.nanmean(losses)

    def observe(self, losses, overtaken):
        losses, self.shrinkage = losses[~np.isnan(losses)], 1
        if not len(losses):
            return
        if not self.squares:
            self.level = self.origin = losses[0]
        self.seen = np.append(self.seen, losses)
        self.squares.append(np.mean((losses - self.level) ** 2))
        self.level += (losses.mean() - self.level) / min(len(self.squares), 100 + overtaken)
        self.rounds.append(losses)
        t = len(self.rounds)
        if t in (32, 64, 128, 256, 512, 1024):
            recent = np.concatenate(self.rounds[t // 2 :])
            if 0 < np.ptp(recent) < np.ptp(self.seen) / 8:
                self.shrinkage, self.seen = np.ptp(recent) / np.ptp(self.seen), recent
                self.level = self.origin = np.clip(self.level, recent.min(), recent.max())
                self.squares = [np.ptp(recent) ** 2 / 4] * t
        self.varies = np.ptp(self.seen) > 1e-100
        if self.varies:
            self.span = np.ptp(self.seen)
            own = 2 * deviation(sum(self.squares), len(self.squares), self.span)
            self.noise = min(self.span, own)


class Limits:
    def __init__(self, arms):
        self.seen, self.latest, self.means = [], {}, {}
        self.counts, self.unspent = np.zeros(arms), np.zeros(arms)

    def usual(self):
        ranked = np.sort(self.seen)
        rank = min(5, len(ranked) // 8)
        low, high = ranked[rank], ranked[-1 - rank]
        if low == high and len(others := ranked[ranked != low]):
            return sorted([low, min(others[::-1], key=lambda other: abs(other - low))])
        return low, high

    def gap(self, arm, low):
        return max(0, self.means[arm] - max(low, min(self.means.values())))

    def observe(self, losses):
        """Return the limited losses and the credits."""
        limited, credits, arms = losses.copy(), np.zeros(len(losses)), np.isfinite(losses)
        before = np.ptp(self.usual()) if len(self.seen) >= 48 else 0
        self.seen += list(losses[arms])
        self.widened = before > 0 and np.ptp(self.usual()) > 4 * before
        for arm in np.flatnonzero(arms):
            loss = losses[arm]
            own = self.latest.get(arm, loss if len(self.seen) <= 256 else self.usual()[0])
            low, high = min(own, self.usual()[0]), max(own, self.usual()[1])
            self.means[arm] = np.clip(self.means.get(arm, high), low, high)
            if max(loss - high, low - loss) > high - low:
                limited[arm] = np.clip(loss, low, high)
                credits[arm] = min(limited[arm] - loss, 10 * (high - low) + 50 * self.gap(arm, low))
            if limited[arm] == loss or arm not in self.latest:
                self.latest[arm] = limited[arm]
            self.counts[arm] += 1
            self.means[arm] += (limited[arm] - self.means[arm]) / min(100, self.counts[arm])
        return limited, np.maximum(0, credits)

    def excused(self, limited, credits):
        self.unspent += 3 * credits
        spent = np.zeros(len(limited))
        for arm in np.flatnonzero(np.isfinite(limited)):
            spent[arm] = min(self.unspent[arm], self.gap(arm, self.usual()[0]))
        self.unspent -= spent
        return limited - spent


class ChangeTest:
    def __init__(self, threshold, rises=True):
        self.shifts = np.array([-0.08, -0.25, -0.75] + rises * [0.08, 0.25, 0.75])
        self.threshold, self.disorder = threshold, 0
        self.restart()

    def restart(self):
        self.sums, self.t = {}, 0

    def fires(self, errors, played, overtaken):
        """Take one round's errors, as a dict by arm."""
        self.t, self.disorder = self.t + 1, max(overtaken, self.disorder - 1 / 10)
        errors, s = {**errors, "played": errors[played]}, self.shifts
        for key, error in errors.items():
            z = np.clip(s * error, -3, 3)
            self.sums[key] = np.maximum(0, self.sums.get(key, 0) + z - z**2 / 6 - s**2 / 3)
        bar = self.threshold + np.log(self.t) + 2 * self.disorder
        return any((self.sums[key] > bar).any() for key in errors)


class OnArms:
    def __init__(self, problem, scale):
        self.scale, self.losses = scale, [np.zeros(0)] * problem.arms
        self.top = problem.reward_range[1]

    def advise(self, context):
        low = self.scale.seen.min() if len(self.scale.seen) else 0
        known = [(losses - low) / self.scale.span for losses in self.losses]
        means = np.array(
            [(np.clip(each.sum(), 0, len(each)) + 1) / (len(each) + 2) for each in known]
        )
        kl = rel_entr(means, means.min()) + rel_entr(1 - means, 1 - means.min())
        most, x = max(known, key=len), np.zeros(len(known))
        wary = len(most) >= 30 and most.var() < 1 / 8 and -low < self.top
        for arm, losses in enumerate(known):
            n, (raw, variance) = (
                len(losses),
                (np.clip(losses.mean(), 0, 1), losses.var()) if len(losses) else (0, 0),
            )
            share = (n * variance + 2 / 4) / (n * raw * (1 - raw) + 2 / 4)
            x[arm] = CONSTANTS.sharpness * (n + 5) * kl[arm] / share
            if wary and len(set(losses)) <= 1:
                x[arm] = min(x[arm], n / 10)
        return tails(x)

    def learn(self, context, arm, loss):
        past, n = self.losses[arm], len(self.losses[arm])
        self.losses[arm] = np.append(past, loss)
        if n == 0:
            return 0
        unit = max(deviation(n * past.var(), n, self.scale.span), self.scale.noise / 2)
        return (past.mean() - loss) / unit / (1 + (30 / n) ** 2)


class Linear:
    """A subclass has ``posterior``, for noise of variance 1, and ``record``."""

    def __init__(self, scale):
        self.scale, self.errors, self.tried = scale, np.zeros(0), set()

    def deviation(self):
        if not self.scale.varies:
            return 1 / 2
        return deviation(
            self.errors @ self.errors, len(self.errors) - len(self.tried), self.scale.span
        )

    def learn(self, context, arm, loss):
        (means, covariance), unit = self.posterior(context), self.deviation()
        reward = self.scale.origin - loss
        self.errors = np.append(
            self.errors, (reward - means[arm]) / np.sqrt(1 + covariance[arm, arm])
        )
        self.record(context, arm, reward)
        if isinstance(self, OnContexts | OnWideContexts):  # each arm has an intercept to fit
            self.tried.add(arm)
        return self.errors[-1] / unit


class OnFeatures(Linear):
    """LinTS in closed form, as a Gaussian process over the arms, which needs no basis."""

    def __init__(self, problem, scale):
        super().__init__(scale)
        s = Structure(problem)
        self.prior = ((s.kernel(s.design) - 1) / RIDGE + 1000**2) / s.dimension
        self.counts, self.sums = np.zeros(s.k), np.zeros(s.k)

    def record(self, context, arm, reward):
        self.counts[arm] += 1
        self.sums[arm] += reward

    def posterior(self, context):
        system = np.eye(len(self.counts)) + self.prior * self.counts
        covariance = np.linalg.solve(system, self.prior)
        return covariance @ self.sums, covariance

    def advise(self, context):
        means, covariance = self.posterior(context)
        best = means.argmax()
        contrasts = np.eye(len(means)) - np.eye(len(means))[best]
        variances = (contrasts @ covariance * contrasts).sum(axis=1)
        variances *= (CONSTANTS.spread * 2 * self.deviation()) ** 2
        return tails((means[best] - means) ** 2 / (2 * np.maximum(variances, 1e-300)))


class Feature:
    """One feature's origin and unit, in a bounded box."""

    def __init__(self, low, high):
        self.origin, self.unit, self.levels = low, high - low, {low, high}
        self.ties, self.others, self.due, self.sample = 0, 0, 0, []

    def read(self, value):
        return np.clip((value - self.origin) / self.unit, -1.2, 1.2)

    def moves(self, value):
        surprise = bool(self.levels) and value not in self.levels
        if surprise:
            self.levels = None
            if self.ties + self.others == 0:
                self.origin, self.unit = value, np.inf
        if value == self.origin:
            self.ties += 1
            return False
        self.others += 1
        if self.others < self.due and not surprise:
            return False
        self.sample.append(value)
        self.due, n = self.others + 1 + self.others // 32, len(self.sample)
        return not self.levels and (surprise or n < 8 or n % 8 == 0) and self.review()

    def review(self):
        values = np.array([self.origin, *self.sample[-64:]])
        median = np.quantile(values, 0.5, method="lower")
        centre = self.origin if self.ties >= (self.ties + self.others) / 4 else median
        distances = abs(np.setdiff1d(values, centre) - centre)
        if not len(distances):
            return False
        tame = values[abs(values - centre) <= 4 * np.quantile(distances, 0.85, method="lower")]
        unit = np.ptp(np.append(tame, centre))
        small, large = (1.5, 1.5) if len(self.sample) <= 32 else (2.5, 10)
        shift = abs(centre - self.origin)
        if unit / small <= self.unit <= unit * large and shift <= unit * small / 2:
            return False
        self.origin, self.unit, self.ties = centre, unit, 1 if shift else self.ties
        return True


class OnContexts(Linear):
    """LinUCB with a model for each arm. The features' scales outlive a restart."""

    alpha = CONSTANTS.context_width

    def __init__(self, problem, scale, before=None):
        super().__init__(scale)
        box = problem.observation_space
        self.columns = before.columns if before else list(map(Feature, box.low, box.high))
        prior = np.diag([RIDGE] * len(box.low) + [1000**-2])
        self.grams = np.array([prior] * problem.arms)
        self.sums = np.zeros(self.grams.shape[:2])

    def features(self, context):
        return np.array([*map(Feature.read, self.columns, context), 1])

    def learn(self, context, arm, loss):
        for j in np.flatnonzero(list(map(Feature.moves, self.columns, context))):
            self.grams[:, j] = self.grams[:, :, j] = self.sums[:, j] = 0
            self.grams[:, j, j] = RIDGE
        return super().learn(context, arm, loss)

    def record(self, context, arm, reward):
        x = self.features(context)
        self.grams[arm] += np.outer(x, x)
        self.sums[arm] += reward * x

    def posterior(self, context):
        x = self.features(context)
        gains = np.linalg.inv(self.grams) @ x
        return (gains * self.sums).sum(axis=1), np.diag(gains @ x)

    def advise(self, context):
        means, covariance = self.posterior(context)
        scores = means + self.alpha * 2 * self.deviation() * np.sqrt(covariance.diagonal())
        best = scores >= scores.max() - 2e-12 * self.deviation()
        return best / best.sum()


class OnProducts(Linear):
    """LinUCB on the products of the arms' and the context's features, as a Gaussian process."""

    alpha, advise = CONSTANTS.context_width, OnContexts.advise

    def __init__(self, problem, scale, before=None):
        super().__init__(scale)
        box, s = problem.observation_space, Structure(problem)
        self.columns = before.columns if before else list(map(Feature, box.low, box.high))
        self.likeness = s.kernel(s.design) / RIDGE / s.dimension
        self.prior = OnFeatures(problem, scale).prior
        self.arms, self.contexts, self.rewards = [], np.zeros((0, len(box.low))), []

    def features(self, context):
        return np.array(list(map(Feature.read, self.columns, context)))

    def learn(self, context, arm, loss):
        self.contexts[:, list(map(Feature.moves, self.columns, context))] = 0
        return super().learn(context, arm, loss)

    def record(self, context, arm, reward):
        self.contexts = np.vstack([self.contexts, self.features(context)])
        self.arms.append(arm)
        self.rewards.append(reward)

    def posterior(self, context):
        k = len(self.prior)
        pairs = np.ix_(*[[*range(k), *self.arms]] * 2)
        x = np.vstack([np.tile(self.features(context), (k, 1)), self.contexts])
        kernel = self.prior[pairs] + self.likeness[pairs] * (x @ x.T)
        gains = np.linalg.solve(kernel[k:, k:] + np.eye(len(self.arms)), kernel[k:, :k]).T
        return gains @ self.rewards, kernel[:k, :k] - gains @ kernel[k:, :k]


class OnWideContexts(Linear):
    """A Kalman filter for each arm, whose covariance is cut to its diagonal after each step."""

    alpha, advise, features = CONSTANTS.context_width, OnContexts.advise, OnContexts.features

    def __init__(self, problem, scale, before=None):
        super().__init__(scale)
        box = problem.observation_space
        self.columns = before.columns if before else list(map(Feature, box.low, box.high))
        self.begin(problem.arms, [1 / RIDGE] * len(box.low))

    def begin(self, arms, prior):
        self.variances = np.tile([*prior, 1000.0**2], (arms, 1))
        self.weights = np.zeros(self.variances.shape)

    def learn(self, context, arm, loss):
        moved = np.flatnonzero(list(map(Feature.moves, self.columns, context)))
        self.weights[:, moved], self.variances[:, moved] = 0, 1 / RIDGE
        return super().learn(context, arm, loss)

    def record(self, context, arm, reward):
        x = self.features(context)
        gain = self.variances[arm] * x / (max(1, x @ x / 3) + self.variances[arm] @ x**2)
        self.weights[arm] += gain * (reward - self.weights[arm] @ x)
        self.variances[arm] *= 1 - gain * x

    def posterior(self, context):
        x = self.features(context)
        return self.weights @ x, np.diag(self.variances @ x**2) / max(1, x @ x / 3)


class OnTrees(OnWideContexts):
    """The same filter on the nodes of 24 trees, each of which asks six questions."""

    alpha = CONSTANTS.tree_width

    def __init__(self, problem, scale, before=None):
        Linear.__init__(self, scale)
        self.seen, self.last, self.questions = (
            (before.seen, before.last, before.questions) if before else (0, None, [])
        )
        self.begin(problem.arms, [1 / RIDGE] * 24 * 128)

    def features(self, context):
        nodes = np.zeros((24, 128))
        answers = "".join(str(int(context[j] > limit)) for j, limit in self.questions)
        for end in range(2, len(answers) + 1, 2):
            tree = (end - 1) // 6
            nodes[tree, int("1" + answers[6 * tree : end], 2)] = 1
        return np.append(nodes, 1)

    def learn(self, context, arm, loss):
        self.seen, n = self.seen + 1, len(self.questions)
        self.last = context if self.last is None else self.last
        differing = np.flatnonzero(context != self.last)
        if len(differing) and n < 144 and self.seen > n + n**2 / 128:
            j = differing[int(np.random.default_rng(0).random(144)[n] * len(differing))]
            self.questions.append((j, (context[j] + self.last[j]) / 2))
            self.last = context
        return Linear.learn(self, context, arm, loss)


class OnFreshArms(Linear):
    """LinUCB with one model, fitted to the rounds since a feature's scale last moved."""

    alpha, advise = CONSTANTS.round_features_width, OnContexts.advise

    def __init__(self, problem, scale, before=None):
        super().__init__(scale)
        self.size, box = problem.arm_features, problem.observation_space
        bounds = box.low[: self.size], box.high[: self.size]
        self.columns = before.columns if before else list(map(Feature, *bounds))
        self.played, self.rewards = [], []

    def features(self, context):
        origin, unit = np.array([(each.origin, each.unit) for each in self.columns]).T
        scaled = (context.reshape(-1, self.size) - origin) / unit
        return np.column_stack([scaled, np.ones(len(scaled))])

    def rescale(self, context):
        rows = context.reshape(-1, self.size)
        if np.any([list(map(Feature.moves, self.columns, row)) for row in rows]):
            self.played, self.rewards = [], []

    def learn(self, context, arm, loss):
        self.rescale(context)
        return super().learn(context, arm, loss)

    def record(self, context, arm, reward):
        self.played.append(self.features(context)[arm])
        self.rewards.append(reward)

    def posterior(self, context):
        x, played = self.features(context), np.reshape(self.played, (-1, self.size + 1))
        gram = np.diag([RIDGE] * self.size + [1000**-2]) + played.T @ played
        gains = np.linalg.solve(gram, x.T).T
        return gains @ played.T @ self.rewards, gains @ x.T


class Specialist:
    def __init__(self, problem):
        self.problem, self.scale, self.limits = problem, Scale(), Limits(problem.arms)
        self.forecaster = None
        self.forget()

    def kind(self):
        size, has_features = self.problem.context_size, self.problem.features is not None
        if self.problem.arm_features:
            return OnFreshArms
        if has_features:
            return OnProducts if size else OnFeatures
        return OnWideContexts if size > 80 else OnContexts if size else OnArms

    def forget(self):
        kind = self.kind()
        before = [] if kind in (OnArms, OnFeatures) else [self.forecaster]
        self.forecaster = kind(self.problem, self.scale, *before)

    def advise(self, context):
        return self.forecaster.advise(context)

    def teach(self, context, losses):
        seen = np.flatnonzero(~np.isnan(losses))
        return {arm: self.forecaster.learn(context, arm, losses[arm]) for arm in seen}


class Restarting(Specialist):
    def __init__(self, problem, threshold=CONSTANTS.threshold):
        super().__init__(problem)
        rises = self.kind() in (OnArms, OnFeatures, OnFreshArms)
        self.test, self.restarts = ChangeTest(threshold, rises), 0
        self.untested, self.counts = 0 if rises else 5, np.zeros(problem.arms)

    def learn(self, context, arm, losses, overtaken=0):
        losses, credits = self.limits.observe(losses)
        self.scale.observe(losses, overtaken)
        errors = self.teach(context, losses - credits)
        self.counts[list(errors)] += 1
        errors = {
            each: error * (self.counts[each] > self.untested) for each, error in errors.items()
        }
        changed = self.test.fires(errors, arm, overtaken)
        if changed or self.scale.shrinkage < 1 or self.limits.widened:
            self.restarts += 1
            self.counts[:] = 0
            self.forget()
            self.test.restart()


class Trees(Restarting):
    def kind(self):
        return OnTrees


class Detrended(Specialist):
    def learn(self, context, arm, losses, overtaken=0):
        losses, credits = self.limits.observe(losses)
        level = self.scale.guess(losses)
        self.scale.observe(losses, overtaken)
        self.teach(context, losses - credits - level + self.scale.origin)
        if self.scale.shrinkage < 1 or self.limits.widened:
            self.forget()
