"""Fit the constants of bobw and of its specialist, on generated worlds only.

Each generation of the search (CMA-ES) meets newly drawn worlds and seeds, none of which is in the
suite or the scorecard. A candidate's loss in a world is its regret as a multiple of the mean over
its generation, or where regret can be negative, the excess of its score over that mean. The search
starts from the round numbers in START, and ends by printing the mean of its last generations, held
to LIMITS. agents/bbw_agents/constants.py holds one such result.

Run: python benchmarks/tune.py [GENERATIONS]   (about 8 s each, on two cores)
"""

import math
import sys
from typing import NamedTuple

import cma
import gymnasium as gym
import joblib
import numpy as np

from attack import draw_noise, log_uniform
from bbw_gym.experiments.runs.loop import run_episode
from bbw_gym.experiments.suite.world_kinds import KINDS, favouring_least_played, staged, still
from bbw_gym.problem.problem import STRUCTURE, UNBOUNDED
from common import bobw_from, failing, score_unit

POPULATION, AVERAGED = 12, 12
START = {
    "rate": 50.0,
    "learner_rate": 8.0,
    "width": 0.2,
    "floor_gain": 1.5,
    "floor_span": 0.1,
    "floor_noise": 0.03,
    "weak": 4.0,
    "head_start": 2.0,
    "kept": 1.0,
    "spread": 0.5,
}
# Beyond these limits about one run in a hundred goes badly, which the search hardly sees: the head
# start outgrows the ledger's allowance, or the specialist stays on a wrong arm.
LIMITS = {"head_start": (0, 2.5), "spread": (0.5, math.inf)}


class Trial(NamedTuple):
    group: str
    world: dict
    weight: float = 1.0
    measure: str = "regret"  # or dynamic_regret, or score
    specialists: tuple | None = None  # a number stands for a model that is right for so long
    declared: bool = True  # whether the agent is told the reward range


def generated(rng, kind):
    """A still world of one kind, with a size, a gap and a horizon of its own."""
    world = {"gap": log_uniform(rng, 0.08, 0.4), "instance_seed": int(rng.integers(1000, 10**6))}
    world["horizon"] = round(log_uniform(rng, 10_000, 100_000))
    arms = int(rng.integers(12, 25))
    if kind == "mab":
        return world | {"id": "BBW-MAB-v0", "arms": int(rng.integers(3, 13))}
    if kind == "graph":
        return world | {
            "id": "BBW-Graph-v0",
            "arms": arms,
            "graph": rng.choice(["cliques", "cycle"]),
        }
    if kind == "weak":
        return world | {"id": "BBW-Graph-v0", "arms": arms // 3, "graph": "revealing-action"}
    if kind == "linear":
        return world | {"id": "BBW-Linear-v0", "arms": arms, "dim": int(rng.integers(3, 9))}
    sizes = {"contexts": int(rng.integers(4, 9)), "policy_count": 3 * arms, "horizon": 20_000}
    return world | sizes | {"id": "BBW-Contextual-v0", "gap": rng.uniform(0.15, 0.4)}


def spread_arms(rng, low, high, arms, horizon):
    return {"id": "BBW-MAB-v0", "means": rng.uniform(low, high, arms), "horizon": horizon}


def improving(rng, kind):
    """A worse arm becomes the best while it is hardly played."""
    means = np.sort(rng.uniform(0, 0.7, rng.integers(2, 5)))
    after = np.append(rng.uniform(means[-1] + 0.1, 1), means[1:])
    start = rng.uniform(0.1, 0.7) * (after[0] - means[-1]) / (after[0] - means[0])
    return staged(kind, [means, after], [start]) | draw_noise(rng)[0] | {"horizon": 20_000}


def reacting(rng, kind):
    """An adversary that raises the least played arm, or turns the means against the played one."""
    means, block = rng.uniform(0.1, 0.6, rng.integers(2, 7)), round(log_uniform(rng, 1, 300))
    mirroring = {"schedule": "adaptive", "schedule_options": {"block": block}}
    raising = favouring_least_played(kind, means, rng.uniform(0.7, 1), block)
    return rng.choice([raising, still(kind, means) | mirroring]) | {"horizon": 10_000}


def nearly_tied(rng, kind):
    means = rng.uniform(0.2, 0.8, rng.integers(3, 8))
    means[means.argmin()] = means.max() - rng.uniform(0, 0.01)
    return still(kind, means) | {"horizon": 10_000}


def beyond_the_model(rng):
    """Contexts whose features are too few for a linear model to find the best policy."""
    world = generated(rng, "contextual")
    return world | {"context_features": rng.random((world["contexts"], 2))}


def without_policies(rng):
    """Contexts in which only a specialist can do well, since each policy is one fixed arm."""
    arms, gap = int(rng.integers(3, 7)), rng.uniform(0.3, 0.9)
    means = (1 - gap) / 2 + gap * np.eye(arms)[np.arange(2 * arms) % arms]
    policies = np.tile(np.arange(arms)[:, np.newaxis], 2 * arms)
    keywords = {"means": means, "policies": policies, "horizon": 12_000}
    return keywords | {"id": "BBW-Contextual-v0"}


def trials(rng):
    for _ in range(3):
        yield Trial("still", generated(rng, "mab"), 3)
        yield Trial("still", generated(rng, "mab") | {"gap": rng.uniform(0.3, 0.5)}, 2)
        yield Trial("still", spread_arms(rng, 0.005, rng.uniform(0.03, 0.1), 4, 40_000), 2)
        yield Trial("phases", generated(rng, "mab") | {"schedule": "phases"})
    for arms in rng.integers(200, 700, 2):
        yield Trial("still", spread_arms(rng, 0, 1, arms, int(12 * arms)), 4)
    yield Trial("still", spread_arms(rng, 0.8, 0.99, 5, 40_000))
    yield Trial("still", generated(rng, "mab") | {"gap": rng.uniform(0.03, 0.08)}, 3)
    for kind in ("graph", "linear", "contextual", "weak"):
        for _ in range(2):
            yield Trial("structure", generated(rng, kind), 1.5)
        yield Trial("phases", generated(rng, kind) | {"schedule": "phases"}, 1.5)
    for kind in ("mab", "graph", "linear", "contextual"):
        short = {"horizon": 20_000}
        change = rng.choice(["switch", "drift"])
        options = {"share": rng.uniform(0.05, 0.4)} if change == "switch" else {}
        changing = short | {"schedule": change, "schedule_options": options}
        yield Trial("change", generated(rng, kind) | changing, 0.7, "dynamic_regret")
        yield Trial("change", generated(rng, kind) | short | {"budget": rng.uniform(50, 300)}, 1.5)
        blocks = {"block": round(log_uniform(rng, 1, 300))}
        adaptive = short | {"schedule": "adaptive", "schedule_options": blocks}
        yield Trial("hostile", generated(rng, kind) | adaptive, 1.5, "score")
        for _ in range(2):
            yield Trial("hostile", improving(rng, kind), 0.3, "score")
        yield Trial("alone", generated(rng, kind) | short, 0.5, specialists=())
    for kind in KINDS:
        yield Trial("hostile", reacting(rng, kind), 1.5, "score")
        yield Trial("hostile", nearly_tied(rng, kind), 1.5, "score")
    for kind in ("mab", "contextual"):
        short = {"horizon": 15_000}
        yield Trial("advised", generated(rng, kind) | short, 0.5, specialists=(0,))
        yield Trial(
            "advised", generated(rng, kind) | short, 0.7, specialists=(10_000, "restarting")
        )
    yield Trial("advised", without_policies(rng), 1.5, "dynamic_regret", (10_000, "restarting"))
    yield Trial("advised", beyond_the_model(rng), 0.7)
    for _ in range(2):
        yield Trial("no range", generated(rng, "mab") | {"horizon": 30_000}, declared=False)
    yield Trial("hostile", improving(rng, "mab"), 0.2, "score", declared=False)


def losses(trial, candidates, seed):
    """Each candidate's loss in one world, with a penalty for handing over in a still one."""
    env, found, handed = gym.make(**trial.world), [], []
    problem, specialists = env.unwrapped.problem, trial.specialists
    if not trial.declared:
        problem = problem.keeping(STRUCTURE, UNBOUNDED)
    if specialists:
        specialists = [
            each if isinstance(each, str) else failing(env, each) for each in specialists
        ]
    for values in candidates:
        agent = bobw_from(values, problem, seed, specialists)
        curve = run_episode(env, agent, seed)
        found.append(getattr(curve, trial.measure.replace("score", "regret"))[-1])
        handed.append(trial.group != "hostile" and getattr(agent.algorithm, "handed_over", 0) > 0)
    if trial.measure == "score":
        scores = np.clip(np.array(found) / score_unit(env), 0, 5)
        return scores - scores.mean()
    regrets = np.maximum(1, found)
    return regrets / regrets.mean() - 1 + 0.5 * np.array(handed)


def values_at(point):
    return {name: START[name] * math.exp(x) for name, x in zip(START, point, strict=True)}


def report(label, values):
    print(label, ", ".join(f"{name}={value:.2g}" for name, value in values.items()), flush=True)


def main(generations=30):
    rng, means = np.random.default_rng(0), []
    options = {"popsize": POPULATION, "seed": 1, "bounds": [-4, 4], "verbose": -9}
    steps = [0.3 if name == "spread" else 1.0 for name in START]
    options |= {"CMA_cmean": 0.6, "CMA_stds": steps, "minstd": 0.3 * np.array(steps)}
    search = cma.CMAEvolutionStrategy(np.zeros(len(START)), 0.5, options)
    with joblib.Parallel(-1) as parallel:
        for generation in range(generations):
            points, drawn = search.ask(), list(trials(rng))
            candidates = [values_at(point) for point in points]
            jobs = [(trial, candidates, int(rng.integers(10**6))) for trial in drawn]
            found = parallel(joblib.delayed(losses)(*job) for job in jobs)
            search.tell(points, list(np.array([trial.weight for trial in drawn]) @ found))
            means.append(search.result.xfavorite)
            report(generation, values_at(means[-1]))
    fitted = values_at(np.mean(means[-AVERAGED:], axis=0))
    report("fitted:", fitted | {name: np.clip(fitted[name], *LIMITS[name]) for name in LIMITS})


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
