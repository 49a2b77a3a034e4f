import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq, minimize_scalar
from scipy.special import expit, softmax

from bbw_agents.blackbox.base_probability import base_probability
from bbw_agents.learners.exponential import ExponentialWeights
from bbw_agents.learners.tsallis import Tsallis
from bbw_gym.compiled.numerics import decay, draw

LOSSES = st.lists(st.floats(-1e4, 1e4), min_size=2, max_size=12).map(np.array)


def test_decay_is_the_exponential():
    for largest, error in [(50, 1e-11), (599, 1e-8)]:
        x = np.linspace(0, largest, 2000)
        assert np.abs(np.array([decay(each) for each in x]) * np.exp(x) - 1).max() < error


def test_a_draw_never_lands_on_an_arm_of_probability_zero():
    assert draw(np.array([0.0, 0.5, 0.0, 0.5, 0.0]), 0.0) == 1
    assert draw(np.array([0.0, 0.5, 0.0, 0.5 - 1e-9, 0.0]), 1 - 1e-16) == 3
    with pytest.raises(FloatingPointError):
        draw(np.full(3, np.nan), 0.5)


@pytest.mark.parametrize("root", [2, 3])
@pytest.mark.parametrize("barrier", [0.0, 0.8, 300.0])
@pytest.mark.parametrize("rate", [1e-3, 0.1, 2.0])
@pytest.mark.parametrize("lead", [-1e4, -3.0, 0.0, 1e-3, 40.0, 1e5])
def test_the_corral_agrees_with_a_general_minimiser(lead, rate, barrier, root):
    def objective(logit):
        q = expit(np.array([-logit, logit]))
        loss = q[1] * lead if lead > 0 else -q[0] * lead  # the same up to a constant, but exact
        return loss - root / rate * np.sum(q ** (1 - 1 / root)) - barrier * np.log(q).sum()

    best = minimize_scalar(objective, bounds=(-30, 30), options={"xatol": 1e-10})
    assert base_probability(lead, rate, barrier, root) == pytest.approx(
        expit(best.x), rel=2e-3, abs=1e-9
    )


@given(st.floats(-1e12, 1e12), st.floats(1e-9, 10), st.floats(0, 1e6), st.sampled_from([2, 3]))
def test_the_corral_converges_on_anything(lead, rate, barrier, root):
    assert 0 < base_probability(abs(lead), rate, barrier, root) <= 0.5 + 1e-12


@given(LOSSES, st.floats(1e-4, 10))
def test_exponential_weights_are_a_softmax(losses, rate):
    learner = ExponentialWeights(len(losses))
    learner.update(losses)
    assert learner.distribution(rate) == pytest.approx(softmax(-rate * losses), rel=1e-7)


@given(LOSSES, st.floats(1e-4, 10), st.floats(0.5, 0.9))
def test_tsallis_weights_agree_with_a_general_root_finder(losses, rate, exponent):
    def weights(x):
        return ((1 - exponent) * rate * (losses - losses.min() + x)) ** (-1 / (1 - exponent))

    learner = Tsallis(len(losses), exponent)
    learner.update(losses)
    expected = weights(brentq(lambda x: weights(x).sum() - 1, 1e-3, 1e9))
    assert learner.distribution(rate) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(("arguments", "k"), [((), 2), ((2 / 3,), 3), ((3 / 4,), 4)])
def test_tsallis_weights_have_a_closed_form_on_two_arms(arguments, k):
    learner = Tsallis(2, *arguments)
    learner.update(k * np.array([0.75, 0.25]) ** (-1 / k))
    assert learner.distribution(1.0) == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize("learner", [ExponentialWeights, Tsallis])
def test_a_learner_leaves_the_candidate_out(learner):
    learner = learner(3)
    learner.restart(1)
    learner.update(np.array([5.0, -1e9, 5.0]))
    assert learner.distribution(0.3).tolist() == [0.5, 0.0, 0.5]
