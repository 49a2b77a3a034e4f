"""What results remember of the worlds and agents that made them, as plain data."""

import functools
import inspect
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym

from bbw_gym.agent import agent_specs
from bbw_gym.agent.maker import AgentMaker, name_of
from bbw_gym.support.ignored_parameters import overruled
from bbw_gym.support.plain_data import by_type, plain
from bbw_gym.worlds.protocol import playable
from bbw_gym.worlds.registration import CHECKING_WRAPPERS

LONGEST_DESCRIPTION = 2000  # of one parameter, in characters


@dataclass(frozen=True)
class Facts:
    """What is remembered of a world or an agent. Format 1 has no ``name`` or ``settings``."""

    name: str = ""  # a world's id, or an agent's name
    settings: Mapping[str, Any] = field(default_factory=dict)  # with the defaults
    family: str = ""  # in a sweep, the label without the swept values
    swept: Mapping[str, Any] = field(default_factory=dict)
    wrappers: Sequence[str] = ()  # around a world, from the inside out


@dataclass(frozen=True)
class WorldFacts(Facts):
    lai_robbins: float | None = None  # for one instance of stochastic Bernoulli arms
    arm_names: Sequence[str] = ()
    redraw: bool = False
    measures: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # the world's own

    @classmethod
    def of(cls, env: gym.Env[Any, Any], **sweep: Any) -> "WorldFacts":
        world, wrappers = playable(env), []
        while isinstance(env, gym.Wrapper):
            if type(env) not in CHECKING_WRAPPERS:
                wrappers.append(type(env).__name__)
            env = env.env
        settings, own = world.settings(), getattr(world, "MEASURES", {})
        return cls(
            world_name(env),
            settings,
            lai_robbins=getattr(world, "lai_robbins", None),
            arm_names=tuple(getattr(world, "arm_names", ())),
            redraw=bool(settings.get("redraw")),
            measures={name: measure._asdict() for name, measure in own.items()},
            wrappers=tuple(reversed(wrappers)),
            **sweep,
        )


@dataclass(frozen=True)
class AgentFacts(Facts):
    own_code: bool = False  # whether ``name`` is that of the user's class or function
    entry: bool = False  # whether it is from a tournament's folder; ``name`` is then its file's

    @classmethod
    def of(cls, maker: AgentMaker, **sweep: Any) -> "AgentFacts":
        build, given = maker.source, dict(maker.parameters)
        leading: tuple[Any, ...] = ()
        if isinstance(build, functools.partial):
            given, leading, build = build.keywords, build.args, build.func
        if isinstance(build, str):
            name, signature = build, inspect.signature(agent_specs()[build].build)
            idle = overruled(agent_specs()[build].build, given)
            parameters = [p for p in signature.parameters.values() if p.kind is p.KEYWORD_ONLY]
            parameters = [p for p in parameters if p.name not in idle]
        else:
            name, parameters = name_of(build), []
            with suppress(ValueError):  # a compiled callable may not tell its signature
                parameters = list(inspect.signature(build).parameters.values())
            given = dict(zip((p.name for p in parameters), leading, strict=False)) | given
            # An algorithm is first given the problem, and any other agent the seed too.
            parameters = parameters[len(leading) + (1 if maker.is_algorithm else 2) :]
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        settings = {key: _described(value) for key, value in (defaults | given).items()}
        return cls(name, settings, own_code=not isinstance(build, str), **sweep)


def world_name(env: gym.Env[Any, Any]) -> str:
    """A world's id, or the name of its class if it was made without one."""
    world = env.unwrapped
    return world.spec.id if world.spec else type(world).__name__


def _described(value: Any) -> Any:
    """A parameter as plain data. One that would take too long to read goes by its type."""
    if len(json.dumps(description := plain(value))) <= LONGEST_DESCRIPTION:
        return description
    return by_type(value)


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Nested options under the names that a sweep gives them.

    >>> flattened({"gap": 0.1, "schedule_options": {"share": 0.3}})
    {'gap': 0.1, 'schedule_options.share': 0.3}
    """
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": each for inner, each in flattened(value).items()}
        else:
            flat[key] = value
    return flat


def label_with(name: str, values: Mapping[str, Any]) -> str:
    """A label for one point of a sweep.

    >>> label_with("easy", {"gap": 0.1})
    'easy, gap=0.1'
    """
    return ", ".join([name, *(f"{key}={value}" for key, value in values.items())])
