"""What offers, new arms and warm starts cost, in regret. Run: python benchmarks/offers.py"""

import itertools

import gymnasium as gym
import numpy as np
import pandas as pd

import bbw_gym
from bbw_gym.experiments.runs.loop import run_episode
from common import mean_and_error, print_header, print_row

AGENTS = ["bobw", "restarting", "thompson", "ucb1", "exp3", "linucb", "lints"]
MEANS = np.array([0.3, 0.4, 0.5, 0.6])
PAIRS = np.array(list(itertools.combinations(range(4), 2)))
LOGGING = {
    "uniform log": [0.25, 0.25, 0.25, 0.25],
    "log favours the worst arm": [0.94, 0.02, 0.02, 0.02],
    "log never tries the best": [0.8, 0.1, 0.1, 0.0],
}
ROUNDS, ROWS, SEEDS = 20_000, 20_000, 20


def world(name):
    """The linear agents get a feature for each arm."""
    if name.startswith("lin"):
        return gym.make("BBW-Linear-v0", features=np.eye(4), theta=MEANS, horizon=ROUNDS)
    return gym.make("BBW-MAB-v0", means=MEANS, horizon=ROUNDS)


def pairs_at_random(name, seed):
    """Regret against the better arm on offer, and the worst pair's late share of right choices."""
    agent, rng = bbw_gym.make_agent(name, world(name), seed), np.random.default_rng(seed)
    offered, luck = rng.integers(len(PAIRS), size=ROUNDS), rng.random(ROUNDS)
    masks, gaps = [np.isin(range(4), pair) for pair in PAIRS], np.zeros(ROUNDS)
    for round, pair in enumerate(offered):
        action = agent.act(available=masks[pair])
        agent.update(action, float(luck[round] < MEANS[action]))
        gaps[round] = MEANS[PAIRS[pair, 1]] - MEANS[action]
    late = pd.Series(gaps == 0)[ROUNDS // 2 :].groupby(offered[ROUNDS // 2 :]).mean()
    return gaps.sum(), late.min()


def regret_after(name, seed, chances):
    env, rng = world(name), np.random.default_rng(seed)
    agent = bbw_gym.make_agent(name, env, seed)
    if chances:
        actions = rng.choice(4, ROWS, p=chances)
        rewards = (rng.random(ROWS) < MEANS[actions]).astype(float)
        log = {"action": actions, "propensity": np.take(chances, actions), "reward": rewards}
        agent.learn_from(pd.DataFrame(log))
    return run_episode(env, agent, seed).regret[-1]


if __name__ == "__main__":
    print_header("agent", "pairs: regret", "pairs: worst share right", "cold start", *LOGGING)
    for name in AGENTS:
        regrets, shares = np.transpose([pairs_at_random(name, seed) for seed in range(SEEDS)])
        starts = [
            mean_and_error(pd.Series([regret_after(name, seed, chances) for seed in range(SEEDS)]))
            for chances in [None, *LOGGING.values()]
        ]
        print_row(f"`{name}`", mean_and_error(pd.Series(regrets)), f"{shares.mean():.0%}", *starts)
