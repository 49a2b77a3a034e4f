"""Look inside a blackbox agent as it plays."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium as gym
import numpy as np

from bbw_agents.baselines.changing.restarting import Restarting
from bbw_agents.blackbox.epochs import Epochs
from bbw_agents.blackbox.guarantee.guaranteed import Guaranteed
from bbw_agents.mdps.specialist import MDPSpecialist
from bbw_agents.sets.specialist import SetSpecialist
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.agent.attach import attach
from bbw_gym.durable.durable_agent import DurableAgent
from bbw_gym.support.arrays import Vector
from bbw_gym.worlds.base import single_arm_world_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Inside(NamedTuple):
    """The state behind a blackbox's last action. What your own algorithm does not have is NaN.

    Attributes:
        epoch: The epoch's number, counted from 1.
        candidate: The arm or policy that this epoch favours. Specialists are numbered after those.
        candidate_probability: The chance that the candidate was followed.
        bonus: What the corral credits to the rest, to pay for their learning.
        candidate_name: The candidate in words, such as "arm 2", "policy 7", or a specialist's name.
        leading_specialist: The name of the one that is likelier than any other choice, or "".
        specialists_probability: The chance that any specialist was followed.
        restarts: How often a specialist has forgotten all that it knew.
        balances: The ledger's balance for each arm or policy, in widths of the reward range. It is
            empty for an agent that has no ledger. A set's balance is the total of its items',
            and in an MDP a policy's is the total of its cells', weighted by its occupancy.
        handed_over: How many rounds the ledger has handed over to the fallback so far.
    """

    epoch: int
    candidate: int
    candidate_probability: float
    bonus: float
    candidate_name: str
    leading_specialist: str
    specialists_probability: float
    restarts: int
    balances: Vector
    handed_over: int


def inside(agent: AlgorithmAgent | DurableAgent) -> Inside:
    """The state of a blackbox agent. Call it between ``act`` and ``update``.

    The agent is ``bobw``, ``bobw-paper``, or one from ``with_epochs``. For one from ``open_agent``
    it is the state after the latest call of any process.

    Raises:
        TypeError: If the agent is not a blackbox agent.
    """
    if isinstance(agent, DurableAgent):
        return agent.examine(inside)
    balances: Vector = np.zeros(0)
    handed_over = 0
    if isinstance(algorithm := getattr(agent, "algorithm", None), Guaranteed):
        balances, handed_over = algorithm.ledger.balances.copy(), algorithm.handed_over
    if isinstance(tuned := _tuned_in(agent), SetSpecialist | MDPSpecialist):  # it has no corral
        restarts = tuned.averages.restarts
        return Inside(0, -1, math.nan, math.nan, "", "", 1.0, restarts, balances, handed_over)
    epochs, names, first = epochs_of(agent), list(agent.specialists), agent.problem.policy_count
    has_policies, candidate = agent.problem.policies is not None, epochs.candidate
    chances: Any = getattr(epochs.inner, "overall", None if has_policies else agent.probabilities)
    likeliest = int(chances.argmax()) if names else 0
    fixed = f"{'policy' if has_policies else 'arm'} {candidate}" if candidate >= 0 else ""
    return Inside(
        epoch=epochs.epoch,
        candidate=candidate,
        candidate_probability=math.nan if chances is None else float(chances[candidate]),
        bonus=getattr(epochs.inner, "bonus", math.nan),
        candidate_name=names[candidate - first] if candidate >= first else fixed,
        leading_specialist=names[likeliest - first] if likeliest >= first else "",
        specialists_probability=float(chances[first:].sum()) if names else 0.0,
        restarts=restarts_in(agent),
        balances=balances,
        handed_over=handed_over,
    )


def _tuned_in(agent: AlgorithmAgent) -> Any:
    algorithm = getattr(agent, "algorithm", None)
    return algorithm.tuned if isinstance(algorithm, Guaranteed) else algorithm


def restarts_in(agent: AlgorithmAgent) -> int:
    """How often the agent's specialists have forgotten all that they knew, in total."""
    algorithms = (getattr(each, "algorithm", None) for each in agent.specialists.values())
    return sum(each.restarts for each in algorithms if isinstance(each, Restarting))


@dataclass(frozen=True)
class Trace:
    """What ``trace`` recorded of one episode.

    Attributes:
        table: A row for each recorded round, with the round, the regret before it, and the fields
            of ``Inside``.
    """

    table: "pd.DataFrame"

    @property
    def epochs(self) -> "pd.DataFrame":
        """A row per epoch: its candidate, its first and last round, and the candidate's name."""
        return self.table.groupby(["epoch", "candidate"], as_index=False).agg(
            first=("round", "min"), last=("round", "max"), name=("candidate_name", "first")
        )

    @property
    def restarts(self) -> list[int]:
        """The first round after each time that a specialist forgot."""
        return [int(each) for each in self.table["round"][self.table["restarts"].diff() > 0]]

    def plot(self, *, log_x: bool = True) -> "Figure":
        """Draw the candidate, its probability, the bonus, the balances and the regret.

        A dashed line marks each new epoch and a dotted one each restart. The rounds in which a
        specialist leads are shaded, and so are those that were handed over. Only the eight lowest
        balances are drawn. With ``log_x`` the axis of rounds is logarithmic.
        """
        from bbw_agents.blackbox.trace_plot import plot_trace  # matplotlib is slow to import

        return plot_trace(self.table, self.epochs, self.restarts, log_x=log_x)


def trace(env: gym.Env[Any, Any], agent: AlgorithmAgent, seed: int | None = None) -> Trace:
    """Play one episode with a blackbox agent, and record what goes on inside it.

    It records the rounds on both sides of each new epoch or restart, and a sample of the others
    that thins out as the episode goes on.

    Args:
        env: A world.
        agent: ``bobw``, ``bobw-paper``, or one from ``with_epochs``. It learns as it plays.
        seed: What the world is reset with.

    Raises:
        TypeError: If the agent is not a blackbox agent, or the env is not one of this library's
            worlds.
        ValueError: If the agent was made for another problem.

    Examples:
        >>> import gymnasium as gym
        >>> import bbw_gym
        >>> env = gym.make("BBW-MAB-v0", means=[0.1, 0.1, 0.9], horizon=500)
        >>> agent = bbw_gym.make_agent("bobw", env, seed=0, specialists=[])
        >>> trace(env, agent, seed=0).epochs["name"].iloc[-1]
        'arm 2'
    """
    import pandas as pd  # it is slow to import, and no agent needs it

    world, epochs = single_arm_world_of(env, "trace"), epochs_of(agent)
    attach(agent, env)
    observation, _ = env.reset(seed=seed)
    rows, due, done = [], 1, False
    while not done:
        action = agent.act(observation)
        round, regret, state = world.round + 1, world.regret, inside(agent)
        observation, reward, terminated, truncated, info = env.step(action)
        agent.update(action, reward, info)
        done = terminated or truncated
        changed = (epochs.epoch, restarts_in(agent)) != (state.epoch, state.restarts)
        if round >= due or changed or done:
            rows.append((round, regret, *state))
            due = round + 1 + (0 if changed else round // 200)
    return Trace(pd.DataFrame(rows, columns=["round", "regret", *Inside._fields]))


def epochs_of(agent: AlgorithmAgent) -> Epochs:
    """A blackbox agent's ``Epochs``, which is the layer around its corral."""
    if not isinstance(epochs := _tuned_in(agent), Epochs):
        raise TypeError("this takes a blackbox agent: bobw, bobw-paper, or one from with_epochs")
    return epochs
