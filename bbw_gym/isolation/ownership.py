"""Telling a user's code from that of Python and of installed packages, and what it names."""

import dis
import functools
import importlib.util
import site
import sys
import sysconfig
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

LIBRARY = ("bbw_gym", "bbw_agents")
_IMMUTABLE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def is_users(code: Any) -> bool:
    """Whether this is a function, class or module of neither Python nor an installed package."""
    if isinstance(code, FunctionType):
        return _is_users_code(code.__code__, code.__globals__)
    if isinstance(code, ModuleType):
        file = vars(code).get("__file__")
        return isinstance(file, str) and _is_users_file(file, code.__name__)
    if not isinstance(code, type):
        return False
    module = sys.modules.get(code.__module__)
    if module is None:  # it came to a worker by value, unless it is written in C
        return not code.__flags__ & _IMMUTABLE
    return code.__module__ == "__main__" or is_users(module)


def is_users_frame(frame: FrameType) -> bool:
    return _is_users_code(frame.f_code, frame.f_globals)


def _is_users_code(code: CodeType, namespace: dict[str, Any]) -> bool:
    """Code that came to a worker by value has no file name, but its namespace has."""
    file = namespace.get("__file__") or code.co_filename
    return _is_users_file(str(file), str(namespace.get("__name__")))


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


def is_imported_early(top: str) -> bool:
    """Whether to import a module before a run: a user's, to copy it, or torch, to seed it."""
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
