"""The contextual bandit with a finite class of policies."""

from dataclasses import replace
from typing import Any

import numpy as np

from bbw_gym.problem.arm_reader import ArmReader
from bbw_gym.problem.input_checks import dense
from bbw_gym.problem.one_hot_rows import one_hot_rows
from bbw_gym.problem.policies import FunctionPolicies, Policies, TablePolicies, is_code
from bbw_gym.support import checks
from bbw_gym.support.arrays import Indices, Matrix, Vector
from bbw_gym.support.axis_labels import matched, names_of
from bbw_gym.worlds.base import World
from bbw_gym.worlds.instance import Instance, Workshop, arm_count, not_generated
from bbw_gym.worlds.simulation.arm_features import as_observed


class ContextualWorld(World):
    """Each round brings a context, and regret is against the best policy of a class.

    A policy picks an arm in each context. Give ``means`` (contexts x arms) with ``policies``, which
    is a table of arms (policies x contexts) or a list of callables or fitted models. Or let the
    world generate both, from ``contexts`` (8 by default), ``arms`` (4), ``policy_count`` (64) and
    ``gap`` (a quarter of the reward range). Exactly one generated policy is right in every context.

    The observation is the context's row of ``context_features``, which is one-hot by default.
    Contexts are equally likely, unless ``context_weights`` says otherwise.

    Examples:
        >>> import gymnasium as gym
        >>> env = gym.make("BBW-Contextual-v0", means=[[1, 0], [0, 1]], policies=[[0, 0], [0, 1]])
        >>> env.unwrapped.problem.advice([0, 1]).tolist()
        [0, 1]
    """

    @staticmethod
    def build(
        workshop: Workshop,
        *,
        means: Any = None,
        policies: Any = None,
        context_features: Any = None,
        context_weights: Any = None,
        contexts: int | None = None,
        arms: int | None = None,
        policy_count: int | None = None,
        gap: float | None = None,
    ) -> Instance:
        means, context_features, context_weights, policies = matched(
            means=(means, 0),
            context_features=(context_features, 0),
            context_weights=(context_weights, 0),
            policies=(policies, 1),
        )
        names = names_of(means, 1)
        if isinstance(means, str | None) and policies is None:
            contexts = checks.whole("contexts", 8 if contexts is None else contexts, 1)
            plain = workshop.generated(means, contexts, arm_count(arms, 4), gap, usual_gap=0.25)
            count = checks.whole("policy_count", 64 if policy_count is None else policy_count, 2)
            policies = _random_policies(workshop.rng, plain.means, count)
            plain = replace(
                plain, chosen={**plain.chosen, "contexts": contexts, "policy_count": count}
            )
        elif isinstance(means, str | None) or policies is None:
            raise ValueError(
                "an explicit contextual instance needs both means, as a table, and policies"
            )
        else:
            not_generated("means", contexts=contexts, arms=arms, policy_count=policy_count, gap=gap)
            plain = Instance(workshop.scaled("means", means, "contexts", "arms"))
        table = plain.means
        observations = _observations(context_features, len(table))
        if is_code(policies):
            policies = FunctionPolicies(
                policies, table.shape[1], names, names_of(context_features, 1)
            )
        elif not isinstance(policies, Policies):
            policies = _numbered(policies, names) if names else policies
            choices = checks.arm_table("policies", policies, table.shape[1], "policies", "contexts")
            policies = TablePolicies(choices, observations)
        thresholds = None if context_weights is None else _thresholds(context_weights, len(table))
        return replace(
            plain,
            policies=policies,
            observations=observations,
            context_thresholds=thresholds,
            arm_names=names,
        )


def _numbered(policies: Any, names: tuple[str, ...]) -> Any:
    """A table of policies, with each arm that it names replaced by its index."""
    checks.cells("policies", *checks.shape_of(policies))
    table = np.asarray(policies, dtype=object)
    return np.reshape(ArmReader(len(names), names).read(table.ravel()), table.shape)


def _random_policies(rng: np.random.Generator, means: Matrix, count: int) -> Indices:
    contexts, arms = means.shape
    checks.cells("the table of policies", count, contexts)
    best = means.argmax(axis=1)
    table = rng.integers(arms, size=(count, contexts))
    for twin in np.flatnonzero((table == best).all(axis=1)):
        context = rng.integers(contexts)
        table[twin, context] = (best[context] + rng.integers(1, arms)) % arms
    table[rng.integers(count)] = best
    return table


def _observations(features: Any, contexts: int) -> Any:
    if features is None:
        return one_hot_rows(contexts)
    table = checks.array("context_features", dense(features), "contexts", "features")
    if len(table) != contexts:
        raise ValueError(f"context_features has {len(table)} rows for {contexts} contexts")
    return as_observed("context_features", table)


def _thresholds(weights: Any, contexts: int) -> Vector:
    weights = checks.array("context_weights", weights, "contexts")
    checks.everywhere("context_weights", weights, weights >= 0, "no weight may be negative")
    if len(weights) != contexts or not weights.any():
        raise ValueError(f"context_weights needs {contexts} entries, of which one is above 0")
    cumulative = np.cumsum(weights / weights.max())
    thresholds: Vector = cumulative / cumulative[-1]
    return thresholds
