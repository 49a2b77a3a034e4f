"""A world of your own: each change of arm has a cost. A study of it gives a figure for a paper."""

from pathlib import Path

import bbw_gym
from bbw_gym.worlds import Instance, Measure, World


class Switching(World):
    MEASURES = {"switches": Measure("changes of arm")}

    @staticmethod
    def build(workshop, *, means=(0.4, 0.5, 0.6), cost=0.1):
        return Instance(means, max_cost=cost)

    def step(self, action):
        switched = self.round > 0 and action != self.last_action
        self.last_action = action
        self.switches += switched
        observation, reward, *rest = super().step(action)
        return observation, reward - switched * self.instance.max_cost, *rest


if __name__ == "__main__":
    bbw_gym.check_world(Switching())
    description = {
        "worlds": {"switching": {"id": "switching_cost.py:Switching", "horizon": 2000}},
        "sweep": {"cost": [0.01, 0.1, 1.0]},
        "agents": ["bobw", "thompson", "ucb1"],
        "seeds": 10,
    }
    results = bbw_gym.Study(description, Path(__file__).parent).run("switching-results", jobs=2)
    print(results.summary("switches"))
    results.plot_sweep("cost", width="column").savefig("switching.pdf")
