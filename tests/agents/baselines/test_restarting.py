"""The specialists and their change test, against transcriptions and against their claims."""

import numpy as np
import pytest
from gymnasium.spaces import Box

import specialist_transcriptions as plain
from bbw_agents.baselines.changing.change_test import FALLS_AND_RISES, ChangeTest
from bbw_agents.baselines.changing.restarting import steady, trees
from bbw_gym import Problem, make_agent

BOX = Box(np.array([-1.0, 0.0]), np.array([3.0, 10.0]), dtype=np.float64)
PROBLEMS = {
    "arms": Problem(4, reward_range=None),
    "graph": Problem(4, reward_range=None, graph=np.triu(np.ones((4, 4)))),
    "contexts": Problem(3, reward_range=None, observation_space=BOX),
    "features": Problem(4, reward_range=None, features=[[1, 0], [0, 1], [-1, 0.2], [0.3, -0.8]]),
    "products": Problem(3, reward_range=None, features=[[1], [0], [-2]], observation_space=BOX),
    "wide": Problem(3, reward_range=None, observation_space=Box(-1.0, 3.0, (81,), np.float64)),
}


def alongside(agent, twin, rounds=450):
    """Yield each context, in a world of odd units whose order of arms is twice reversed."""
    problem, rng = agent.problem, np.random.default_rng(0)
    graph = np.eye(problem.arms, dtype=bool) if problem.graph is None else problem.graph
    for t in range(rounds):
        context = rng.uniform(BOX.low, BOX.high)
        if problem.context_size > 2:
            context = rng.uniform(0, 3, 81) * (rng.random(81) < 0.2)
        arm = agent.act(context)
        yield context
        means = np.linspace(0, 1, problem.arms) ** 2 * (-1) ** (t // 150)
        rewards = 50 + 7 * (means + 0.1 * np.roll(means, 1) * context[0] + rng.random(len(means)))
        agent.update(arm, rewards[arm], {"side_rewards": rewards})
        twin.learn(context, arm, np.where(graph[arm], -rewards, np.nan))


@pytest.mark.parametrize("parameters", [{}, {"threshold": 0.5}])
@pytest.mark.parametrize("kind", PROBLEMS)
def test_restarting_plays_and_restarts_as_its_transcription(kind, parameters):
    agent = make_agent("restarting", PROBLEMS[kind], 0, **parameters)
    twin = plain.Restarting(PROBLEMS[kind], **parameters)
    for context in alongside(agent, twin, 190 if kind == "products" else 450):
        assert agent.algorithm.restarts == twin.restarts
        for key, sums in twin.test.sums.items():
            found = agent.algorithm.test.sums[-1 if key == "played" else key]
            assert np.allclose(found, sums, 1e-5, 1e-5)
        tolerance = (
            1e-4 if kind in ("features", "products") else 1e-6
        )  # its free intercept costs digits
        assert np.allclose(agent.probabilities, twin.advise(context), tolerance, 1e-12)
    assert twin.restarts > 0


@pytest.mark.parametrize(("build", "kind"), [(steady, plain.Detrended), (trees, plain.Trees)])
def test_the_other_specialists_play_as_their_transcriptions(build, kind):
    agent, twin = build(PROBLEMS["contexts"], 0), kind(PROBLEMS["contexts"])
    for context in alongside(agent, twin):
        assert np.array_equal(agent.probabilities, twin.advise(context))


def test_the_change_test_fires_as_its_transcription_among_overtaken_rewards():
    test, twin, rng, fired = (
        ChangeTest(3, 2.0, FALLS_AND_RISES),
        plain.ChangeTest(2.0),
        np.random.default_rng(0),
        0,
    )
    for t in range(2000):
        errors = dict(enumerate(rng.standard_t(2, 3) + np.array([0, 0.8, -0.5])))
        played, overtaken = t % 3, int(rng.integers(30)) * (t % 70 == 0)
        test.tick(overtaken)
        found = [test.fires(arm, error, arm == played) for arm, error in errors.items()]
        assert any(found) == twin.fires(errors, played, overtaken), f"round {t}"
        if any(found):
            fired += 1
            test.restart()
            twin.restart()
    assert fired > 20


def steps_of(error):
    """What one error adds to the sum of each shift."""
    test = ChangeTest(1, 5.0, FALLS_AND_RISES)
    test.tick(0)
    test.sums[:] = 10.0  # clear of 0, where the sums are held
    test.fires(0, error, played=False)
    return test.sums[0] - 10.0


@pytest.mark.parametrize(
    ("values", "chances"),
    [
        *(([0, 1], [1 - p, p]) for p in (0.5, 0.2, 0.05, 0.01, 1e-3, 1e-6)),
        *(([-1, 0, 1], [p, 1 - 2 * p, p]) for p in (0.2, 0.01, 1e-5)),
        ([-1, 1, 30], [0.6, 0.399, 0.001]),
    ],
)
def test_the_exponential_of_a_step_has_a_mean_of_at_most_one(values, chances):
    errors = np.array(values) - np.dot(chances, values)
    errors /= np.sqrt(np.dot(chances, errors**2))
    assert np.all(np.dot(chances, np.exp([steps_of(error) for error in errors])) <= 1)


def test_a_step_gains_about_as_much_as_the_log_likelihood_ratio():
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    for i, shift in enumerate(plain.ChangeTest(5).shifts):
        gain = weights @ [steps_of(shift + node)[i] for node in nodes] / weights.sum()
        assert gain == pytest.approx(shift**2 / 2 - shift**4 / 6, rel=0.01)


NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "student": lambda rng, size: rng.standard_t(2.5, size),
    "lognormal": lambda rng, size: rng.lognormal(0, 1.5, size),
    "rare": lambda rng, size: 1.0 * (rng.random(size) < 0.01),
    "nearly sure": lambda rng, size: 1.0 * (rng.random(size) < 0.99),
}


@pytest.mark.parametrize("noise", NOISES)
def test_noise_alone_seldom_causes_a_restart(noise):
    restarts = 0
    for seed in range(10):
        agent = make_agent("restarting", PROBLEMS["arms"], seed)
        for reward in NOISES[noise](np.random.default_rng(seed), 5000).tolist():
            agent.update(agent.act(), reward)
        restarts += agent.algorithm.restarts
    assert restarts <= 2
