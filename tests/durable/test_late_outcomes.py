"""Successes are settled when they come, and silence expires. Each visitor takes one second."""

import heapq

import numpy as np
import pytest

import bbw_gym
from bbw_agents.blackbox import inside
from bbw_gym import Problem, load_agent, make_agent, open_agent

TWO = Problem(["old", "new"])


@pytest.fixture
def clock(monkeypatch):
    now = [1.8e9]
    monkeypatch.setattr("time.time", lambda: now[0])
    monkeypatch.setattr("bbw_gym.agent.propensities.EXTRA_DRAWS", 20)
    return now


class Visitors:
    def __init__(self, clock, rates, delay=lambda rng: 0, seed=0):
        self.clock, self.rates, self.delay = clock, rates, delay
        self.rng, self.coming = np.random.default_rng(seed), []

    def serve(self, agents, count, seconds=1):
        tickets = []
        for visitor in range(count):
            agent = agents[visitor % len(agents)]
            tickets.append(ticket := agent.decide())
            converts, delay = self.rng.random() < self.rates[ticket.action], self.delay(self.rng)
            if converts:
                heapq.heappush(self.coming, (self.clock[0] + delay, ticket.id))
            while self.coming and self.coming[0][0] <= self.clock[0]:
                agent.settle(heapq.heappop(self.coming)[1], 1.0)
            self.clock[0] += seconds
        return tickets


def expiring(name, window, problem=TWO, **more):
    return make_agent(name, problem, 0, expire_after=window, expired_reward=0, **more)


@pytest.mark.parametrize(
    "delay", [lambda rng: 0, lambda rng: rng.exponential(100), lambda rng: 300]
)
def test_scores_count_open_decisions_as_far_as_their_rewards_would_have_come(clock, delay):
    agent = expiring("uniform", 10**6)
    Visitors(clock, [0.1, 0.5], delay).serve([agent], 6000)
    assert agent.scores() == pytest.approx([0.1, 0.5], abs=0.025)


def test_a_burst_of_traffic_is_not_taken_for_failures(clock):
    agent, visitors = (
        expiring("uniform", 3600),
        Visitors(clock, [0.3, 0.3], lambda r: 3000 * r.random()),
    )
    visitors.serve([agent], 1500, seconds=30)
    visitors.serve([agent], 3000, seconds=0.5)
    assert agent.scores() == pytest.approx([0.3, 0.3], abs=0.035)


def test_a_file_refuses_another_worth_of_silence(tmp_path):
    open_agent(tmp_path / "a", "ucb1", TWO, expire_after=9, expired_reward=0).close()
    with pytest.raises(ValueError, match="expire with the reward 0, not 1"):
        open_agent(tmp_path / "a", "ucb1", TWO, expire_after=9, expired_reward=1)


def test_a_specialist_in_python_is_taught_the_presumed_failures_too(clock):
    class Counts:
        def __init__(self, problem, seed):
            self.rewards = []

        def act(self, observation):
            return 0

        def update(self, action, reward, info):
            self.rewards.append(reward)

    agent = expiring("bobw", 400, specialists=[Counts])
    Visitors(clock, [0.2, 0.2]).serve([agent], 600)
    agent.scores()
    taught = agent.specialists["Counts"].rewards
    assert 570 < len(taught) == agent.player.counts.sum() <= 600
    assert np.mean(taught) == pytest.approx(0.2, abs=0.05)


def test_in_the_end_each_decision_is_learned_once_but_for_failures_not_yet_taken_back(clock):
    agent = expiring("uniform", 200)
    visitors = Visitors(clock, [0.3, 0.6], lambda rng: rng.uniform(0, 100))
    tickets = visitors.serve([agent], 1000)
    agent.cancel(agent.open_decisions[0].id)
    visitors.rates = [0, 0]
    tickets += visitors.serve([agent], 500)
    agent.expire(0, 0)
    owed = sum(agent.store.silence.refuted.values())
    assert agent.player.counts.sum() == len(tickets) - 1 + owed
    assert not +agent.store.silence.unknown
    assert owed < 40


@pytest.mark.parametrize("name", ["bobw", "thompson", "ucb1"])
def test_a_new_arm_gets_no_more_than_an_even_share_while_its_outcomes_are_unknown(clock, name):
    agent, visitors = expiring(name, 3600), Visitors(clock, [0.02, 0.03, 0.01], lambda rng: 900)
    visitors.serve([agent], 4000)
    agent.add_arm("poor")
    tickets = visitors.serve([agent], 900)
    assert max(each.probability for each in tickets[1:] if each.name == "poor") <= 1 / 3 + 1e-9
    assert 0.1 < np.mean([each.name == "poor" for each in tickets]) < 0.38


@pytest.mark.parametrize("name", ["bobw", "thompson"])
def test_processes_that_share_a_file_act_as_an_agent_in_memory(clock, tmp_path, name, monkeypatch):
    monkeypatch.setattr("bbw_gym.durable.replica.SNAPSHOT_EVERY", 40)
    keywords = {"expire_after": 30, "expired_reward": 0, "min_share": 0.1}
    durable = [open_agent(tmp_path / "a", name, TWO, 0, **keywords) for _ in range(2)]
    found = []
    for agents in ([make_agent(name, TWO, 0, **keywords)], durable):
        visitors = Visitors(clock, [0.2, 0.5], lambda rng: rng.uniform(0, 20))
        tickets = visitors.serve(agents, 60)
        open_ids = {each.id for each in agents[0].open_decisions}
        agents[0].cancel(min(open_ids - {id for _, id in visitors.coming}))
        tickets += visitors.serve(agents, 60)
        found.append(([each[1:] for each in tickets], agents[0].scores().tolist()))
    assert found[0] == found[1]
    for each in durable:
        each.close()


def test_a_saved_agent_goes_on_presuming_and_expiring(clock, tmp_path):
    agent = expiring("bobw", 50, min_share=0.2)
    Visitors(clock, [0.2, 0.5]).serve([agent], 100)
    agent.save(tmp_path / "a")
    found, start = [], clock[0]
    for each in (load_agent(tmp_path / "a"), agent):
        clock[0] = start
        tickets = Visitors(clock, [0.2, 0.5]).serve([each], 30)
        found.append(([t[1:] for t in tickets], each.scores().tolist(), len(each.open_decisions)))
    assert found[0] == found[1]
    assert 15 < found[0][2] < 50


def test_a_history_never_holds_only_the_early_outcomes(clock, tmp_path):
    with open_agent(tmp_path / "a", "uniform", TWO, 0, expire_after=40, expired_reward=0) as agent:
        visitors = Visitors(clock, [0.3, 0.3])
        tickets = visitors.serve([agent], 30)
        assert len(agent.history()) < 3
        assert len(agent.history(everything=True)) == 30
        tickets += visitors.serve([agent], 60)
        rows = bbw_gym.read_history(agent.path)
    assert 50 <= len(rows) < 55
    assert rows["id"].tolist() == [each.id for each in tickets[: len(rows)]]


def test_expiring_by_hand_tells_every_process_what_silence_is_worth(clock, tmp_path):
    with open_agent(tmp_path / "a", "uniform", TWO, 0) as serving:
        Visitors(clock, [0.3, 0.3]).serve([serving], 80)
        assert serving.scores().tolist() == [1, 1]
        with open_agent(tmp_path / "a", "uniform", TWO) as nightly:
            assert nightly.expire(older_than=10**6, reward=0) == []
        Visitors(clock, [0.3, 0.3], seed=1).serve([serving], 20)
        assert serving.scores() == pytest.approx([0.3, 0.3], abs=0.15)


def test_a_reward_after_expiry_is_refused_in_memory_too(clock):
    agent = expiring("ucb1", 5)
    ticket = agent.decide()
    clock[0] += 5
    with pytest.raises(ValueError, match="expired"):
        agent.settle(ticket.id, 1)
    with pytest.raises(ValueError, match="give both"):
        make_agent("ucb1", TWO, expire_after=5)


@pytest.mark.parametrize("name", ["bobw", "thompson", "ucb1", "exp3", "epsilon-greedy"])
def test_min_share_holds_and_the_tickets_say_so(clock, name):
    agent, tickets = make_agent(name, Problem(3), 0, min_share=0.15), []
    for _ in range(3000):
        tickets.append(ticket := agent.decide())
        agent.settle(ticket.id, float(ticket.action == 2))
    _, actions, chances = np.array(tickets).T
    assert chances.min() >= 0.15 - 1e-12
    assert np.bincount(actions.astype(int)) / 3000 == pytest.approx([0.15, 0.15, 0.7], abs=0.035)
    assert np.bincount(actions.astype(int), 1 / chances) / 3000 == pytest.approx([1] * 3, abs=0.13)


def test_min_share_keeps_to_the_offer_and_hands_nothing_over():
    agent = make_agent("bobw", Problem(3), 0, min_share=0.2)
    for _ in range(3000):
        agent.update(arm := agent.act(), float(arm == 0))
    assert inside(agent).handed_over == 0
    assert {agent.act(available=[0, 2]) for _ in range(60)} == {0, 2}
    assert agent.probabilities == pytest.approx([0.8, 0, 0.2], abs=0.02)


def test_a_min_share_that_cannot_be_kept_is_refused(tmp_path):
    with pytest.raises(ValueError, match="3 arms cannot each have"):
        make_agent("bobw", Problem(2), min_share=0.4).add_arm()
    with pytest.raises(ValueError, match=r"min_share.*thompson"):
        make_agent("bobw-paper", Problem(2, horizon=9), min_share=0.1)
    open_agent(tmp_path / "a", "ucb1", TWO, min_share=0.1).close()
    with pytest.raises(ValueError, match=r"min_share is 0\.1 in the file"):
        open_agent(tmp_path / "a", "ucb1", TWO)
