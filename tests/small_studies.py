"""Studies that the tests share: one of built-in agents, and one of a user's."""

import tomllib

from bbw_gym import Study

STUDY = """
title = "Café test"
seeds = 3

[worlds.easy]
id = "BBW-MAB-v0"
gap = 0.3

[agents.ucb1]

[agents.wide]
name = "ucb1"
alpha = 2

[sweep]
horizon = [200, 800]
"""
AGENT = """
import time

class Fixed:
    def __init__(self, problem, seed, pause=0.0, fail_in=""):
        time.sleep(pause)
        self.round, self.seed, self.fail_in = 0, seed, fail_in

    def act(self, observation):
        from helper import ARM  # on a worker too

        self.round += 1
        self.maybe_fail("act")
        return (ARM + self.seed) % 2

    def update(self, action, reward, info=None):
        self.maybe_fail("update")

    def maybe_fail(self, where):
        if (where, self.seed, self.round) == (self.fail_in, 1, 7):
            raise KeyError("oops")
"""
OWN = """
seeds = {seeds}
agents.mine = {{name = "mine.py:Fixed", {parameters}}}
worlds.w = {{id = "BBW-MAB-v0", means = [0.2, 0.7], horizon = 300}}
"""


def run(study, out, **keywords):
    return study.run(out, **{"jobs": 1, "progress": False, **keywords})


def from_text(text):
    return Study(tomllib.loads(text))
