"""bobw with each of its departures from the paper undone, one at a time.

Prints the geometric mean, over the four scorecard worlds, of regret as a multiple of bobw's.
Run: python benchmarks/ablation.py
"""

import functools
import math

import numpy as np

from bbw_agents.blackbox.corral import Corral
from bbw_agents.blackbox.epochs import Epochs
from bbw_agents.blackbox.floors import DeficitFloor
from bbw_agents.blackbox.paper_bases import paper_base
from bbw_agents.blackbox.recipes import FIRST_EPOCH
from bbw_agents.estimators import estimator_for
from bbw_agents.learners.hedge import Hedge
from bbw_gym.algorithm_agent import AlgorithmAgent
from bbw_gym.compiled.numerics import assign, fill
from common import WORLDS, final_regrets, print_row, scorecard_world

SEEDS = 20
SCHEDULES = {"stochastic": None, "front": "front", "phases": "phases"}


class Forgetful(Corral):
    def restart(self, candidate):
        fill(self.deficits, 0.0)
        fill(self.learner.leader.losses, 0.0)
        self.learner.candidate_loss, self.learner.variance = 0.0, 1.0
        self.learner.restart(candidate)
        self.candidate, self.round = candidate, 1
        self.lead = self.margin = self.bonus = 0.0


class DeclaredBonus(Corral):
    def reward_learner(self, decision):
        if self.bonus == 0:  # a new epoch
            self.time, self.least_q = 0.0, 1.0
        q = 1 - self.overall[self.candidate]
        self.time += 1 / q
        self.least_q = min(self.least_q, q)
        self.bonus = math.sqrt(self.c1 * self.time) + self.c2 / self.least_q


class Unshared(Corral):
    """The candidate's plays teach only the candidate, and the others' plays only the others."""

    def estimate(self, decision, feedback):
        centre, own = self.guess[0], self.overall[self.candidate]
        loss = feedback.losses[decision.arm]
        assign(self.estimates, self.guess)
        if decision.policy == self.candidate:
            self.estimates[self.candidate] += (loss - centre) / own
        else:
            self.overall[self.candidate] = 1e-9
            decision.spread(self.overall, self.chances)
            self.estimator.estimate(self.chances, decision, feedback, self.guess, self.estimates)
            self.estimates[self.candidate] = centre
        fill(self.guess, centre + self.centring * (loss - centre))


class TimedHedge(Hedge):
    def __init__(self, size, dimension):
        self.round, self.dimension = 0, dimension
        super().__init__(size, boldness=1.0)

    def reweigh(self):
        self.round += 1
        self.leader.distribution(math.sqrt(self.size / (self.dimension * self.round)))


def variant(problem, seed, kind=Corral, height=1.0, timed=False, centred=True, **constants):
    estimator, size = estimator_for(problem), problem.policy_count
    learner = TimedHedge(size, estimator.dimension) if timed else Hedge(size)
    corral = kind(learner, estimator, DeficitFloor(estimator, height), **constants)
    if not centred:
        corral.guess[:], corral.centring = 0, 0.0
    if kind is DeclaredBonus:
        base = paper_base(problem)
        corral.c1, corral.c2, corral.time, corral.least_q = base.c1, base.c2, 0.0, 1.0
    if kind is Unshared:
        corral.chances = np.zeros(problem.arms)
    return AlgorithmAgent(Epochs(corral, size, FIRST_EPOCH), problem, seed)


VARIANTS = {
    "estimates are not shared": {"kind": Unshared},
    "estimates are not centred": {"centred": False},
    "the bonus comes from c1 and c2": {"kind": DeclaredBonus},
    "each epoch forgets": {"kind": Forgetful},
    "the corral's rate is 1 / sqrt(t)": {"rate": 1.0},
    "the learner's rate is sqrt(ln n / (dim t))": {"timed": True},
    "the floor is a thousandth as high": {"height": 1e-3},
    "no optimism": {"optimism": 0.0},
}


def main():
    envs = {
        f"{world} {name}": scorecard_world(world, schedule=schedule)
        for world in WORLDS
        for name, schedule in SCHEDULES.items()
    }
    agents = {name: functools.partial(variant, **change) for name, change in VARIANTS.items()}
    regrets = final_regrets(envs, {"bobw": "bobw", **agents, "bobw-paper": "bobw-paper"}, SEEDS)

    def multiple(agent, schedule):
        keys = [f"{world} {schedule}" for world in WORLDS]
        ratios = [regrets[key, agent].mean() / regrets[key, "bobw"].mean() for key in keys]
        return f"{np.exp(np.log(ratios).mean()):.2f}"

    print_row("undone", *SCHEDULES)
    for agent in [*VARIANTS, "bobw-paper"]:
        print_row(agent, *(multiple(agent, schedule) for schedule in SCHEDULES))


if __name__ == "__main__":
    main()
