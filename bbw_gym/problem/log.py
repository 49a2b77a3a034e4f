"""``Log``: decisions that some policy made in the past, and their rewards."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from bbw_gym.support.arrays import Indices, Mask, Vector


class Log(NamedTuple):
    """Each field has an entry for each decision, and has been checked against a problem."""

    arms: Indices  # counted from 0
    rewards: Vector
    propensities: Vector | None  # the probability with which the played arm was chosen
    observations: Sequence[Any] | None  # as an agent would have been given them
    offers: Mask | None  # decisions x arms; None if every arm was always on offer
    features: Any = None  # the observation's columns as a DataFrame, if the problem has no space
