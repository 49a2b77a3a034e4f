"""``bobw``, ``bobw-paper`` and ``with_epochs``, each put together from the blackbox's parts."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bbw_agents.baselines.changing.restarting import steady, trees
from bbw_agents.baselines.linear.models import models_contexts
from bbw_agents.blackbox.beyond_arms import bobw_for_mdps, bobw_for_sets
from bbw_agents.blackbox.epochs import Epochs
from bbw_agents.blackbox.guarantee.fallbacks import fallback_for, refuse_without_ledger
from bbw_agents.blackbox.guarantee.guaranteed import Guaranteed
from bbw_agents.blackbox.guarantee.ledger import ledger_for
from bbw_agents.blackbox.paper.bases import paper_base
from bbw_agents.blackbox.paper.corral import PaperCorral
from bbw_agents.blackbox.paper.weak_corral import PaperWeakCorral
from bbw_agents.blackbox.specialists.advice import SpecialistAdvice
from bbw_agents.blackbox.specialists.building import Specialists
from bbw_agents.blackbox.tuned.corral import Corral
from bbw_agents.blackbox.tuned.floors import floor_for
from bbw_agents.blackbox.user_part_checks import require
from bbw_agents.constants import CONSTANTS, Constants
from bbw_agents.estimators import estimator_for
from bbw_agents.estimators.bandit import PooledEstimator
from bbw_agents.protocols import NO_CANDIDATE, CandidateAware
from bbw_gym.agent.algorithm_agent import AlgorithmAgent
from bbw_gym.problem import Problem
from bbw_gym.support import checks


def bobw(
    problem: Problem,
    seed: int | None,
    *,
    specialists: Sequence[Any] | None = None,
    caution: float = 1.0,
    learner: Callable[[int], Any] | None = None,
    fallback: str | None = None,
) -> AlgorithmAgent:
    """The blackbox with specialists inside it: the default when you don't know the world.

    Where a reward range bounds the rewards, a ledger of its estimated regret gives it a theorem:
    logarithmic regret in stochastic worlds, and square-root regret against any adversary.

    Build it with ``make_agent("bobw", env, seed)``, which takes the keywords below.

    Args:
        problem: What the agent knows of its task.
        seed: Fixes its random choices, and its specialists'.
        specialists: Agents to follow for as long as they lead. Each is a name, a fitted model, an
            algorithm's class, an agent, or a callable ``(problem, seed) -> agent``. By default they
            are the built-in ones. With ``[]`` it plays only the fixed arms or policies.
        caution: From 0.5 to 10. It scales the exploration floor and the optimism. Above 1, unlucky
            runs in hostile worlds are milder, and easy worlds cost more.
        learner: ``learner(n)`` builds your own full-information learner over the n arms or policies
            and specialists.
        fallback: The name of the agent that plays the rounds that the ledger hands over. It needs a
            theorem for the problem. By default it is ``tsallis-inf`` on plain arms, ``spm`` on
            features and on undirected graphs with self-loops, and ``bobw-paper`` elsewhere. On
            those other graphs ``exp3-g`` plays ahead of it, under a second ledger. For sets it
            is ``lbinf-v`` and for MDPs ``o-reps``, and there it is the only keyword.
    """
    caution = checks.real("caution", caution, 0.5, 10)
    if problem.plays != "arm":
        if specialists is not None or learner is not None or caution != 1:
            raise ValueError(f"in {problem.kind} problems, bobw takes only the keyword fallback")
        return (bobw_for_sets if problem.k else bobw_for_mdps)(problem, seed, fallback)
    if not isinstance(specialists, list | tuple | None):
        raise TypeError(f"specialists must be a list, not {specialists!r}")
    if without_specialists(specialists):
        problem = problem.keeping(["graph", "features", "policies"])
    given = built_in_specialists(problem) if specialists is None else specialists
    constants = CONSTANTS._replace(
        optimism=caution * CONSTANTS.optimism,
        floor_noise=caution * CONSTANTS.floor_noise,
        floor_gain=caution * CONSTANTS.floor_gain,
        floor_span=caution * CONSTANTS.floor_span,
    )
    return assemble(Specialists(given, problem, seed), constants, learner, fallback)


def assemble(
    specialists: Specialists,
    constants: Constants,
    learner: Callable[[int], Any] | None = None,
    fallback: str | None = None,
) -> AlgorithmAgent:
    """``Guaranteed(Epochs(Corral(Hedge)))``. The first specialist is the first candidate.

    Arms that are new in each round are pooled into one policy if ``restarting`` is there to
    model them. Pooled arms and unbounded rewards have no ledger.
    """
    problem, players = specialists.problem, specialists.players
    pooled = specialists.model_new_arms
    estimator = PooledEstimator(problem) if pooled else estimator_for(problem)
    ledger = ledger_for(problem, estimator, constants) if problem.bounded and not pooled else None
    if ledger is None:
        refuse_without_ledger(fallback)
    constants = constants_for(specialists, learner, constants)
    advice = SpecialistAdvice(problem, players, estimator.dimension, constants)
    ledger_needs = np.zeros(0) if ledger is None else ledger.needs
    floor = floor_for(problem, pooled)
    corral = Corral(problem, estimator, floor, advice, ledger_needs, constants, learner)
    first = problem.policy_count if players else NO_CANDIDATE
    size = problem.policy_count + len(players)
    tuned = Epochs(corral, size, constants.first_epoch, first_candidate=first, remembers=True)
    if ledger is None:
        return specialists.agent_around(tuned)
    guaranteed = Guaranteed(tuned, fallback_for(problem, fallback, constants), ledger, problem)
    return specialists.agent_around(guaranteed)


def constants_for(specialists: Specialists, learner: object, constants: Constants) -> Constants:
    """The constants, with the only two changes that depend on what ``bobw`` is made of.

    Any specialist but the built-in ones may be wrong, so the head start is smaller.
    With such a specialist, a user's learner, or contexts but no policies, a plan lasts one round.
    """
    has_others = not specialists.are_built_in
    contexts_alone = specialists.problem.context_size > 0 and specialists.problem.policies is None
    if has_others:
        constants = constants._replace(head_start=constants.user_head_start)
    if has_others or contexts_alone or learner is not None:
        constants = constants._replace(longest_plan=1)
    return constants


def without_specialists(specialists: object) -> bool:
    """Whether ``bobw`` was told to have none, and so assumes a range as other agents do."""
    return isinstance(specialists, list | tuple) and not specialists


def built_in_specialists(problem: Problem) -> list[Any]:
    """``restarting``, where it can learn. With no good fixed policy, ``steady`` and ``trees`` too.

    A saved agent's specialists are the first of these, so a new one goes at the end.
    """
    if problem.hides_rewards:
        return [steady] if problem.context_size else []
    if problem.policies is not None:
        return ["restarting"] if problem.context_size else []
    if models_contexts(problem):
        return ["restarting", steady, trees]
    return ["restarting", steady] if problem.arm_features else ["restarting"]


def bobw_paper(problem: Problem, *, base: str | Callable[[Problem], Any] | None = None) -> Epochs:
    """The blackbox as published, with the constants of its proofs (Dann, Wei and Zimmert 2023).

    ``base(problem)`` builds your own stable base. On plain arms ``base`` may also name one of the
    paper's two: ``exp4``, the default, with each arm as a policy, or ``tsallis``. The paper gives
    no number for the c2 in its epoch rule, so the base's is used.
    """
    stable = paper_base(problem, base)
    if stable.c2 > 0 and problem.horizon is None:
        raise ValueError(
            "here the first epoch of bobw-paper depends on the horizon; "
            "give Problem(horizon=...), or use bobw, which needs none"
        )
    corral = (PaperWeakCorral if problem.weakly_observable else PaperCorral)(problem, stable)
    return Epochs(corral, problem.policy_count, 2 * stable.c2 * math.log(problem.horizon or 1))


def with_epochs(
    algorithm: CandidateAware,
    problem: Problem,
    seed: int | None = None,
    *,
    first_epoch: float = CONSTANTS.first_epoch,
) -> AlgorithmAgent:
    """An agent that runs your own candidate-aware algorithm under the epoch rule.

    Args:
        algorithm: An object with ``restart(candidate)``, ``choose(decision, rng)`` and
            ``learn(decision, feedback)``. It is restarted whenever the candidate changes.
        problem: What the agent knows of its task.
        seed: Fixes its random choices.
        first_epoch: The least number of rounds in the first epoch.

    Raises:
        TypeError: If a part lacks a method that it needs.
        ValueError: If a constant is out of range, or the agent cannot serve the problem.
    """
    require(algorithm, "restart", "choose", "learn")
    epochs = Epochs(algorithm, problem.policy_count, checks.real("first_epoch", first_epoch, 0))
    return AlgorithmAgent(epochs, problem, seed)
