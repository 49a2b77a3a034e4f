"""bobw on the quick suite, with each of its layers and adjustments taken out in turn.

Each cell is the mean score over a group's worlds and horizons. The last is the worst case.
Run: python benchmarks/ablation.py
"""

import functools
import math

import bbw_gym
from bbw_gym.experiments.suite.catalogue import GROUPS
from bbw_gym.problem.problem import STRUCTURE, UNBOUNDED
from common import bobw_from, print_header, print_row

KINDS = ["mab", "weak", "linear", "contextual"]


def without_ledger(problem, seed):
    return bobw_from({}, problem.keeping(STRUCTURE, UNBOUNDED), seed)


def changed(specialists=None, **constants):
    return functools.partial(bobw_from, constants, specialists=specialists)


VARIANTS = {
    "nothing": changed(),
    "the ledger": without_ledger,
    "the ledger's floor": changed(ledger_jumps=0.0, ledger_noise=0.0),
    "the specialist": changed(specialists=[]),
    "the corral: the specialist is always followed": changed(head_start=1e6, kept=math.inf),
    "new epochs": changed(first_epoch=math.inf),
    "the corral's floor": changed(floor_gain=0.0, floor_span=1e-4, floor_noise=0.0),
    "the head start": changed(head_start=0.0),
    "the cut of leads at a fall": changed(kept=math.inf),
    "the fading of deficits": changed(optimism=0.0),
}


def main():
    runs = bbw_gym.suite(VARIANTS, kinds=KINDS, progress=False).runs
    means = runs.groupby(["agent", "group", "kind", "family", "horizon"])["score"].mean()
    print_header("taken out", *GROUPS, "worst case")
    for variant in VARIANTS:
        cells = [*(means[variant, group].mean() for group in GROUPS), means[variant].max()]
        print_row(variant, *map("{:.2f}".format, cells))


if __name__ == "__main__":
    main()
