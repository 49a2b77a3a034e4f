"""Parameters that leave others with no effect."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from bbw_gym.support import checks

Build = TypeVar("Build", bound=Callable[..., Any])


def overruling(**table: Sequence[str]) -> Callable[[Build], Build]:
    """Declare that each keyword, unless it is None, leaves those listed for it with no effect.

    Setting one of those as well is then refused. Its default passes, as saved agents spell it out.
    """

    def decorate(build: Build) -> Build:
        defaults = checks.defaults_of(build)

        @functools.wraps(build)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name, ruler in overruled(checked, keywords).items():
                if keywords.get(name, defaults.get(name)) != defaults.get(name):
                    raise ValueError(f"with {ruler} given, {name} has no effect; leave one out")
            return build(*arguments, **keywords)

        vars(checked)["overrules"] = table
        return cast(Build, checked)

    return decorate


def overruled(build: Any, keywords: Mapping[str, Any]) -> dict[str, str]:
    """Each parameter of a function or class that has no effect, and the keyword that is why."""
    table = getattr(vars(build).get("__init__", build), "overrules", {})
    return {
        name: ruler for ruler in table if keywords.get(ruler) is not None for name in table[ruler]
    }
