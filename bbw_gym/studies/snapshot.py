"""A user's source files, as they were at one moment, imported as a package of their own.

The package is named by a digest of the files. So an edit gives a new package, and two
folders may each have a ``helpers.py``. To that end ``import helpers`` is compiled
as ``from <package> import helpers``, which holds in a method too, and on any worker.
"""

import ast
import hashlib
import importlib
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from bbw_gym.isolation.read_files import are_unchanged, files_read, read_by

_inputs: dict[str, dict[str, str]] = {}  # by package


class SourceFile(NamedTuple):
    path: str
    text: bytes = b""
    folder: str | None = None  # of a package


@dataclass(frozen=True)
class Snapshot:
    """A finder and loader for Python's import system."""

    sources: dict[str, SourceFile]  # by the module's dotted name
    beside: frozenset[str]  # the top-level names that an import finds here

    @cached_property
    def digest(self) -> str:
        """Of the code alone, so a folder may be moved."""
        return _digest(sorted((name, source.text) for name, source in self.sources.items()))

    @cached_property
    def package(self) -> str:
        return f"user_{_digest(sorted(self.sources.items()), sorted(self.beside))[:16]}"

    def module(self, name: str) -> ModuleType:
        """Import a module. All are imported anew if a file that they have read has changed."""
        if not are_unchanged(read_by[self.package]):
            del read_by[self.package]
            self.inputs.clear()
            for each in [key for key in sys.modules if key.startswith(f"{self.package}.")]:
                del sys.modules[each]
            for top in self.sources:
                vars(sys.modules[self.package]).pop(top, None)
        self.install()
        with files_read() as read:
            module = importlib.import_module(f"{self.package}.{name}")
        self.inputs.update(read)
        return module

    @property
    def inputs(self) -> dict[str, str]:
        """The digest of each file that the modules read as they were imported, by its path."""
        return _inputs.setdefault(self.package, {})

    def install(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        cloudpickle.register_pickle_by_value(importlib.import_module(self.package))

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != self.package or (name and name not in self.sources):
            return None
        spec = ModuleSpec(fullname, self, is_package=not name)  # type: ignore[arg-type]
        if source := self.sources.get(name):
            spec.origin, spec.has_location = source.path, True
            spec.submodule_search_locations = [source.folder] if source.folder else None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if source := self.sources.get(module.__name__.partition(".")[2]):
            module.__package__ = _PackageName(str(module.__package__), self)
            tree = _Redirect(self).visit(ast.parse(source.text, source.path))
            exec(compile(ast.fix_missing_locations(tree), source.path, "exec"), vars(module))


class _PackageName(str):
    """cloudpickle sends ``__package__`` with every function, and this one brings the snapshot."""

    snapshot: Snapshot

    def __new__(cls, name: str, snapshot: Snapshot) -> "_PackageName":
        snapshot.install()
        self = super().__new__(cls, name)
        self.snapshot = snapshot
        return self

    def __reduce__(self) -> Any:
        return _PackageName, (str(self), self.snapshot)


class _Redirect(ast.NodeTransformer):
    """Points imports of the modules beside a file at the snapshot's package."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.package, self.beside = snapshot.package, snapshot.beside

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        if not node.level and str(node.module).partition(".")[0] in self.beside:
            node.module = f"{self.package}.{node.module}"
        return node

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        for alias in node.names:
            top = alias.name.partition(".")[0]
            if top not in self.beside:
                statements.append(ast.Import([alias]))
                continue
            inside = ast.alias(f"{self.package}.{alias.name}", alias.asname or top)
            statements.append(ast.Import([inside]))
            if not alias.asname:  # ``import a.b`` binds a
                statements.append(ast.Import([ast.alias(f"{self.package}.{top}", top)]))
        return [ast.copy_location(each, node) for each in statements]


def sources_at(root: Path, top: str) -> dict[str, SourceFile]:
    """The module, or the whole package, that has this name in a folder."""
    file, folder = root / f"{top}.py", root / top
    if file.is_file() and not (folder / "__init__.py").is_file():
        return {top: SourceFile(str(file), file.read_bytes())}
    found = {}
    for path in folder.rglob("*.py"):
        *packages, stem = path.relative_to(root).with_suffix("").parts
        if not all(map(str.isidentifier, packages)):  # such as .ipynb_checkpoints
            continue
        for depth in range(1, len(packages) + 1):
            inner = root.joinpath(*packages[:depth])
            init = inner / "__init__.py"
            text = init.read_bytes() if init.is_file() else b""
            found[".".join(packages[:depth])] = SourceFile(str(init), text, str(inner))
        if stem != "__init__":
            found[".".join([*packages, stem])] = SourceFile(str(path), path.read_bytes())
    return found


def _digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()
