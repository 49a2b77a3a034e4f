"""A contextual bandit made from a table."""

import math
from collections.abc import Sequence
from typing import Any

from bbw_gym.support import checks
from bbw_gym.support.extras import require_extra
from bbw_gym.tables.dataset import read_dataset
from bbw_gym.tables.dataset_policies import TableSpace, fit_models
from bbw_gym.tables.table import ReadOptions
from bbw_gym.worlds.base import World
from bbw_gym.worlds.instance import Instance, Workshop

MOST_HELD_OUT = 20_000


class DatasetWorld(World):
    """Each round serves a random row of your table.

    Give ``data``, a path or a DataFrame, with either ``label`` (its classes are the arms, and
    the right one pays the top of the reward range) or ``rewards`` (a column for each arm). The
    default is the handwritten digits of Alpaydin and Kaynak, which scikit-learn ships.
    ``ignore`` leaves columns out, ``names`` names those of a file that has no header, and
    ``decimal`` settles an ambiguous decimal mark.
    Regret is against the best arm of each row, or else against the best of some ``policies``:
    your callables or fitted models, or eight small models that are fitted on a share ``holdout``
    of the rows, which the world then never serves.

    The observation holds the other columns, with numbers as they are and text one-hot, in the
    order of ``feature_names``. A missing number is its column's median, and a further entry
    marks it.
    """

    default_adversary = "switch"  # 'phases' cannot move means that are 0 and 1
    default_noise = "none"  # the table's values are the rewards

    @staticmethod
    def build(
        workshop: Workshop,
        *,
        data: Any = None,
        label: Any = None,
        rewards: Sequence[Any] | None = None,
        policies: Sequence[Any] | None = None,
        holdout: float | None = None,
        ignore: Sequence[Any] | None = None,
        names: Sequence[Any] | None = None,
        decimal: str | None = None,
    ) -> Instance:
        if workshop.redraws:
            raise ValueError(
                "redraw=True draws a generated instance anew at each reset, but this world's "
                "rewards come from a table; leave redraw out"
            )
        if data is None and label is None and rewards is None:
            data = require_extra("sklearn.datasets", "data").load_digits(as_frame=True).frame
            label = "target"
        if data is None or (label is None) == (rewards is None):
            raise ValueError(
                "give data with either label (a column) or rewards (a list of columns)"
            )
        label = None if label is None else str(label).strip()
        request = ReadOptions(
            label, checks.names(rewards), checks.names(ignore), checks.names(names), decimal
        )
        observations, encoding, originals, means, arm_names = read_dataset(
            data, request, workshop.reward_range
        )
        if holdout is not None:
            if policies is not None:
                raise ValueError("holdout is for fitting policies; with yours, all rows are served")
            share = checks.positive("holdout", holdout, 0.9)
            count = min(MOST_HELD_OUT, math.floor(share * len(means)))
            if count < 1:
                raise ValueError(
                    f"holdout={share:g} of {len(means)} rows is none to fit policies on"
                )
            held = workshop.rng.permutation(len(means)) < count
            policies = fit_models(
                observations[held], means[held], int(workshop.rng.integers(2**31))
            )
            observations, originals, means = observations[~held], originals[~held], means[~held]
        space = TableSpace(observations, encoding, originals, arm_names)
        advisers = None if policies is None else space.as_world_policies(policies)
        space = space if advisers is None else advisers.space
        return Instance(
            means,
            policies=advisers,
            observations=space.served,
            arm_names=arm_names,
            context_space=space,
        )

    @property
    def feature_names(self) -> list[str]:
        """The name of each entry of an observation."""
        assert isinstance(self.problem.observation_space, TableSpace)
        return self.problem.observation_space.feature_names
