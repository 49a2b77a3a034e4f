"""Where a user's code keeps state outside any object: closures, defaults, globals and classes."""

import dis
import functools
import importlib.util
import itertools
import site
import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
GLANCE, EACH = 256, 48  # values in all, and of one collection
_COLLECTIONS = (list, tuple, set, deque, dict)
LIBRARY = ("bbw_gym", "bbw_agents")
INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


class Unset:
    """The value of a variable that does not exist."""


class Scope:
    """Some variables of a dict or an object. ``names=None`` stands for all, future ones too."""

    def __init__(self, label: str, holder: Any, names: Iterable[str] | None = None) -> None:
        self.label, self.holder = label, holder
        self.names = None if names is None else dict.fromkeys(names)

    def widen(self, other: "Scope") -> None:
        self.names = None if self.names is None or other.names is None else self.names | other.names

    def read(self) -> dict[str, Any]:
        if self.names is None:
            return dict(self.live())
        return {name: self.reader(name)() for name in self.names}

    def write(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            self.set(name, value)

    def set(self, name: str, value: Any) -> None:
        holder = self.holder
        if isinstance(holder, dict):
            if value is Unset:
                holder.pop(name, None)
            else:
                holder[name] = value
            return
        owner: Any = type if isinstance(holder, type) else object
        if value is Unset:
            with suppress(AttributeError):
                owner.__delattr__(holder, name)
        else:
            owner.__setattr__(holder, name, value)

    def live(self) -> Mapping[str, Any]:
        """The holder's own variables, as they change."""
        return self.holder if isinstance(self.holder, dict) else vars(self.holder)

    def reader(self, name: str) -> Callable[[], Any]:
        """The quickest way to read one variable again and again."""
        if self.names is None or isinstance(self.holder, dict):
            return functools.partial(self.live().get, name, Unset)
        if isinstance(self.holder, CellType):
            return functools.partial(_contents, self.holder)
        return functools.partial(getattr, self.holder, name)


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return Unset


def is_constant(value: Any) -> bool:
    """Whether nothing in it can change, so that it needs no copy."""
    if type(value) in (tuple, frozenset):
        return all(map(is_constant, value))
    return type(value) in ATOMS or isinstance(value, np.number | np.bool_ | range)


def glance(value: Any, skipped: Container[int]) -> list[Any]:
    """The sizes and first entries of a value and of what it holds: enough to see that it moves."""
    seen: list[Any] = []
    queue = [value]
    for each in queue:
        if type(each) in ATOMS:
            seen.append(each)
        elif type(each) is np.ndarray and each.flags.c_contiguous:  # which ravel does not copy
            seen.append(each.ravel()[: EACH**2].tobytes())
        elif isinstance(each, np.ndarray | np.generic):
            seen.append(each.flat[: EACH**2].tobytes())
        elif id(each) not in skipped and (type(each) in _COLLECTIONS or not is_code(each)):
            inside: Any = each if isinstance(each, _COLLECTIONS) else _fields(each)
            seen.append(len(inside))
            entries = inside.values() if isinstance(inside, dict) else inside
            first = list(itertools.islice(entries, min(EACH, GLANCE - len(queue))))
            (seen if ATOMS.issuperset(map(type, first)) else queue).extend(first)
    return seen


def _fields(thing: Any) -> dict[str, Any]:
    with suppress(Exception):
        return dict(thing.__getstate__())
    return {}


def scopes_of(code: Any) -> Iterator[Scope]:
    """The variables that a user's function, class or module can change."""
    if isinstance(code, ModuleType):
        yield Scope(code.__name__, vars(code))
    elif isinstance(code, type):
        yield Scope(code.__qualname__, code)
    else:
        yield Scope(code.__qualname__, code, ("__defaults__", "__kwdefaults__"))
        yield Scope(f"{code.__qualname__}.__dict__", vars(code))
        for name, cell in zip(code.__code__.co_freevars, code.__closure__ or (), strict=True):
            yield Scope(f"{code.__qualname__}.{name}", cell, ["cell_contents"])
        yield Scope(str(code.__module__), code.__globals__, mentions(code.__code__)[0])


def behind(code: Any) -> Iterator[Any]:
    """Other code that this leads to: base classes, what a decorator wraps, and late imports."""
    if isinstance(code, type):
        yield from code.__bases__
    elif not isinstance(code, ModuleType):
        for name in ("__wrapped__", "__func__", "fget", "fset", "func"):
            if isinstance(inner := getattr(code, name, None), FunctionType):
                yield inner
    if isinstance(code, FunctionType) and is_users(code):
        for name, members, level in mentions(code.__code__)[1]:
            with suppress(Exception):  # the statement itself will say so, if it is ever reached
                if level or _is_imported_early(name.partition(".")[0]):
                    yield __import__(name, code.__globals__, None, members, level)
                    yield sys.modules.get(name)


def is_code(thing: Any) -> bool:
    """Whether it is a function, a class, a module, or a decorator's stand-in for a function."""
    if isinstance(thing, FunctionType | type | ModuleType):
        return True
    kind = type(thing)
    return hasattr(kind, "__get__") and not (kind is functools.partial or is_users(kind))


def is_users(code: Any) -> bool:
    """Whether this is a function, class or module of neither Python nor an installed package."""
    if isinstance(code, FunctionType):
        return _is_users_file(code.__code__.co_filename, str(code.__module__))
    if isinstance(code, ModuleType):
        file = vars(code).get("__file__")
        return isinstance(file, str) and _is_users_file(file, code.__name__)
    if not isinstance(code, type):
        return False
    module = sys.modules.get(code.__module__)
    if module is None:  # it came to a worker by value
        return any(
            isinstance(each, FunctionType) and is_users(each) for each in vars(code).values()
        )
    return code.__module__ == "__main__" or is_users(module)


@functools.cache
def _is_users_file(file: str, module: str) -> bool:
    if module.partition(".")[0] in LIBRARY or file.startswith("<frozen"):
        return False
    path = Path(file)
    if any(path.is_relative_to(folder) for folder in INSTALLED):
        return False
    return not any(
        path.relative_to(each).as_posix() in _installed_in(each) for each in path.parents
    )


@functools.cache
def _installed_in(folder: Path) -> frozenset[str]:
    """The files that an installer put into a folder, as ``pip install --target`` does."""
    records = (each.read_text("utf-8") for each in folder.glob("*.dist-info/RECORD"))
    return frozenset(line.partition(",")[0] for text in records for line in text.splitlines())


def _is_imported_early(top: str) -> bool:
    """A user's module must be there to be copied, and torch to be seeded."""
    spec = importlib.util.find_spec(top)
    if spec is None or top == "torch":
        return spec is not None
    return spec.origin is None or (spec.has_location and _is_users_file(spec.origin, top))


@functools.lru_cache(maxsize=4096)
def mentions(code: CodeType) -> tuple[list[str], list[tuple[str, Any, int]]]:
    """The globals that some code names, and the arguments of its import statements."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    names = [step.argval for step in steps if step.opname.endswith(("_GLOBAL", "LOAD_NAME"))]
    imports = [
        (step.argval, steps[i - 1].argval, steps[i - 2].argval)
        for i, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    ]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names, imports = names + mentions(inner)[0], imports + mentions(inner)[1]
    return names, imports
