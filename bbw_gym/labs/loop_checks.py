"""Checks for the exercises that drive a world. The world and the agent record each call."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from bbw_gym.labs.student_calls import Hint, as_numbers, call_answer, expect, formatted, is_close
from bbw_gym.problem import Problem

ARMS = 5
TRIALS = [(3, 7), (0, 12), (41, 30), (8, 1100)]  # seeds and horizons


@dataclass
class RecordedEpisode:
    seed: int | None
    observations: list[Any]
    actions: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)


class RecordingWorld(gym.Env[Any, Any]):
    """A world whose observations and rewards all differ. It needs no compiling."""

    def __init__(self, seed: int, horizon: int) -> None:
        self.rng, self.horizon = np.random.default_rng(seed), horizon
        self.problem = Problem(ARMS, horizon=horizon)
        self.action_space = gym.spaces.Discrete(ARMS)
        self.observation_space = gym.spaces.Box(0, 1, (2,))
        self.episodes: list[RecordedEpisode] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        expect(len(self.episodes) < 6, "reset the world once, before the loop.")
        self.episodes.append(RecordedEpisode(seed, [self.rng.random(2, np.float32)]))
        return self.episodes[-1].observations[0].copy(), {"round": 0}

    def step(self, action: Any) -> Any:
        expect(self.episodes, "call env.reset before the first step.")
        episode = self.episodes[-1]
        expect(len(episode.actions) < self.horizon, "stop as soon as truncated is true.")
        expect(not isinstance(action, tuple), "env.step takes the action alone, not a pair.")
        episode.actions.append(int(np.asarray(action).item()))
        episode.rewards.append(self.rng.random())
        episode.observations.append(self.rng.random(2, np.float32))
        round = len(episode.actions)
        observation, info = episode.observations[-1].copy(), {"round": round}
        return observation, episode.rewards[-1], False, round == self.horizon, info

    def played(self) -> RecordedEpisode:
        """The one whole episode that should have been played."""
        episodes = [episode for episode in self.episodes if episode.actions]
        expect(episodes, "it never steps the env that it is given.")
        expect(len(episodes) == 1, "play one episode: reset the world once, before the loop.")
        rounds = len(episodes[0].actions)
        expect(
            rounds == self.horizon,
            f"it stopped after {rounds} of {self.horizon} rounds; go on until truncated is true.",
        )
        return episodes[0]


class RecordingAgent:
    """Plays at random. It has the methods of an agent and those of a trained SB3 model."""

    def __init__(self, seed: int, horizon: int) -> None:
        self.rng, self.horizon = np.random.default_rng([seed, 1]), horizon
        self.observations: list[Any] = []
        self.chosen: list[int] = []
        self.updates: list[tuple[Any, Any, Any, int]] = []

    def act(self, observation: Any) -> int:
        expect(len(self.observations) < 10 * self.horizon, "step the world once for each action.")
        self.observations.append(observation)
        self.chosen.append(int(self.rng.integers(ARMS)))
        return self.chosen[-1]

    def update(self, action: Any, reward: Any, info: Any = None) -> None:
        self.updates.append((action, reward, info, len(self.chosen)))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> Any:
        expect(deterministic, "pass deterministic=True, to judge its choice and not its noise.")
        action = self.act(observation)
        return np.full(np.shape(observation)[:-1], action), None

    def learn(self, *arguments: Any, **keywords: Any) -> None:
        raise Hint("Hint: the model must not learn while it is judged.")

    def compare_with(self, episode: RecordedEpisode) -> None:
        rounds = len(episode.actions)
        expect(len(self.chosen) - rounds in (0, 1), "ask for one action in each round.")
        expect(self.chosen[:rounds] == episode.actions, "step with the action that was chosen.")
        for seen, latest in zip(self.observations, episode.observations, strict=False):
            expect(
                not isinstance(seen, tuple),
                "reset and step return tuples; pass on only the observation.",
            )
            expect(
                np.array_equal(np.ravel(seen), latest),
                "each action needs the latest observation, from env.reset or the last env.step.",
            )


def play(answer: Any) -> None:
    for seed, horizon in TRIALS:
        world, agent = RecordingWorld(seed, horizon), RecordingAgent(seed, horizon)
        result = call_answer("play(env, agent, seed)", answer, gym.Wrapper(world), agent, seed)
        episode = world.played()
        expect(episode.seed == seed, "pass the seed that you are given to env.reset.")
        agent.compare_with(episode)
        expect(
            len(agent.updates) == horizon,
            f"call update once after every step: {horizon} steps had {len(agent.updates)} updates.",
        )
        for round, (action, reward, info, acts_so_far) in enumerate(agent.updates):
            expect(
                np.array_equal(action, episode.actions[round])
                and np.array_equal(reward, episode.rewards[round]),
                "update takes the round's action first, and then its reward.",
            )
            expect(acts_so_far == round + 1, "update the agent before it acts again.")
            fresh = info is None or (isinstance(info, dict) and info in ({}, {"round": round + 1}))
            expect(fresh, "give update the info that the round's step returned.")
        mistakes = {
            "return the actions, not the rewards.": episode.rewards,
            "return the actions, not the total reward.": sum(episode.rewards),
            "return every round's action, not only the last.": episode.actions[-1],
            "the last round's action is missing.": episode.actions[:-1],
        }
        _compare(result, episode.actions, mistakes, "actions", episode.actions)


def accuracy(answer: Any) -> None:
    for seed, horizon in TRIALS:
        world, model = RecordingWorld(seed, horizon), RecordingAgent(seed, horizon)
        result = call_answer("accuracy(model, env)", answer, model, gym.Wrapper(world))
        episode = world.played()
        model.compare_with(episode)
        total = sum(episode.rewards)
        mistakes = {
            "divide the total by the number of rounds.": total,
            "return the mean of the rewards, not all of them.": episode.rewards,
            "that is only the last round's reward.": episode.rewards[-1],
            "return a fraction, not a percentage.": 100 * total / horizon,
            "the count of rounds is one too high.": total / (horizon + 1),
            "the count of rounds is one too low.": total / (horizon - 1),
            "the last round's reward is left out.": np.mean(episode.rewards[:-1]),
            "average the rewards, not the actions.": np.mean(episode.actions),
        }
        _compare(result, total / horizon, mistakes, "rewards", episode.rewards)


def _compare(returned: Any, expected: Any, mistakes: dict[str, Any], what: str, data: Any) -> None:
    result = as_numbers("it", returned)
    if not is_close(result, expected):
        hints = [f"\nHint: {hint}" for hint, wrong in mistakes.items() if is_close(result, wrong)]
        given = f"With the {what} {formatted(data)}"
        report = f"{given:.300} it gave {formatted(result):.300}, not {formatted(expected):.300}."
        raise Hint(report + "".join(hints[:1]))
