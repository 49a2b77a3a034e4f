"""Put a safety net under a model of your own: follow it while it is right, and hold when it is not.

A shop's model picks one of three offers for each visitor. Half way through, a faulty release swaps
two of its features, and from then on the model picks the offer that the visitor likes least.
"""

import gymnasium as gym
import numpy as np
import pandas as pd

import bbw_gym

VISITORS, FAULT = 12_000, 6_000
RATES = np.array([[0.50, 0.05, 0.30], [0.05, 0.50, 0.30]])  # by kind of visitor, and by offer
PROBLEM = bbw_gym.Problem(arms=3, observation_space=gym.spaces.Box(0, 1, (2,)))


class Model:
    """Stands for any fitted model. It is right for as long as its features mean what they did."""

    def predict(self, observations):
        return (observations @ RATES).argmax(axis=1)


def serve(specialists, seed=0):
    """Each visitor's chance to buy. With no specialists, the model decides alone."""
    agent = bbw_gym.make_agent("bobw", PROBLEM, seed, specialists=specialists)
    rng, chances = np.random.default_rng(seed), []
    for visitor in range(VISITORS):
        kind = rng.integers(2)
        features = np.eye(2)[kind if visitor < FAULT else 1 - kind]
        offer = agent.act(features) if specialists else Model().predict(features[None])[0]
        chances.append(RATES[kind, offer])
        if specialists:
            agent.update(offer, float(rng.random() < chances[-1]))
    return chances


if __name__ == "__main__":
    chances = pd.DataFrame(
        {
            "the model alone": serve([]),
            "bobw around it": serve([Model()]),
            "and restarting too": serve([Model(), "restarting"]),
        }
    )
    outcome = chances.groupby(chances.index // 2000 * 2000).mean().rename_axis("from visitor")
    print(f"The chance of a sale. The fault comes at visitor {FAULT:,}.\n{outcome.round(2)}")
