"""``Problem``: all that an agent is told of its task."""

import copy
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from gymnasium import spaces

from bbw_gym.problem import input_checks
from bbw_gym.problem.mdp import MDP
from bbw_gym.problem.one_hot_rows import OneHotRows
from bbw_gym.problem.orthonormal_basis import basis_with_constant
from bbw_gym.problem.policies import FunctionPolicies, Policies, TablePolicies
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Mask, Matrix
from bbw_gym.support.axis_labels import in_order

if TYPE_CHECKING:
    from bbw_gym.problem.graphs import FeedbackGraph

UNBOUNDED = -math.inf, math.inf
MAX_REWARD = 1e100  # the largest absolute reward, so that sums of squares stay finite
STRUCTURE = ("graph", "features", "policies", "observation_space")


class NoContext(spaces.Box):
    """The space of an observation that never changes."""

    def __init__(self) -> None:
        super().__init__(0.0, 1.0, (1,), np.float32)


class EncodedSpace(spaces.Box):
    """Observations that encode other data, such as a table's rows, which a model may expect."""

    def as_policies(self, models: Sequence[Any]) -> Policies:
        """Models or callables, as policies that read these observations."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, init=False)
class Problem:
    """All that an agent is told of its task. It holds no means, no regime and no schedule.

    Give one to ``make_agent`` to use an agent without an env. It has at most one of ``graph``,
    ``features``, ``policies`` and ``arm_features``, and it cannot be changed once it is made.

    Args:
        arms: The number of arms, or a list of their names. Afterwards ``arms`` is the number, and
            ``arm_names`` has the names.
        reward_range: The lowest and highest possible reward. Either may be infinite, and ``None``
            says that neither is known.
        horizon: The number of rounds, if it is known.
        graph: For feedback graphs, a matrix or a networkx graph. ``graph[a][b]`` says that playing
            arm a reveals arm b's reward.
        features: For linear bandits, a table with a row of features for each arm.
        policies: For contextual bandits, the rules to choose among. They are callables
            ``observation -> arm``, fitted models with ``predict``, or a ``Policies``.
        observation_space: The Gymnasium space of the contexts, for agents that model their
            features.
        arm_features: For linear contextual bandits, how many features each arm has. Each
            observation then holds that round's features, as a row for each arm or flattened.
        unbounded_noise: Whether ``reward_range`` bounds only the means, so that a reward can be any
            number.
        k: For top-k problems, how many of the arms each round plays. They are then called items,
            and ``reward_range`` is that of one item's reward.

    Raises:
        ValueError: If a field is not valid, or does not go with the others.
        TypeError: If the arms are a set, or ``observation_space`` is not a Gymnasium space.

    Examples:
        >>> Problem(arms=5).kind
        'mab'
        >>> Problem(arms=2, policies=[lambda x: 0, lambda x: int(x > 3)]).advice(5).tolist()
        [0, 1]
    """

    arms: int
    arm_names: tuple[str, ...]  # empty where the arms have none
    reward_range: tuple[float, float]
    horizon: int | None
    graph: Mask | None
    features: Matrix | None
    policies: Policies | None
    observation_space: spaces.Space[Any]
    arm_features: int  # 0 unless the observation holds the arms' features
    unbounded_noise: bool
    k: int | None
    mdp: MDP | None  # only an MDP's world gives one. The arms are then its actions
    withheld: Mapping[str, str]  # for each thing that an env's wrappers hide, the reason

    def __init__(
        self,
        arms: int | Iterable[str],
        *,
        reward_range: tuple[float, float] | None = (0.0, 1.0),
        horizon: int | None = None,
        graph: Any = None,
        features: Any = None,
        policies: Policies | Sequence[Any] | None = None,
        observation_space: spaces.Space[Any] | None = None,
        arm_features: int = 0,
        unbounded_noise: bool = False,
        k: int | None = None,
    ) -> None:
        names = input_checks.arm_names(arms)
        what = "the number of arms" if names else "arms"
        arms = checks.whole(what, len(names) or arms, 2, checks.MAX_ARMS)
        features = in_order("features", features, names)
        if horizon is not None:
            horizon = checks.whole("horizon", horizon, 1, checks.MAX_HORIZON)
        structures = sum(each is not None for each in (graph, features, policies))
        if structures > 1:
            raise ValueError("a problem has at most one of graph, features and policies")
        if not isinstance(policies, Policies | None):
            policies = FunctionPolicies(policies, arms, names)
        if policies is not None and len(policies) < 2:
            raise ValueError("there must be at least 2 policies to choose among")
        if not isinstance(observation_space, spaces.Space | None):
            raise TypeError(f"observation_space must be a Gymnasium space: {observation_space!r}")
        if checks.whole("arm_features", arm_features, 0, checks.MAX_DIMENSION):
            if structures:
                raise ValueError("arm_features goes with none of graph, features and policies")
            observation_space = input_checks.feature_box(observation_space, arms, int(arm_features))
        if k is not None:
            k = checks.whole("k", k, 1, arms - 1)
            if structures or observation_space is not None:
                raise ValueError("a top-k problem has no graph, features, policies or contexts")
        reward_range = UNBOUNDED if reward_range is None else reward_range
        vars(self).update(
            arms=arms,
            arm_names=names,
            reward_range=checks.reward_range(reward_range, finite=False),
            horizon=horizon,
            graph=None if graph is None else input_checks.graph_matrix(graph, arms),
            features=None if features is None else input_checks.feature_table(features, arms),
            policies=policies,
            observation_space=NoContext() if observation_space is None else observation_space,
            arm_features=int(arm_features),
            unbounded_noise=bool(unbounded_noise),
            k=k,
            mdp=None,
            withheld={},
        )

    @property
    def kind(self) -> str:
        """One of mab, graph, linear, linear-contextual, contextual, top-k and mdp."""
        if self.mdp is not None:
            return "mdp"
        if self.k is not None:
            return "top-k"
        if self.graph is not None:
            return "graph"
        if self.features is not None:
            return "linear"
        if self.arm_features:
            return "linear-contextual"
        return "contextual" if self.policies is not None or self.context_size else "mab"

    @property
    def plays(self) -> str:
        """What an agent plays in a round: an ``arm``, a ``set`` or an ``episode``."""
        return "episode" if self.mdp else "set" if self.k else "arm"

    @property
    def rewards_per_round(self) -> int:
        """How many rewards a round pays."""
        return self.mdp.steps if self.mdp else self.k or 1

    def require_mdp(self) -> MDP:
        """The MDP, for an algorithm that needs one.

        Raises:
            ValueError: If the problem has no MDP.
        """
        if self.mdp is None:
            raise ValueError(f"this {self.kind} problem has no MDP")
        return self.mdp

    def by_cell(self) -> "Problem":
        """An MDP's problem with an arm for each cell, which is how its losses are revealed.

        Raises:
            ValueError: If the problem has no MDP.
        """
        return self.changed(arms=self.require_mdp().cells)

    @property
    def span(self) -> float:
        """The width of the reward range."""
        return self.reward_range[1] - self.reward_range[0]

    @property
    def action_space(self) -> spaces.Space[Any]:
        """The space of the actions: an arm counted from 0, or for a set a score for each item."""
        if self.k is None:
            return spaces.Discrete(self.arms)
        return spaces.Box(-1.0, 1.0, (self.arms,), np.float32)

    @property
    def context_size(self) -> int:
        """The number of features in a flattened observation; 0 where there is no context."""
        space = self.observation_space
        return 0 if isinstance(space, NoContext) else spaces.flatdim(space)

    @property
    def policy_count(self) -> int:
        """The number of fixed policies. Without a class of them, each arm is one."""
        return self.arms if self.policies is None else len(self.policies)

    @property
    def has_range(self) -> bool:
        """Whether the reward range is finite. It holds the means, if not every reward."""
        return math.isfinite(self.span)

    @property
    def bounded(self) -> bool:
        """Whether every reward lies within a finite range."""
        return self.has_range and not self.unbounded_noise

    @property
    def reward_bounds(self) -> tuple[float, float]:
        """The lowest and highest reward that can come, noise included."""
        return UNBOUNDED if self.unbounded_noise else self.reward_range

    @property
    def hides_rewards(self) -> bool:
        """Whether some arm lacks a self-loop, so that playing it does not reveal its reward."""
        return self.graph is not None and not self.graph.diagonal().all()

    @property
    def weakly_observable(self) -> bool:
        """Whether some arm is revealed neither by itself nor by all the others."""
        return self.graph is not None and not self.feedback_graph.strongly_observable

    @cached_property
    def feedback_graph(self) -> "FeedbackGraph":
        """The graph's class, independence number and dominating set."""
        from bbw_gym.problem.graphs import FeedbackGraph

        if self.graph is None:
            raise ValueError(f"this {self.kind} problem has no feedback graph")
        return FeedbackGraph(self.graph)

    def affine_basis(self) -> Matrix:
        """Orthonormal columns, arms x rank, that span the features and a constant.

        Raises:
            ValueError: If the problem has no features.
        """
        if self.features is None:
            raise ValueError(f"this {self.kind} problem has no features")
        spread = np.ptp(self.features, axis=0)
        varies = spread > 1e-13 * np.abs(self.features).max(axis=0)  # by more than rounding
        standard = (self.features - self.features.mean(axis=0))[:, varies] / spread[varies]
        return basis_with_constant(standard)

    def keeping(
        self,
        structure: Collection[str],
        reward_range: tuple[float, float] | None = None,
        *,
        bounded: bool = False,
    ) -> "Problem":
        """This problem with only the named parts of its structure, for an agent that reads those.

        ``reward_range`` replaces the range. Unbounded noise stays so, unless ``bounded`` is true.
        """
        present: dict[str, Any] = {
            "graph": self.graph,
            "features": self.features,
            "policies": self.policies,
            "observation_space": self.observation_space if self.context_size else None,
        }
        reads_all = all(name in structure for name, value in present.items() if value is not None)
        if reads_all and reward_range is None:
            return self  # which keeps its cached properties
        kept = {name: present[name] for name in structure}
        kept["arm_features"] = self.arm_features if "observation_space" in structure else 0
        kept["unbounded_noise"] = self.unbounded_noise and not bounded
        reward_range = self.reward_range if reward_range is None else reward_range
        result = Problem(
            self.arm_names or self.arms, reward_range=reward_range, horizon=self.horizon, **kept
        )
        return result.changed(k=self.k, mdp=self.mdp).withholding(self.withheld)

    def changed(self, **fields: Any) -> "Problem":
        """This problem with other values in some fields. The caller has checked them."""
        result = copy.copy(self)
        vars(result).update(fields)
        return result

    def with_arm(self, name: str | None = None, features: Any = None) -> "Problem":
        """This problem with one more arm, after the others.

        Raises:
            ValueError: If the problem has a graph, or the name or the features do not fit its arms.
        """
        if self.graph is not None or self.mdp is not None:
            what = "an MDP" if self.mdp else "a feedback graph"
            raise ValueError(f"{what} has no place for a new arm")
        if bool(self.arm_names) != (name is not None):
            have = "have names, so the new one needs one" if self.arm_names else "have no names"
            raise ValueError(f"this problem's arms {have}")
        if (self.features is None) != (features is None):
            have = "fixed features, so give features=" if features is None else "no fixed features"
            raise ValueError(f"this problem's arms have {have}")
        space = self.observation_space if self.context_size else None
        if self.features is not None:
            row, size = checks.array("features", features, "dimension"), self.features.shape[1]
            if len(row) != size:
                raise ValueError(f"each arm has {size} features, not {len(row)}")
            features = np.vstack([self.features, row])
        if self.arm_features and isinstance(space, spaces.Box):
            low, high = (end.reshape(self.arms, -1) for end in (space.low, space.high))
            ends = np.append(low, low.min(axis=0)), np.append(high, high.max(axis=0))
            space = spaces.Box(*ends, dtype=low.dtype)
        return Problem(
            self.arms + 1 if name is None else [*self.arm_names, name],
            reward_range=self.reward_range,
            horizon=self.horizon,
            features=features,
            policies=self.policies,
            observation_space=space,
            arm_features=self.arm_features,
            unbounded_noise=self.unbounded_noise,
            k=self.k,
        )

    def withholding(self, reasons: Mapping[str, str]) -> "Problem":
        """This problem, with the reasons why it lacks things that the unwrapped world has."""
        return self.changed(withheld=dict(reasons))

    def shares(self, name: str, other: "Problem") -> bool:
        """Whether both problems have this field, and agree on it."""
        mine, theirs = getattr(self, name), getattr(other, name)
        if mine is None or theirs is None or isinstance(mine, NoContext):
            return False
        if isinstance(mine, TablePolicies) and isinstance(theirs, TablePolicies):
            same_table = np.array_equal(mine.table, theirs.table)
            if isinstance(mine.contexts, OneHotRows):
                return same_table and isinstance(theirs.contexts, OneHotRows)
            return same_table and np.array_equal(mine.contexts, theirs.contexts)
        return bool(np.array_equal(mine, theirs) if type(mine) is np.ndarray else mine == theirs)

    def has_rounds_of(self, other: "Problem") -> bool:
        """Whether both play single arms, or sets of one size from as many items, or one MDP."""
        if self.mdp or other.mdp:
            return bool(self.mdp and other.mdp and self.mdp.fits(other.mdp))
        return self.k == other.k and (self.k is None or self.arms == other.arms)

    def can_be_seen_as(self, other: "Problem") -> bool:
        """Whether ``other`` is this problem, perhaps with less structure or a wider range."""
        return (
            other.arms == self.arms
            and other.has_rounds_of(self)
            and other.reward_range[0] <= self.reward_range[0]
            and other.reward_range[1] >= self.reward_range[1]
            and (other.reward_bounds == UNBOUNDED or not self.unbounded_noise)
            and (other.graph is None or np.array_equal(other.graph, cast(Mask, self.graph)))
            and (other.policies is None or other.shares("policies", self))
            and other.context_size in (0, self.context_size)
        )

    def as_policies(self, models: Sequence[Any]) -> Policies:
        """Fitted models or callables, as policies for this problem's observations.

        Raises:
            ValueError: If these are not callables or fitted models that suit the problem.
        """
        if reason := self.withheld.get("models"):
            raise ValueError(f"a model of this table cannot be used: {reason}")
        if isinstance(self.observation_space, EncodedSpace):
            return self.observation_space.as_policies(models)
        return FunctionPolicies(models, self.arms, self.arm_names)

    def advice(self, observation: Any) -> Indices:
        """The arm that each policy picks for this observation.

        Raises:
            ValueError: If the observation is not valid, or the policies cannot advise.
        """
        input_checks.check_observation(self.observation_space, observation)
        advice: Indices = self.advice_table([observation])[0]
        return advice

    def advice_table(self, observations: Any) -> Indices:
        """The policies' arms for many observations at once, with a row for each observation.

        Raises:
            ValueError: If the observations are not valid, or the policies cannot advise.
        """
        if self.policies is None:
            if reason := self.withheld.get("policies"):
                raise ValueError(f"the policies cannot advise: {reason}")
            return np.tile(np.arange(self.arms), (len(observations), 1))
        checks.cells("the policies' advice", len(observations), len(self.policies))
        if self.policies.may_change_observations:
            observations = copy.deepcopy(observations)
        advice = self.policies.advise(observations)
        return checks.arm_table("the policies' advice", advice, self.arms, "contexts", "policies")
