import numpy as np

from bbw_agents.evidence.verify import Verifier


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


def verdicts(verifier):
    return [finding.verdict for finding in verifier.findings()]


def test_verify_passes_bobw():
    assert set(verdicts(Verifier(seeds=4))) == {"holds"}


def test_verify_fails_a_broken_learner_and_a_broken_base():
    broken = Verifier(horizon=4000, seeds=1, parameters={"learner": PrefersLosses})
    assert next(broken.candidate_awareness()).verdict == "FAILS"
    assert next(Verifier(horizon=4000, seeds=1).candidate_awareness()).verdict == "holds"

    deaf = Verifier("bobw-paper", horizon=2000, seeds=1, parameters={"base": Deaf})
    assert {finding.verdict for finding in deaf.stability()} == {"FAILS"}
