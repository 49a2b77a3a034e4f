"""Fit the constants of bobw and of its specialist, on generated instances only.

Each generation of the search (CMA-ES) meets fresh instances and seeds, and no instance of the
scorecard or of any other benchmark is among them. The score adds up regret in each kind of world,
as a multiple of a rival's or of sqrt(dim T ln n), with the weights below. The search starts from
the constants in the source. Those are an earlier search's result, moved towards caution, because a
mean over a few seeds hardly sees the one run in a hundred that goes badly.

Run: python benchmarks/tune.py [GENERATIONS]   (about 25 s each, on two cores)
"""

import functools
import itertools
import math
import sys

import cma
import gymnasium as gym
import joblib
import numpy as np

import bbw_gym
from attack import Overtake
from bbw_agents.baselines.changing.restarting import READS, THRESHOLD, WIDTHS, Restarting
from bbw_agents.blackbox.constants import ADVISED, GUARDED
from bbw_agents.blackbox.recipes import blackbox
from bbw_agents.estimators.scales import MeasuredScale
from bbw_gym.algorithm_agent import AlgorithmAgent
from bbw_gym.experiments.episode import run_episode
from bbw_gym.schedules import catalogue
from common import EXPONENTIAL, THOMPSON, yardstick

HORIZON = 50_000
POPULATION = 10
START = ADVISED._asdict() | WIDTHS._asdict()
FITTED = [name for name in START if name not in ("first_epoch", "patience", "ridge")]
# For each schedule: its keywords, what its regret is measured in, its weight, and its seeds.
TRIALS = [
    ({}, THOMPSON, 1.0, 2),
    ({"schedule": "phases"}, EXPONENTIAL, 2.0, 1),
    ({"schedule": "front", "budget": 150}, None, 0.4, 1),
    ({"schedule": "switch", "schedule_options": {"share": 0.3}}, None, 0.3, 1),
    ({"schedule": "adaptive"}, None, 0.4, 1),
    ({"schedule": "overtake", "schedule_options": {"share": 0.03, "margin": 0.1}}, None, 0.4, 2),
    ({"schedule": "overtake", "schedule_options": {"share": 0.1, "margin": 0.15}}, None, 0.2, 1),
]


def instances(rng):
    """The keywords of some worlds: equal gaps, spread gaps, rare and common rewards, structure."""

    def generated(world, **keywords):
        seed = int(rng.integers(1000, 10**6))
        return {
            "id": f"BBW-{world}-v0",
            "gap": rng.uniform(0.1, 0.3),
            "instance_seed": seed,
        } | keywords

    def between(low, high, arms):
        return {"id": "BBW-MAB-v0", "means": np.linspace(low, high, arms)}

    return [
        generated("MAB", arms=rng.integers(3, 16)),
        between(rng.uniform(0.1, 0.3), rng.uniform(0.6, 0.9), rng.integers(4, 14)),
        between(0.01, rng.uniform(0.06, 0.15), rng.integers(3, 7)),
        between(rng.uniform(0.8, 0.9), 0.98, rng.integers(3, 7)),
        generated("Graph", arms=rng.integers(12, 25), graph_options={"size": rng.integers(3, 7)}),
        generated("Graph", arms=rng.integers(12, 25), graph="random"),
        generated("Linear", arms=rng.integers(10, 25), dim=rng.integers(3, 7)),
        generated("Contextual", contexts=rng.integers(4, 9), policy_count=rng.integers(20, 70)),
    ]


def agent_with(values, problem, seed):
    constants, widths = (
        each._replace(**{name: values[name] for name in each._fields}) for each in (ADVISED, WIDTHS)
    )
    constants = constants if problem.policies is None else GUARDED
    seen = problem.keeping(READS)
    specialist = AlgorithmAgent(Restarting(seen, THRESHOLD, widths), seen, seed + 1, adaptive=True)
    epochs = blackbox(problem, [specialist.player], MeasuredScale(), constants)
    return AlgorithmAgent(epochs, problem, seed, adaptive=True)


def regrets(world, trial, candidates, seed):
    """Each candidate's mean regret in one instance and trial, in that trial's unit."""
    catalogue.SCHEDULES["adversarial"]["overtake"] = Overtake
    keywords, rivals, _, seeds = trial
    env = gym.make(**world, **keywords, horizon=HORIZON)
    problem = env.unwrapped.problem

    def mean(build, seeds):
        runs = (run_episode(env, build(problem, s), s) for s in range(seed, seed + 2 * seeds, 2))
        return np.mean([curve.regret[-1] for curve in runs])

    unit = yardstick(env)
    if rivals:
        unit = mean(functools.partial(bbw_gym.make_agent, rivals[problem.kind]), 2 * seeds)
    return [mean(functools.partial(agent_with, each), seeds) / unit for each in candidates]


def scored(candidates, rng, parallel):
    """Instances x trials x candidates."""
    pairs = itertools.product(instances(rng), TRIALS)
    jobs = [(*pair, candidates, int(rng.integers(10**6))) for pair in pairs]
    found = parallel(joblib.delayed(regrets)(*job) for job in jobs)
    return np.reshape(found, (-1, len(TRIALS), len(candidates)))


def values_at(point):
    return START | {name: START[name] * math.exp(x) for name, x in zip(FITTED, point, strict=True)}


def main(generations=30):
    rng, weights = np.random.default_rng(0), [trial[2] for trial in TRIALS]
    options = {"popsize": POPULATION, "seed": 1, "bounds": [-3, 3], "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.zeros(len(FITTED)), 0.35, options | {"CMA_cmean": 0.7})
    with joblib.Parallel(-1) as parallel:
        for generation in range(generations):
            points = search.ask()
            means = scored([values_at(point) for point in points], rng, parallel).mean(axis=0)
            search.tell(points, list(weights @ means))
            values = values_at(search.result.xfavorite)
            print(generation, np.median(means, axis=1).round(2), end=" ")
            print(", ".join(f"{name}={values[name]:.3g}" for name in FITTED), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
