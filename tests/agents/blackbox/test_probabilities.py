"""The probabilities that bobw reports are the ones that it draws with."""

import copy

import numpy as np
import pytest

from bbw_gym import Problem, make_agent
from helpers import SMALL, serve, small


class Scripted:
    """A random stream that gives the numbers that it is told to."""

    def __init__(self, *numbers):
        self.numbers = list(numbers)

    def random(self):
        return self.numbers.pop(0)


def intervals(outcome):
    """Each value of a step function on [0, 1), with a point that gives it and its share."""
    found, start = [], 0.0
    while start < 1 - 1e-12:
        value, low, high = outcome(start + 1e-13), start, 1.0
        for _ in range(40):
            middle = (low + high) / 2
            low, high = (middle, high) if outcome(middle) == value else (low, middle)
        found.append((value, (start + low) / 2, high - start))
        start = high
    return found


def true_chances(agent, observation):
    """Each arm's chance, from all the numbers that the corral could draw, given the advice."""
    agent = copy.deepcopy(agent)
    agent.act(observation)
    corral, decision = agent.algorithm.tuned.inner, agent.player.decision
    corral = copy.deepcopy(corral)

    def play(*numbers):
        corral.specialists.play(decision, corral.overall, Scripted(*numbers))
        return decision

    chances = np.zeros(agent.problem.arms)
    for _, first, share in intervals(lambda u: play(u, 0.5).policy):
        for arm, _, part in intervals(lambda u, first=first: play(first, u).arm):
            chances[arm] += share * part
    return chances


@pytest.mark.parametrize(
    ("kind", "world"), [*((kind, {}) for kind in SMALL), ("graph", {"graph": "revealing-action"})]
)
def test_inverse_weighting_is_unbiased_by_enumeration(kind, world):
    env = small(kind, **world)
    agent, observation = make_agent("bobw", env, seed=0), small(kind).reset(seed=1)[0]
    serve(env, agent, 150, delay=4)
    for _ in range(3):  # a specialist that samples advises afresh each time
        chances = true_chances(agent, observation)
        ticket = agent.decide(observation)
        assert agent.probabilities == pytest.approx(chances, abs=1e-9)
        assert ticket.probability == agent.probabilities[ticket.action]


def test_weighting_by_tickets_is_unbiased_over_a_sampling_specialists_draws():
    agent = make_agent("bobw", Problem(3), seed=0, specialists=["thompson"], caution=4)
    for _ in range(6):
        agent.update(action := agent.act(), 0.3 + 0.2 * action)
    weights, advised = np.zeros((2000, 3)), set()
    for row in weights:
        ticket = agent.cancel(agent.decide().id)
        row[ticket.action] = 1 / ticket.probability
        advised.add(int(agent.algorithm.tuned.inner.specialists.advice.argmax()))
    errors = weights.std(axis=0) / np.sqrt(len(weights))
    assert len(advised) > 1
    assert np.all(np.abs(weights.mean(axis=0) - 1) < 4 * errors)
    assert errors.max() < 0.15


@pytest.mark.parametrize("name", ["bobw", "exp3"])
def test_settling_and_saving_leave_the_last_actions_probabilities(name, tmp_path):
    agent = make_agent(name, Problem(3), seed=0)
    early = agent.decide()
    for _ in range(20):
        agent.update(action := agent.act(), action / 2)
    agent.decide()
    latest = agent.probabilities
    agent.settle(early.id, 1.0)
    agent.save(tmp_path / "a")
    assert np.array_equal(agent.probabilities, latest)
