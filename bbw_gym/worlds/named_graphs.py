"""Feedback graphs by name. In each, ``graph[a, b]`` says that playing a reveals b."""

from collections.abc import Callable

import numpy as np

from bbw_gym.support import checks
from bbw_gym.support.arrays import Mask


def bandit(arms: int, rng: np.random.Generator) -> Mask:
    """Each arm reveals only itself."""
    return np.eye(arms, dtype=bool)


def full_information(arms: int, rng: np.random.Generator) -> Mask:
    """Each arm reveals all."""
    return np.ones((arms, arms), dtype=bool)


def cliques(arms: int, rng: np.random.Generator, *, size: int = 5) -> Mask:
    """Groups of neighbouring arms that reveal each other."""
    group = np.arange(arms) // checks.whole("size", size, 1, checks.MAX_GRAPH_ARMS)
    return np.equal.outer(group, group)


def cycle(arms: int, rng: np.random.Generator) -> Mask:
    """Each arm reveals itself and its two neighbours on a ring."""
    loops = bandit(arms, rng)
    return loops | np.roll(loops, 1, axis=1) | np.roll(loops, -1, axis=1)


def star(arms: int, rng: np.random.Generator) -> Mask:
    """Arm 0 reveals all; the others reveal themselves and arm 0."""
    graph = bandit(arms, rng)
    graph[0, :] = graph[:, 0] = True
    return graph


def random(arms: int, rng: np.random.Generator, *, density: float = 0.25) -> Mask:
    """Self-loops, and each two-way edge with a fixed probability."""
    upper = np.triu(rng.random((arms, arms)) < checks.real("density", density, 0, 1))
    return upper | upper.T | bandit(arms, rng)


def loopless_clique(arms: int, rng: np.random.Generator) -> Mask:
    """Each arm reveals all but itself."""
    return ~bandit(arms, rng)


def revealing_action(arms: int, rng: np.random.Generator) -> Mask:
    """Arm 0 reveals all; the others reveal nothing."""
    graph = np.zeros((arms, arms), dtype=bool)
    graph[0] = True
    return graph


def apple_tasting(arms: int, rng: np.random.Generator) -> Mask:
    """Two arms: tasting (0) reveals both rewards, and selling (1) neither."""
    if arms != 2:
        raise ValueError(f"apple-tasting has 2 arms, not {arms}; 'revealing-action' has any number")
    return revealing_action(arms, rng)


GRAPHS: dict[str, Callable[..., Mask]] = {
    "bandit": bandit,
    "full-information": full_information,
    "cliques": cliques,
    "cycle": cycle,
    "star": star,
    "random": random,
    "loopless-clique": loopless_clique,
    "apple-tasting": apple_tasting,
    "revealing-action": revealing_action,
}
