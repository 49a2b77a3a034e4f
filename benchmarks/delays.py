"""What late rewards cost: a fixed delay, and low rates that are settled in nightly batches.

Prints mean regret ± its standard error. About five minutes on two cores.
Run: python benchmarks/delays.py [delays] [batches]
"""

import collections
import functools

import gymnasium as gym

import bbw_gym
from bbw_agents.baselines.stochastic.averages import Averages
from bbw_agents.baselines.stochastic.thompson import BetaThompson
from bbw_gym.algorithm_agent import AlgorithmAgent
from bbw_gym.compiled.numerics import assign
from bbw_gym.schedules import REGIMES
from common import (
    final_regrets,
    mean_and_error,
    print_header,
    print_row,
    run_parts,
    scorecard_world,
)

DELAYS = [0, 100, 1000]
RATES, BATCH = [0.01, 0.02, 0.03, 0.05], 10_000


class Late:
    """Once more than ``most`` decisions are open, it settles all but the last ``kept``."""

    def __init__(self, problem, seed, most, kept):
        self.agent, self.most, self.kept = bbw_gym.make_agent("bobw", problem, seed), most, kept
        self.queue = collections.deque()

    def act(self, observation):
        self.ticket = self.agent.decide(observation)
        return self.ticket.action

    def update(self, action, reward, info=None):
        self.queue.append((self.ticket.id, reward, info))
        if len(self.queue) > self.most:
            while len(self.queue) > self.kept:
                self.agent.settle(*self.queue.popleft())


class NightlyThompson(BetaThompson):
    """Thompson sampling in batches, without the 500 draws that each ticket's probability takes."""

    def __init__(self, problem):
        super().__init__(problem.arms, prior=1.0)
        self.today = Averages(problem.arms)

    def learn(self, decision, feedback):
        self.today.add(feedback)
        if self.today.rounds % BATCH == 0:
            assign(self.averages.counts, self.today.counts)
            assign(self.averages.losses, self.today.losses)


def delays():
    envs = {regime: scorecard_world("mab", 20_000, regime=regime) for regime in REGIMES}
    agents = {d: functools.partial(Late, most=d, kept=d) if d else "bobw" for d in DELAYS}
    regrets = final_regrets(envs, agents, seeds=12)
    print_header("delay", *REGIMES)
    for delay in DELAYS:
        print_row(delay, *(mean_and_error(regrets[regime, str(delay)]) for regime in REGIMES))


def batches():
    env = gym.make("BBW-MAB-v0", means=RATES, horizon=10 * BATCH)
    print_header("agent", "regret", "worst seed")
    agents = {
        "bobw": functools.partial(Late, most=BATCH - 1, kept=0),
        "thompson": lambda problem, seed: AlgorithmAgent(NightlyThompson(problem), problem, seed),
    }
    for name, nightly in agents.items():
        regrets = final_regrets({"rates": env}, {name: nightly}, seeds=60)["rates", name]
        print_row(f"`{name}`", mean_and_error(regrets), f"{regrets.max():,.0f}")


if __name__ == "__main__":
    run_parts(delays, batches)
