"""The time and the memory or bytes of jobs on large problems, at one size and at ten times that.

Files are made in a folder that is held in memory, where there is one, so no disk sets the pace.

Run: python benchmarks/large_problems.py [WORD], where a word picks the jobs whose titles have it.
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pyarrow

from bbw_gym import DecisionLog, Problem, evaluate, make_agent, open_agent, read_history, readout
from bbw_gym.storage.database import Database
from bbw_gym.storage.tables import DECISIONS
from common import best_time, print_header, print_row

FEATURES = 40
ROWS = 100_000


def milliseconds(seconds):
    return f"{1000 * seconds:,.1f} ms" if seconds < 0.1 else f"{1000 * seconds:,.0f} ms"


def amount(size):
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.0f} KB"


def time_and_peak(work):
    """The peak of Python and numpy, with the text that the result holds in Arrow's memory.

    Tracing is slow, so another run is timed.
    """
    in_arrow = pyarrow.total_allocated_bytes()
    tracemalloc.start()
    _result = work()
    peak = tracemalloc.get_traced_memory()[1] + pyarrow.total_allocated_bytes() - in_arrow
    tracemalloc.stop()
    seconds = best_time(work, repeats=1, warm=True)
    return milliseconds(seconds), f"{amount(peak)} of memory"


def serve(agent, decisions, shape=None):
    """The processor time to make a decision and to settle it."""
    rng, seconds = np.random.default_rng(0), 0.0
    for _ in range(decisions):
        observation = shape and rng.random(shape, np.float32)
        start = time.process_time()
        agent.settle(agent.decide(observation).id, float(rng.random() < 0.3))
        seconds += time.process_time() - start
    return seconds / decisions


def items_in_memory(items, path):
    agent, shape = make_agent("bobw", Problem(items, arm_features=FEATURES), 0), (items, FEATURES)
    serve(agent, 2, shape)
    return milliseconds(serve(agent, 50, shape)), f"{amount(4 * items * FEATURES)} an observation"


def items_in_file(items, path):
    """The bytes are what the file gains, once its journal has its full length."""
    shape, decisions = (items, FEATURES), 50_000 // items * 2
    with open_agent(path, "bobw", Problem(items, arm_features=FEATURES), 0) as agent:
        serve(agent, decisions // 2, shape)
        before = used_bytes(agent)
        seconds = serve(agent, decisions, shape)
        gain = (used_bytes(agent) - before) / decisions
        return milliseconds(seconds), f"{amount(gain)} a decision; {agent.max_open:,} may be open"


def used_bytes(agent):
    agent.max_open = agent.max_open  # which takes a snapshot, and empties the journal
    agent.backup(copy := agent.path.with_suffix(".copy"))
    return copy.stat().st_size


def arms_in_file(arms, path):
    with open_agent(path, "bobw", Problem(arms), 0) as agent:
        return milliseconds(serve(agent, 450)), f"a file of {amount(path.stat().st_size)}"


def history(arms, path, adds_arm):
    """An agent's file with about ROWS decisions, nearly all of which are written as rows."""
    with open_agent(path, "ucb1", Problem(arms), 0) as agent:
        rows = [
            (id, id % arms, None, 1 / arms, float(id % 3 == 0), None, None, "settled", 0.0, 0.0)
            for id in range(ROWS - 1)
        ]
        database = Database(path, "write")
        database.transact(lambda: DECISIONS.insert_copies(database, rows))
        database.close()
        serve(agent, 1)
        if adds_arm:
            agent.settle(agent.decide(available=[agent.add_arm()]).id, 1.0)
    return path


def reading(adds_arm):
    def job(arms, path):
        history(arms, path, adds_arm)
        return time_and_peak(lambda: read_history(path))

    return job


def using_a_history(arms, path):
    log = read_history(history(arms, path, True))

    def work():
        evaluate(log, {"even": np.append(np.full(arms, 1 / arms), 0)})
        readout(log)

    return time_and_peak(work)


def decision_log(adds_arm):
    def job(arms, path):
        agent, log = make_agent("ucb1", Problem(arms), 0), DecisionLog(path)
        tickets = [agent.settle(agent.decide().id, 1.0) for _ in range(499)]
        if adds_arm:
            agent.add_arm()
        tickets.append(agent.decide())
        seconds = best_time(lambda: [log.write(each, 1.0) for each in tickets], 1, warm=True)
        return milliseconds(seconds), f"a file of {amount(path.stat().st_size)}"

    return job


def two_probabilities(arms, path):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"action": np.arange(ROWS) % arms, "propensity": 1 / arms})
    log = log.assign(reward=rng.integers(2, size=ROWS), x0=rng.random(ROWS))
    return time_and_peak(lambda: evaluate(log, lambda x: {0: 0.5, 1: 0.5}))


def contextual_world(contexts, path):
    def work():
        env = gym.make("BBW-Contextual-v0", contexts=contexts)
        env.reset(seed=0)
        env.step(0)

    work()  # which compiles
    return time_and_peak(work)


JOBS = [
    (f"A decision of `bobw` among items of {FEATURES} features, in memory", 500, items_in_memory),
    ("The same items, in a file", 500, items_in_file),
    ("A decision of a durable `bobw`, over the first 450, by arms", 1000, arms_in_file),
    (f"`read_history` of {ROWS:,} rows, by arms", 1000, reading(False)),
    ("The same history, after `add_arm`", 1000, reading(True)),
    ("`evaluate` and `readout` on that history", 1000, using_a_history),
    ("Writing 500 rows of a `DecisionLog`, by arms", 1000, decision_log(False)),
    ("The same `DecisionLog`, with `add_arm` before the last row", 1000, decision_log(True)),
    (f"`evaluate` of two probabilities on {ROWS:,} rows, by arms", 1000, two_probabilities),
    ("Making `BBW-Contextual-v0`, by contexts", 8000, contextual_world),
]


def main(word=""):
    print_header("job", "size", "time", "space", "time at 10 x", "space at 10 x")
    memory = "/dev/shm" if Path("/dev/shm").is_dir() else None
    for title, size, job in JOBS:
        if word in title:
            cells = []
            for each in (size, 10 * size):
                with tempfile.TemporaryDirectory(dir=memory) as folder:
                    cells += job(each, Path(folder, "file"))
            print_row(title, f"{size:,}", *cells)


if __name__ == "__main__":
    main(*sys.argv[1:])
