"""Intervals, differences and exponents, from tables with a row for each run."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bbw_gym.support.arrays import Matrix, Vector

CONFIDENCE = 0.95
RESAMPLES = 1000


def mean_with_interval(table: pd.DataFrame, keys: list[str], column: str) -> pd.DataFrame:
    """Per group: the number of seeds, the mean, and Student's 95% interval (none for one seed)."""
    groups = table.groupby(keys, sort=False)[column]
    result = pd.DataFrame({"seeds": groups.count(), "mean": groups.mean()})
    return _with_interval(result, groups.sem()).reset_index()


def median_with_quantiles(
    table: pd.DataFrame, keys: list[str], column: str, quantiles: tuple[float, float]
) -> pd.DataFrame:
    """Per group: the number of seeds, the mean, the median, and two quantiles as low and high."""
    groups = table.groupby(keys, sort=False)[column]
    result = pd.DataFrame({"seeds": groups.count(), "mean": groups.mean()})
    low, high = (groups.quantile(share) for share in quantiles)
    return result.assign(median=groups.median(), low=low, high=high).reset_index()


def paired_differences(runs: pd.DataFrame) -> pd.DataFrame:
    """Each row of agents x seeds minus each later row, over the seeds that both have.

    It takes one agent at a time, so that no table has a row for each pair and seed.
    """
    values, (first, second) = runs.to_numpy(float), np.triu_indices(len(runs), 1)
    moments = [np.zeros((3, 0))]
    with np.errstate(invalid="ignore", divide="ignore"):  # fewer than two seeds give NaN
        for row in range(len(values) - 1):
            gaps = values[row] - values[row + 1 :]
            count = np.isfinite(gaps).sum(axis=1)
            mean = np.nansum(gaps, axis=1) / count
            squares = np.nansum((gaps - mean[:, np.newaxis]) ** 2, axis=1)
            moments.append(np.array([count, mean, np.sqrt(squares / (count - 1) / count)]))
    seeds, means, errors = np.hstack(moments)
    pairs = {"agent": runs.index[first], "versus": runs.index[second]}
    table = pd.DataFrame({**pairs, "seeds": seeds.astype(int), "mean": means})
    return _with_interval(table, errors).query("seeds > 0")


def _with_interval(table: pd.DataFrame, standard_error: Any) -> pd.DataFrame:
    counts, places = np.unique(table["seeds"], return_inverse=True)  # the quantile is slow
    margin = stdtrit(counts - 1, (1 + CONFIDENCE) / 2)[places] * standard_error
    return table.assign(low=table["mean"] - margin, high=table["mean"] + margin)


def fitted_exponent(x: Vector, runs: Matrix) -> tuple[float, float, float]:
    """The slope of ln(mean) on ln(x), and its 95% bootstrap interval. ``runs`` is seeds x values.

    Points whose x or mean is not positive are left out; with fewer than two left, all is NaN.

    >>> round(fitted_exponent(np.array([1.0, 4.0, 16.0]), np.array([[3.0, 6.0, 12.0]]))[0], 6)
    0.5
    """
    usable = (x > 0) & (runs.mean(axis=0) > 0) if len(runs) else np.zeros(len(x), bool)
    if usable.sum() < 2:
        return np.nan, np.nan, np.nan
    x, runs = np.log(x[usable]), runs[:, usable]
    slope = float(np.polyfit(x, np.log(runs.mean(axis=0)), 1)[0])
    shares = np.full(len(runs), 1 / len(runs))
    means = np.random.default_rng(0).multinomial(len(runs), shares, RESAMPLES) @ runs / len(runs)
    if len(runs) < 2 or means.min() <= 0:
        return slope, np.nan, np.nan
    tail = (1 - CONFIDENCE) / 2
    low, high = np.quantile(np.polyfit(x, np.log(means.T), 1)[0], [tail, 1 - tail])
    return slope, float(low), float(high)
