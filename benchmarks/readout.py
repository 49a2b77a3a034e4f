"""How often readout names a winner, rightly and wrongly, and how long it takes.

Usage: python benchmarks/readout.py

Many tests are simulated side by side, so the intervals come from the functions behind readout.
The first test of each design is also given to readout itself, which must agree.
"""

import time

import numpy as np
import pandas as pd
from scipy.special import ndtr

import bbw_gym
from bbw_gym.evaluation.confidence_sequences import ArmSums, lift_interval, row_terms
from common import print_header, print_row

TESTS, VISITORS, A_DAY, A_LOOK, A_BATCH = 1000, 56_000, 2000, 1000, 100


def revenue(sigma, cap):
    """Log-normal amounts that are capped, as shares of the cap, and their mean."""
    above = np.log(cap) / sigma
    mean = np.exp(sigma**2 / 2) * ndtr(above - sigma) / cap + ndtr(-above)
    return lambda rng, size: np.minimum(rng.lognormal(0, sigma, size) / cap, 1), mean


def simulate(rates, min_share, amounts=(lambda rng, size: np.ones(size), 1.0)):
    """For each look and test: whether the new arm won, or lost, and whether the lift was covered.

    Thompson sampling, with normal posteriors, learns after each batch. Rates double at weekends.
    """
    rng, (draw, mean_amount), rates = np.random.default_rng(0), amounts, np.array(rates)
    sums, floors = np.zeros((6, 2, TESTS)), np.ones((2, TESTS))
    plays, earned, squares = np.full((3, 2, TESTS), [[[2.0]], [[1.0]], [[1.0]]])
    levels, looks, first_test = [], [], []
    for seen in range(A_BATCH, VISITORS + 1, A_BATCH):
        levels.append(2 if (seen - 1) // A_DAY % 7 >= 5 else 1)
        means = earned / plays
        sd = np.sqrt(((squares / plays - means**2) / plays).sum(axis=0))
        new = min_share + (1 - 2 * min_share) * ndtr((means[1] - means[0]) / sd)
        chances = np.array([1 - new, new]).clip(1e-12)
        shown = rng.binomial(A_BATCH, new)
        shown = np.array([A_BATCH - shown, shown])
        buyers = rng.binomial(shown, levels[-1] * rates[:, None])
        cells = np.repeat(np.arange(2 * TESTS), buyers.ravel())
        paid = draw(rng, len(cells))
        total, squared = (np.bincount(cells, x, 2 * TESTS).reshape(2, -1) for x in (paid, paid**2))
        sums += np.array(row_terms(1 / chances, 1.0)) * [shown, shown, total, shown, total, squared]
        floors = np.where(shown > 0, np.minimum(floors, chances), floors)
        plays, earned, squares = plays + shown, earned + total, squares + squared
        for arm in (0, 1):
            own = [*paid[cells == arm * TESTS], *[0.0] * (shown - buyers)[arm, 0]]
            first_test += [(arm, chances[arm, 0], reward) for reward in own]
        if seen % A_LOOK == 0:
            old, new = (ArmSums(np.full(TESTS, seen), floors[a], *sums[:, a]) for a in (0, 1))
            low, high = lift_interval(new, old, 0.05)
            lift = np.mean(levels) * (rates[1] - rates[0]) * mean_amount
            looks.append([low > 0, high < 0, ~((lift < low) | (high < lift))])
    log = pd.DataFrame(first_test, columns=["action", "propensity", "reward"])
    row = bbw_gym.readout(log, control=0).loc[1]
    assert np.allclose([row["lift_low"], row["lift_high"]], [low[0], high[0]], atol=1e-9)
    return np.array(looks).transpose(1, 0, 2)


def main():
    capped = {"sigma 1, capped at 10": revenue(1, 10), "sigma 2, capped at 100": revenue(2, 100)}
    designs = {"conversions": ()} | {f"revenue, {name}": (each,) for name, each in capped.items()}
    measures = "New wins", "Old wins", "Always covered", "Median stop"
    print_header("Rewards", "Rates", "`min_share`", *measures, text_columns=2)
    for name, amounts in designs.items():
        for rates in (0.02, 0.02), (0.02, 0.03):
            for min_share in (0.2,) if amounts else (0.5, 0.2, 0.05, 0):
                wins, losses, covers = simulate(rates, min_share, *amounts)
                stops = np.where(wins.any(axis=0), (wins.argmax(axis=0) + 1) * A_LOOK, np.inf)
                shares = wins.any(axis=0), losses.any(axis=0), covers.all(axis=0)
                print_row(
                    name,
                    f"{rates[0]:.0%} and {rates[1]:.0%}",
                    min_share,
                    *(f"{share.mean():.1%}" for share in shares),
                    f"{stop:,.0f}" if np.isfinite(stop := np.median(stops)) else "-",
                )
    rng, seconds = np.random.default_rng(0), []
    log = pd.DataFrame({"action": rng.integers(2, size=10**6), "propensity": 0.5})
    log["reward"] = (rng.random(10**6) < 0.02) * 1.0
    for call in bbw_gym.readout, bbw_gym.evaluate:
        call(log[:1000], 0)
        start = time.process_time()
        call(log, 0)
        seconds.append(time.process_time() - start)
    print(
        f"\nA readout of 1,000,000 rows takes {seconds[0]:.2f} s of processor time, and `evaluate` "
        f"takes {seconds[1]:.2f} s for one arm."
    )


if __name__ == "__main__":
    main()
