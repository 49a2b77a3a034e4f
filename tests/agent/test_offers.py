"""Named arms, arms that are not always on offer, new arms, and scores."""

import copy

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from bbw_gym import Problem, load_agent, make_agent
from bbw_gym.agent import agent_specs
from helpers import homes, serve, small, steps

NAMES = ["red", "blue", "green", "grey"]
MEANS = np.array([0.5, 0.9, 0.1, 0.7])


def able(ability):
    return [(name, kind) for name, kind in homes() if ability in agent_specs()[name].abilities]


def named(name, seed=0):
    """The linear agents get a feature for each arm."""
    features = np.eye(4) if name in ("linucb", "lints", "squarecb") else None
    return make_agent(name, Problem(NAMES, features=features), seed)


LEARNERS = ["bobw", "restarting", "thompson", "ucb1", "exp3", "linucb", "lints"]


def test_an_offer_is_names_actions_or_a_mask():
    offers = [
        ["grey", "red"],
        {3, 0},
        np.array([0, 3]),
        [True, False, False, True],
        np.array([1, 0, 0, 1], np.int8),
        pd.Series({"grey": True, "red": True, "blue": False, "green": False}),
    ]
    for offer in offers:
        ticket = named("uniform").decide(available=offer)
        assert (ticket.available, ticket.probability) == (("red", "grey"), 0.5)
        assert ticket.name == NAMES[ticket.action] in ticket.available
    assert named("uniform").decide(available=NAMES).available is None


@pytest.mark.parametrize(
    ("offer", "message"),
    [
        ([], "at least one"),
        ([False] * 4, "at least one"),
        ([True, False], "each of the 4 arms"),
        ([1, 0, 0, 1], "If it is a mask"),
        (["gray"], "did you mean 'grey'"),
        ([4], "from 0 to 3"),
        ([-1], "from 0 to 3"),
        ("red", "a list of arms"),
    ],
)
def test_a_bad_offer_is_refused(offer, message):
    with pytest.raises((ValueError, TypeError), match=message):
        named("uniform").act(available=offer)


@pytest.mark.parametrize("names", [["a", "a"], ["a"], [10, 20], ["a", ""], ["a", "b "], {"a", "b"}])
def test_bad_names_are_refused(names):
    with pytest.raises((ValueError, TypeError), match="arm"):
        Problem(names)


def test_labelled_features_follow_the_names():
    features = pd.DataFrame({"size": [2, 1]}, index=["b", "a"])
    assert Problem(["a", "b"], features=features).features.tolist() == [[1], [2]]


@pytest.mark.parametrize(("name", "kind"), able("available"))
def test_actions_keep_to_the_offer_and_come_with_their_probabilities(name, kind):
    env, rng = small(kind), np.random.default_rng(0)
    agent, (observation, _) = make_agent(name, env, 0), env.reset(seed=0)
    for round in range(60):
        offer = rng.permutation(agent.problem.arms)[: 1 + round % 4]
        action = agent.act(observation, available=offer)
        assert action in offer
        if agent.probabilities is not None:
            assert agent.probabilities[offer].sum() == pytest.approx(1) == agent.probabilities.sum()
        observation, reward, _, _, info = env.step(action)
        agent.update(action, reward, info)
    tickets = [agent.decide(observation, available=[1, 2]) for _ in range(400)]
    if min(ticket.probability for ticket in tickets) > 0.1 and name != "bobw":
        chance = np.mean([t.probability if t.action == 1 else 1 - t.probability for t in tickets])
        assert np.mean([ticket.action == 1 for ticket in tickets]) == pytest.approx(
            chance, abs=0.08
        )
    agent.act(observation)
    assert agent.decide(observation).available is None


def test_bobws_probabilities_on_an_offer_weigh_its_actions_without_bias():
    agent, rng = named("bobw"), np.random.default_rng(0)
    for _ in range(20):
        agent.update(action := agent.act(), float(rng.random() < MEANS[action]))
    tickets = [agent.decide(available=["red", "grey"]) for _ in range(3000)]
    for arm in (0, 3):
        weights = [(ticket.action == arm) / ticket.probability for ticket in tickets]
        assert np.mean(weights) == pytest.approx(1, abs=4 * np.std(weights) / 3000**0.5)


def test_exp3_gives_a_sleeping_arm_the_loss_that_was_played():
    agent = named("exp3")
    agent.update(action := agent.act(available=[0, 1]), 0.25)
    expected = np.array([0, 0, 0.75, 0.75]) + 0.75 / 0.5 * np.eye(4)[action]
    assert agent.algorithm.base.leader.losses == pytest.approx(expected)


@pytest.mark.parametrize("name", LEARNERS)
def test_pairs_at_random_teach_the_whole_ranking(name):
    agent, rng, right = named(name), np.random.default_rng(1), {}
    rounds = 20_000 if name == "exp3" else 6000  # its mistakes fall only as a square root
    for round in range(rounds):
        offer = sorted(rng.permutation(4)[:2].tolist())
        action = agent.act(available=offer)
        agent.update(action, float(rng.random() < MEANS[action]))
        if round >= rounds - 2000:
            right.setdefault(tuple(offer), []).append(MEANS[action] == MEANS[offer].max())
    assert min(map(np.mean, right.values())) > 0.85
    assert np.array_equal(np.argsort(agent.scores()), np.argsort(MEANS))


@pytest.mark.usefixtures("uncompiled")
def test_bobw_plays_an_arm_on_offer_that_no_policy_advises():
    agent = make_agent("bobw", Problem(4, policies=[lambda x: 0, lambda x: 1]), seed=0)
    ticket = agent.decide(0, available=[2, 3])
    assert (ticket.action in (2, 3), ticket.probability) == (True, 0.5)
    agent.settle(ticket.id, 1.0)
    assert agent.act(0) in (0, 1)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_new_arm_is_found_and_the_old_ones_are_not_forgotten(name, tmp_path):
    agent, rng, means = named(name), np.random.default_rng(0), np.append(MEANS - 0.1, 0.95)
    for _ in range(3000):
        agent.update(action := agent.act(), float(rng.random() < means[action]))
    late, before = [agent.decide() for _ in range(20)], agent.scores()
    features = None if agent.problem.features is None else [0.5, 0, 0, 2]
    assert agent.add_arm("black", features) == 4
    assert agent.scores()[:4] == pytest.approx(before, abs=0.03 if features else 0)
    agent.save(tmp_path / "agent")
    agent = load_agent(tmp_path / "agent")
    assert [agent.settle(ticket.id, 1.0) for ticket in late] == late
    plays = []
    for _ in range(3000):
        plays.append(ticket := agent.decide())
        agent.settle(ticket.id, float(rng.random() < means[ticket.action]))
    assert np.mean([ticket.name == "green" for ticket in plays[:200]]) < 0.05
    assert np.mean([ticket.name == "black" for ticket in plays[-500:]]) > 0.8


@pytest.mark.parametrize(("name", "kind"), [each for each in able("add_arm") if each[1] != "graph"])
def test_a_new_arm_that_is_never_offered_changes_little(name, kind):
    env = small(kind, 200)
    agent = make_agent(name, env, 0)
    serve(env, agent, 150, delay=6)
    twin, observation = copy.deepcopy(agent), env.reset(seed=0)[0]
    new = agent.add_arm(features=None if agent.problem.features is None else [1, 0, 0])
    for each in (agent, twin):
        for ticket in each.open_decisions:
            each.settle(ticket.id, 0.5)
    tolerance = 1e-9 if agent.problem.features is None else 0.03
    assert agent.scores(observation)[:new] == pytest.approx(twin.scores(observation), abs=tolerance)
    assert 0 <= agent.act(observation) <= new


def test_a_new_arm_moves_the_specialists_up_and_starts_level_with_the_leader():
    agent = make_agent("bobw", env := small("mab"), 0)
    list(steps(env, agent))
    ticket, old = agent.decide(), copy.deepcopy(agent.algorithm.tuned)
    agent.add_arm()
    new = agent.algorithm.tuned
    assert (old.candidate, new.candidate, new.inner.candidate, new.inner.learner.candidate) == (
        4,
        5,
        5,
        5,
    )
    assert new.inner.deficits.tolist() == np.insert(old.inner.deficits, 4, 0).tolist()
    assert agent.open_decisions[0].available == (0, 1, 2, 3)
    played = old.plays[4]
    agent.settle(ticket.id, 1.0), agent.scores()
    assert (new.plays[4], new.plays[5]) == (0, played + 1)


@pytest.mark.parametrize("name", ["bobw", "linucb"])
def test_scores_follow_the_context_in_units_of_reward(name):
    problem = Problem(2, reward_range=(10, 20), observation_space=spaces.Discrete(2))
    agent = make_agent(name, problem, 0)
    for round in range(400):
        agent.update(action := agent.act(round % 2), 18.0 if action == round % 2 else 12.0)
    assert agent.scores(0)[0] == pytest.approx(18, abs=0.1) == agent.scores(1)[1]
    assert max(agent.scores(0)[1], agent.scores(1)[0]) < 15
    agent.add_arm()
    assert agent.scores(0)[2] == pytest.approx(agent.scores(0)[:2].mean())


def test_scores_disturb_no_decision():
    env = small("contextual", 50)
    agent, twin = make_agent("bobw", env, 0), make_agent("bobw", env, 0)
    observation, _ = env.reset(seed=0)
    for _ in range(50):
        action = agent.act(observation)
        assert twin.act(observation) == action
        agent.scores(np.roll(observation, 1))
        observation, reward, *_ = env.step(action)
        agent.update(action, reward), twin.update(action, reward)
    assert np.array_equal(agent.scores(observation), twin.scores(observation))


def test_an_arm_with_no_reward_scores_the_average():
    agent = make_agent("exp3", Problem(3, reward_range=(2, 4)), 0)
    assert agent.scores().tolist() == [3, 3, 3]
    for arm, reward in [(0, 2.0), (1, 4.0), (1, 4.0), (1, 4.0)]:
        agent.update(agent.act(available=[arm]), reward)
    assert agent.scores().tolist() == [2, 4, 3.5]


def test_an_agent_that_cannot_names_those_that_can():
    agent = make_agent("tsallis-inf", Problem(3))
    nested = make_agent("bobw", Problem(3), specialists=["tsallis-inf"])
    for each in (agent, nested):
        for attempt, argument in [(each.add_arm, None), (each.learn_from, "log.csv")]:
            with pytest.raises(ValueError, match=r"tsallis-inf cannot.*can: bobw, restarting"):
                attempt(argument)
        with pytest.raises(ValueError, match=r"tsallis-inf cannot.*can: bobw, restarting"):
            each.decide(available=[0, 1])
    with pytest.raises(ValueError, match=r"exp4 cannot score.*linucb"):
        make_agent("exp4", small("contextual")).scores(np.eye(3)[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("red",), "two arms are called"), ((), "needs one"), (("new", [1]), "no fixed features")],
)
def test_a_bad_new_arm_changes_nothing(arguments, message):
    agent = named("ucb1")
    with pytest.raises(ValueError, match=message):
        agent.add_arm(*arguments)
    assert len(agent.scores()) == 4


def test_a_worlds_labels_name_the_tickets():
    env = gym.make("BBW-MAB-v0", means=pd.Series(MEANS, NAMES))
    for each in (env, gym.wrappers.TimeLimit(env, 5)):
        assert make_agent("uniform", each).decide(available=["blue"]).name == "blue"
