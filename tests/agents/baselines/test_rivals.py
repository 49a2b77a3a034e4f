import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mdp_transcriptions
import robust_transcriptions as robust
import set_transcriptions
import transcriptions as plain
from bbw_agents.evidence.published import published
from bbw_agents.evidence.reproduce import reproduce
from bbw_agents.learners.hybrid_tsallis import HybridTsallis
from bbw_gym import make_agent
from bbw_gym.agent import agent_specs
from helpers import SMALL, small, steps

# Two clear arms, and a reversal: small scales then take SAO and botw-linear through every phase.
REVERSAL = {"gap": 0.9, "horizon": 1500, "schedule": "switch", "schedule_options": {"share": 0.4}}
EAGER = {"alpha": 0.2, "beta": 0.01, "rate": 0.5}  # so that the gap term binds within the run

CASES = [
    ("epsilon-greedy", "mab", plain.epsilon_greedy, {}, {}),
    ("epsilon-greedy", "mab", plain.epsilon_greedy, {"epsilon": 0.1}, {}),
    ("ucb1", "mab", plain.ucb, {}, {}),
    ("ucb-n", "graph", plain.ucb, {"alpha": 2}, {}),
    ("kl-ucb", "mab", plain.kl_ucb, {}, {}),
    ("kl-ucb", "mab", plain.kl_ucb, {}, {"noise": "bernoulli"}),
    ("exp3", "mab", plain.exp3, {}, {}),
    ("exp3-g", "graph", plain.exp3, {}, {}),
    ("exp2", "linear", plain.exp2, {}, {}),
    ("exp4", "contextual", plain.exp4, {}, {}),
    ("tsallis-inf", "mab", plain.tsallis_inf, {}, {}),
    ("tsallis-inf", "mab", plain.tsallis_inf, {"estimator": "iw"}, {}),
    ("exp3++", "mab", plain.exp3_plus_plus, EAGER, {}),
    ("exp3-g++", "graph", plain.exp3_plus_plus, EAGER, {}),
    ("sao", "mab", plain.sao, {"scale": 0.02}, {**REVERSAL, "arms": 2}),
    ("adaptive-exp3-g", "graph", plain.adaptive_exp3_g, {"scale": 0.9}, {}),
    (
        "adaptive-exp3-g",
        "graph",
        plain.adaptive_exp3_g_on_a_revealing_arm,
        {"scale": 0.9},
        {"graph": "revealing-action"},
    ),
    *(("spm", kind, plain.spm, {}, {"horizon": 60}) for kind in SMALL),
    *(("linucb", kind, plain.linucb, {}, {}) for kind in ("linear", "contextual")),
    *(("squarecb", kind, plain.squarecb, {}, {}) for kind in ("linear", "contextual")),
    ("oful", "linear", robust.oful, {}, {}),
    ("cw-oful", "linear", robust.cw_oful, {}, {}),
    ("barbar", "mab", robust.barbar, {"scale": 0.0005}, {"gap": 0.8}),
    ("sw-ucb", "mab", robust.sw_ucb, {"xi": 0.5, "changes": 2}, {}),
    ("d-ucb", "mab", robust.d_ucb, {"xi": 0.5, "changes": 2}, {}),
    ("exp3.s", "mab", robust.exp3_s, {"changes": 2}, {}),
    (
        "botw-linear",
        "linear",
        plain.botw_linear,
        {"scale": 1e-10},
        {**REVERSAL, "arms": 3, "dim": 2},
    ),
]
SAMPLED = [
    ("thompson", "mab", plain.thompson),
    ("thompson-n", "graph", plain.thompson),
    ("lints", "linear", plain.lints),
    ("lints", "contextual", plain.lints),
]


def alongside(env, agent, transcription, **parameters):
    """Play an episode, and yield the observation and the transcription's probabilities for it."""
    observation, _ = env.reset(seed=0)
    twin = transcription(agent.problem, observation, **parameters)
    expected, truncated = next(twin), False
    while not truncated:
        arm = agent.act(observation)
        yield observation, expected
        observation, reward, _, truncated, info = env.step(arm)
        agent.update(arm, reward, info)
        seen = info.get("side_mask", np.arange(len(expected)) == arm)
        losses = np.where(seen, 1 - info.get("side_rewards", reward), np.nan)
        expected = twin.send((arm, losses, observation))


@pytest.mark.parametrize(("name", "kind", "transcription", "parameters", "world"), CASES)
def test_probabilities_match_a_plain_transcription(name, kind, transcription, parameters, world):
    env = small(kind, **{"noise": "beta", **world})
    agent = make_agent(name, env, seed=0, **parameters)
    for _, expected in alongside(env, agent, transcription, **parameters):
        assert agent.probabilities == pytest.approx(expected, rel=1e-5, abs=1e-12)
    if name == "sao":
        assert agent.algorithm.fallen_back
        assert not agent.algorithm.active.all()
    if name == "botw-linear":
        assert agent.algorithm.epoch >= 3


@pytest.mark.parametrize(("name", "kind", "transcription"), SAMPLED)
def test_samplers_play_with_the_posteriors_frequencies(name, kind, transcription):
    env = small(kind, 12, noise="beta", gap=0.1)
    agent = make_agent(name, env, seed=0)
    for t, (observation, expected) in enumerate(alongside(env, agent, transcription)):
        if t == 11:
            arms = [agent.act(observation) for _ in range(4000)]
            assert np.bincount(arms, minlength=len(expected)) / 4000 == pytest.approx(
                expected, abs=0.04
            )
            assert agent.probabilities is None
            return
    pytest.fail("the episode ended early")


def test_every_rival_has_a_transcription():
    covered = {case[0] for case in CASES + SAMPLED} | set(set_transcriptions.TRANSCRIBED)
    covered |= set(mdp_transcriptions.TRANSCRIBED)
    elsewhere = {"bobw", "bobw-paper", "restarting", "ftpl"}
    assert set(agent_specs()) - covered == {*elsewhere, "uniform"}


@given(
    losses=st.lists(st.floats(0, 1e7), min_size=2, max_size=30).map(np.array),
    exponent=st.floats(0.5, 0.98),
    beta=st.floats(1, 1e4),
    extra=st.sampled_from([0.0, 1.0, 100.0]),
)
def test_the_hybrid_solver_finds_the_root_from_afar(losses, exponent, beta, extra):
    extra = extra if exponent == 0.5 else max(extra, 1.0)
    learner = HybridTsallis(len(losses), exponent, extra)
    for step in (losses, losses[::-1] - losses):
        learner.update(step)
        expected = plain.hybrid_weights(learner.losses, exponent, beta, extra)
        assert learner.distribution(1 / beta) == pytest.approx(expected, rel=1e-6)


def states(env, name, read, **parameters):
    """The successive distinct values that part of an algorithm's state takes in an episode."""
    agent, seen = make_agent(name, env, seed=0, **parameters), []
    for _ in steps(env, agent):
        if [state := read(agent.algorithm)] != seen[-1:]:
            seen.append(state)
    return seen


def test_sao_deactivates_in_an_easy_world_and_falls_back_in_a_hostile_one():
    def read(sao):
        return sao.active.tolist(), sao.fallen_back

    world = {"id": "BBW-MAB-v0", "horizon": 40_000}
    easy = gym.make(**world, means=[0.9, 0.1])
    hostile = gym.make(
        **world, means=[0.1, 0.9], schedule="switch", schedule_options={"share": 0.2}
    )
    calm = [([True, True], False), ([True, False], False)]
    assert states(easy, "sao", read, scale=0.2) == calm
    assert states(hostile, "sao", read, scale=0.2) == [*calm, ([True, False], True)]
    assert states(gym.make(**world, means=[0.6, 0.4]), "sao", read) == calm[:1]


def test_botw_linear_exploits_an_easy_world_and_starts_afresh_in_a_hostile_one():
    def read(botw):
        return botw.favourite

    world = {
        "id": "BBW-Linear-v0",
        "features": [[0.0], [0.1], [1.0]],
        "theta": [0.9],
        "horizon": 60_000,
    }
    hostile = gym.make(
        **{**world, "features": [[0.0], [0.9], [1.0]]},
        schedule="switch",
        schedule_options={"share": 0.1},
    )
    assert states(gym.make(**world), "botw-linear", read, scale=1e-7) == [-1, 2]
    assert states(hostile, "botw-linear", read, scale=1e-7)[:3] == [-1, 0, -1]
    assert states(gym.make(**world), "botw-linear", read) == [-1]


def test_the_figures_of_ftpl_and_cw_oful_are_reproduced():
    figures = [
        each
        for each in published()
        if each.parameters.get("repeats") == 1 or " 50 rounds flipped" in each.experiment
    ]
    table = reproduce(figures, seeds=20, jobs=1)
    assert table["agent"].tolist() == ["FTPL, repeats=1"] * 2 + ["OFUL", "CW-OFUL"]
    assert table["agrees"].all(), table
