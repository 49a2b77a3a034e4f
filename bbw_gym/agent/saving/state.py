"""What an algorithm remembers, as its parts declare it in three class attributes.

- ``STATE`` lists the fields that must outlive a restart. All others are constants or scratch space,
  which building the agent makes again. Every field is saved if the class has no ``STATE`` of its
  own, or if a base that sets fields has none.
- ``NOTES`` lists the fields that ``choose`` writes for ``learn`` to read. When a reward comes late,
  they are put back as its own decision left them.
- ``INDICES`` maps each field that is an index to the array that it points into. Compiled code
  checks no bounds, so an index from a file is checked as it is read.

A class adds to the declarations of its bases. The parts inside a part are always looked into.
"""

import functools
import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from bbw_gym.compiled import Part, compilable
from bbw_gym.compiled.part import field_storage
from bbw_gym.problem import Problem

State: TypeAlias = dict[str, dict[str, Any]]  # by a part's path, and then by a field's name
Notes: TypeAlias = dict[str, Any]  # one decision's notes, by their paths


def state_of(root: object) -> State:
    """The state of a part and of all the parts inside it. Nothing is copied."""
    return {
        path: {name: getattr(part, name) for name in names}
        for path, part in parts_of(root).items()
        if (names := _saved_fields(part))
    }


def within(paths: Iterable[str], entries: Mapping[str, Any]) -> dict[str, Any]:
    """The entries whose keys are these paths, or lie inside them."""
    starts = tuple(f"{path}." for path in paths)
    return {key: value for key, value in entries.items() if f"{key}.".startswith(starts)}


def restore(root: object, state: State) -> None:
    """Give a freshly built part the state that ``state_of`` took from one like it."""
    parts = parts_of(root)
    shared = tuple(f"{path}." for path, _ in _walk(root) if path not in parts)
    if gone := [path for path in state.keys() - parts if not f"{path}.".startswith(shared)]:
        raise ValueError(f"the saved agent has a part {min(gone)} that this one lacks")
    for path, part in parts.items():
        stored, wanted = state.get(path, {}), _saved_fields(part)
        missing = [name for name in wanted if name not in stored]
        if not _declares(part):
            # A field that the file lacks keeps its first value, unless it may have been renamed.
            missing, wanted = missing if stored.keys() - set(wanted) else [], list(stored)
        if missing:
            raise ValueError(f"the saved agent lacks {path}.{missing[0]}")
        for name in wanted:
            check_fit(part, name, stored[name], path)
            put(part, name, stored[name])


class NoteFields:
    """The ``NOTES`` fields of all the parts, which are read and written together."""

    def __init__(self, root: object) -> None:
        self.places = {
            f"{path}.{name}": (part, name)
            for path, part in parts_of(root).items()
            for name in _declared(part, "NOTES")
        }
        self._root = root
        self._arrays: list[tuple[str, Any]] = []
        self._scalars: list[tuple[str, Any]] = []

    def __reduce__(self) -> Any:
        return NoteFields, (self._root,)

    def read(self) -> Notes:
        if self._arrays or self._find_storage():
            notes = {key: cell.value for key, cell in self._scalars}
            for key, array in self._arrays:
                notes[key] = array.copy() if array.size else array
            return notes
        notes = {key: getattr(part, name) for key, (part, name) in self.places.items()}
        return {key: v.copy() if isinstance(v, np.ndarray) else v for key, v in notes.items()}

    def write(self, notes: Notes) -> None:
        if self._arrays or self._find_storage():
            for key, array in self._arrays:
                if array.size:
                    array[...] = notes[key]
            for key, cell in self._scalars:
                cell.value = notes[key]
        else:
            for key, (part, name) in self.places.items():
                put(part, name, notes[key])

    @contextmanager
    def preserved(self) -> Iterator[None]:
        """Put the present notes back at the end of the block."""
        notes = self.read()
        try:
            yield
        finally:
            self.write(notes)

    def _find_storage(self) -> bool:
        """Once all the parts are compiled, their notes stay in place and are quick to copy."""
        found = []
        for key, place in self.places.items():
            if (where := field_storage(*place)) is None:
                return False
            found.append((key, where))
        self._scalars = [each for each in found if not isinstance(each[1], np.ndarray)]
        self._arrays = [each for each in found if isinstance(each[1], np.ndarray)]
        return True

    def checked(self, notes: Notes) -> Notes:
        """The notes that these parts keep, out of those that a file holds."""
        for key, (part, name) in self.places.items():
            if key not in notes:
                raise ValueError(f"the saved agent's open decisions lack {key}")
            check_fit(part, name, notes[key], key.removesuffix(f".{name}"))
        return {key: notes[key] for key in self.places}


def put(part: object, name: str, value: Any) -> None:
    """Set a field. Arrays and generators change in place, since other parts may share them."""
    old: Any = getattr(part, name, None)
    are_arrays = type(old) is type(value) is np.ndarray
    if are_arrays and (old.shape, old.dtype) == (value.shape, value.dtype):
        if old.flags.writeable:
            old[...] = value
    elif isinstance(old, np.random.Generator) and isinstance(value, np.random.Generator):
        old.bit_generator.state = value.bit_generator.state
    else:
        setattr(part, name, value)


def check_fit(part: object, name: str, value: Any, path: str) -> None:
    """Refuse a value from a file that compiled code could not safely use in a field."""
    if not (isinstance(part, Part) and hasattr(part, name) and compilable(part)):
        return
    fresh, stored = np.asarray(getattr(part, name)), np.asarray(value)
    fits = (fresh.shape, fresh.dtype.kind) == (stored.shape, stored.dtype.kind)
    if fits and (array := indices_of(part).get(name)):
        least = fresh.min(initial=0)  # a field that starts at -1 uses that for "none"
        fits = bool(np.all((least <= stored) & (stored < len(getattr(part, array)))))
    if not fits:
        raise ValueError(f"the saved agent's {path}.{name} does not fit its problem")


def parts_of(root: object) -> dict[str, object]:
    """Every part and plain object that ``root`` holds, once each, by its shortest path."""
    first: dict[int, tuple[str, object]] = {}
    for path, part in _walk(root):
        first.setdefault(id(part), (path, part))
        if isinstance(part, Part):
            _check_declarations(part)
    return dict(first.values())


def _walk(root: object) -> list[tuple[str, object]]:
    """Every part with its path. A part that two others share is listed under both paths."""
    found, opened = [("player", root)], set()
    for path, part in found:
        if id(part) not in opened:
            opened.add(id(part))
            for name, value in _fields(part).items():
                found += _parts_in(value, f"{path}.{name}")
    return found


def _parts_in(value: Any, path: str) -> Iterator[tuple[str, object]]:
    if inspect.ismethod(value):
        yield from _parts_in(value.__self__, path)
    elif isinstance(value, list | tuple | dict):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _parts_in(each, f"{path}.{key}")
    elif isinstance(value, Part) or (_is_plain_object(value) and not _is_code_or_problem(value)):
        yield path, value


def _is_plain_object(value: object) -> bool:
    """Whether its ``__dict__`` is all that there is to it."""
    ordinary = ("__reduce_ex__", "__reduce__", "__getstate__", "__new__")
    return (
        hasattr(value, "__dict__")
        and not hasattr(value, "__slots__")
        and all(getattr(type(value), name) is getattr(object, name) for name in ordinary)
    )


def _is_code_or_problem(value: object) -> bool:
    return (
        isinstance(value, Problem | type | functools.partial)
        or inspect.isroutine(value)
        or inspect.ismodule(value)
    )


def _fields(part: object) -> Mapping[str, Any]:
    return part.fields() if isinstance(part, Part) else vars(part)


def _declares(part: object) -> bool:
    """Whether its class has a ``STATE``, and so has each base that may have given it fields."""
    own, *bases = map(vars, type(part).__mro__[:-1])
    return "STATE" in own and all("STATE" in base for base in bases if "__init__" in base)


def _declared(part: object, kind: str) -> list[str]:
    return [name for cls in reversed(type(part).__mro__) for name in vars(cls).get(kind, ())]


def indices_of(part: object) -> dict[str, str]:
    """The ``INDICES`` of a part's class and of its bases, together."""
    declared = (vars(cls).get("INDICES", {}) for cls in reversed(type(part).__mro__))
    return {index: array for each in declared for index, array in each.items()}


def _check_declarations(part: Part) -> None:
    for cls in type(part).__mro__:
        for kind in vars(cls).keys() & {"STATE", "NOTES", "INDICES"}:
            what, names = f"{cls.__name__}.{kind}", vars(cls)[kind]
            if kind == "INDICES":
                if not isinstance(names, Mapping):
                    raise ValueError(f"{what} must be a dict from indices to their arrays")
                names = [*names, *names.values()]
            elif isinstance(names, str):
                raise ValueError(f"{what} must be a tuple of names, such as ({names!r},)")
            if absent := [name for name in names if not hasattr(part, name)]:
                raise ValueError(f"{what} names {absent[0]!r}, which is not a field of the part")


def _saved_fields(part: object) -> list[str]:
    if _declares(part):
        return _declared(part, "STATE") + _declared(part, "NOTES")
    return [name for name, value in _fields(part).items() if _is_data(value)]


def _is_data(value: Any) -> bool:
    """Whether a field is saved as a value. Saving then refuses a list of both parts and data."""
    if isinstance(value, list | tuple | dict) and value:
        return any(map(_is_data, value.values() if isinstance(value, dict) else value))
    return not (_is_code_or_problem(value) or any(_parts_in(value, "")))
