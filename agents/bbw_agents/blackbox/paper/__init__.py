"""The corrals and the bases as they are published."""

from bbw_agents.blackbox.paper.corral import PaperCorral
from bbw_agents.blackbox.paper.weak_corral import PaperWeakCorral


def has_paper_corral(algorithm: object) -> bool:
    """Whether an algorithm is the paper's blackbox: epochs around one of its two corrals."""
    return isinstance(getattr(algorithm, "inner", None), PaperCorral | PaperWeakCorral)
