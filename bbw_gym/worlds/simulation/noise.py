"""Noise laws. Each turns a mean in [0, 1] into a reward with exactly that mean."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bbw_gym.compiled import Part
from bbw_gym.support import checks

BERNOULLI, BETA, GAUSSIAN, NORMAL, STUDENT, NONE = range(6)


class Law(NamedTuple):
    """A noise law with its options checked, and scaled to a reward range of [0, 1]."""

    code: int
    options: Mapping[str, float]  # as a user would give them
    scale: float = 0.0
    shape: float = 0.0

    @property
    def unbounded(self) -> bool:
        return self.code in (NORMAL, STUDENT)


def _size(what: str, size: float | None, span: float) -> float:
    return span / 5 if size is None else checks.real(what, size, 0, 1e12 * span)


def _beta(span: float, *, concentration: float = 4.0) -> Law:
    """The concentration is a + b. At 4, a fifth of the Bernoulli variance is left."""
    shape = checks.positive("concentration", concentration)
    return Law(BETA, {"concentration": shape}, shape=shape)


def _gaussian(span: float, *, sd: float | None = None) -> Law:
    return _normal(span, sd=sd)._replace(code=GAUSSIAN)


def _normal(span: float, *, sd: float | None = None) -> Law:
    sd = _size("sd", sd, span)
    return Law(NORMAL, {"sd": sd}, sd / span)


def _student(
    span: float, *, df: float = 3.0, sd: float | None = None, scale: float | None = None
) -> Law:
    if (df := checks.real("df", df)) <= 1:
        raise ValueError(f"df must be above 1, or the rewards would have no mean; it is {df:g}")
    if sd is not None and scale is not None:
        raise ValueError("sd and scale both set the size of the noise; give one or the other")
    if scale is not None:
        scale = _size("scale", scale, span)
        return Law(STUDENT, {"df": df, "scale": scale}, scale / span, df)
    if df <= 2:
        raise ValueError(f"with df={df:g} the noise has no finite sd, so give its scale instead")
    sd = _size("sd", sd, span)
    return Law(STUDENT, {"df": df, "sd": sd}, sd / span * math.sqrt(1 - 2 / df), df)


NOISE_LAWS: dict[str, Callable[..., Law]] = {
    "bernoulli": lambda span: Law(BERNOULLI, {}),
    "beta": _beta,
    "gaussian": _gaussian,
    "normal": _normal,
    "student": _student,
    "none": lambda span: Law(NONE, {}),
}


def law_of(name: str, options: Mapping[str, Any] | None, span: float) -> Law:
    """The law for a world's ``noise`` and ``noise_options``. ``span`` is its range's width."""
    build = NOISE_LAWS[checks.one_of("noise", name, NOISE_LAWS)]
    if not isinstance(options, Mapping | None):
        raise TypeError(f"noise_options must be a dict, not {options!r}")
    return checks.call(build, span, what=f"option of the noise {name!r}:", keywords=options or {})


class Noise(Part):
    """One episode's draws from a law."""

    def __init__(self, law: Law, rng: np.random.Generator) -> None:
        self.code, self.scale, self.shape = law.code, law.scale, law.shape
        self.unbounded = law.unbounded
        self.rng = rng

    def draw(self, mean: float) -> float:
        code, rng = self.code, self.rng
        if code == BERNOULLI:
            return 1.0 if rng.random() < mean else 0.0
        if code == BETA and 0 < mean < 1:
            return rng.beta(self.shape * mean, self.shape * (1 - mean))
        if code == GAUSSIAN:
            room = min(mean, 1 - mean)  # the same cut on both sides keeps the mean
            return mean + min(room, max(-room, self.scale * rng.standard_normal()))
        if code == NORMAL:
            return mean + self.scale * rng.standard_normal()
        if code == STUDENT:
            return mean + self.scale * rng.standard_t(self.shape)
        return mean
