"""A user's specialists in a saved or a durable agent."""

import functools

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from bbw_agents.blackbox.tracing import inside
from bbw_gym import Problem, load_agent, make_agent, open_agent
from bbw_gym.compiled import Part

PROBLEM = Problem(3, observation_space=spaces.Box(0, 1, (2,)))
SEEN = np.random.default_rng(0).random((200, 2)).astype(np.float32)


class Threshold:
    def __init__(self, cut):
        self.cut = cut

    def predict(self, rows):
        return (np.asarray(rows)[:, 0] > self.cut).astype(int)


class Dice:
    """It never gives the same advice in two processes."""

    def __init__(self, problem, seed):
        self.rng, self.given = np.random.default_rng(), []

    def act(self, observation):
        self.given.append(int(self.rng.integers(3)))
        return self.given[-1]

    def update(self, action, reward, info):
        """It learns nothing."""


class Seeded(Dice):
    def __init__(self, problem, seed):
        self.weights = np.random.default_rng(seed).normal(size=(3, 2))

    def act(self, observation):
        return int((self.weights @ (observation - 0.5)).argmax())


class Counting(Dice):
    def update(self, action, reward, info):
        self.last = action


class Greedy(Part):
    def __init__(self, problem):
        self.losses = np.zeros(problem.arms)

    def choose(self, decision, rng):
        decision.maximise(-self.losses, rng)

    def learn(self, decision, feedback):
        self.losses[decision.arm] += feedback.losses[decision.arm]


def serve(agents, rounds, available=None):
    """The agents take turns, and each settles the decision of the one before."""
    tickets = []
    for round in rounds:
        agent = agents[round % len(agents)]
        tickets.append(agent.decide(SEEN[round], available))
        paid = tickets[-1].action == (SEEN[round, 0] > 0.5)
        agents[(round + 1) % len(agents)].settle(tickets[-1].id, float(paid))
    return [(each.action, each.probability) for each in tickets]


def loaded(path, specialists, **keywords):
    return load_agent(path, specialists=specialists, **keywords)


def opened(path, specialists, **keywords):
    return open_agent(path, "bobw", PROBLEM, 0, specialists=specialists, **keywords)


@pytest.fixture(params=[loaded, opened])
def reopen(request, tmp_path):
    """Given specialists, it stores an agent that has played, and returns what opens that again."""

    def store(specialists):
        path = tmp_path / "agent"
        if request.param is opened:
            serve([opened(path, specialists)], range(12))
        else:
            serve([agent := make_agent("bobw", PROBLEM, 0, specialists=specialists)], range(12))
            agent.save(path)
        return functools.partial(request.param, path)

    return store


@pytest.mark.parametrize(
    "own",
    [Threshold(0.5), Seeded, lambda p, s: Seeded(p, s), Seeded(PROBLEM, 1), Greedy, "made"],
    ids=["model", "class", "function", "object", "algorithm", "agent"],
)
def test_it_goes_on_as_if_it_had_stayed_in_memory(reopen, own):
    own = make_agent("ucb1", PROBLEM) if own == "made" else own
    twin = make_agent("bobw", PROBLEM, 0, specialists=[own, "restarting"])
    serve([twin], range(12))
    again = reopen([own, "restarting"])([own, "restarting"])
    assert serve([again], range(12, 50)) == serve([twin], range(12, 50))


@pytest.mark.parametrize("keywords", [{}, {"expire_after": 60, "expired_reward": 0.0}])
def test_a_good_model_is_followed_while_rewards_come_late(tmp_path, keywords):
    agent, tickets = opened(tmp_path / "a", [Threshold(0.5)], **keywords), []
    best = SEEN[:, 0] > 0.5
    for round, observation in enumerate(SEEN):
        tickets.append(agent.decide(observation))
        if (late := round - 3) >= 0:
            agent.settle(tickets[late].id, float(tickets[late].action == best[late]))
    assert np.mean([each.action for each in tickets[100:]] == best[100:]) > 0.85


def test_a_learner_in_memory_is_taught_the_decisions_that_expire():
    agent = make_agent("bobw", PROBLEM, 0, specialists=[Counting])
    ticket = agent.decide(SEEN[0])
    agent.expire(0, 0.0)
    agent.decide(SEEN[1])
    assert agent.specialists["Counting"].last == ticket.action


def test_a_class_is_built_alike_again_without_a_seed(tmp_path):
    serve([agent := make_agent("bobw", PROBLEM, specialists=[Seeded])], range(3))
    agent.save(tmp_path / "a")
    again = loaded(tmp_path / "a", [Seeded])
    assert (again.specialists["Seeded"].weights == agent.specialists["Seeded"].weights).all()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (None, r"specialists.*'<your model>', '<your model>', 'restarting'"),
        ([Threshold(0.2), "restarting"], r"not \['<your model>', 'restarting'\]"),
        (["restarting", Threshold(0.2), Threshold(0.8)], r"not \['restarting', '<your model>'"),
        ([Threshold(0.8), Threshold(0.2), "restarting"], "Threshold advised arm 1 .* now advises"),
        ([Threshold(0.2), Counting, "restarting"], "Counting learns in its update"),
    ],
)
def test_other_specialists_are_refused_with_the_cause(reopen, given, cause):
    again = reopen([Threshold(0.2), Threshold(0.8), "restarting"])
    with pytest.raises(ValueError, match=cause):
        again(given)
    if "advised" not in cause:
        with pytest.raises(ValueError, match=cause):
            again(given, check_specialists=False)


def test_a_model_cannot_join_an_agent_that_had_none(reopen):
    with pytest.raises(ValueError, match="<your model>"):
        reopen(None)([Threshold(0.5)])


def test_algorithms_with_other_parameters_are_refused(reopen):
    one, other = (functools.partial(make_agent, "ucb1", alpha=alpha) for alpha in (1.0, 3.0))
    with pytest.raises(
        ValueError, match=r"specialist 0 had the parameters .*1\.0.* now has .*3\.0"
    ):
        reopen([one, other])([other, one])


def test_a_learner_in_plain_python_is_refused_before_a_file_is_made(tmp_path):
    with pytest.raises(ValueError, match=r"Counting learns in its update.*choose and learn"):
        opened(tmp_path / "a", [Counting])
    assert not list(tmp_path.iterdir())


def test_a_refitted_model_takes_over_and_the_old_one_is_then_refused(tmp_path):
    old = opened(tmp_path / "a", [Threshold(0.9)])
    serve([old], range(40))
    waiting, before = old.decide(SEEN[0]), inside(old)
    new = opened(tmp_path / "a", [Threshold(0.5)], check_specialists=False)
    assert inside(new).specialists_probability == before.specialists_probability
    with pytest.raises(ValueError, match="check_specialists=False"):
        old.decide(SEEN[0])
    new.settle(waiting.id, 1.0)
    serve([new, opened(tmp_path / "a", [Threshold(0.5)])], range(4))


@pytest.mark.parametrize("available", [None, [0, 1]])
def test_a_replay_uses_the_advice_that_was_given(tmp_path, available):
    one, other = (opened(tmp_path / "a", [Dice, "restarting"]) for _ in range(2))
    serve([one, other], range(40), available)
    dice = other.examine(lambda agent: agent.specialists["Dice"])
    asked = len(dice.given)
    for round in range(40, 70):
        serve([one], [round], available)
        mine, theirs = (each.examine(lambda a: a.as_saved(False).state) for each in (one, other))
        for state in (mine, theirs):
            state["player"]["rng"] = state["player"]["rng"].bit_generator.state
        rest = {path for path in mine if "rng" not in mine[path] or path == "player"}
        np.testing.assert_equal({k: mine[k] for k in rest}, {k: theirs[k] for k in rest})
    assert len(dice.given) == asked


def test_a_model_of_a_table_gets_its_columns_again(tmp_path):
    class ByColour:
        feature_names_in_ = np.array(["colour", "size"])

        def predict(self, rows):
            return np.where(rows["colour"] == "red", "a", "b")

    table = pd.DataFrame({"colour": ["red", "blue"] * 9, "size": np.arange(18.0)})
    env = gym.make("BBW-Dataset-v0", data=table.assign(kind=["a", "b"] * 9), label="kind")
    agent = make_agent("bobw", env, 0, specialists=[ByColour()])
    observation, _ = env.reset(seed=0)
    agent.decide(observation)
    agent.save(tmp_path / "a")
    again = loaded(tmp_path / "a", [ByColour()], env=env)
    assert again.act(observation) == agent.act(observation)


def test_inside_shows_a_durable_agent_as_any_process_left_it(tmp_path):
    one, other = (opened(tmp_path / "a", ["restarting"]) for _ in range(2))
    twin = make_agent("bobw", PROBLEM, 0, specialists=["restarting"])
    for agent in (one, twin):
        serve([agent], range(30))
        agent.decide(SEEN[0])
    np.testing.assert_equal(tuple(inside(other)), tuple(inside(twin)))
