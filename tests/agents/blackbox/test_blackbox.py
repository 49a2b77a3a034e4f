import copy
import math

import gymnasium as gym
import numpy as np
import pytest

from bbw_agents.baselines.adversarial.importance_weighted import SquareRootTuning
from bbw_agents.blackbox import with_epochs
from bbw_agents.blackbox.base_probability import CANDIDATE, OTHERS, base_probability
from bbw_agents.blackbox.paper.bases import paper_base
from bbw_agents.blackbox.paper.corral import PaperCorral
from bbw_agents.blackbox.paper.weak_corral import PaperWeakCorral
from bbw_gym import Problem, make_agent
from bbw_gym.agent.algorithm import Decision
from bbw_gym.worlds.named_graphs import GRAPHS
from helpers import SMALL, feedback_for, mean_regret, small, steps

LOSSES = np.array([0.9, 0.2, 0.5, 0.7])
MIXED_LOOPS = [[0, 1, 1, 0], [1, 0, 0, 1], [1, 1, 1, 0], [1, 1, 0, 1]]  # strong, and directed
WEAK = [[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]]


class Hedge:
    """A learner as a user writes one. This one forgets at each restart."""

    def __init__(self, size):
        self.losses, self.squares = np.zeros(size), 1.0

    def restart(self, candidate):
        self.losses[:], self.squares = 0, 1.0
        self.losses[candidate] = np.inf

    def distribution(self):
        weights = np.exp((self.losses.min() - self.losses) / math.sqrt(self.squares))
        return weights / weights.sum()

    def update(self, estimates):
        self.squares += self.distribution() @ estimates**2
        self.losses += estimates


class FixedBase:
    """Always proposes one distribution, and records what it is told."""

    c1, c2 = 2.0, 0.5

    def __init__(self, problem=None):
        self.calls = []

    def restart(self, candidate):
        self.p = np.array([0.1, 0.2, 0.3, 0.4]) * (np.arange(4) != candidate)
        self.p /= self.p.sum()

    def distribution(self, q):
        return self.p

    def update(self, decision, feedback):
        self.calls.append(("update", decision.q))

    def skip(self, decision):
        self.calls.append(("skip", decision.q))


def test_the_paper_corral_follows_algorithm_2():
    problem, base, rng = Problem(4), FixedBase(), np.random.default_rng(0)
    corral, decision = PaperCorral(problem, base), Decision(problem)
    corral.restart(1)
    z, bonus, qs = np.zeros(2), 0.0, []
    for t in range(1, 200):
        rate = 1 / (math.sqrt(t) + 8 * math.sqrt(base.c1))
        q = (1 - 1 / (2 * t**2)) * base_probability(
            z[1] - bonus - z[0], rate, 8 * base.c2, 2
        ) + 1 / (4 * t**2)
        corral.choose(decision, rng)
        assert decision.probabilities == pytest.approx((1 - q) * np.eye(4)[1] + q * base.p)
        corral.learn(decision, feedback_for(problem, decision.arm, LOSSES))
        side = int(decision.arm != 1)
        assert base.calls[-1] == (["skip", "update"][side], pytest.approx(q))
        z += (LOSSES[decision.arm] + 1) * np.eye(2)[side] / [1 - q, q] - 1
        qs.append(q)
        bonus = math.sqrt(base.c1 * np.sum(1 / np.array(qs))) + base.c2 / min(qs)


def change_in_lead(corral, problem, decision, arm):
    twin, decision.arm = copy.deepcopy(corral), arm
    twin.learn(decision, feedback_for(problem, arm, LOSSES))
    return twin.lead - corral.lead


@pytest.mark.parametrize("candidate", range(4))
@pytest.mark.parametrize("graph", [np.eye(4), 1 - np.eye(4), MIXED_LOOPS])
def test_surrogate_losses_are_seen_and_unbiased(graph, candidate):
    problem = Problem(4, graph=graph)
    corral, decision = PaperCorral(problem, FixedBase()), Decision(problem)
    corral.restart(candidate)
    corral.q = 0.3
    corral.choose(decision, np.random.default_rng(0))
    mean = 0
    for arm, chance in enumerate(decision.probabilities):
        corral.side = CANDIDATE if arm == candidate else OTHERS
        mean += chance * change_in_lead(corral, problem, decision, arm)
    assert mean == pytest.approx(corral.base.p @ LOSSES - LOSSES[candidate])


@pytest.mark.parametrize("candidate", range(4))
def test_the_repaired_weak_corral_is_unbiased_and_plays_as_it_says(candidate):
    problem, rng = Problem(4, graph=WEAK), np.random.default_rng(0)
    corral, decision = PaperWeakCorral(problem, FixedBase()), Decision(problem)
    corral.restart(candidate)
    gamma, outcomes, arms = corral.gamma, {}, []
    for _ in range(20_000):
        corral.choose(decision, rng)
        arms.append(decision.arm)
        if (key := (corral.side, corral.probed, corral.probe_chance > 0)) not in outcomes:
            outcomes[key] = change_in_lead(corral, problem, decision, decision.arm)
    assert np.bincount(arms) / len(arms) == pytest.approx(decision.probabilities, abs=0.012)
    assert not any(change for (_, _, probed), change in outcomes.items() if not probed)
    mean = sum(
        gamma / 2 * (corral.base.p[arm] if side == OTHERS else 1) * change
        for (side, arm, probed), change in outcomes.items()
        if probed
    )
    assert mean == pytest.approx(corral.base.p @ LOSSES - LOSSES[candidate])


@pytest.mark.parametrize("graph", [np.eye(4), MIXED_LOOPS, WEAK])
def test_a_base_is_unbiased_under_withheld_feedback(graph):
    problem = Problem(4, graph=graph)
    decision, mean = Decision(problem), 0
    decision.q, decision.distribution[:] = 0.25, [0.7, 0.1, 0.1, 0.1]
    for arm, chance in [*enumerate(0.25 * decision.distribution), (None, 0.75)]:
        base, decision.arm = paper_base(problem), arm
        base.skip(decision) if arm is None else base.update(
            decision, feedback_for(problem, arm, LOSSES)
        )
        mean += chance * base.leader.losses
    assert mean == pytest.approx(LOSSES)


@pytest.mark.parametrize("graph", [None, MIXED_LOOPS, WEAK])
def test_the_shared_estimate_of_bobw_is_unbiased(graph):
    name = "BBW-MAB-v0" if graph is None else "BBW-Graph-v0"
    env = gym.make(
        name, means=1 - LOSSES, horizon=500, **({} if graph is None else {"graph": graph})
    )
    agent = make_agent("bobw", env, seed=0)
    list(steps(env, agent))
    agent.act()
    decision, mean = agent.player.decision, 0
    for arm, chance in enumerate(agent.probabilities):
        corral, decision.arm = copy.deepcopy(agent.algorithm.tuned.inner), arm
        corral.estimate(decision, feedback_for(agent.problem, arm, LOSSES), guess=0.3)
        mean += chance * corral.estimates
    assert mean == pytest.approx([*LOSSES, *(corral.specialists.advice @ LOSSES)])


@pytest.mark.parametrize("graph", [*GRAPHS, MIXED_LOOPS, WEAK])
def test_both_blackboxes_learn_on_every_kind_of_graph(graph):
    means = [0.1, 0.9] if graph == "apple-tasting" else [0.1, 0.9, 0.1, 0.1]
    for name, horizon in [("bobw", 20_000), ("bobw-paper", 400_000)]:
        env = gym.make("BBW-Graph-v0", graph=graph, means=means, horizon=horizon)
        assert mean_regret(env, name, 1) < mean_regret(env, "uniform", 1) / 2


@pytest.mark.parametrize("name", ["bobw", "bobw-paper", "exp3-g"])
@pytest.mark.parametrize("graph", [MIXED_LOOPS, WEAK, "loopless-clique"])
def test_a_hidden_reward_is_never_read(name, graph):
    env = small("graph", arms=4, graph=graph)
    hidden = ~env.unwrapped.problem.graph.diagonal()

    class Lying(gym.Wrapper):
        def step(self, action):
            observation, reward, *rest = self.env.step(action)
            return observation, 1 - reward if hidden[action] else reward, *rest

    runs = [list(steps(each, make_agent(name, env, seed=0))) for each in (env, Lying(env))]
    assert runs[0] == runs[1]


def test_bobw_hears_a_lone_policy_among_many_copies_of_another():
    policies = [[0]] * 300 + [[1]]
    env = gym.make("BBW-Contextual-v0", means=[[0.4, 0.6]], policies=policies, schedule="switch")
    assert mean_regret(env, "bobw", 10) < 100


@pytest.mark.parametrize("kind", SMALL)
def test_a_plain_python_learner_runs_inside_the_blackbox(kind):
    env = small(kind, 2500)
    assert mean_regret(env, "bobw", 1, learner=Hedge) < mean_regret(env, "uniform", 1) / 3


def test_a_plain_python_base_runs_inside_the_paper_corral():
    env, base = small("mab", 50), FixedBase()
    list(steps(env, make_agent("bobw-paper", env, seed=0, base=lambda problem: base)))
    assert len(base.calls) == 50


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ([0.5] * 4, "sum to 2"),
        ([0.5] * 2, "must return 5"),
        ([np.nan] * 4, "finite"),
        ([2, -1, 0, 0], "negative"),
    ],
)
def test_a_learners_bad_distribution_is_named(returned, message):
    class Careless(Hedge):
        def distribution(self):
            return returned

    with pytest.raises(ValueError, match=rf"Careless.distribution\(\).*{message}"):
        make_agent("bobw", Problem(4), learner=Careless).act()


def test_a_part_that_lacks_a_method_is_named():
    with pytest.raises(TypeError, match="Hedge lacks choose, learn"):
        with_epochs(Hedge(4), Problem(4))


def test_only_the_paper_agent_asks_for_a_horizon():
    problem = Problem(3, features=np.eye(3))
    assert make_agent("bobw", problem).act() in range(3)
    with pytest.raises(ValueError, match="horizon"):
        make_agent("bobw-paper", problem)
    with pytest.raises(ValueError, match="horizon"):
        make_agent("bobw-paper", Problem(4), base=FixedBase)  # whose c2 is small, but not 0


def test_the_weak_corral_keeps_exploring_a_base_that_is_far_behind():
    corral = PaperWeakCorral(Problem(4, graph=WEAK), FixedBase())
    corral.lead = 1e6
    corral.plan()
    rate, weight = 1 / (2 ** (2 / 3) + 8 * 2 ** (1 / 3)), corral.q / (1 - corral.gamma)
    assert corral.gamma == pytest.approx(rate * weight ** (1 / 3))
    assert corral.gamma > math.sqrt(rate) * weight ** (2 / 3)


@pytest.mark.parametrize("explore", [1, 4])
def test_exploration_takes_at_most_half_of_a_bases_probability(explore):
    assert SquareRootTuning(9, explore).tune(0.5) == (0.25 / explore, 0.5)
