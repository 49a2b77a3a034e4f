"""The values that papers published, each with the world and the agent that should give it.

The papers have plots only. The published values were read from the curves' vector coordinates,
and carry the sampling error of the papers' own runs, which is why 10% counts as agreement.

Zimmert and Seldin, "Tsallis-INF", JMLR 22, figures 1 to 4: mean pseudo-regret of 100 runs, with one
arm at (1 + gap) / 2 and the rest at (1 - gap) / 2. Their adversary is ``phases``. They do not give
its first phase's length, on which UCB1 and Thompson sampling depend, so those are left out there.

Garivier and Cappé, "The KL-UCB algorithm", PMLR 19, scenario 1: mean pulls of the worse arm.

Honda, Ito and Tsuchiya, "Follow-the-Perturbed-Leader Achieves Best-of-Both-Worlds", PMLR 201,
figures 3 and 4, with c = 1: Zimmert and Seldin's worlds with 8 arms and a gap of 0.125.

He, Zhou, Zhang and Gu, "Nearly Optimal Algorithms for Linear Contextual Bandits with Adversarial
Corruptions", 2022: regret on the clean means, when the reward's sign is flipped in the first
rounds. The set-up is that of the authors' public experiment.

Zimmert, Luo and Wei, "Beating Stochastic and Adversarial Semi-bandits Optimally and
Simultaneously", 2019, from the slides: 5 of 10 items with a gap of 0.125. Tsuchiya, Ito and Honda,
"Further Adaptive Best-of-Both-Worlds Algorithm for Combinatorial Semi-Bandits", PMLR 206, figure 1.
These two have about 20 runs, so 15% counts as agreement.

Osband, Russo and Van Roy, "(More) Efficient Reinforcement Learning via Posterior Sampling", 2013,
table 1: RiverSwim with hidden transitions, in 500 episodes of 20 steps. Another reading of their
prior would double the regret; ours is stated with ``psrl``.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bbw_agents.evidence.set_rivals import Alternating, CappedLeader, lbinf

NOTES = """\
Where a row has a variant under it, that variant is the likely cause of any difference.
Threshold 1/4: the paper prints variance reduction for w >= 16/t. Its figures fit w >= 4/t, which is
the same rule with the IW learning rate.
Low phase first: the paper does not say how its phases start, and over a long run EXP3's regret
depends on the kind of phase in which the run ends."""

TSALLIS_AGENTS: dict[str, tuple[str, dict[str, Any]]] = {
    "Tsallis-INF, RV": ("tsallis-inf", {"estimator": "rv"}),
    "Tsallis-INF, IW": ("tsallis-inf", {"estimator": "iw"}),
    "EXP3++": ("exp3++", {}),
    "EXP3": ("exp3", {}),
    "UCB1": ("ucb1", {"alpha": 1.5}),
    "Thompson": ("thompson", {}),
}
TSALLIS_FIGURES = [  # regime, rounds, gap, arms, and a value for each agent above
    ("stochastic", 10**4, 0.25, 2, (17, 36, 47, 47, 43, 10)),
    ("stochastic", 10**4, 0.25, 8, (109, 220, 282, 264, 287, 70)),
    ("stochastic", 10**4, 0.125, 8, (164, 293, 361, 371, 414, 107)),
    ("stochastic", 10**4, 0.0625, 8, (200, 307, 373, 384, 395, 164)),
    ("adversarial", 10**4, 0.25, 8, (111, 212, 270, 270)),
    ("adversarial", 10**4, 0.125, 8, (154, 286, 384, 375)),
    ("stochastic", 10**7, 0.25, 8, (257, 590, 3020, 1890, 663, 155)),
    ("adversarial", 10**7, 0.25, 8, (258, 576, 3010, 2460)),
]

FTPL_FIGURES = {"stochastic": {1: 368, 10: 269}, "adversarial": {1: 366, 10: 292}}  # by repeats

CW_OFUL_WORLD = {
    "id": "BBW-LinearContextual-v0",
    "horizon": 10_000,
    "arms": 20,
    "dim": 5,
    "theta": [1 / math.sqrt(5)] * 5,
    "reward_range": (-1, 1),
    "noise": "normal",
    "noise_options": {"sd": 0.1},
}
CW_OFUL_AGENTS: dict[str, tuple[str, dict[str, Any]]] = {
    "OFUL": ("oful", {"radius": 1, "ridge": 1}),
    "CW-OFUL": ("cw-oful", {"radius": 1.5, "alpha": 0.2, "ridge": 1}),
}
CW_OFUL_FIGURES = {  # the flipped rounds, and a value for each agent above
    0: (10, 22),
    50: (140, 103),
    150: (423, 313),
    200: (562, 439),
    250: (707, 571),
    350: (991, 835),
    400: (1137, 981),
}

HYBRID_AGENTS: dict[str, tuple[Any, dict[str, Any]]] = {
    "Exp2": (CappedLeader, {"log_barrier": False}),
    "CombUCB1": ("comb-ucb1", {}),
    "log-barrier": (CappedLeader, {"log_barrier": True}),
    "Thompson": ("comb-thompson", {}),
    "Hybrid": ("hybrid", {}),
}
HYBRID_FIGURES = [  # the schedule, rounds, and a value for each agent above
    (None, 10**4, (396, 327, 248, 100, 323)),
    (Alternating, 10**4, (398, 1275, 280, 367, 278)),
    (None, 10**7, (2440, 910, 1410, 197, 789)),
    (Alternating, 10**7, (2640, 1.09e6, 1390, 1.39e5, 851)),
]

LBINFV_AGENTS: dict[str, tuple[Any, dict[str, Any]]] = {
    "LBINFV, LS": ("lbinf-v", {}),
    "LBINFV, GD": ("lbinf-v", {"prediction": "gd"}),
    "LBINF": (lbinf, {}),
    "CombUCB1": ("comb-ucb1", {}),
    "Thompson": ("comb-thompson", {}),
}
LBINFV_FIGURES: dict[str, tuple[dict[str, Any], tuple[int, ...]]] = {
    "2 of 5, gap 0.4": ({"k": 2, "means": [0.5, 0.5, 0.1, 0.1, 0.1]}, (55, 52, 60, 88, 22)),
    "2 of 5, gap 0.1, phases": (
        {"k": 2, "arms": 5, "gap": 0.1, "schedule": "phases"},
        (93, 67, 70),
    ),
    "3 of 6 click rates": (
        {"k": 3, "means": [0.0315, 0.0208, 0.0193, 0.0182, 0.0179, 0.0177]},
        (28, 29, 31, 59, 22),
    ),
}
SET_TOLERANCE = 0.15


class Published(NamedTuple):
    """One value from a paper's figure, with the world and the agent that should give it."""

    experiment: str
    world: dict[str, Any]  # the keywords of gym.make; the id is BBW-MAB-v0 unless they have one
    label: str
    agent: Any
    parameters: dict[str, Any]
    value: float
    unit: float = 1.0  # the regret that one unit of the published value stands for
    has_variant: bool = False
    tolerance: float = 0.1


def published(long: bool = False) -> Iterator[Published]:
    """The quick experiments, or those of 10,000,000 rounds."""
    for regime, rounds, gap, arms, values in TSALLIS_FIGURES:
        name, world = _tsallis_world(regime, rounds, gap, arms)
        for (label, agent), value in zip(TSALLIS_AGENTS.items(), values, strict=False):
            if long == (rounds > 10**4):
                yield from _with_variant(Published(name, world, label, *agent, value))
    if not long:
        name, world = "pulls of 0.8 against 0.9", {"means": [0.9, 0.8], "horizon": 20_000}
        yield Published(name, world, "KL-UCB", "kl-ucb", {}, 175, unit=0.1)
        yield Published(name, world, "UCB", "ucb1", {"alpha": 0.5}, 362, unit=0.1)
        yield from _ftpl()
        yield from _cw_oful()
        yield from _lbinf_v()
        river = {
            "id": "BBW-MDP-v0",
            "mdp": "river-swim",
            "horizon": 500,
            "known_transitions": False,
        }
        yield Published("RiverSwim, 500 episodes", river, "PSRL", "psrl", {}, 68.8)
    yield from _hybrid(long)


def _ftpl() -> Iterator[Published]:
    for regime, values in FTPL_FIGURES.items():
        name, world = _tsallis_world(regime, 10**4, 0.125, 8)
        for repeats, value in values.items():
            label = f"FTPL, repeats={repeats}"
            yield Published(name, world, label, "ftpl", {"repeats": repeats, "rate": 1}, value)


def _cw_oful() -> Iterator[Published]:
    for rounds, values in CW_OFUL_FIGURES.items():
        attack = {"schedule": "flip", "schedule_options": {"rounds": rounds}}
        name, world = f"20 fresh arms, {rounds} rounds flipped", CW_OFUL_WORLD | attack
        for (label, agent), value in zip(CW_OFUL_AGENTS.items(), values, strict=True):
            yield Published(name, world, label, *agent, value)


def _hybrid(long: bool) -> Iterator[Published]:
    for schedule, rounds, values in HYBRID_FIGURES:
        name = f"5 of 10, {'alternating' if schedule else 'stochastic'}, {rounds:,} rounds"
        world = {"arms": 10, "k": 5, "gap": 0.125, "horizon": rounds, "schedule": schedule}
        if long == (rounds > 10**4):
            yield from _on_sets(name, world, HYBRID_AGENTS, values)


def _lbinf_v() -> Iterator[Published]:
    for name, (world, values) in LBINFV_FIGURES.items():
        yield from _on_sets(name, world, LBINFV_AGENTS, values)


def _on_sets(
    name: str, world: dict[str, Any], agents: dict[str, Any], values: Sequence[float]
) -> Iterator[Published]:
    world = {"id": "BBW-TopK-v0", **world}
    for (label, (agent, parameters)), value in zip(agents.items(), values, strict=False):
        yield Published(name, world, label, agent, parameters, value, tolerance=SET_TOLERANCE)


def _tsallis_world(regime: str, rounds: int, gap: float, arms: int) -> tuple[str, dict[str, Any]]:
    world = {"regime": regime, "horizon": rounds, "gap": gap, "arms": arms}
    return f"{regime}, {rounds:,} rounds, gap {gap}, {arms} arms", world


def _with_variant(figure: Published) -> list[Published]:
    world = figure.world
    if figure.parameters.get("estimator") == "rv":
        variant = figure._replace(label="RV, threshold 1/4", parameters={"threshold": 0.25})
    elif figure.agent == "exp3" and world["regime"] == "adversarial" and world["horizon"] == 10**7:
        world = {**world, "schedule_options": {"first": "low"}}
        variant = figure._replace(label="EXP3, low phase first", world=world)
    else:
        return [figure]
    return [figure._replace(has_variant=True), variant]
