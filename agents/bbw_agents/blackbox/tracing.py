"""Look inside a blackbox agent as it plays."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium as gym
import pandas as pd

from bbw_agents.blackbox.epochs import Epochs
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.support.palette import BLUE, GREEN, GREY, ORANGE, PURPLE
from bbw_gym.worlds.base import world_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Inside(NamedTuple):
    """The state behind the last action. What a user's own algorithm does not have is NaN."""

    epoch: int
    candidate: int
    candidate_probability: float
    bonus: float


def inside(agent: AlgorithmAgent) -> Inside:
    """A look at a blackbox agent, between ``act`` and ``update``."""
    epochs = _epochs_of(agent)
    over_arms = agent.probabilities if agent.problem.policies is None else None
    chances = getattr(epochs.inner, "overall", over_arms)
    chance = math.nan if chances is None else float(chances[epochs.candidate])
    return Inside(epochs.epoch, epochs.candidate, chance, getattr(epochs.inner, "bonus", math.nan))


@dataclass(frozen=True)
class Trace:
    """``table`` has the round, the regret before it, and the fields of :class:`Inside`."""

    table: pd.DataFrame

    @property
    def epochs(self) -> pd.DataFrame:
        """A row per epoch: its candidate, and its first and last round."""
        rounds = self.table.groupby(["epoch", "candidate"])["round"]
        return pd.DataFrame({"first": rounds.min(), "last": rounds.max()}).reset_index()

    def plot(self, *, log_x: bool = True) -> "Figure":
        """Four panels over the rounds, with a line where each epoch starts."""
        import matplotlib.pyplot as plt
        from matplotlib.ticker import MaxNLocator

        from bbw_gym.reports.plots import tidy

        colours = {
            "candidate": ORANGE,
            "candidate_probability": BLUE,
            "bonus": GREEN,
            "regret": PURPLE,
        }
        figure, panels = plt.subplots(4, sharex=True, figsize=(8, 7), layout="constrained")
        for axes, (column, colour) in zip(panels, colours.items(), strict=True):
            axes.step(self.table["round"], self.table[column], where="post", color=colour, lw=1.4)
            axes.set_ylabel(column.replace("_", "'s\n"))
            for start in self.epochs["first"].iloc[1:]:
                axes.axvline(start, color=GREY, linestyle="--", linewidth=0.9)
            tidy(axes, log_x=log_x)
        panels[0].yaxis.set_major_locator(MaxNLocator(6, integer=True))
        panels[1].set_ylim(-0.03, 1.03)
        panels[-1].set_xlabel("round (dashed lines start a new epoch)")
        return figure


def trace(env: gym.Env[Any, Any], agent: AlgorithmAgent, seed: int | None = None) -> Trace:
    """Play an episode, and record the rounds on both sides of each epoch's end and many between.

    >>> import bbw_gym
    >>> env = gym.make("BBW-MAB-v0", means=[0.1, 0.1, 0.9], horizon=500)
    >>> agent = bbw_gym.make_agent("bobw", env, seed=0)
    >>> int(trace(env, agent, seed=0).epochs["candidate"].iloc[-1])
    2
    """
    world, epochs = world_of(env), _epochs_of(agent)
    observation, _ = env.reset(seed=seed)
    rows, due, done = [], 1, False
    while not done:
        action = agent.act(observation)
        round, regret, state = world.round + 1, world.regret, inside(agent)
        observation, reward, terminated, truncated, info = env.step(action)
        agent.update(action, reward, info)
        done, epoch_ended = terminated or truncated, epochs.epoch != state.epoch
        if round >= due or epoch_ended or done:
            rows.append((round, regret, *state))
            due = round + 1 + (0 if epoch_ended else round // 200)
    return Trace(pd.DataFrame(rows, columns=["round", "regret", *Inside._fields]))


def _epochs_of(agent: AlgorithmAgent) -> Epochs:
    epochs = getattr(agent, "algorithm", None)
    if not isinstance(epochs, Epochs):
        raise TypeError("this takes a blackbox agent: bobw, bobw-paper, or one from with_epochs")
    return epochs
