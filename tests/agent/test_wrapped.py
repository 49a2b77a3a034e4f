import functools
import itertools
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import bbw_gym
from bbw_agents.blackbox.tracing import trace
from bbw_gym import load_agent, make_agent
from bbw_gym.agent import problem_of
from bbw_gym.agent.maker import AgentMaker
from bbw_gym.experiments.runs.loop import run_episode
from bbw_gym.experiments.runs.match import Match
from bbw_gym.wrappers import SideObservations
from helpers import SMALL, extra, small, steps

READERS = {"mab": "ucb1", "graph": "ucb-n", "linear": "linucb", "contextual": "exp4"}


def reversed_actions(env):
    arms = int(env.action_space.n)
    return wrappers.TransformAction(env, lambda action: arms - 1 - action, env.action_space)


def reversed_observations(env):
    return wrappers.TransformObservation(env, lambda o: o[::-1], env.observation_space)


def as_box(env):
    return wrappers.TransformAction(
        env, lambda a: round(a[0]), spaces.Box(0, env.action_space.n - 1)
    )


def in_dict(env):
    space = spaces.Dict(a=env.observation_space)
    return wrappers.TransformObservation(env, lambda observation: {"a": observation}, space)


def warmed_up(env):
    """After one episode, NormalizeReward no longer pays its first rewards a hundredfold."""
    list(steps(env, make_agent("bobw", env, 0)))
    return env


def regret(env, entrant, seed=0):
    outcome = Match("world", "agent", env, AgentMaker.of(entrant)).play(seed)
    if not hasattr(outcome, "curve"):
        raise outcome.exception()
    return outcome.curve.regret[-1]


def by_callable(name):
    return lambda problem, seed: make_agent(name, problem, seed)


# How to build each wrapper that needs more than an env. All others are built from the env alone.
BUILD = {
    "ClipAction": lambda wrapper, env: wrapper(as_box(env)),
    "ClipReward": lambda wrapper, env: wrapper(env, 0.0, 0.5),
    "DelayObservation": lambda wrapper, env: wrapper(env, 1),
    "DiscretizeAction": lambda wrapper, env: wrapper(as_box(env), int(env.action_space.n)),
    "DiscretizeObservation": lambda wrapper, env: wrapper(env, 2),
    "DtypeObservation": lambda wrapper, env: wrapper(env, np.float64),
    "FilterObservation": lambda wrapper, env: wrapper(in_dict(env), ["a"]),
    "FrameStackObservation": lambda wrapper, env: wrapper(env, 2),
    "NormalizeReward": lambda wrapper, env: warmed_up(wrapper(env)),
    "RepeatAction": lambda wrapper, env: wrapper(env, 2),
    "RescaleAction": lambda wrapper, env: wrapper(as_box(env), np.float32(-1), np.float32(1)),
    "RescaleObservation": lambda wrapper, env: wrapper(env, np.float32(-1), np.float32(1)),
    "ReshapeObservation": lambda wrapper, env: wrapper(env, (*env.observation_space.shape, 1)),
    "ResizeObservation": lambda wrapper, env: wrapper(env, (2, 2)),
    "StickyAction": lambda wrapper, env: wrapper(env, 0.1),
    "TimeAwareObservation": lambda wrapper, env: wrapper(wrappers.TimeLimit(env, 1000)),
    "TimeLimit": lambda wrapper, env: wrapper(env, 1000),
    "TransformAction": lambda wrapper, env: reversed_actions(env),
    "TransformObservation": lambda wrapper, env: reversed_observations(env),
    "TransformReward": lambda wrapper, env: wrapper(env, lambda reward: 0.01 * reward - 5),
}
NEED_IMAGES = {"AddRenderObservation", "GrayscaleObservation", "ResizeObservation"}
OTHER_JOBS = ("rendering", "atari_preprocessing")
SHIPPED = [
    name
    for name, wrapper in vars(wrappers).items()
    if isinstance(wrapper, type)
    and issubclass(wrapper, gym.Wrapper)
    and not wrapper.__module__.endswith(OTHER_JOBS)
]
EVERYONE = {(kind, who) for kind in SMALL for who in ("bobw", "reader")}
ON_GRAPH = {("graph", "bobw"), ("graph", "reader")}
POLICIES = {("contextual", "reader")}
RANGED = {(kind, "reader") for kind in SMALL} | ON_GRAPH
REFUSED = {
    "ClipAction": EVERYONE,
    "RescaleAction": EVERYONE,
    "DelayObservation": POLICIES,
    "FilterObservation": POLICIES,
    "FrameStackObservation": POLICIES,
    "NormalizeObservation": POLICIES,
    "TimeAwareObservation": POLICIES,
    "NormalizeReward": {(kind, "reader") for kind in SMALL},
    "MaxAndSkipObservation": RANGED | {("contextual", "bobw")},
    "RepeatAction": RANGED,
    "StickyAction": ON_GRAPH,
}
# These hide the context that an action is taken in, so there is nothing to learn from it.
BLINDING = {"DelayObservation", "RepeatAction"}


@pytest.mark.filterwarnings("ignore::UserWarning")  # Gymnasium's remarks on its own spaces
@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
@pytest.mark.parametrize("kind", SMALL)
@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_wrapper_is_learned_through_or_refused(name, kind):
    world = small(kind, 200, noise="none", gap=0.8)
    build = functools.partial(BUILD.get(name, lambda w, env: w(env)), getattr(wrappers, name))
    if name in NEED_IMAGES:
        with pytest.raises((AssertionError, ValueError, TypeError)):
            build(world)
        return
    env, blind = build(world), regret(world, "uniform")
    for who, agent in {"bobw": "bobw", "reader": READERS[kind]}.items():
        if (kind, who) in REFUSED.get(name, ()):
            causes = f"{name}|Discrete action space|outside the reward range|RewardWrapper"
            with pytest.raises(ValueError, match=causes):
                regret(env, agent)
        else:
            share = 1.3 if name in BLINDING and kind == "contextual" else 0.6
            assert regret(env, agent) < share * blind, who


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_wrappers_of_images_go_around_a_rendered_world():
    env = wrappers.AddRenderObservation(small("linear", 2, render_mode="rgb_array"))
    problem = problem_of(wrappers.GrayscaleObservation(env))
    assert problem.shares("features", env.unwrapped.problem)
    assert problem.context_size == 0


@pytest.mark.parametrize("entrant", ["exp4", "bobw", by_callable("exp4")])
def test_policies_see_the_observation_that_they_were_made_for(entrant):
    env = small("contextual", 200)
    assert regret(reversed_observations(env), entrant) == pytest.approx(regret(env, entrant))


def test_a_table_is_learned_through_a_wrapper_and_its_models_are_refused():
    pd = extra("pandas")
    data = pd.DataFrame({"x": [0.0, 1.0] * 5, "tree": ["elm", "oak"] * 5})
    env = reversed_actions(gym.make("BBW-Dataset-v0", data=data, label="tree", horizon=200))
    assert regret(env, "linucb") < 15
    with pytest.raises(ValueError, match="TransformAction"):
        problem_of(env).as_policies([lambda observation: "elm"])


def test_features_graph_and_advice_follow_the_actions():
    linear, contextual = small("linear"), small("contextual")
    features = linear.unwrapped.problem.features
    assert np.array_equal(problem_of(reversed_actions(linear)).features, features[::-1])
    advice = contextual.unwrapped.problem.advice([0, 1, 0])
    assert np.array_equal(problem_of(reversed_actions(contextual)).advice([0, 1, 0]), 3 - advice)
    star = gym.make("BBW-Graph-v0", means=[0.1, 0.2, 0.9], graph="star", noise="none")
    env = reversed_actions(star)
    assert problem_of(env).graph.astype(int).tolist() == [[1, 0, 1], [0, 1, 1], [1, 1, 1]]
    env.reset(seed=0)
    sides = make_agent("ucb-n", env).inputs.side_map.translated(env.step(0)[4])
    assert sides["side_rewards"].tolist() == pytest.approx([0.9, 0, 0.1])


@pytest.mark.parametrize("entrant", ["ucb1", by_callable("ucb1")])
def test_plain_agents_play_in_the_wrapped_action_space(entrant):
    world = gym.make("BBW-MAB-v0", means=[1, 0, 0.5], noise="none", horizon=50)
    env = wrappers.TransformAction(world, lambda action: action - 6, spaces.Discrete(2, start=7))
    twin = gym.make("BBW-MAB-v0", means=[0, 0.5], noise="none", horizon=50)
    assert regret(env, entrant) == regret(twin, "ucb1") + 25


def test_a_model_of_features_is_built_from_the_wrapped_space():
    env = gym.make(
        "BBW-Contextual-v0",
        means=[[0.9, 0.1], [0.1, 0.9]],
        policies=[[0, 1], [1, 0]],
        context_features=[[100], [900]],
        horizon=300,
    )
    shrunk = wrappers.TransformObservation(env, lambda observation: observation / 1000, None)
    for wrapped in (wrappers.NormalizeObservation(env), shrunk):
        assert regret(wrapped, "linucb") < 10


def test_contexts_that_merge_leave_no_policies():
    env = wrappers.TransformObservation(small("contextual"), lambda o: 0 * o, None)
    for use in (lambda: make_agent("exp4", env), lambda: problem_of(env).advice([0, 0, 0])):
        with pytest.raises(ValueError, match="TransformObservation"):
            use()


@pytest.mark.parametrize("noise", ["bernoulli", "beta"])
@pytest.mark.parametrize("change", [lambda r: 8 * r - 2, np.sqrt, lambda r: min(r, 0.6)])
def test_a_reward_wrapper_on_a_graph_survives_saving_and_callables(change, noise, tmp_path):
    env = wrappers.TransformReward(small("graph", 60, noise=noise), change)
    assert regret(env, by_callable("ucb-n")) == regret(env, "ucb-n")
    agent = make_agent("ucb-n", env, 0)
    list(steps(env, agent))
    agent.save(tmp_path / "agent")
    expected = list(steps(env, agent, 1))
    assert list(steps(env, load_agent(tmp_path / "agent"), 1)) == expected
    assert list(steps(env, load_agent(tmp_path / "agent", env=env), 1)) == expected


def test_an_outside_agent_gets_side_rewards_as_it_gets_its_own():
    class Checks:
        def __init__(self, problem, seed):
            assert problem.reward_range == (0, 10)

        def act(self, observation):
            return 0

        def update(self, action, reward, info):
            assert info["side_rewards"].tolist() == pytest.approx([9, 0, 1])

    star = gym.make("BBW-Graph-v0", means=[0.1, 0.2, 0.9], graph="star", noise="none", horizon=3)
    assert regret(wrappers.TransformReward(reversed_actions(star), lambda r: 10 * r), Checks) == 0


class Meddles(gym.Wrapper):
    """Harmless for 20 rounds."""

    def __init__(self, env, what):
        super().__init__(env)
        self.what = what

    def step(self, action):
        what = self.what if self.unwrapped.round >= 20 else None
        action = (action + 1) % self.action_space.n if what == "action" else action
        observation, reward, *rest = self.env.step(action)
        observation = np.roll(observation, 1) if what == "observation" else observation
        return observation, reward + 0.5 if what == "reward" else reward, *rest


@pytest.mark.parametrize("kind", SMALL)
def test_a_users_harmless_wrapper_changes_nothing(kind):
    env = small(kind, 60)
    with_range = partial(make_agent, "bobw", reward_range=(0, 1))  # or it would have no ledger
    for agent in (with_range, READERS[kind]):
        assert regret(Meddles(env, None), agent) == regret(env, agent)


@pytest.mark.parametrize(
    ("kind", "what"),
    [
        ("linear", "action"),
        ("graph", "action"),
        ("contextual", "action"),
        ("contextual", "observation"),
        ("graph", "reward"),
    ],
)
def test_a_users_wrapper_is_caught_when_it_meddles(kind, what):
    env = Meddles(small(kind, 60), what)
    for play in (
        lambda: regret(env, by_callable("bobw")),
        lambda: list(steps(env, make_agent("bobw", env, 0))),
        lambda: trace(env, make_agent("bobw", problem_of(env), 0), 0),
    ):
        with pytest.raises(ValueError, match=f"{what.title()}Wrapper"):
            play()


@pytest.mark.parametrize("entrant", ["bobw", "restarting", by_callable("bobw")])
def test_agents_that_need_no_range_take_what_a_wrapper_pays(entrant):
    env = Meddles(small("mab", 200, noise="none"), "reward")
    assert np.mean([regret(env, entrant, seed) for seed in range(8)]) < 30


def test_an_agent_that_needs_a_range_refuses_a_reward_outside_it():
    with pytest.raises(ValueError, match=r"reward_range=\(low, high\)"):
        regret(Meddles(small("mab", noise="none"), "reward"), "ucb1")


def test_trying_a_wrapper_leaves_its_memory_alone():
    calls = itertools.count()
    env = wrappers.TransformReward(small("mab"), lambda reward: reward + 0 * next(calls))
    normalised = wrappers.NormalizeObservation(small("contextual"))
    make_agent("ucb1", env), make_agent("bobw", normalised)
    assert next(calls) == 0
    assert normalised.obs_rms.count < 1


def test_an_agent_is_copied_without_its_world():
    env = Meddles(small("linear", 30, schedule=lambda round, means, past: means), None)
    agent = make_agent("linucb", env, 0)
    twin = pickle.loads(pickle.dumps(agent))
    assert list(steps(env, twin)) == list(steps(env, agent))


def test_an_agent_of_the_bare_world_is_refused_in_the_wrapped_one():
    world = small("linear", 20)
    for play in (run_episode, trace):
        with pytest.raises(ValueError, match="make it from the wrapped env"):
            play(reversed_actions(world), make_agent("bobw", world, 0), 0)


def test_side_observations_change_nothing_for_agents_that_read_info():
    env = small("graph", 60)
    assert regret(SideObservations(env), "bobw") == regret(env, "bobw")
    wrapped = SideObservations(wrappers.TransformReward(env, lambda reward: 3 * reward))
    wrapped.reset(seed=0)
    assert max(wrapped.step(0)[0][:6].max() for _ in range(20)) == 1


def test_compare_builds_from_the_wrapped_env():
    env = reversed_actions(small("linear", 300, noise="none"))
    agents = {"name": "linucb", "callable": by_callable("linucb")}
    regrets = bbw_gym.compare(env, agents, 1, 1, False).final()["regret"].tolist()
    assert regrets == pytest.approx([regret(env.unwrapped, "linucb")] * 2)
