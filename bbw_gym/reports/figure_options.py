"""The options that all figures share. Checking them does not import matplotlib."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bbw_gym.support import checks

WIDTHS = {"column": 3.25, "page": 6.75}  # in inches, as in the two-column proceedings of PMLR
BANDS = ("interval", "quantiles", "none")
USUAL_QUANTILES = 0.1, 0.9
MOST_RUNS = 100  # of one agent in one panel


@dataclass(frozen=True)
class FigureOptions:
    """Checked options. ``of`` describes them."""

    width: float | None = None
    height: float | None = None
    quantiles: tuple[float, float] | None = None
    banded: bool = True
    runs: int = 0
    agent_order: tuple[str, ...] = ()
    titles: bool | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "FigureOptions":
        """From a user's keywords.

        Args:
            width: ``column``, ``page`` or inches, for a figure to print. None suits a screen.
            height: That of each row of panels, in inches.
            band: ``interval`` for the mean with its 95% interval, or ``none`` for the mean alone.
                A pair such as (0.25, 0.75) gives the median with those quantiles of the runs, and
                ``quantiles`` is short for (0.1, 0.9).
            runs: How many single runs of each agent to draw. True is the most, 100.
            agent_order: Labels that take the first line styles, whether or not they are present.
            titles: Whether panels have them. By default all do, but a printed figure's only one.

        >>> Look.of({"width": "column", "band": "quantiles"}).quantiles
        (0.1, 0.9)
        """
        return checks.call(_checked, what="option of a figure:", keywords=options)

    @property
    def printed(self) -> bool:
        return self.width is not None

    def meaning(self) -> str:
        """What the lines and bands show, in sentences."""
        if self.quantiles:
            low, high = (f"{100 * each:g}%" for each in self.quantiles)
            text = (
                "Curves and sweeps show the median over the seeds, with bands or bars from the "
                f"{low} to the {high} quantile of the runs."
            )
        elif self.banded:
            text = (
                "Curves and sweeps show the mean over the seeds, with bands or bars for its "
                "pointwise 95% confidence interval (Student's t)."
            )
        else:
            text = "Curves and sweeps show the mean over the seeds."
        if self.runs:
            text += f" Thin lines and small dots are single runs, the first {self.runs} at most."
        return text


def _checked(
    *,
    width: Any = None,
    height: Any = None,
    band: Any = "interval",
    runs: Any = 0,
    agent_order: Any = (),
    titles: Any = None,
) -> FigureOptions:
    if isinstance(width, str):
        width = WIDTHS[checks.one_of("width", width, WIDTHS)]
    if isinstance(agent_order, str) or not (
        isinstance(agent_order, Sequence) and all(isinstance(each, str) for each in agent_order)
    ):
        raise ValueError(f"agent_order must be a list of agents' labels, not {agent_order!r}")
    if not isinstance(titles, bool | None):
        raise ValueError(f"titles must be true or false, not {titles!r}")
    quantiles = _quantiles(band)
    runs = MOST_RUNS * runs if isinstance(runs, bool) else runs
    return FigureOptions(
        None if width is None else checks.real("width, in inches,", width, 2, 20),
        None if height is None else checks.real("height, in inches,", height, 1, 20),
        quantiles,
        bool(quantiles) or band != "none",
        checks.whole("runs", runs, 0, MOST_RUNS),
        tuple(agent_order),
        titles,
    )


def _quantiles(band: Any) -> tuple[float, float] | None:
    if isinstance(band, str):
        return USUAL_QUANTILES if checks.one_of("band", band, BANDS) == "quantiles" else None
    if isinstance(band, Sequence) and len(band) == 2:
        low, high = (checks.real("a band's quantile", each, 0, 1) for each in band)
        if low <= 0.5 <= high and low < high:
            return low, high
    raise ValueError(
        f"band must be one of {', '.join(BANDS)}, or a quantile on each side of the median, "
        f"such as (0.25, 0.75), not {band!r}"
    )
