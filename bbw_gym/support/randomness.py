"""Random streams. Each has a role, so a world and an agent with the same seed share nothing."""

import random
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from bbw_gym.support import checks


def stream(role: str, seed: int | None) -> np.random.Generator:
    """The generator for a role and a seed, or an unpredictable one without a seed."""
    entropy = None if seed is None else checks.whole("a seed", seed, 0)
    sequence = np.random.SeedSequence(entropy, spawn_key=[zlib.crc32(role.encode())])
    return np.random.default_rng(sequence)


@contextmanager
def seeded_globals(seed: int, role: str = "globals") -> Iterator[None]:
    """Seed the global generators that a user's code may draw from, and put them back afterwards."""
    python, numpy, pytorch = stream(role, seed).integers(2**32, size=3).tolist()
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        random.seed(python)
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        np.random.seed(numpy)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.manual_seed(pytorch)
        yield
