"""The default bobw against its transcription, round by round, through several epochs."""

import itertools

import numpy as np
import pytest
from gymnasium.spaces import Box

import bobw_transcription
import specialist_transcriptions as plain
from bbw_agents.blackbox import inside, recipes
from bbw_gym import Problem, make_agent
from bbw_gym.problem.policies import TablePolicies
from bbw_gym.support.randomness import stream

LONGEST = 2000
CONTEXTS = np.array([[0.0, 2.0], [1.0, -1.0], [2.0, 0.5], [3.0, 1.0]])
BOX = Box(-1.0, 3.0, (2,), np.float64)
POLICIES = TablePolicies([[0, 0, 1, 1], [1, 1, 0, 0], [0, 1, 0, 2], [2, 0, 2, 0]], CONTEXTS)
WEAK = [[0, 0, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 0, 1]]
# Each problem's structure, and the specialists that bobw should find for it.
PROBLEMS = {
    "arms": ({"arms": 4}, [plain.Restarting]),
    "graph": ({"arms": 4, "graph": np.kron(np.eye(2), np.ones((2, 2)))}, [plain.Restarting]),
    "features": ({"arms": 4, "features": [[1, 0], [0, 1], [-1, 0.2], [0.3, -0.8]]}, None),
    "policies": ({"arms": 3, "policies": POLICIES, "observation_space": BOX}, [plain.Restarting]),
    "contexts": ({"arms": 3, "observation_space": BOX}, [plain.Restarting, plain.Steady]),
    "fresh arms": (
        {"arms": 2, "arm_features": 1, "observation_space": BOX},
        [plain.Restarting, plain.Steady],
    ),
    "loopless": ({"arms": 4, "graph": 1 - np.eye(4)}, []),
    "weak": ({"arms": 4, "graph": WEAK}, []),
}


class Overheard(plain.Restarting):
    """Stands for a specialist that samples, whose law test_restarting.py checks."""

    def __init__(self, agent):
        self.agent = agent

    def advise(self, context):
        advice = self.agent.algorithm.inner.panel.advice[0].copy()
        assert sorted(advice) == [0, 0, 0, 1]
        return advice

    def learn(self, *outcome):
        pass


class Follower:
    """A user's specialist, and its own transcription: it advises the arm after the last played."""

    def __init__(self, problem, seed=None):
        self.arm = 0

    def act(self, observation):
        return self.arm

    def update(self, action, reward, info=None):
        self.arm = (action + 1) % 4

    def advise(self, context):
        return np.eye(4)[self.arm]

    def learn(self, context, arm, losses, overtaken):
        self.update(arm, None)


@pytest.fixture(params=["as tuned", "handicapped"])
def epochs(request, monkeypatch):
    """The epoch to reach. A specialist is hard to unseat, unless its head start is negative."""
    if request.param == "as tuned":
        return 1
    for module, name in itertools.product((recipes, bobw_transcription), ("ADVISED", "GUARDED")):
        monkeypatch.setattr(module, name, getattr(module, name)._replace(head_start=-1.5))
    return 3


def pair(kind, **parameters):
    structure, built_in = PROBLEMS[kind]
    problem = Problem(**structure, reward_range=None)
    agent = make_agent("bobw", problem, 0, **parameters)
    given = parameters.pop("specialists", built_in)
    specialists = [Overheard(agent)] if given is None else [each(problem) for each in given]
    return agent, bobw_transcription.Bobw(problem, stream("agent", 0), specialists, **parameters)


def hostile(twin, choice, rng, fickle):
    """Rewards in odd units. A rival is best; if fickle, only while the candidate differs."""
    favourite = choice.advice[(twin.candidate + 1) % twin.s.n]
    agrees = fickle and choice.advice[twin.candidate] @ favourite > 0.5
    losses = np.where(favourite, agrees, 1 - 0.9 * agrees) + 0.2 * rng.random(twin.s.k)
    losses *= 30 if twin.t == 6 and twin.s.k == 3 else 1  # a wild value, which is to be forgotten
    return 50 - 7 * (losses if twin.t > 3 else np.ones(twin.s.k))  # at first nothing varies


def decisions(agent, twin, decide, epochs):
    """Yield what ``decide`` returned, the transcription's choice, and the rewards."""
    rng = np.random.default_rng(0)
    while twin.t < 250 or twin.epoch < epochs or len(twin.plays) < 20:
        assert twin.t < LONGEST, "the epochs do not end"
        context = CONTEXTS[rng.integers(len(CONTEXTS))]
        answer = decide(context)
        choice, state = twin.choose(context, agent.problem.advice(context)), inside(agent)
        found = state.epoch, state.candidate, state.candidate_probability, state.bonus
        wanted = twin.epoch, twin.candidate, choice.overall[twin.candidate], twin.bonus
        assert np.allclose(found, wanted, 1e-6, 1e-9), f"round {twin.t}"
        yield answer, choice, hostile(twin, choice, rng, fickle=epochs == 1)


def seen(twin, choice, rewards):
    return np.where(twin.s.graph[choice.arm], -rewards, np.nan)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        *((kind, {}) for kind in PROBLEMS),
        ("arms", {"caution": 3}),
        ("weak", {"specialists": [Follower]}),
    ],
)
def test_bobw_plays_as_its_transcription(kind, parameters, epochs):
    agent, twin = pair(kind, **parameters)
    for arm, choice, rewards in decisions(agent, twin, agent.act, epochs):
        assert np.allclose(agent.probabilities, choice.probabilities, 1e-6, 1e-10)
        assert (agent.player.decision.policy, arm) == (choice.policy, choice.arm)
        agent.update(arm, rewards[arm], {"side_rewards": rewards})
        twin.learn(choice, seen(twin, choice, rewards))
    assert twin.limited or kind != "contexts"


@pytest.mark.parametrize("kind", ["arms", "policies"])
def test_bobw_learns_from_late_rewards_as_its_transcription(kind, epochs):
    (agent, twin), rng, waiting, outlived = pair(kind), np.random.default_rng(1), {}, 0
    for ticket, choice, rewards in decisions(agent, twin, agent.decide, epochs):
        assert ticket.action == choice.arm
        assert ticket.probability == pytest.approx(choice.probabilities[choice.arm])
        waiting[ticket.id] = choice, rewards
        due = {id: waiting.pop(id) for id in list(waiting) if rng.random() < 0.15}
        for id, (late, rewards) in reversed(due.items()):
            agent.settle(id, rewards[late.arm])
        for id, (late, rewards) in due.items():
            outlived += late.epoch < twin.epoch
            overtaken = np.clip(id - min(waiting, default=id), 0, len(waiting))
            twin.learn(late, seen(twin, late, rewards), ticket.id - id, overtaken)
    assert outlived or epochs == 1
