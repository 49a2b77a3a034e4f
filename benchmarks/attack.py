"""Look for the world in which bobw has the worst mean score, as the suite counts it.

``search`` draws worlds at random, and gives ever more rounds to the worst of them. The last few are
run again on fresh seeds, beside an agent that has a theorem, so that their figures are not the luck
of the search. ``failures`` measures the suite's worlds in which a better arm is easy to miss.
``worst_known`` measures the worst world that any search has found, which another may not draw.

A score that stays level as the horizon grows is regret of the least possible order. One that rises
tenfold when the horizon rises a hundredfold (on a weak graph, nearly fivefold) is linear regret.

Run: python benchmarks/attack.py [search] [failures] [worst_known]
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import gymnasium as gym
import numpy as np

import bbw_gym
from bbw_gym.experiments.suite.catalogue import geometric_flips
from bbw_gym.experiments.suite.world_kinds import KINDS, favouring_least_played, staged, still
from common import mean_and_error, print_header, print_row, run_parts, score_unit

# Each step of the search has its number of worlds, their horizon, and its seeds.
STEPS = [(400, 10_000, range(4)), (100, 10_000, range(4, 20)), (25, 100_000, range(20, 36))]
FINALISTS, FRESH_SEED = 4, 1000
FINAL_SEEDS = {10_000: 100, 100_000: 40, 1_000_000: 16}
RIVALS = dict.fromkeys(KINDS, "spm") | {
    "mab": "tsallis-inf",
    "loopless": "exp3-g",
    "weak": "exp3-g",
}

FAILURES = ["late-bloomer", "quiet-bloomer", "rare-prize", "fading-leader"]
FAILURE_SEEDS = {10_000: 100, 100_000: 40, 1_000_000: 10}


class DrawnWorld(NamedTuple):
    kind: str
    about: str
    keywords: Callable[[int], dict]  # for a horizon


def log_uniform(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def draw_means(rng):
    """One best base arm, and others that trail it by one to two gaps."""
    arms, gap = round(log_uniform(rng, 2, 12)), log_uniform(rng, 0.005, 0.45)
    best = 2 * gap + (1 - 2 * gap) * rng.uniform(0, 0.98)
    means = best - gap * rng.uniform(1, 2, arms)
    means[rng.integers(arms)] = best
    return means, f"{arms} base arms, best {best:.2f}, gap {gap:.3f}"


def draw_noise(rng):
    if (law := rng.choice(["bernoulli", "gaussian", "none"])) == "gaussian":
        sd = log_uniform(rng, 0.003, 0.3)
        return {"noise": "gaussian", "noise_options": {"sd": sd}}, f"sd {sd:.3f}"
    return {"noise": str(law)}, f"noise {law}"


def holds_still(rng, kind, means):
    return "still", lambda horizon: still(kind, means)


def improves(rng, kind, means):
    """A worse arm becomes the best, early enough that it is the best in hindsight too."""
    arm, after = rng.choice(np.argsort(means)[:-1]), means.copy()
    after[arm] = means.max() + (1 - means.max()) * rng.uniform(0.05, 1)
    start = rng.uniform(0.02, 0.95) * (after[arm] - means.max()) / (after[arm] - means[arm])
    about = f"an arm goes from {means[arm]:.2f} to {after[arm]:.2f} at {start:.3f}"
    return about, lambda horizon: staged(kind, [means, after], [start])


def fades(rng, kind, means):
    after, start = means.copy(), rng.uniform(0.02, 0.7)
    after[means.argmax()] *= rng.random()
    about = f"the best falls to {after[means.argmax()]:.2f} at {start:.3f}"
    return about, lambda horizon: staged(kind, [means, after], [start])


def flips(rng, kind, means):
    factor = log_uniform(rng, 1.2, 8)
    about = f"flips at powers of {factor:.2f}"
    return about, lambda horizon: geometric_flips(kind, sorted(means), factor, horizon)


def mirrors(rng, kind, means):
    block = round(log_uniform(rng, 1, 2000))
    schedule = {"schedule": "adaptive", "schedule_options": {"block": block}}
    return f"adaptive, block {block}", lambda horizon: still(kind, means) | schedule


def raises_least_played(rng, kind, means):
    block, high = round(log_uniform(rng, 1, 2000)), rng.uniform(means.max(), 1)
    about = f"the least played pays {high:.2f}, block {block}"
    return about, lambda horizon: favouring_least_played(kind, means, high, block)


def draw_world(rng):
    kind, (means, instance) = str(rng.choice(KINDS)), draw_means(rng)
    if (lot := rng.random()) < 0.15:
        prize = log_uniform(rng, 0.001, 0.1)
        steady = prize * rng.uniform(0.2, 0.9)
        is_prize = means == means.max()
        world = staged(kind, [np.where(is_prize, prize, steady)], spreads=is_prize)
        about = f"{len(means)} base arms; one pays 1 with chance {prize:.4f}, others {steady:.4f}"
        return DrawnWorld(kind, about, lambda horizon: world)
    if lot < 0.3:
        spreads = rng.random(len(means)) ** 3
        spreads[means.argmax()] = rng.uniform(0.5, 1)
        about = f"{instance}; unequal variances, spread of the best {spreads[means.argmax()]:.2f}"
        return DrawnWorld(kind, about, lambda horizon: staged(kind, [means], spreads=spreads))
    changes = [holds_still, improves, improves, fades, flips, mirrors, raises_least_played]
    change, keywords = rng.choice(changes)(rng, kind, means)
    noise, law = draw_noise(rng)
    return DrawnWorld(kind, f"{instance}; {change}; {law}", lambda t: keywords(t) | noise)


def scores(worlds, agent, horizon, seeds):
    """For each world, the scores of its runs."""
    envs = {
        str(i): gym.make(**each.keywords(horizon), horizon=horizon) for i, each in enumerate(worlds)
    }
    runs = bbw_gym.compare(envs, agent, seeds, progress=False).final().groupby("world")
    return [runs.get_group(name)["observed_regret"] / score_unit(env) for name, env in envs.items()]


def fresh_scores(world, agent, seeds):
    """The mean score at each horizon, on so many seeds that the search has not used."""
    return [
        mean_and_error(*scores([world], agent, horizon, range(FRESH_SEED, FRESH_SEED + count)), 2)
        for horizon, count in seeds.items()
    ]


def search():
    rng = np.random.default_rng(0)
    worlds = [draw_world(rng) for _ in range(STEPS[0][0])]
    for count, horizon, seeds in STEPS:
        means = [each.mean() for each in scores(worlds[:count], "bobw", horizon, seeds)]
        worlds = [worlds[place] for place in np.argsort(means)[::-1]]

    print_header("kind", "world", "agent", *map("{:,}".format, FINAL_SEEDS), text_columns=3)
    for world in worlds[:FINALISTS]:
        for agent in ("bobw", RIVALS[world.kind]):
            place = (world.kind, world.about) if agent == "bobw" else ("", "")
            print_row(*place, f"`{agent}`", *fresh_scores(world, agent, FINAL_SEEDS))


def worst_known():
    keywords = favouring_least_played("loopless", [0.124, 0.294, 0.186], high=0.905, block=1034)
    world = DrawnWorld("loopless", "", lambda horizon: keywords)
    seeds = FINAL_SEEDS | {10_000_000: 8}
    print_header("agent", *map("{:,}".format, seeds))
    for agent in ("bobw", "exp3-g", "bobw-paper"):
        print_row(f"`{agent}`", *fresh_scores(world, agent, seeds))


def failures():
    columns = [
        bbw_gym.suite("bobw", families=FAILURES, horizons=horizon, seeds=seeds, progress=False)
        .runs.groupby(["kind", "family"], sort=False)["score"]
        .apply(mean_and_error, 2)
        for horizon, seeds in FAILURE_SEEDS.items()
    ]
    print_header("kind", "family", *map("{:,}".format, FAILURE_SEEDS), text_columns=2)
    for kind, family in columns[0].index:
        print_row(kind, f"`{family}`", *(column[kind, family] for column in columns))


if __name__ == "__main__":
    run_parts(search, failures, worst_known)
