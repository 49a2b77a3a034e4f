"""A folder of students' agents. Their files are read here, and imported only by workers."""

import functools
import inspect
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from bbw_gym.agent.maker import AgentMaker
from bbw_gym.experiments.results.facts import AgentFacts
from bbw_gym.experiments.workers.timed_calls import Deferred
from bbw_gym.studies.snapshot import Snapshot
from bbw_gym.studies.store import FILE_NAME
from bbw_gym.studies.user_code import snapshot_of

MAIN_FILE = "agent.py"
CHOICE = "AGENT"  # the name by which a file says which of its classes is to play


class Entry(NamedTuple):
    maker: AgentMaker
    identity: Any  # all that decides how it plays
    facts: AgentFacts


def entries_in(folder: Path, taken: Collection[str]) -> dict[str, Entry]:
    """An entry for each file and subfolder, by its label. None gets a label that is ``taken``."""
    paths = [
        path
        for path in sorted(folder.resolve().iterdir())
        if not path.name.startswith((".", "__")) and not (path / FILE_NAME).exists()
    ]
    if not paths:
        raise ValueError(f"{folder} is empty; give it a .py file or a subfolder for each student")
    names = {path: path.name.encode(errors="replace").decode() for path in paths}
    uses = Counter([*taken, *(name.removesuffix(".py") for name in names.values())])
    entries: dict[str, Entry] = {}
    for path, name in names.items():
        label, name = name.removesuffix(".py"), name + "/" * path.is_dir()
        label = label if uses[label] == 1 else name
        if label in taken or label in entries:
            raise ValueError(f"two agents would be called {label!r}; rename one")
        entries[label] = Entry(*_read(path), AgentFacts(name, own_code=True, entry=True))
    return entries


def refused(reason: str) -> tuple[AgentMaker, Any]:
    """An agent whose runs fail for a reason that is known already, and its identity."""
    return AgentMaker(Deferred(functools.partial(_refuse, reason))), ["refused", reason]


def _refuse(reason: str) -> NoReturn:
    raise ImportError(reason)


def _read(path: Path) -> tuple[AgentMaker, Any]:
    try:
        files = _main_files(path)
        snapshot = snapshot_of(files)
    except SyntaxError as error:
        return refused(f"it has a syntax error: {error}")
    except (OSError, ValueError, RecursionError, MemoryError) as error:
        return refused(f"it cannot be read: {error}")
    modules = list(snapshot.sources)[: len(files)]
    load = functools.partial(_agent_in, snapshot, modules)
    return AgentMaker(Deferred(load)), ["entry", snapshot.digest]


def _main_files(path: Path) -> list[Path]:
    """The file itself; or a subfolder's agent.py, or else those files that no other imports."""
    if not path.is_dir():
        if path.suffix != ".py":
            raise ValueError("an entry is a .py file, or a folder of them")
        return [path]
    if (path / MAIN_FILE).is_file():
        return [path / MAIN_FILE]
    files = [file for file in sorted(path.glob("*.py")) if not file.name.startswith(".")]
    if not files:
        raise ValueError("there is no .py file directly in the folder")
    imported = snapshot_of(files).beside
    return [file for file in files if file.stem not in imported] or files


def _agent_in(snapshot: Snapshot, names: list[str]) -> Any:
    try:
        modules = [snapshot.module(name) for name in names]
    except SystemExit as stop:
        raise ImportError(f"it exits when it is imported, with the status {stop.code!r}") from stop
    found = [vars(module)[CHOICE] for module in modules if CHOICE in vars(module)]
    found = found or _classes(modules, snapshot.package)
    if not found:
        raise ImportError("it defines no agent: a class with the methods act and update")
    if len(found) > 1:
        listed = ", ".join(getattr(each, "__name__", CHOICE) for each in found)
        raise ImportError(f"it defines several agents ({listed}); add a line {CHOICE} = TheOne")
    if not callable(found[0]):
        raise ImportError(f"{CHOICE} must be a class, or a function (problem, seed) -> agent")
    return found[0]


def _classes(modules: list[ModuleType], package: str) -> list[type]:
    """The agents that the modules define; if none, those they import from the student's others."""
    classes = {each: 0 for m in modules for each in vars(m).values() if inspect.isclass(each)}
    agents = [
        each
        for each in classes
        if each.__module__.startswith(package) and AgentMaker(each).is_agent_class
    ]
    return [each for each in agents if each.__module__ in {m.__name__ for m in modules}] or agents
