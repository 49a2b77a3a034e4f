"""The reduction of Dann, Wei and Zimmert (COLT 2023): ``Epochs(Corral(base))``."""

from bbw_agents.blackbox.agents import with_epochs
from bbw_agents.blackbox.tracing import Trace, inside, trace

__all__ = ["Trace", "inside", "trace", "with_epochs"]
