"""Finding a notebook's demonstrations: slow statements that grading can skip."""

import ast
import symtable
from collections.abc import Iterable
from typing import NamedTuple

SLOW_PACKAGES = {"bbw_gym", "gymnasium", "matplotlib", "sklearn", "stable_baselines3", "torch"}


class GlobalNames(NamedTuple):
    """The global names of a statement."""

    used: set[str]
    bound: set[str]
    changed: set[str]  # through an attribute, an item or a method
    packages: set[str]  # the packages that it imports from


def demonstrations(statements: list[ast.stmt], exercises: Iterable[str]) -> set[ast.stmt]:
    """The statements that use a slow package or a value from one, and that no exercise needs."""
    names = {statement: _names(statement) for statement in statements}
    imports = [s for s in statements if isinstance(s, ast.Import | ast.ImportFrom)]
    modules = {name for statement in imports for name in names[statement].bound}
    needed, wanted = set[ast.stmt](), set(exercises)
    while more := {
        statement
        for statement, each in names.items()
        if statement not in needed and wanted & (each.bound | (each.changed - modules))
    }:
        needed |= more
        wanted.update(*(names[statement].used for statement in more))
    slow, derived = set(), set[str]()
    for statement, each in names.items():
        if each.packages & SLOW_PACKAGES or each.used & derived:
            slow.add(statement)
            derived |= each.bound
        else:
            derived -= each.bound
    return slow - needed


def _names(statement: ast.stmt) -> GlobalNames:
    names = GlobalNames(set(), set(), set(), set())
    try:
        top = symtable.symtable(ast.unparse(statement), "cell", "exec")
    except (SyntaxError, RecursionError):
        return names  # so it is not skipped, and running it reports the error
    tables = [top]
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is top or symbol.is_global():
                if symbol.is_referenced():
                    names.used.add(symbol.get_name())
                if symbol.is_assigned() or symbol.is_imported():
                    names.bound.add(symbol.get_name())
    for node in ast.walk(statement):
        match node:
            case ast.Import(aliases):
                names.packages.update(alias.name.partition(".")[0] for alias in aliases)
            case ast.ImportFrom(str(module), aliases) if aliases[0].name != "*":
                names.packages.add(module.partition(".")[0])
            case (
                ast.Attribute(ast.Name(name), ctx=ast.Store())
                | ast.Subscript(ast.Name(name), ctx=ast.Store())
                | ast.Expr(ast.Call(ast.Attribute(ast.Name(name))))
            ) if name in names.used:
                names.changed.add(name)
    return names
