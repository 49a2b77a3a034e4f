"""Checks for the exercises that are loops or classes."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from bbw_gym.agent import make_agent
from bbw_gym.experiments.check_agent import check_agent
from bbw_gym.experiments.episode import run_episode
from bbw_gym.problem import Problem
from bbw_gym.worlds.base import world_of


def expect(condition: Any, hint: str) -> None:
    if not condition:
        raise AssertionError(f"Hint: {hint}")


def play(answer: Any) -> None:
    env = gym.make("BBW-MAB-v0", means=[0.1, 0.9], horizon=200)
    actions = answer(env, make_agent("ucb1", env, 0), 5)
    expect(actions is not None and len(actions) == 200, "return one action for every round.")
    expect(np.mean(actions) > 0.8, "the agent learned nothing; call update after every step.")
    reward = world_of(env).curve.reward
    same = np.array_equal(reward, run_episode(env, make_agent("ucb1", env, 0), 5).reward)
    expect(same, "pass the seed to env.reset, and step once for each action.")


def _taught(answer: Any, rewards: list[list[float]], **parameters: float) -> Any:
    agent = answer(Problem(arms=len(rewards)), 0, **parameters)
    for arm, each in enumerate(rewards):
        for reward in each:
            agent.update(arm, reward, {})
    return agent


def epsilon_greedy(answer: Any) -> None:
    agent = _taught(answer, [[0.5] * 9, [1.0, 0.6], [0.0, 0.9]], epsilon=0.3)
    shares = np.bincount([agent.act(None) for _ in range(4000)], minlength=3) / 4000
    expect(shares.argmax() != 0, "compare the arms' averages, not their totals.")
    expect(shares.argmax() != 2, "an average uses all of an arm's rewards, not only the last.")
    expect(shares[1] < 0.95, "the agent never explores.")
    expect(shares[1] > 0.65, "explore with probability epsilon, not 1 - epsilon.")
    expect(abs(shares[1] - 0.8) < 0.04, "when exploring, every arm is as likely, the best too.")


def ucb(answer: Any) -> None:
    with np.errstate(all="ignore"):
        expect(_taught(answer, [[1.0], []]).act(None) == 1, "try every arm once first.")
    rare = _taught(answer, [[0.6] * 90, [0.2] * 9]).act(None)
    expect(rare == 1, "the bonus is too small: it is sqrt(2 ln t / N), with t counting all rounds.")
    poor = _taught(answer, [[0.95] * 90, [0.2] * 9]).act(None)
    expect(poor == 0, "the bonus is too large: check the logarithm and the square root.")


def shadow(answer: Any, victim: Any) -> None:
    env = gym.make("BBW-MAB-v0", arms=2, horizon=200, noise="none", schedule=answer(arms=2))
    curve = run_episode(env, victim(Problem(arms=2), 0), 0)
    expect(curve.reward[-1] == 0, "UCB earned something; does your twin learn just what UCB does?")
    expect(curve.regret[-1] >= 100, "the other arms must pay 1, or there is nothing to regret.")


def exp3(answer: Any) -> None:
    agent = answer(Problem(arms=2), 0)
    first = [agent.act(None) for _ in range(200)]
    expect(0.3 < np.mean(first) < 0.7, "draw the arm at random; an argmax can be predicted.")
    check_agent(answer, rounds=3000)


def accuracy(answer: Any) -> None:
    class Model:
        def predict(self, observation: Any, deterministic: bool = False) -> Any:
            expect(deterministic, "pass deterministic=True, to judge its choice and not its noise.")
            return np.array(0), None

    env = gym.make("BBW-MAB-v0", means=[0.25, 1.0], noise="none", horizon=50)
    result = answer(Model(), env)
    expect(result != 12.5, "divide the total by the number of rounds.")
    expect(
        result is not None and np.isclose(result, 0.25), "return the mean reward of one episode."
    )


BEHAVIOUR: dict[str, Callable[..., None]] = {
    "play": play,
    "EpsilonGreedy": epsilon_greedy,
    "UCB": ucb,
    "Shadow": shadow,
    "Exp3": exp3,
    "accuracy": accuracy,
}
