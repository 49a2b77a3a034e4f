import os
from concurrent.futures import BrokenExecutor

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
