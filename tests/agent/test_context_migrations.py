"""An agent whose model of the context has changed opens with its estimates, and uses the context.

The release of format 2 wrote ``fixtures/contexts-format-2``, with ``CASES`` and ``play``.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box

from bbw_gym import Problem, load_agent
from bbw_gym.agent.loading import migrated, restored
from bbw_gym.agent.saving.agent_file import read_agent

pytestmark = pytest.mark.usefixtures("uncompiled")

FIXTURES = Path(__file__).parents[1] / "fixtures" / "contexts-format-2"
EARLIER_FILES = [
    file
    for folder in ("agents-format-1", "agents-format-2", "bobw-format-2", "contexts-format-2")
    for file in sorted(FIXTURES.with_name(folder).iterdir())
    if file.suffix not in (".json", ".sqlite")
]
ITEMS = {"features": [[1.0, 0.0], [0.0, 1.0]]}
POLICIES = [lambda x: 0, lambda x: 1]
# The agent's name, its number of context features, the rest of its problem, and its specialists.
CASES = {
    "crossed": ("bobw", 2, ITEMS, ["restarting", "steady", "trees"]),
    "crossed-wide": ("restarting", 140, ITEMS, []),
    "crossed-linucb": ("linucb", 2, ITEMS, []),
    "crossed-oful": ("oful", 2, ITEMS, []),
    "wide": ("restarting", 81, {}, []),
    "ignored": ("bobw", 2001, {}, ["restarting", "steady", "trees"]),
    "ignored-policies": ("bobw", 2001, {"policies": POLICIES}, ["restarting"]),
    "hidden": ("bobw", 2, {"graph": [[0, 1], [1, 0]]}, ["steady"]),
}


def problem_of(case):
    _, size, structure, _ = CASES[case]
    return Problem(2, observation_space=Box(0.0, 1.0, (size,), np.float64), **structure)


def context(size, user):
    return np.eye(1, size)[0] * user


def play(agent, size, rounds, left_open=0):
    """Return the rewards. Each user likes the arm of their own number."""
    rng, right = np.random.default_rng(rounds), []
    for round in range(rounds):
        user = int(rng.random() < 0.6)
        ticket, rewards = agent.decide(context(size, user)), np.eye(2)[user]
        right.append(rewards[ticket.action])
        if round < rounds - left_open:
            agent.settle(ticket.id, right[-1], {"side_rewards": rewards})
    return right


@pytest.mark.parametrize("case", CASES)
def test_it_opens_with_its_estimates_and_goes_on_with_its_context(case):
    name, size, structure, specialists = CASES[case]
    agent = load_agent(FIXTURES / case, policies=structure.get("policies"))
    assert agent.problem.context_size == problem_of(case).context_size
    assert list(agent.specialists) == specialists
    expected = json.loads((FIXTURES / "estimates.json").read_text())[case]
    if name == "oful":
        assert agent.algorithm.theta.tolist() == [0] * 4 + expected
    elif expected:
        assert agent.scores(context(size, 1)) == pytest.approx(expected)
    assert len(agent.open_decisions) == 2
    for ticket in agent.open_decisions:
        agent.settle(ticket.id, 0.5, {"side_rewards": [0.5, 0.5]})
    assert np.mean(play(agent, size, 150)[-50:]) > 0.8


@pytest.mark.parametrize("file", EARLIER_FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_a_file_of_any_earlier_format_opens_without_open_decisions_too(file):
    """The releases wrote each note as an array of the decisions' values, which is then empty."""
    saved, format = read_agent(file)
    saved.tickets, saved.notes = [], {key: np.array([]) for key in saved.notes}
    policies = POLICIES if file.name == "ignored-policies" else None
    agent = restored(migrated(saved, format), None, policies=policies)
    assert agent.open_decisions == []
    whole = load_agent(file, policies=policies)
    assert agent.player.losses.tolist() == whole.player.losses.tolist()
