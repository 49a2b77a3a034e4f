import pytest

from bbw_agents.blackbox import inside, trace
from bbw_gym import make_agent
from helpers import small, steps


@pytest.mark.parametrize("name", ["bobw", "bobw-paper"])
def test_a_trace_has_the_exact_epochs(name):
    env = small("mab", 5000, budget=100)
    agent = make_agent(name, env, seed=1)
    numbers = [1, *(agent.algorithm.epoch for _ in steps(env, agent, 1))][:-1]
    found = trace(env, make_agent(name, env, seed=1), seed=1)
    assert len(found.epochs) > 1
    assert found.epochs["first"].tolist() == [numbers.index(k) + 1 for k in sorted(set(numbers))]
    assert found.epochs["last"].tolist() == [*(found.epochs["first"][1:] - 1), 5000]
    assert len(found.table) < 1500
    assert len(found.plot().axes) == 4
    agent.act()
    state = inside(agent)
    assert state.candidate_probability == agent.probabilities[state.candidate]
