"""Declaring that an agent ignores some of its parameters when another is given."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from bbw_gym.support import checks

Build = TypeVar("Build", bound=Callable[..., Any])


def overruling(**table: Sequence[str]) -> Callable[[Build], Build]:
    """Declare that each keyword, unless it is None, leaves those listed for it with no effect.

    Setting one of those too is refused, unless to its default, which a saved agent always passes.
    """

    def decorate(build: Build) -> Build:
        defaults = checks.defaults_of(build)

        @functools.wraps(build)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name, keyword in overruled(checked, keywords).items():
                if keywords.get(name, defaults.get(name)) != defaults.get(name):
                    raise ValueError(f"with {keyword} given, {name} has no effect; leave one out")
            return build(*arguments, **keywords)

        vars(checked)["overrules"] = table
        return cast(Build, checked)

    return decorate


def overruled(build: Any, keywords: Mapping[str, Any]) -> dict[str, str]:
    """Each parameter of a function or class that has no effect, with the keyword that causes it."""
    table = getattr(vars(build).get("__init__", build), "overrules", {})
    given = [keyword for keyword in table if keywords.get(keyword) is not None]
    return {name: keyword for keyword in given for name in table[keyword]}
