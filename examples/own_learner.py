"""Write a full-information learner, and get a best-of-both-worlds bandit agent from it."""

import gymnasium as gym
import numpy as np

import bbw_gym


class RegretMatching:
    """Plays each arm in proportion to how much it regrets not having always played it."""

    def __init__(self, size):
        self.regrets = np.zeros(size)
        self.allowed = np.ones(size)

    def restart(self, candidate):
        """A new epoch: the corral looks after the candidate, so leave it out."""
        self.allowed[:] = 1
        self.allowed[candidate] = 0

    def distribution(self):
        weights = self.allowed * (np.maximum(self.regrets, 0) + 1e-9)
        return weights / weights.sum()

    def update(self, estimates):
        """``estimates`` has an estimate of this round's loss for every arm."""
        self.regrets += self.distribution() @ estimates - estimates


def mine(problem, seed):
    # With no specialists, all the learning is this learner's.
    return bbw_gym.make_agent("bobw", problem, seed, learner=RegretMatching, specialists=[])


if __name__ == "__main__":
    regimes = ["stochastic", "adversarial"]
    worlds = {regime: gym.make("BBW-MAB-v0", gap=0.25, regime=regime) for regime in regimes}
    print(bbw_gym.compare(worlds, [mine, "bobw", "thompson", "exp3", "uniform"], seeds=6))
