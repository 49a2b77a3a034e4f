"""The parts of an episode, and how they start the next one in place."""

from collections.abc import Callable
from functools import cached_property

from bbw_gym.compiled import native
from bbw_gym.schedules.base import Schedule
from bbw_gym.schedules.functions import Caller
from bbw_gym.schedules.setting import Setting
from bbw_gym.worlds.simulation.redraws import Redraw
from bbw_gym.worlds.simulation.simulator import Simulator
from bbw_gym.worlds.simulation.sources import observations_of

Stage = Callable[[], None]


def is_built_in(code: object) -> bool:
    return code.__module__.startswith("bbw_gym.")


class Episode:
    """What a seed builds. Its attributes are quicker to write than a world's, which are checked."""

    def __init__(
        self,
        simulator: Simulator,
        schedule: Schedule,
        setting: Setting,
        caller: Caller | None,
        redraw: Redraw | None,
    ) -> None:
        self.simulator, self.schedule, self.setting = simulator, schedule, setting
        self.caller, self.redraw = caller, redraw
        self.observations = observations_of(simulator.source)
        self.only_observation = self.observations[0] if len(self.observations) == 1 else None
        self.play: Callable[[int], float] | None = None
        self.rounds_left = 0

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """What starts the next episode, in order, with each random stream going on where it is.

        They stay apart so that each is compiled once, whichever others it is combined with.
        """
        stages: list[Stage] = [self.redraw.draw] if self.redraw else []
        if type(self.schedule) is not Schedule:
            if not self.setting.fixed:
                stages.append(self.setting.mean_tables().restart)
            stages.append(self.schedule.restart)
        return (*stages, self.simulator.restart)

    @cached_property
    def _compiled_stages(self) -> tuple[Stage, ...]:
        return tuple(map(native, self.stages))

    def restart(self) -> None:
        for stage in self._compiled_stages:
            stage()
