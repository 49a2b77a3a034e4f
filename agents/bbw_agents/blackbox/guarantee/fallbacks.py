"""The agents that may play the rounds that are handed over."""

from bbw_agents.blackbox.guarantee.guaranteed import Guaranteed
from bbw_agents.blackbox.guarantee.ledger import RegretLedger
from bbw_agents.constants import Constants
from bbw_agents.estimators import estimator_for
from bbw_gym.agent import agent_specs
from bbw_gym.agent.algorithm import Algorithm
from bbw_gym.problem import Problem
from bbw_gym.support import checks

# Each has a theorem against any adversary, and states its probabilities exactly. The first three
# are also logarithmic in stochastic worlds. docs/guarantee.md says how far each has been checked.
PROVED = ("tsallis-inf", "spm", "bobw-paper", "exp3", "exp3-g", "exp2", "exp4")


def fallback_for(problem: Problem, name: str | None, constants: Constants) -> Algorithm:
    """The named fallback, or else the default for this problem.

    On graphs, ``bobw-paper`` takes very long to learn. So by default ``exp3-g`` plays ahead of it
    there, under a second ledger, and the two together have the same kind of theorem.
    """
    algorithm = _built(problem, usual_fallback(problem) if name is None else name)
    if name is not None or problem.graph is None or usual_fallback(problem) != "bobw-paper":
        return algorithm
    scaled = problem.keeping(["graph"], (-1.0, 0.0))  # these rewards, negated, are losses on [0, 1]
    ledger = RegretLedger(scaled, estimator_for(scaled), constants)
    return Guaranteed(_built(problem, "exp3-g"), algorithm, ledger, scaled)


def _built(problem: Problem, name: str) -> Algorithm:
    able = fallbacks_for(problem)
    if name not in able:
        raise ValueError(
            f"the fallback needs a theorem for this {problem.kind} problem, and probabilities in "
            f"closed form, unlike {name!r}. These agents have both: {', '.join(able)}"
        )
    spec = agent_specs()[name]
    if name == "bobw-paper" and problem.horizon is None:  # it needs only a bound on the horizon
        structure = {each: getattr(problem, each) for each in spec.reads}
        problem = Problem(problem.arms, horizon=checks.MAX_HORIZON, **structure)
    algorithm: Algorithm = spec.build(problem.keeping(spec.reads))
    return algorithm


def usual_fallback(problem: Problem) -> str:
    """Of the agents that are best of both worlds here, the one that has the least regret."""
    if problem.policies is not None or not agent_specs()["spm"].serves(problem):
        return "bobw-paper"
    return "tsallis-inf" if problem.graph is None and problem.features is None else "spm"


def fallbacks_for(problem: Problem) -> list[str]:
    """The proved agents that serve a problem, and compete with its policies if it has any."""
    specs = (agent_specs()[name] for name in PROVED)
    return [
        spec.name
        for spec in specs
        if spec.serves(problem) and (problem.policies is None or "policies" in spec.reads)
    ]
