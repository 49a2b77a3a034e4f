"""How soon bobw leaves a specialist that was right for 10,000 rounds, and then plays at random.

Each cell is the mean reward in a stretch of rounds after the collapse, as a share of what
``restarting`` earns there by itself.
Run: python benchmarks/collapse.py
"""

import functools

import gymnasium as gym
import numpy as np

import bbw_gym
from bbw_gym.experiments.runs.loop import run_episode
from common import failing, print_header, print_row, scorecard_world

COLLAPSE, HORIZON, SEEDS = 10_000, 12_000, range(20)
STRETCHES = [(0, 500), (500, 1000), (1000, 2000)]
WORLDS = {name: scorecard_world(name, HORIZON) for name in ("mab", "linear", "contextual")} | {
    "digits": gym.make("BBW-Dataset-v0", horizon=HORIZON)
}


def rewards(env, build):
    """The summed reward of each stretch, over the seeds."""
    curves = [run_episode(env, build(env, seed), seed) for seed in SEEDS]
    ends = COLLAPSE + np.array(STRETCHES)
    return sum(np.diff(np.interp(ends, curve.round, curve.reward)).ravel() for curve in curves)


def main():
    stretches = [f"{first:,} to {last:,}" for first, last in STRETCHES]
    print_header("world", "specialists", *stretches, text_columns=2)
    for name, env in WORLDS.items():
        alone = rewards(env, functools.partial(bbw_gym.make_agent, "restarting"))
        for label, others in {"the model, `restarting`": ["restarting"], "the model": []}.items():
            specialists = [failing(env, COLLAPSE), *others]
            build = functools.partial(bbw_gym.make_agent, "bobw", specialists=specialists)
            print_row(name, label, *map("{:.0%}".format, rewards(env, build) / alone))


if __name__ == "__main__":
    main()
