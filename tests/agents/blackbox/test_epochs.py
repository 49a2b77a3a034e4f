import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bbw_agents.blackbox import with_epochs
from bbw_agents.blackbox.epochs import Epochs
from bbw_gym import Problem
from bbw_gym.algorithm_agent import AlgorithmAgent


class Scripted:
    """Plays a script, and notes after which round it is restarted, and with which candidate."""

    def __init__(self, script):
        self.script, self.round, self.restarts = script, 0, []

    def restart(self, candidate):
        self.restarts.append((self.round, candidate))

    def choose(self, decision, rng):
        decision.play(self.script[self.round])

    def learn(self, decision, feedback):
        self.round += 1


def restarts(script, first_epoch, first_candidate=0):
    inner = Scripted(script)
    epochs = Epochs(inner, 3, first_epoch)
    epochs.begin(first_candidate)
    agent = AlgorithmAgent(epochs, Problem(arms=3), seed=0)
    for _ in script:
        agent.update(agent.act(), 0.5)
    return inner.restarts[1:]


@pytest.mark.parametrize(
    ("script", "first_epoch", "expected"),
    [
        ([0] * 50, 1, []),
        ([1] * 50, 4, [(4, 1)]),
        ([1] * 50, 4.5, [(5, 1)]),
        ([0] * 6 + [2] * 20, 4, [(12, 2)]),  # exactly half is enough
        ([0, 1, 2] * 20, 6, []),
        ([1] * 4 + [2] * 8 + [0] * 17, 4, [(4, 1), (12, 2), (28, 0)]),  # exactly twice is enough
        ([1, 1, 0, 0, 0], 4, [(4, 1)]),  # the challenger need not have played last
    ],
)
def test_epochs_end_when_the_rule_says(script, first_epoch, expected):
    assert restarts(script, first_epoch) == expected


@given(st.lists(st.integers(0, 2), max_size=80), st.integers(0, 6), st.integers(0, 2))
def test_epochs_match_a_transcription_of_algorithm_1(script, first_epoch, candidate):
    ends = dict(restarts(script, first_epoch, candidate))
    previous, start = -first_epoch / 2, 0
    for t in range(1, len(script) + 1):
        plays = np.bincount(script[start:t], minlength=3)
        heirs = [x for x in range(3) if x != candidate and plays[x] >= (t - start) / 2]
        assert (t in ends) == (t - start >= 2 * (start - previous) and bool(heirs))
        if t in ends:
            assert ends[t] in heirs
            previous, start, candidate = start, t, ends[t]


def test_the_first_candidate_is_uniform():
    def first(seed):
        inner = Scripted([0])
        AlgorithmAgent(Epochs(inner, 3, 1), Problem(arms=3), seed).act()
        return inner.restarts[0][1]

    assert np.bincount([first(seed) for seed in range(300)]) == pytest.approx([100] * 3, abs=30)


def test_a_late_reward_counts_only_while_its_epoch_lasts():
    inner = Scripted([1] * 9)
    epochs = Epochs(inner, 3, 2)
    epochs.begin(0)
    agent = AlgorithmAgent(epochs, Problem(arms=3), seed=0)
    for ticket in [agent.decide() for _ in range(5)]:
        agent.settle(ticket.id, 0.5)
    assert (inner.round, inner.restarts) == (2, [(0, 0), (2, 1)])


def test_a_users_first_epoch_may_have_no_least_length():
    inner = Scripted([0, 1])
    agent = with_epochs(inner, Problem(arms=2), seed=0, first_epoch=0)
    for _ in range(2):
        agent.update(agent.act(), 0.5)
    assert len(inner.restarts) == 2
    with pytest.raises(ValueError, match="first_epoch"):
        with_epochs(inner, Problem(arms=2), first_epoch=-0.1)
