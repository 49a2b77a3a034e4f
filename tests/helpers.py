"""Small problems and loops that the tests share."""

import importlib
import multiprocessing
import os
import signal

import gymnasium as gym
import numpy as np
import pytest

import bbw_gym
from bbw_gym import Problem
from bbw_gym.agent import agent_specs
from bbw_gym.agent.algorithm import Decision, Feedback
from bbw_gym.experiments.runs.loop import run_episode
from bbw_gym.problem.policies import TablePolicies
from bbw_gym.schedules import Schedule

IDS = [name for name in gym.registry if name.startswith("BBW-")]

SMALL = {
    "mab": {"id": "BBW-MAB-v0", "arms": 4, "gap": 0.4},
    "graph": {"id": "BBW-Graph-v0", "arms": 6, "gap": 0.4, "graph": "cycle"},
    "linear": {"id": "BBW-Linear-v0", "arms": 6, "dim": 3, "gap": 0.4},
    "contextual": {"id": "BBW-Contextual-v0", "contexts": 3, "policy_count": 9, "gap": 0.4},
}

SMALL_PROBLEMS = {
    "arms": Problem(4),
    "policies": Problem(4, policies=TablePolicies([[2], [0], [2], [1], [0]], [[0]])),
    "cliques": Problem(4, graph=np.kron(np.eye(2), np.ones((2, 2)))),
    "one-way": Problem(4, graph=np.triu(np.ones((4, 4)))),
    "loopless": Problem(4, graph=1 - np.eye(4)),
    "weak": Problem(4, graph=[[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]]),
    "features": Problem(5, features=[[1, 0], [0, 1], [-1, 0.2], [0.3, -0.8], [0.1, 0.1]]),
}


def plays(name):
    """What an agent plays in a round of the world that has this id."""
    return gym.make(name).unwrapped.problem.plays


def fixed_action(env, arm):
    """The action that plays this arm, or a set that starts with this item."""
    problem = env.unwrapped.problem
    if problem.plays != "set":
        return arm
    return np.roll(np.arange(problem.arms) < problem.k, arm).astype(np.float32)


def small(kind, horizon=300, **keywords):
    return gym.make(**{**SMALL[kind], "horizon": horizon, **keywords})


def pairs(kinds=SMALL):
    """Every registered agent with every small world that it serves."""
    problems = {kind: small(kind).unwrapped.problem for kind in kinds}
    specs = agent_specs().items()
    return [(name, kind) for name, spec in specs for kind in kinds if spec.serves(problems[kind])]


def homes():
    """Every registered agent, once with each kind of structure that it reads."""
    reads = {
        "graph": {"graph"},
        "linear": {"features"},
        "contextual": {"policies", "observation_space"},
    }
    return [
        (name, kind)
        for name, kind in pairs()
        if kind == "mab" or reads[kind] & set(agent_specs()[name].reads)
    ]


def steps(env, agent, seed=0):
    """The plain loop, which yields each action after the agent has learned from it."""
    observation, info = env.reset(seed=seed)
    truncated = False
    while not truncated:
        action = agent.act(observation)
        observation, reward, _, truncated, info = env.step(action)
        agent.update(action, reward, info)
        yield action


def mean_regret(env, name, seeds=5, **parameters):
    runs = (
        run_episode(env, bbw_gym.make_agent(name, env, seed, **parameters), seed)
        for seed in range(seeds)
    )
    return np.mean([curve.regret[-1] for curve in runs])


def feedback_for(problem, arm, losses):
    feedback = Feedback(problem.arms)
    feedback.losses[:] = np.nan  # so that reading a hidden loss shows
    for seen in [arm] if problem.graph is None else np.flatnonzero(problem.graph[arm]):
        feedback.reveal(seen, losses[seen])
    return feedback


def decision_for(problem, observation=None):
    decision = Decision(problem)
    decision.advice[:] = problem.advice(observation)
    return decision


def extra(module):
    """Import an optional dependency. Without it a test is skipped, except in CI, where it fails."""
    return importlib.import_module(module) if os.environ.get("CI") else pytest.importorskip(module)


def killed_after(work):
    """Do the work in a child process, which is killed before it can close anything."""

    def run():
        _kept_open = work()
        os.kill(os.getpid(), signal.SIGKILL)

    (child := multiprocessing.get_context("fork").Process(target=run)).start()
    child.join()
    assert child.exitcode == -signal.SIGKILL


def serve(env, agent, rounds, delay, seed=0):
    """Play with rewards that come in batches, newest first. The last batch stays open."""
    observation, _ = env.reset(seed=seed)
    tickets, batch = [], []
    for _ in range(rounds):
        if len(batch) > delay:
            for outcome in reversed(batch):
                agent.settle(*outcome)
            batch = []
        tickets.append(agent.decide(observation))
        observation, reward, _, _, info = env.step(tickets[-1].action)
        batch.append((tickets[-1].id, reward, info))
    return tickets


def go_on(agent, kind):
    for ticket in agent.open_decisions:
        agent.settle(ticket.id, 0.5, {"side_rewards": np.full(agent.problem.arms, 0.5)})
    return [int(action) for action in steps(small(kind, 100), agent, seed=9)]


class Halves(Schedule):
    """Halves the mean of the second arm in ``setting.played``, in a top-k world or an MDP."""

    def __init__(self, setting, rng):
        super().__init__(setting, rng)
        self.played = setting.played

    def apply(self, round, context, arm, means):
        means[self.played[1]] /= 2


class FirstArm:
    """A user's agent that always plays arm 0."""

    def __init__(self, problem=None, seed=None):
        pass

    def act(self, observation):
        return 0

    def update(self, action, reward, info):
        pass
