import importlib
import os
import sys
import warnings
from concurrent.futures import BrokenExecutor

import gymnasium as gym
import pytest

import bbw_gym
from bbw_gym.agent.maker import AgentMaker
from bbw_gym.experiments.runs.match import Match
from bbw_gym.experiments.workers import processes
from helpers import small


def test_a_worker_that_has_rested_gets_a_new_pool_so_that_its_death_is_seen():
    def dying(problem, seed):
        os._exit(1)

    worker = processes.Worker()
    pool = worker.pool
    worker.last_sent -= processes.IDLE_SECONDS
    try:
        future = worker.submit([Match("w", "dying", small("mab", 2), AgentMaker(dying))], (0, 0))
        assert worker.pool is not pool
        assert isinstance(future.exception(timeout=120), BrokenExecutor)
    finally:
        worker.stop()


EDITED = """
class Fixed:
    def __init__(self, problem, seed): pass
    def act(self, observation): return {}
    def update(self, action, reward, info): pass
"""


def regrets(agent):
    env = gym.make("BBW-MAB-v0", means=[0, 1], horizon=3)
    return bbw_gym.compare(env, agent, seeds=2, jobs=2).final()["regret"].tolist()


def kept():
    return {id(worker.pool) for worker in processes._idle}


def test_workers_are_kept_only_while_they_would_run_the_present_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "edited", raising=False)
    (tmp_path / "edited.py").write_text(EDITED.format("0"))
    module = importlib.import_module("edited")
    assert regrets(module.Fixed) == [3, 3]
    before = [worker.pool for worker in processes._idle]
    assert regrets(module.Fixed) == [3, 3]
    assert kept() == set(map(id, before))

    (tmp_path / "edited.py").write_text(EDITED.format("0 + 1"))
    with pytest.raises(RuntimeError, match="edited since it was imported"):
        regrets(module.Fixed)
    assert regrets(importlib.reload(module).Fixed) == [0, 0]

    if hasattr(os, "fork"):
        with warnings.catch_warnings(action="ignore"):  # of forking beside threads
            if not (child := os.fork()):
                os._exit(len(processes._idle))
        assert kept()
        assert os.waitpid(child, 0)[1] == 0
