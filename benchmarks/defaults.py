"""What the papers' own parameters cost, for the rivals whose defaults depart from them.

Run: python benchmarks/defaults.py
"""

import math
from functools import partial

import gymnasium as gym

import bbw_gym
from common import print_header, print_row

HORIZON, SEEDS = 30_000, 10
ARMS = [{"id": "BBW-MAB-v0", "arms": k, "gap": gap} for k in (3, 20) for gap in (0.1, 0.3)]
LINEAR = [{"id": "BBW-LinearContextual-v0", "arms": 10, "dim": dim} for dim in (3, 8)]
CHANGING = [{"schedule": "switch", "schedule_options": {"share": 0.3}}]
CORRUPTED_OR_NOT = [{"regime": "stochastic"}, {"regime": "corrupted"}]
RIVALS = [
    ("sw-ucb", {"xi": 0.5}, ARMS, CHANGING, "dynamic_regret"),
    ("d-ucb", {"xi": 0.5}, ARMS, CHANGING, "dynamic_regret"),
    ("barbar", {"scale": 1}, ARMS, CORRUPTED_OR_NOT, "regret"),
    ("cw-oful", {"budget": round(math.sqrt(HORIZON))}, LINEAR, CORRUPTED_OR_NOT, "regret"),
]


def main():
    print_header(
        "agent", "the paper's value", "worlds", "least ratio", "median", "greatest", text_columns=2
    )
    for name, published, instances, schedules, measure in RIVALS:
        worlds = [each | schedule for each in instances for schedule in schedules]
        envs = {str(world): gym.make(**world, horizon=HORIZON) for world in worlds}
        agents = {"default": name, "paper": partial(bbw_gym.make_agent, name, **published)}
        final = bbw_gym.compare(envs, agents, SEEDS, progress=False).final()
        means = final.pivot_table(measure, "world", "agent")
        ratios = (means["paper"] / means["default"]).agg(["min", "median", "max"])
        setting = ", ".join(f"`{key}={value}`" for key, value in published.items())
        print_row(f"`{name}`", setting, len(envs), *ratios.map("{:.1f}".format))


if __name__ == "__main__":
    main()
