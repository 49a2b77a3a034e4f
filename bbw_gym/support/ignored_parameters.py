"""Declaring that some settings of an agent leave others of its parameters with no effect."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

Build = TypeVar("Build", bound=Callable[..., Any])
GIVEN = object()  # stands for any value but None


def ignores(*names: str, **settings: Any) -> Callable[[Build], Build]:
    """Declare that the named parameters have no effect under these settings, and refuse them there.

    Each setting is a keyword with its value, with ``GIVEN``, or with None for one that is left out.
    """

    def decorate(build: Build) -> Build:
        @functools.wraps(build)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name, cause in overruled(checked, keywords).items():
                if keywords.get(name) is not None:
                    raise ValueError(f"with {cause}, {name} has no effect; leave one out")
            return build(*arguments, **keywords)

        vars(checked)["ignores"] = [*getattr(build, "ignores", []), (names, settings)]
        return cast(Build, checked)

    return decorate


def overruled(build: Any, keywords: Mapping[str, Any]) -> dict[str, str]:
    """Each parameter of a function or class that has no effect, with the settings that cause it."""
    return {
        name: " and ".join(_described(*setting) for setting in settings.items())
        for names, settings in getattr(vars(build).get("__init__", build), "ignores", [])
        if all(_matches(keywords.get(keyword), value) for keyword, value in settings.items())
        for name in names
    }


def effective(build: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords, less those that the others leave with no effect."""
    idle = overruled(build, keywords)
    return {name: value for name, value in keywords.items() if name not in idle}


def _matches(given: Any, value: Any) -> bool:
    return given is not None if value is GIVEN else bool(given == value)


def _described(keyword: str, value: Any) -> str:
    if value is GIVEN:
        return f"{keyword} given"
    return f"no {keyword}" if value is None else f"{keyword}={value!r}"
