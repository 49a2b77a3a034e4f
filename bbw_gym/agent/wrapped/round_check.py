"""Checking, round by round, that an env's wrappers do what its problem takes them to do."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bbw_gym.agent.wrapped.wrapper_effects import WrapperEffects, named
from bbw_gym.support.arrays import Indices


@dataclass(eq=False, repr=False)
class RoundCheck:
    """Compares what an agent saw and chose with what the world showed and played."""

    world: Any
    wrappers: WrapperEffects
    arms: Indices  # the world's arm for each action
    contexts: Any  # what each of the world's observations becomes, if the wrappers change it
    checks_contexts: bool
    last: tuple[Any, int, int, int, int, bool] | None = None  # what `chose` noted
    played: int = -1  # the arm of the round before, which a sticky wrapper may repeat

    def __reduce__(self) -> Any:
        """A copy of an agent goes without the world, and so without this check."""
        return type(None), ()

    def chose(self, observation: Any, choice: int) -> None:
        """Note how the world stands as an action is chosen, for ``confirm`` to compare with."""
        simulator, arm, saw_context = self.world.simulator, int(self.arms[choice]), True
        if self.checks_contexts:
            contexts = simulator.source.observations if self.contexts is None else self.contexts
            contexts = contexts if contexts.size else self.world.instance.observations  # one-hot
            shown = np.asarray(contexts[simulator.context], np.float32)  # a vector env may round it
            saw_context = np.array_equal(np.asarray(observation, np.float32), shown)
        pulls = simulator.pulls.copy() if self.wrappers.sticky else simulator.pulls[arm]
        self.last = simulator, simulator.restarts, simulator.accounts.round, arm, pulls, saw_context

    def confirm(self) -> None:
        """Refuse the last decision's round, if this world played it otherwise than was meant."""
        if self.last is None:
            return
        (simulator, restarts, round, arm, pulls, saw_context), self.last = self.last, None
        since = simulator.restarts - restarts  # an autoreset may precede the update
        now = simulator.earlier_pulls if since else simulator.pulls
        if since > 1 or round == (now.sum() if since else simulator.accounts.round):
            return  # this world did not play the round
        if not saw_context:
            raise ValueError(
                f"{named(self.wrappers.all)} changed an observation unforeseen, so the policies "
                "or the arms' features would be misread. Write the change as a "
                "gym.ObservationWrapper"
            )
        if self.wrappers.sticky:
            before, self.played = self.played, int(np.argmax(now - pulls))
            as_meant = self.played in (arm, before)
        else:
            as_meant = now[arm] > pulls
        if not as_meant:
            raise ValueError(
                f"{named(self.wrappers.all)} changed an action unforeseen, so the features, graph "
                "or policies would belong to other arms. Write the change as a gym.ActionWrapper"
            )
