"""Meta-RL: train a recurrent policy to be a bandit algorithm, and set it beside real ones.

Each episode is a new bandit. The policy sees its last action and reward, so it can learn to explore
and then exploit with fixed weights. Needs the sb3 extra, and a few minutes.
Watch it with `tensorboard --logdir bbw-meta-rl`.
"""

from functools import partial

import gymnasium as gym
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env

import bbw_gym
from bbw_gym.sb3 import RegretCallback, frozen
from bbw_gym.wrappers import LastActionAndReward

HORIZON = 30
COPIES = 32


def bandits():
    world = gym.make("BBW-MAB-v0", arms=3, means="uniform", redraw=True, horizon=HORIZON)
    return LastActionAndReward(world)


def train(steps, seed):
    model = RecurrentPPO(
        "MlpLstmPolicy",
        make_vec_env(bandits, COPIES),
        n_steps=HORIZON,
        batch_size=HORIZON * COPIES,
        n_epochs=4,
        learning_rate=5e-3,
        gamma=0.9,  # not 0: what an action reveals pays off in later rounds
        gae_lambda=0.5,
        ent_coef=0.01,
        policy_kwargs={"lstm_hidden_size": 32, "net_arch": []},
        tensorboard_log="bbw-meta-rl",
        device="cpu",
        seed=1_000_000 * seed,  # far from the seeds of the comparison, so that its bandits are new
    )
    model.learn(steps, RegretCallback()).logger.close()
    return model


def main(steps=250_000, seeds=300, training_seed=1):
    torch.set_num_threads(1)  # more only slow so small a network
    agents = {
        "recurrent PPO": frozen(train(steps, training_seed)),
        "thompson": "thompson",
        # Behind a wrapper with a step of its own, bobw would not trust the world's range.
        "bobw": partial(bbw_gym.make_agent, "bobw", reward_range=(0, 1)),
        "uniform": "uniform",
    }
    results = bbw_gym.compare(bandits(), agents, seeds=seeds, jobs=1)
    print(results)
    return results


if __name__ == "__main__":
    main()
