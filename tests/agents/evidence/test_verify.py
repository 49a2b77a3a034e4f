import numpy as np

from bbw_agents.evidence.single_layers import FixedCandidate
from bbw_agents.evidence.verify import Verifier
from bbw_gym.experiments.runs.loop import run_episode


class PrefersLosses:
    """Exponential weights with the wrong sign."""

    def __init__(self, size):
        self.losses, self.squares = np.zeros(size), 1.0

    def restart(self, candidate):
        self.losses[:], self.squares = 0, 1.0
        self.losses[candidate] = -np.inf

    def distribution(self):
        weights = np.exp((self.losses - self.losses.max()) / np.sqrt(self.squares))
        return weights / weights.sum()

    def update(self, estimates):
        self.squares += self.distribution() @ estimates**2
        self.losses += estimates


class Deaf:
    """A base that promises little regret, and learns nothing."""

    c1, c2 = 2.0, 0.5

    def __init__(self, problem):
        self.arms = problem.arms

    def distribution(self, q):
        return np.full(self.arms, 1 / self.arms)

    def restart(self, *unheard):
        pass

    update = skip = restart


def test_verify_passes_bobw():
    findings = list(Verifier(horizon=100_000, seeds=2).findings())
    assert {finding.verdict for finding in findings} == {"holds"}
    assert {finding.promise for finding in findings} == {
        "sqrt(T) against every action",
        "less against the candidate",
    }
    worst, specialist = findings[:2]
    assert (worst.case, specialist.case) == (
        "the candidate is the worst",
        "the candidate is restarting",
    )
    assert specialist.led > 0.5
    assert specialist.restarts < 1


def test_counting_the_leads_leaves_the_play_as_it_is():
    class Worst:
        def act(self, observation):
            return int(means.argmin())

        def update(self, action, reward, info):
            pass

    verifier = Verifier(horizon=2000, seeds=1, parameters={"specialists": [Worst()], "caution": 2})
    means, (agent, epochs) = verifier.env.unwrapped.means, verifier.build()
    agent.player.algorithm = FixedCandidate(epochs.inner, best := int(means.argmax()))
    run = verifier.run(0, best)
    assert run.regret == run_episode(verifier.env, agent, 0).regret[-1]
    assert run.led < 0.2
    assert run.restarts == 0


def test_verify_fails_a_broken_learner_and_a_broken_base():
    broken = Verifier(horizon=4000, seeds=1, parameters={"learner": PrefersLosses})
    assert next(broken.candidate_awareness()).verdict == "FAILS"
    assert next(Verifier(horizon=4000, seeds=1).candidate_awareness()).verdict == "holds"

    deaf = Verifier("bobw-paper", horizon=2000, seeds=1, parameters={"base": Deaf})
    assert {finding.verdict for finding in deaf.stability()} == {"FAILS"}
