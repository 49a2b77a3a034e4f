"""The linear bandit."""

from functools import partial
from typing import Any

import numpy as np

from bbw_gym.support import checks
from bbw_gym.support.axis_labels import matched, names_of
from bbw_gym.worlds.base import World
from bbw_gym.worlds.instance import Instance, Workshop, arm_count, not_generated
from bbw_gym.worlds.simulation.redraws import Direction


class LinearWorld(World):
    """Each arm has known features, and its mean is ``features @ theta`` for a hidden theta.

    Give ``features`` (arms x dimension) and ``theta``, or let the world generate both. It then has
    ``arms`` arms (20 by default) in ``dim`` dimensions (5), and the best arm leads the second by
    ``gap``.

    The observation is constant. An agent finds the features in ``problem.features``.

    Examples:
        >>> import gymnasium as gym
        >>> gym.make("BBW-Linear-v0", features=[[1, 0], [1, 1]], theta=[0.25, 0.5]).unwrapped.means
        array([0.25, 0.75])
    """

    @staticmethod
    def build(
        workshop: Workshop,
        *,
        features: Any = None,
        theta: Any = None,
        arms: int | None = None,
        dim: int | None = None,
        gap: float | None = None,
    ) -> Instance:
        if features is None and theta is None:
            dim = checks.whole("dim", 5 if dim is None else dim, 2, checks.MAX_DIMENSION)
            if workshop.redraws and gap is not None:
                raise ValueError(
                    "redraw keeps the features and draws theta, which then sets the gap; "
                    "leave gap out"
                )
            return _generate(workshop, arm_count(arms, 20), dim, workshop.gap(gap))
        if features is None or theta is None:
            raise ValueError("an explicit linear instance needs both features and theta")
        not_generated("features", arms=arms, dim=dim, gap=gap)
        features, theta = matched(features=(features, 1), theta=(theta, 0))
        names = names_of(features)
        features = checks.array("features", features, "arms", "dimension")
        theta = checks.array("theta", theta, "dimension")
        if len(theta) != features.shape[1]:
            raise ValueError(
                f"theta has {len(theta)} entries, but features has {features.shape[1]} columns"
            )
        means = workshop.scaled("the mean (features @ theta)", features @ theta, "arms")
        return Instance(means[np.newaxis], features=features, arm_names=names)


def _generate(workshop: Workshop, arms: int, dim: int, gap: float) -> Instance:
    """A constant feature, and random points moved along theta so that the gap is exact.

    The means are centred on 1/2 and span (1 + gap) / 2 of the range.
    """
    checks.cells("the features", arms, dim)
    rng = workshop.rng
    points = rng.standard_normal((arms, dim - 1)) / np.sqrt(dim - 1)
    direction = rng.standard_normal(dim - 1)
    direction /= np.linalg.norm(direction)
    along = points @ direction
    ranked = np.sort(along)
    half_span = (1 + gap) / 4
    means = 0.5 + np.interp(along, ranked[[0, -2]], [-half_span, half_span - gap])
    means[along.argmax()] = 0.5 + half_span
    points += np.outer((means - 0.5) / half_span - along, direction)
    return Instance(
        means[np.newaxis],
        features=np.column_stack([np.ones(arms), points]),
        redraw=partial(Direction, points),
        chosen={"arms": arms, "dim": dim, "gap": None if workshop.redraws else gap * workshop.span},
    )
