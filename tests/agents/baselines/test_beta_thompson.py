"""Thompson sampling skips most of its Beta draws, and must play as if it made them all."""

import numpy as np
import pytest
from scipy import stats

from bbw_agents.baselines.stochastic.thompson import logs_of
from bbw_gym import Problem, make_agent

pytestmark = pytest.mark.usefixtures("uncompiled")


def taught(counts, losses, prior=1.0):
    agent = make_agent("thompson", Problem(len(counts), reward_range=(0, 1)), 0, prior=prior)
    agent.algorithm.averages.counts[:], agent.algorithm.averages.losses[:] = counts, losses
    return agent


@pytest.mark.parametrize(
    ("count", "loss", "prior", "limit"),
    [(40, 20, 1, 0.42), (3, 2.5, 1, 0.4), (1, 1, 1, 0.6), (4000, 2000, 1, 0.49), (2, 2, 0.5, 0.7)],
)
def test_the_draws_below_a_limit_have_the_posteriors_law(count, loss, prior, limit):
    algorithm, rng = taught([count, 0], [loss, 0], prior).algorithm, np.random.default_rng(0)
    draws = np.array([algorithm.draw_below(0, limit, logs_of(limit), rng) for _ in range(20_000)])
    points = np.quantile(draws[draws < limit], [0.1, 0.5, 1])
    wanted = stats.beta.cdf(points, prior + loss, prior + count - loss)
    assert [np.mean(draws <= each) for each in points] == pytest.approx(wanted, rel=0.1, abs=0.002)
    assert np.mean(draws < limit) == pytest.approx(wanted[-1], abs=0.008)


@pytest.mark.parametrize("offer", [[0, 1, 2, 3], [1, 2]])
def test_each_arm_is_played_with_its_chance_of_being_best(offer):
    agent = taught([0, 0, 0, 0], [0, 0, 0, 0])
    for counts, losses in [([9, 5, 5, 2], [1, 4, 3, 2]), ([200, 30, 12, 3], [80, 15, 7, 2.5])]:
        agent.algorithm.averages.counts[:], agent.algorithm.averages.losses[:] = counts, losses
        a, b = 1 + np.array(losses), 1 + np.subtract(counts, losses)
        draws = np.random.default_rng(0).beta(a[offer], b[offer], (200_000, len(offer)))
        wanted = np.bincount(np.take(offer, draws.argmin(axis=1)), minlength=4) / len(draws)
        played = [agent.act(None, available=offer) for _ in range(10_000)]
        assert np.bincount(played, minlength=4) / len(played) == pytest.approx(wanted, abs=0.013)
