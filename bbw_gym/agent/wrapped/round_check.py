"""Checking, round by round, that an env's wrappers do what its problem takes them to do."""

from typing import Any

import numpy as np

from bbw_gym.agent.wrapped.wrapper_effects import WrapperEffects, named
from bbw_gym.support.arrays import Indices


class RoundCheck:
    """Compares an agent's side of a round with the world's. It tells the agent nothing."""

    def __init__(
        self,
        world: Any,
        layers: WrapperEffects,
        arms: Indices,
        contexts: Any,
        watches_contexts: bool,
    ) -> None:
        self.world, self.suspects, self.sticky = world, named(layers.all), bool(layers.sticky)
        self.arms, self.contexts, self.watches_contexts = arms, contexts, watches_contexts
        self.last: tuple[Any, int, int, int, int, bool] | None = None
        self.played = -1  # the arm of the round before, which a sticky wrapper may repeat

    def __reduce__(self) -> Any:
        """A copy of an agent goes without the world, and so without a witness."""
        return type(None), ()

    def chose(self, observation: Any, choice: int) -> None:
        """Note how the world stands as an action is chosen, for ``confirm`` to compare with."""
        simulator, arm, true = self.world.simulator, int(self.arms[choice]), True
        if self.watches_contexts:
            contexts = simulator.source.observations if self.contexts is None else self.contexts
            true = np.array_equal(np.asarray(observation, "f4"), contexts[simulator.context])
        pulls = simulator.pulls.copy() if self.sticky else simulator.pulls[arm]
        self.last = simulator, simulator.restarts, simulator.accounts.round, arm, pulls, true

    def confirm(self) -> None:
        """Refuse the last decision's round, if this world played it otherwise than was meant."""
        if self.last is None:
            return
        (simulator, restarts, round, arm, pulls, true), self.last = self.last, None
        since = simulator.restarts - restarts  # an autoreset comes before the agent learns
        now = simulator.earlier_pulls if since else simulator.pulls
        if since > 1 or round == (now.sum() if since else simulator.accounts.round):
            return  # the agent is playing elsewhere
        if not true:
            raise ValueError(
                f"{self.suspects} changed an observation unforeseen, so the policies or the "
                "arms' features would be misread. Write the change as a gym.ObservationWrapper"
            )
        if self.sticky:
            before, self.played = self.played, int(np.argmax(now - pulls))
            as_meant = self.played in (arm, before)
        else:
            as_meant = now[arm] > pulls
        if not as_meant:
            raise ValueError(
                f"{self.suspects} changed an action unforeseen, so the features, graph or "
                "policies would belong to other arms. Write the change as a gym.ActionWrapper"
            )
