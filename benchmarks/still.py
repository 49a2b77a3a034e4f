"""bobw beside Thompson sampling in worlds that hold still: the mean, and the worst of many seeds.

Run: python benchmarks/still.py
"""

import gymnasium as gym

from common import final_regrets, mean_and_error, print_header, print_row

# The keywords and the seeds of each world. The first five are those of gap.toml.
WORLDS = {
    f"8 arms, gap {gap}": ({"gap": gap, "horizon": 200_000}, 1000 if gap == 0.05 else 200)
    for gap in (0.025, 0.05, 0.1, 0.2, 0.4)
} | {
    "rare rewards, 1% to 2%": ({"means": [0.01, 0.01, 0.02, 0.01], "horizon": 100_000}, 1000),
    "1,000 uniform arms": ({"means": "uniform", "arms": 1000, "redraw": True}, 50),
}


def main():
    print_header("world", "seeds", "`bobw`", "`thompson`", "ratio", "worst seeds", "ratio")
    for name, (keywords, seeds) in WORLDS.items():
        env = gym.make("BBW-MAB-v0", **keywords)
        regrets = final_regrets({name: env}, ["bobw", "thompson"], seeds)
        ours, theirs = regrets[name, "bobw"], regrets[name, "thompson"]
        means = mean_and_error(ours), mean_and_error(theirs), f"{ours.mean() / theirs.mean():.2f}"
        worst = f"{ours.max():,.0f} and {theirs.max():,.0f}", f"{ours.max() / theirs.max():.1f}"
        print_row(name, f"{seeds:,}", *means, *worst)


if __name__ == "__main__":
    main()
