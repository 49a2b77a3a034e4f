"""The options that all figures share. Checking them does not import matplotlib."""

from collections.abc import Mapping, Sequence
from typing import Any

from bbw_gym.support import checks

WIDTHS = {"column": 3.25, "page": 6.75}  # in inches, as in the two-column proceedings of PMLR
BANDS = ("interval", "quantiles", "none")
USUAL_QUANTILES = 0.1, 0.9
MOST_RUNS = 100  # of one agent in one panel


class FigureOptions:
    """A user's options for a figure, checked. ``Results.plot`` says what each one does."""

    def __init__(
        self,
        *,
        width: Any = None,
        height: Any = None,
        band: Any = "interval",
        runs: Any = 0,
        agent_order: Any = (),
        titles: Any = None,
    ) -> None:
        if isinstance(width, str):
            width = WIDTHS[checks.one_of("width", width, WIDTHS)]
        if isinstance(agent_order, str) or not (
            isinstance(agent_order, Sequence) and all(isinstance(each, str) for each in agent_order)
        ):
            raise ValueError(f"agent_order must be a list of agents' labels, not {agent_order!r}")
        if not isinstance(titles, bool | None):
            raise ValueError(f"titles must be true or false, not {titles!r}")
        self.quantiles = _quantiles(band)
        self.banded = bool(self.quantiles) or band != "none"
        self.width = None if width is None else checks.real("width, in inches,", width, 2, 20)
        self.height = None if height is None else checks.real("height, in inches,", height, 1, 20)
        self.printed = width is not None  # a figure without a width is for a screen
        runs = MOST_RUNS * runs if isinstance(runs, bool) else runs
        self.runs = checks.whole("runs", runs, 0, MOST_RUNS)
        self.agent_order: tuple[str, ...] = tuple(agent_order)
        self.titles: bool | None = titles

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "FigureOptions":
        """The options from a user's keywords. An unknown one gets an error that lists the rest.

        >>> FigureOptions.of({"width": "column", "band": "quantiles"}).quantiles
        (0.1, 0.9)
        """
        return checks.call(cls, what="option of a figure:", keywords=keywords)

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
