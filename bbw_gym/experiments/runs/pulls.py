"""What a run keeps of how often each arm was played."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bbw_gym.support.arrays import Indices

MOST_KEPT = 200  # so that a run's plays take less room than its curve
REST, OTHERS = -1, "(others)"  # the index and the label of the arms that are counted together


class Pulls(NamedTuple):
    """The plays of some arms. They add up to the number of rounds."""

    arms: Indices
    counts: Indices

    @classmethod
    def of(cls, counts: Indices, *, whole: bool) -> "Pulls":
        """Unless they are kept ``whole``, the least played of very many arms become one entry."""
        if whole or len(counts) <= MOST_KEPT:
            return cls(np.arange(len(counts)), counts.copy())
        played = np.flatnonzero(counts)
        arms = np.sort(played[np.argsort(-counts[played], kind="stable")[:MOST_KEPT]])
        rest = counts.sum() - counts[arms].sum()
        return cls(np.append(arms, REST), np.append(counts[arms], rest))

    def labels(self, names: Sequence[str]) -> Any:
        labels = (np.array(names, dtype=object)[self.arms] if names else self.arms).astype(object)
        labels[self.arms == REST] = OTHERS
        return labels
