"""A conversion test in which successes are settled as they come, and silence expires.

Ages count visitors. ``regret`` has arms of 2% and 3%, and a window as long as the test, so no
failure is ever reported. In ``new_arm`` an arm of 1% joins them, and the window is 3,000 visitors.

Run: python benchmarks/late_outcomes.py [regret] [new_arm]
"""

import functools
import heapq

import numpy as np
from joblib import Parallel, delayed

import bbw_gym
from bbw_gym.agent import propensities
from common import print_header, print_row, run_parts

RATES, VISITORS, SEEDS = (0.02, 0.03, 0.01), 56_000, 100
EARLY = 15_000  # visitors, after whom the regret is also reported
JOINS, WINDOW, NEW_ARM_SEEDS = 6000, 3000, 20
AGENTS = ("bobw", "thompson")
DELAYS = {  # of a success, in visitors
    "gamma, mean 300": lambda rng, n: rng.gamma(2, 150, n),
    "half at once, half up to 2,500": lambda rng, n: (
        rng.integers(2, size=n) * rng.uniform(0, 2500, n)
    ),
    "always 1,000": lambda rng, n: np.full(n, 1000),
}


def serve(name, delay, seed, visitors, window, joins=None):
    """The arm that each visitor saw. With no ``delay``, every outcome is reported at once."""
    propensities.EXTRA_DRAWS = 0  # they give only the tickets' probabilities, and take long
    rng = np.random.default_rng([seed, 1])
    agent = bbw_gym.make_agent(name, bbw_gym.Problem(2), seed)
    draws, shown, coming = rng.random(visitors), np.zeros(visitors, int), []
    if delay is None:
        for visitor in range(visitors):
            shown[visitor] = arm = agent.act()
            agent.update(arm, float(draws[visitor] < RATES[arm]))
        return shown
    delays = DELAYS[delay](rng, visitors)
    agent.expire(older_than=0, reward=0.0)  # which says what silence is worth
    for visitor in range(visitors):
        if visitor == joins:
            agent.add_arm()
        id, shown[visitor], _ = agent.decide()
        converts = draws[visitor] < RATES[shown[visitor]]
        wait = delays[visitor] if converts else window
        heapq.heappush(coming, (visitor + wait, id, float(converts)))
        while coming and coming[0][0] <= visitor:
            agent.settle(*heapq.heappop(coming)[1:])
    return shown


def runs(name, delay, seeds, **keywords):
    one = functools.partial(serve, name, delay, **keywords)
    return np.array(Parallel(-1)(delayed(one)(seed) for seed in range(seeds)))


def regret():
    measures = "regret", "ratio", "worst seed"
    columns = (f"{each} at {n:,}" for n in (EARLY, VISITORS) for each in measures)
    print_header("agent", "delay of a success", *columns, text_columns=2)
    for name in AGENTS:
        at_once = {}
        for delay in (None, *DELAYS):
            shown, cells = runs(name, delay, SEEDS, visitors=VISITORS, window=VISITORS), []
            for visitors in EARLY, VISITORS:
                lost = 0.01 * (shown[:, :visitors] == 0).sum(axis=1)
                mean = f"{lost.mean():.1f} ± {lost.std(ddof=1) / SEEDS**0.5:.1f}"
                ratio = lost.mean() / at_once.setdefault(visitors, lost.mean())
                cells += [mean, f"{ratio:.2f}", f"{lost.max():.0f}"]
            print_row(f"`{name}`", delay or "none, and failures are reported too", *cells)


def new_arm():
    print_header("agent", "delay of a success", "mean share", "largest share", text_columns=2)
    for name in AGENTS:
        for delay in DELAYS:
            shown = runs(
                name, delay, NEW_ARM_SEEDS, visitors=JOINS + WINDOW, window=WINDOW, joins=JOINS
            )
            shares = (shown[:, JOINS:] == 2).mean(axis=1)
            print_row(f"`{name}`", delay, f"{shares.mean():.0%}", f"{shares.max():.0%}")


if __name__ == "__main__":
    run_parts(regret, new_arm)
