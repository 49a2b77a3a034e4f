"""The episodic MDP, in which an action decides the next state as well as the reward."""

from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from bbw_gym.agent.algorithm import Player
from bbw_gym.compiled import compilable, native
from bbw_gym.problem import Problem
from bbw_gym.problem.mdp import MDP
from bbw_gym.problem.planner import Planner
from bbw_gym.schedules.setting import Setting
from bbw_gym.support import checks
from bbw_gym.support.randomness import stream
from bbw_gym.worlds.base import World
from bbw_gym.worlds.instance import Instance, Workshop, not_generated
from bbw_gym.worlds.named_mdps import MDPS
from bbw_gym.worlds.own_step import fusable
from bbw_gym.worlds.simulation.accounts import TotalAccounts
from bbw_gym.worlds.simulation.episode import Episode
from bbw_gym.worlds.simulation.fused_loop import FusedRun
from bbw_gym.worlds.simulation.mdp_simulator import EpisodeLoop, MDPSimulator
from bbw_gym.worlds.simulation.redraws import Shuffled

PUBLISHED_KEYWORDS: dict[str, dict[str, Any]] = {  # the defaults of these MDPs
    "river-swim": {"noise": "none"},
    "deep-sea": {"noise": "none", "reward_range": (-0.01, 1.0)},
}


@dataclass(frozen=True, kw_only=True)
class MDPInstance(Instance):
    mdp: MDP
    known_transitions: bool


class MDPWorld(World):
    """An episodic MDP whose transitions stay, and whose rewards a schedule may change.

    ``mdp`` is ``generated`` (the default), ``river-swim`` or ``deep-sea``, and ``states``,
    ``actions`` and ``steps`` set its size. Or give your own ``transitions``, as states x actions x
    states, with ``means``, as states x actions, and ``steps``. Agents are told the transitions,
    unless ``known_transitions`` is false.

    An episode starts in state 0, and terminates after ``steps`` steps. An observation is the step
    and the state. Each episode is one round, so ``horizon`` counts episodes. A reset with a seed
    begins a new run, and one without begins the run's next episode, or after its last a new run.
    Regret is against the best fixed policy.

    Examples:
        >>> import gymnasium as gym
        >>> env = gym.make("BBW-MDP-v0", mdp="river-swim")
        >>> _ = env.reset(seed=0)
        >>> round(sum(env.step(0)[1] for _ in range(20)), 6), round(env.unwrapped.regret, 6)
        (0.1, 3.297264)
    """

    default_adversary = "switch"
    loop_class = EpisodeLoop
    instance: MDPInstance
    simulator: MDPSimulator
    _step: int  # the simulator counts steps too, but its fields are slow to read from Python

    def __init__(self, **keywords: Any) -> None:
        given = {name: value for name, value in keywords.items() if value is not None}
        super().__init__(**PUBLISHED_KEYWORDS.get(str(given.get("mdp")), {}) | given)

    @staticmethod
    def build(
        workshop: Workshop,
        *,
        mdp: str | None = None,
        transitions: Any = None,
        means: Any = None,
        states: int | None = None,
        actions: int | None = None,
        steps: int | None = None,
        known_transitions: bool = True,
    ) -> Instance:
        if transitions is None and means is None:
            mdp = checks.one_of("mdp", "generated" if mdp is None else mdp, MDPS)
            sizes = {"states": states, "actions": actions, "steps": steps}
            given = {name: size for name, size in sizes.items() if size is not None}
            truth, means = checks.call(MDPS[mdp], workshop, what=f"size of {mdp}:", keywords=given)
            chosen = {"mdp": mdp} | checks.defaults_of(MDPS[mdp]) | given
        elif transitions is None or means is None or steps is None:
            raise ValueError("an MDP of your own needs transitions, means and steps")
        else:
            not_generated("transitions", mdp=mdp, states=states, actions=actions)
            means = checks.array("means", means, "states", "actions")
            truth, chosen = MDP(len(means), means.shape[1], steps, transitions), {}
        return MDPInstance(
            workshop.scaled("means", means, "states", "actions").ravel(),
            arm_names=tuple(f"s{s} a{a}" for s, a in np.ndindex(truth.states, truth.actions)),
            redraw=Shuffled if mdp == "generated" else None,
            chosen=chosen,
            mdp=truth,
            known_transitions=checks.flag("known_transitions", known_transitions),
        )

    def _disclosed(self, drawn: Problem) -> Problem:
        if self.plan.schedule in ("attack", "targeted") or self.plan.attacks_rewards:
            raise ValueError(
                "this schedule answers the arm that is played, but an MDP's means are set before "
                "each episode. Use one that changes the means, such as front, or your own"
            )
        mdp = self.instance.mdp
        self.observation_space = spaces.MultiDiscrete([mdp.steps + 1, mdp.states])  # type: ignore[assignment]
        told = mdp if self.instance.known_transitions else replace(mdp, transitions=None)
        return drawn.changed(arms=mdp.actions, arm_names=(), mdp=told)

    def _extended_setting(self, setting: Setting) -> Setting:
        mdp = self.instance.mdp
        played = np.zeros(mdp.steps, np.int64)
        return replace(setting, shape=(mdp.states, mdp.actions), played=played)

    def _simulator(
        self, setting: Setting, seed: int, source: Any, schedule: Any, noise: Any
    ) -> MDPSimulator:
        problem, planner = setting.problem, Planner(self.instance.mdp)
        accounts = TotalAccounts(planner, self._arms, self.horizon, problem.span, self.plan.regime)
        parts = source, problem, schedule, accounts, noise
        return MDPSimulator(planner, setting.played, stream("transitions", seed), *parts)

    def _prepare(self, episode: Episode) -> None:
        episode.play, self._step = native(self.simulator.play), 0
        self._next_episode = native(self.simulator.next_episode)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Begin the run's next episode. With a seed, or after the last episode, begin a new run."""
        episode = self._episode
        if seed is None and episode.rounds_left:
            self.end_episode()
        if seed is not None or not episode.rounds_left:
            super().reset(seed=seed)
        self._step = 0
        return np.zeros(2, np.int64), {}

    @fusable
    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take an action. The episode terminates after its last step, and then needs a reset."""
        episode, mdp = self._episode, self.instance.mdp
        if episode.play is None or not episode.rounds_left or self._step == mdp.steps:
            raise self._reset_needed()
        if type(action) is not int or not 0 <= action < mdp.actions:
            action = checks.arm(action, mdp.actions)
        if self._step == 0 and episode.caller:
            episode.caller.ask()  # type: ignore[attr-defined]
        reward = float(episode.play(action))
        vars(self)["_step"] = step = self._step + 1
        if step == mdp.steps:
            self._count_episode()
        return np.array([step, self.simulator.state]), reward, step == mdp.steps, False, {}

    def end_episode(self) -> None:
        """Count the episode in play, if it was cut short. A reset does this too."""
        self._next_episode()
        if 0 < self._step < self.instance.mdp.steps:
            self._count_episode()
        self._step = self.instance.mdp.steps

    def _place(self) -> str:
        return f", step {self._step}, state {self.simulator.state}"

    def _count_episode(self) -> None:
        self._episode.rounds_left -= 1
        if self._episode.caller:
            self._episode.caller.remember(0)

    def _reset_needed(self) -> Exception:
        if self._episode.play and self._step == self.instance.mdp.steps:
            return gym.error.ResetNeeded("the episode has had its last step; call reset()")
        return super()._reset_needed()

    def fused_loop(self, player: Player) -> FusedRun | None:
        is_compiled = compilable(self.simulator) and not self._episode.caller
        return super().fused_loop(player) if is_compiled else None
