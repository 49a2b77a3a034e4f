"""An A/B/n test, served live from one file, which stops when it has a winner.

A visitor who converts is reported a little later, and one who does not is never heard of again.
The pop-up cannot be shown on phones. On the second day the server crashes, and on the third a new
variant joins. Each night the readout says whether the test may stop.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bbw_gym

RATES = pd.Series({"control": 0.10, "pop-up": 0.05, "video": 0.45})
PROBLEM = bbw_gym.Problem(arms=["control", "pop-up"])
VISITORS, LONGEST = 250, 20  # visitors a day, and days
rng = np.random.default_rng(0)


def start_server(path):
    """The control keeps a share of the traffic, and a visitor has an hour in which to convert."""
    return bbw_gym.open_agent(
        path, "bobw", PROBLEM, seed=0, min_share=0.2, expire_after=3600, expired_reward=0.0
    )


def serve_a_day(agent):
    variants, buyers = agent.problem.arm_names, []
    for on_phone in rng.random(VISITORS) < 0.5:
        ticket = agent.decide(available=[v for v in variants if not (on_phone and v == "pop-up")])
        if rng.random() < RATES[ticket.name]:
            buyers.append(ticket.id)
        if len(buyers) > 3:
            agent.settle(buyers.pop(0), 1.0)
    for id in buyers:
        agent.settle(id, 1.0)
    agent.expire(older_than=0, reward=0.0)  # since no hour passes in this simulation


def run(path):
    crashed = agent = start_server(path)
    for day in range(1, LONGEST + 1):
        if day == 2:  # nothing was saved or closed
            agent = start_server(path)
        if day == 3:
            agent.add_arm("video")
        serve_a_day(agent)
        result = bbw_gym.readout(path, control="control")
        print(f"Day {day}: {result.verdict}")
        if result.winner:
            break
    with crashed, agent:
        return agent.history(), result


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        history, result = run(Path(folder, "test.sqlite"))
    shown = pd.crosstab(history.index // VISITORS + 1, history["name"], rownames=["day"])
    print(f"\nVisitors who saw each variant:\n{shown.to_string()}\n")
    print(result.assign(true_rate=RATES).round(3).to_string())
