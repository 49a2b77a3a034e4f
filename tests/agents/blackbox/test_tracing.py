import gymnasium as gym
import pytest

from bbw_agents.blackbox import inside, trace
from bbw_agents.blackbox.tracing import epochs_of
from bbw_gym import make_agent
from helpers import FirstArm, small, steps


@pytest.mark.parametrize(
    ("name", "parameters"), [("bobw", {"specialists": []}), ("bobw-paper", {})]
)
def test_a_trace_has_the_exact_epochs(name, parameters):
    env = small("mab", 5000, budget=100)
    agent = make_agent(name, env, seed=1, **parameters)
    numbers = [1, *(epochs_of(agent).epoch for _ in steps(env, agent, 1))][:-1]
    found = trace(env, make_agent(name, env, seed=1, **parameters), seed=1)
    assert len(found.epochs) > 1
    assert found.epochs["first"].tolist() == [numbers.index(k) + 1 for k in sorted(set(numbers))]
    assert found.epochs["last"].tolist() == [*(found.epochs["first"][1:] - 1), 5000]
    assert len(found.table) < 1500
    assert len(found.plot().axes) == (5 if name == "bobw" else 4)
    agent.act()
    state = inside(agent)
    assert state.candidate_probability == agent.probabilities[state.candidate]
    assert state[4:8] == (f"arm {state.candidate}", "", 0, 0)
    assert len(state.balances) == (4 if name == "bobw" else 0)


def words_in(figure):
    ticks = figure.axes[0].get_yticklabels()
    return {text.get_text() for text in [*ticks, *figure.legends[0].get_texts()]}


def test_a_trace_shows_when_the_specialist_forgets():
    env = gym.make("BBW-MAB-v0", means=[0.9, 0.1, 0.3], schedule="switch", horizon=2000)
    agent = make_agent("bobw", env, seed=0)
    counts = [0, *(agent.specialists["restarting"].algorithm.restarts for _ in steps(env, agent))]
    found = trace(env, make_agent("bobw", env, seed=0), seed=0)
    assert found.restarts == [counts.index(k) + 1 for k in range(1, counts[-1] + 1)] != []
    assert found.epochs.iloc[0][["candidate", "name"]].tolist() == [3, "restarting"]
    assert {"restarting", "restarting leads", "a specialist forgets"} <= words_in(found.plot())


def test_a_trace_shows_a_fooled_specialist_lose_its_lead():
    env = gym.make(
        "BBW-MAB-v0", means=[0.1, 0.9], horizon=1500, schedule="switch"
    )  # right at first
    found = trace(env, make_agent("bobw", env, seed=0, specialists=[FirstArm()]), seed=0)
    assert found.epochs["name"].tolist() == ["FirstArm", "arm 1"]
    last, leads = found.table.iloc[-1], found.table.query("leading_specialist == 'FirstArm'")
    assert last["leading_specialist"] == ""
    assert last["specialists_probability"] < 0.1 < 1 / 3 < leads["specialists_probability"].min()
    assert {"FirstArm", "arm 1", "FirstArm leads", "a new epoch"} <= words_in(found.plot())
