"""Users' own code, named on the command line or in a study file."""

import ast
import hashlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from bbw_gym.support import checks

LIBRARY = ("bbw_gym", "bbw_agents")

_last_digest: dict[Path, str] = {}  # of what a reference named, with all that it imports
_last_file_digest: dict[Path, str] = {}  # of each file, which another reference may share


class Loaded(NamedTuple):
    value: Any
    digest: str  # of its source, and of the source beside it that it imports


def load(reference: str, folder: Path = Path()) -> Loaded:
    """The object that ``module:name`` or ``file.py:name`` refers to, seen from a folder.

    Local code is read afresh if it has changed, and travels to workers by value. So the digest
    always describes the code that runs, and a cluster needs no copy of the file.
    """
    where, _, name = reference.rpartition(":")
    if not where:
        raise ValueError(f"{reference!r} must have the form module:Name or file.py:Name")
    is_file = where.endswith(".py")
    path = (folder / where.replace("\\", "/")).resolve()
    root = path.parent if is_file else folder.resolve()
    if str(root) not in sys.path:
        sys.path.append(str(root))
    importlib.invalidate_caches()
    own = [path] if is_file else package_files(where.partition(".")[0])
    files = _with_local_imports(own, root)

    digest, file_digests = digest_of(files), {file: digest_of([file]) for file in files}
    edited = any(_last_file_digest.get(file, now) != now for file, now in file_digests.items())
    if edited or _last_digest.get(path, digest) != digest:
        for module in _modules_in(files, root):
            del sys.modules[module.__name__]
            Path(importlib.util.cache_from_source(str(module.__file__))).unlink(missing_ok=True)
    _last_digest[path] = digest
    _last_file_digest.update(file_digests)
    module = _run_file(path) if is_file else importlib.import_module(where)
    for each in _modules_in(files, root):
        cloudpickle.register_pickle_by_value(each)
    names = [each for each, value in vars(module).items() if callable(value)]
    return Loaded(getattr(module, checks.one_of(f"name in {where}:", name, names)), digest)


def digest_of(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def package_files(name: str) -> list[Path]:
    """The source of a top-level module or package."""
    spec = importlib.util.find_spec(name)
    if spec is None:
        raise ModuleNotFoundError(f"there is no module named {name!r}")
    folders = spec.submodule_search_locations or []
    files = [file for each in folders for file in Path(each).rglob("*.py")]
    return sorted(file.resolve() for file in files or [Path(str(spec.origin))])


def _with_local_imports(files: list[Path], root: Path) -> list[Path]:
    found = list(files)
    for path in found:
        if path.suffix != ".py":
            continue
        for node in ast.walk(ast.parse(path.read_bytes(), path)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            for top in (name.partition(".")[0] for name in names):
                beside = [*root.glob(f"{top}.py"), *sorted(root.glob(f"{top}/**/*.py"))]
                found += [each for each in beside if each not in found and top not in LIBRARY]
    return found


def _modules_in(files: list[Path], root: Path) -> list[ModuleType]:
    """The imported modules that come from these files, unless they are installed packages."""
    local = {
        str(path)
        for path in files
        if path.is_relative_to(root) and "site-packages" not in path.parts
    }
    return [
        module
        for name, module in list(sys.modules.items())
        if getattr(module, "__dict__", {}).get("__file__") in local
        and not name.startswith((*LIBRARY, "__main__"))
    ]


def _run_file(path: Path) -> ModuleType:
    """Run a file once, under a name that clashes with no package."""
    name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:12]}".replace(".", "_")
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
