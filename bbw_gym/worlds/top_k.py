"""The world in which each round plays k of the items."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bbw_gym.compiled import native
from bbw_gym.problem import Problem
from bbw_gym.problem.top_k import TopK
from bbw_gym.schedules.setting import Setting
from bbw_gym.support import checks
from bbw_gym.support.arrays import Observation
from bbw_gym.support.axis_labels import in_order
from bbw_gym.worlds.base import World
from bbw_gym.worlds.instance import Instance, Workshop
from bbw_gym.worlds.own_step import fusable
from bbw_gym.worlds.simulation.accounts import TotalAccounts
from bbw_gym.worlds.simulation.episode import Episode
from bbw_gym.worlds.simulation.redraws import BestPolicy, Shuffled
from bbw_gym.worlds.simulation.set_simulator import SetLoop, SetSimulator
from bbw_gym.worlds.simulation.simulator import round_player


@dataclass(frozen=True)
class TopKInstance(Instance):
    k: int = 1


class TopKWorld(World):
    """Independent items, of which each round plays ``k`` and reveals each one's reward.

    Give ``means``, with a mean reward for each item, or let the world generate them. It then has
    ``arms`` items (10 by default), of which ``k`` are better than the others by ``gap`` (an eighth
    of the reward range). With ``means="uniform"``, each mean is drawn uniformly instead.

    An action has a score for each item, and the ``k`` highest are played. Of equal scores, the
    earlier item is. The reward is the items' total. In ``info``, ``item_mask`` marks them, and
    ``item_rewards`` has their own rewards. Regret is against the best fixed set.

    Examples:
        >>> import gymnasium as gym
        >>> env = gym.make("BBW-TopK-v0", means=[0.25, 0.5, 0.75], k=2, noise="none")
        >>> _ = env.reset(seed=0)
        >>> env.step([1, 1, 0])[1], env.unwrapped.regret
        (0.75, 0.5)
    """

    instance: TopKInstance
    simulator: SetSimulator
    loop_class = SetLoop

    @staticmethod
    def build(
        workshop: Workshop,
        *,
        means: Any = None,
        arms: int | None = None,
        gap: float | None = None,
        k: int = 3,
    ) -> Instance:
        instance = workshop.plain_arms(means, arms, gap, default=10)
        k = checks.whole("k", k, 1, (items := instance.means.shape[1]) - 1)
        if instance.redraw is BestPolicy:
            table = np.full(items, instance.means.min())
            table[workshop.rng.choice(items, k, replace=False)] = instance.means.max()
            instance = replace(instance, means=table, redraw=Shuffled)
        return TopKInstance(**vars(instance), k=k)

    def _problem(self, reward_range: tuple[float, float]) -> Problem:
        if self.plan.schedule == "attack" or self.plan.has_attack_function:
            raise ValueError(
                "this schedule attacks one arm in each round, and a round here has k. Use flip, "
                "top-n, target or a RewardAttack class, which are asked about each played item"
            )
        return super()._problem(reward_range).changed(k=self.instance.k)

    def _extended_setting(self, setting: Setting) -> Setting:
        return replace(setting, played=np.arange(self.instance.k))

    def _simulator(
        self, setting: Setting, seed: int, source: Any, schedule: Any, noise: Any
    ) -> SetSimulator:
        problem, sets = setting.problem, TopK(self._arms, self.instance.k)
        accounts = TotalAccounts(sets, self._arms, self.horizon, problem.span, self.plan.regime)
        return SetSimulator(setting.played, source, problem, schedule, accounts, noise)

    def _prepare(self, episode: Episode) -> None:
        episode.play = round_player(episode.simulator, episode.caller)
        self._select = native(self.simulator.select)

    @fusable
    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Play the k items that have the highest of these scores."""
        episode, k = self._episode, self.instance.k
        if episode.play is None or not (left := episode.rounds_left):
            raise self._reset_needed()
        if hasattr(action, "iloc"):
            labels = self.arm_names or tuple(map(str, range(self._arms)))
            action = in_order("the action", action, labels)
        scores = np.asarray(action)
        fits = scores.shape == (self._arms,) and scores.dtype.kind in "biuf"
        if not (fits and self._select(scores.astype(np.float64))):
            raise ValueError(
                f"an action must be {self._arms:,} finite scores, one for each item, not "
                f"{np.array2string(scores, threshold=20)}. To name {k} items, give each of them 1 "
                "and all others 0"
            )
        items, mask = episode.setting.played, np.zeros(self._arms, bool)
        reward = float(episode.play(items.item((self.horizon - left) % k)))
        episode.rounds_left, mask[items] = left - 1, True
        info = {"item_rewards": episode.simulator.side_rewards.copy(), "item_mask": mask}
        return episode.observations[0].copy(), reward, False, left == 1, info
