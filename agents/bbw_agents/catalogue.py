"""The agents by name. Listing one here also enrols it in the shared tests."""

from collections.abc import Callable
from typing import Any

from bbw_agents.baselines.adversarial.exponential import exponential_weights
from bbw_agents.baselines.best_of_both.adaptive_exp3_g import AdaptiveExp3G
from bbw_agents.baselines.best_of_both.botw_linear import BotwLinear
from bbw_agents.baselines.best_of_both.exp3_plus_plus import exp3_g_plus_plus, exp3_plus_plus
from bbw_agents.baselines.best_of_both.ftpl import FTPL
from bbw_agents.baselines.best_of_both.sao import SAO
from bbw_agents.baselines.best_of_both.spm import SPM
from bbw_agents.baselines.best_of_both.tsallis_inf import TsallisINF
from bbw_agents.baselines.changing.discounted_ucb import DiscountedUCB
from bbw_agents.baselines.changing.exp3s import Exp3S
from bbw_agents.baselines.changing.restarting import READS, restarting
from bbw_agents.baselines.changing.sliding_ucb import SlidingUCB
from bbw_agents.baselines.linear.lints import LinTS
from bbw_agents.baselines.linear.linucb import LinUCB
from bbw_agents.baselines.linear.oful import cw_oful, oful
from bbw_agents.baselines.linear.squarecb import SquareCB
from bbw_agents.baselines.stochastic.barbar import Barbar
from bbw_agents.baselines.stochastic.epsilon_greedy import EpsilonGreedy
from bbw_agents.baselines.stochastic.kl_ucb import KLUCB
from bbw_agents.baselines.stochastic.thompson import Thompson
from bbw_agents.baselines.stochastic.ucb import UCB
from bbw_agents.baselines.uniform import Uniform
from bbw_agents.blackbox.recipes import bobw, bobw_paper, without_specialists
from bbw_agents.migrations import from_format_1, from_format_2
from bbw_gym.agent import AgentSpec, Need
from bbw_gym.agent.specs import ABILITIES

SELF_LOOPS = Need("every arm to reveal its own reward", lambda problem: not problem.hides_rewards)
GRAPH = Need("a feedback graph", lambda problem: problem.graph is not None)
FEATURES = Need("features for the arms", lambda problem: problem.features is not None)
POLICIES = Need("a class of policies", lambda problem: problem.policies is not None)
ANY_FEATURES = Need(
    "features for the arms, or an observation space of contexts",
    lambda problem: problem.features is not None or problem.context_size > 0,
)
ARM_FEATURES = Need(
    "features for the arms, fixed or new in each round",
    lambda problem: problem.features is not None or problem.arm_features > 0,
)

HORIZON = Need("the horizon", lambda problem: problem.horizon is not None)
UNDIRECTED = Need(
    "any graph to be undirected",
    lambda problem: problem.graph is None or problem.feedback_graph.undirected,
)

# For each family of agents: what it needs of a problem, and which structure it reads.
Family = tuple[tuple[Need, ...], tuple[str, ...]]
ANYWHERE: Family = (), ("graph", "features", "policies")
EVERYTHING: Family = (), ("graph", "features", "policies", "observation_space")
RESTARTING: Family = (SELF_LOOPS,), READS
BLIND: Family = (), ()
MULTI_ARMED: Family = (SELF_LOOPS,), ()
ON_GRAPHS: Family = (GRAPH,), ("graph",)
ON_LOOPED_GRAPHS: Family = (GRAPH, SELF_LOOPS), ("graph",)
LINEAR: Family = (FEATURES,), ("features",)
ON_POLICIES: Family = (POLICIES,), ("policies",)
MODELLING: Family = (ANY_FEATURES,), ("features", "observation_space")
ANY_LINEAR: Family = (ARM_FEATURES,), ("features", "observation_space")

_DO_ALL = ("bobw", "restarting", "uniform", "ucb1", "kl-ucb", "thompson", "exp3", "linucb", "lints")
ABLE: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_DO_ALL, tuple(ABILITIES)),
    **dict.fromkeys(["epsilon-greedy", "squarecb"], ("add_arm", "scores", "learn_from")),
    **dict.fromkeys(["ucb-n", "thompson-n"], ("available", "scores", "learn_from")),
}


def _spec(
    name: str,
    summary: str,
    build: Callable[..., Any],
    family: Family,
    *more: Need,
    **traits: Any,
) -> AgentSpec:
    needs, reads = family
    # Without a model, the scores are averages, which mean little where there are contexts to read.
    abilities = ABLE.get(name, () if {"policies", "observation_space"} & {*reads} else ("scores",))
    return AgentSpec(
        name,
        summary,
        build,
        needs + more,
        reads,
        abilities=abilities,
        migrations={1: from_format_1, 2: from_format_2},
        **traits,
    )


AGENTS = [
    _spec(
        "bobw",
        "the blackbox, with specialists inside: pick this one",
        bobw,
        EVERYTHING,
        adaptive=True,
        uses_range=lambda parameters: without_specialists(parameters.get("specialists")),
    ),
    _spec("bobw-paper", "the blackbox with its proofs' constants", bobw_paper, ANYWHERE),
    _spec(
        "restarting",
        "trusts its averages until the world changes",
        restarting,
        RESTARTING,
        adaptive=True,
    ),
    _spec("spm", "stability-penalty matching", SPM, ANYWHERE, SELF_LOOPS, UNDIRECTED),
    _spec("uniform", "plays at random", Uniform, BLIND, any_noise=True),
    _spec(
        "epsilon-greedy", "the best average, or any arm", EpsilonGreedy, MULTI_ARMED, any_noise=True
    ),
    _spec("ucb1", "upper confidence bounds", UCB, MULTI_ARMED, any_noise=True),
    _spec("kl-ucb", "upper confidence bounds by divergence", KLUCB, MULTI_ARMED),
    _spec("thompson", "Thompson sampling", Thompson, MULTI_ARMED),
    _spec("exp3", "exponential weights", exponential_weights, MULTI_ARMED),
    _spec("tsallis-inf", "the Tsallis-regularised leader", TsallisINF, MULTI_ARMED),
    _spec("exp3++", "exp3 that explores by estimated gaps", exp3_plus_plus, MULTI_ARMED),
    _spec("sao", "tests for a stochastic world", SAO, MULTI_ARMED, HORIZON),
    _spec("ftpl", "follows the perturbed leader", FTPL, MULTI_ARMED),
    _spec("barbar", "epochs that outlive corruption", Barbar, MULTI_ARMED, any_noise=True),
    _spec("sw-ucb", "ucb1 in a window (reconstructed)", SlidingUCB, MULTI_ARMED, any_noise=True),
    _spec("d-ucb", "discounted ucb1 (reconstructed)", DiscountedUCB, MULTI_ARMED, any_noise=True),
    _spec("exp3.s", "exp3 that shares its weights (reconstructed)", Exp3S, MULTI_ARMED),
    _spec("ucb-n", "ucb1 with side observations", UCB, ON_LOOPED_GRAPHS, any_noise=True),
    _spec("thompson-n", "thompson with side observations", Thompson, ON_LOOPED_GRAPHS),
    _spec("exp3-g", "exponential weights on a graph", exponential_weights, ON_GRAPHS),
    _spec("exp3-g++", "exp3++ on a graph (reconstructed)", exp3_g_plus_plus, ON_LOOPED_GRAPHS),
    _spec("adaptive-exp3-g", "paced by entropy (reconstructed)", AdaptiveExp3G, ON_GRAPHS, HORIZON),
    _spec("linucb", "upper confidence bounds on a linear model", LinUCB, MODELLING, any_noise=True),
    _spec("lints", "Thompson sampling on a linear model", LinTS, MODELLING, any_noise=True),
    _spec(
        "squarecb", "inverse gap weighting on a linear model", SquareCB, MODELLING, any_noise=True
    ),
    _spec("oful", "optimism on raw features (reconstructed)", oful, ANY_LINEAR, any_noise=True),
    _spec("cw-oful", "oful with weights (reconstructed)", cw_oful, ANY_LINEAR, any_noise=True),
    _spec("exp2", "exponential weights on features", exponential_weights, LINEAR),
    _spec(
        "botw-linear", "tests for a stochastic world (reconstructed)", BotwLinear, LINEAR, HORIZON
    ),
    _spec("exp4", "exponential weights on policies", exponential_weights, ON_POLICIES),
]
