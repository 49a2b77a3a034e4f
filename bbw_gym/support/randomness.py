"""Random streams. Each has a role, so a world and an agent with the same seed share nothing."""

import zlib

import numpy as np

from bbw_gym.support import checks


def stream(role: str, seed: int | None) -> np.random.Generator:
    """The generator for a role and a seed, or an unpredictable one without a seed."""
    entropy = None if seed is None else checks.whole("a seed", seed, 0)
    sequence = np.random.SeedSequence(entropy, spawn_key=[zlib.crc32(role.encode())])
    return np.random.default_rng(sequence)
