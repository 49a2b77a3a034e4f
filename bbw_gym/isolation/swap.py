"""Swapping the variables of a user's code for other values, quickly enough for every round."""

from collections.abc import Iterable
from itertools import chain, compress
from operator import call, is_not
from types import ModuleType
from typing import Any

from bbw_gym.isolation.variables import Scope, Unset, glance

Key = tuple[str, str]  # a scope's label and a variable's name


class Swap:
    """Between ``enter`` and ``leave`` the variables hold ``values``, which takes up any changes.

    The other variables are only read, in loops that run in C, so code without state costs little.
    """

    def __init__(self, scopes: dict[str, Scope], values: dict[Key, Any], kept: Iterable[Any]):
        self.scopes, self.values = scopes, values
        self.shared = {id(thing) for thing in kept}
        self.glances: dict[Key, list[Any]] = {}
        self.open = [scope.live() for scope in scopes.values() if scope.names is None]
        self._list_variables()
        for key in values.keys() - self.places.keys():
            del values[key]

    def _list_variables(self) -> None:
        self.names = list(chain(*self.open))  # of the scopes that can gain variables
        present = [(label, name) for label, scope in self.scopes.items() for name in scope.read()]
        own = [key for key in self.values if key[0] in self.scopes]
        self.places = {key: place for place, key in enumerate(dict.fromkeys(present + own))}
        self.readers = [self.scopes[label].reader(name) for label, name in self.places]

    def enter(self) -> None:
        if list(chain(*self.open)) != self.names:
            self._list_variables()
        self.outside = outside = list(map(call, self.readers))
        if not self.values:
            return
        for key, value in list(self.values.items()):
            now = glance(outside[self.places[key]], self.shared)
            if now == self.glances.setdefault(key, now):
                self.scopes[key[0]].set(key[1], value)
            else:
                del self.values[key]

    def leave(self) -> None:
        self.values.clear()
        for key in compress(self.places, map(is_not, map(call, self.readers), self.outside)):
            place = self.places[key]
            self._take(key, self.readers[place](), self.outside[place])
        if list(chain(*self.open)) != self.names:
            known = self.places
            self._list_variables()
            for key, place in self.places.items():
                if key not in known:
                    self._take(key, self.readers[place](), Unset)

    def _take(self, key: Key, inside: Any, outside: Any) -> None:
        if not isinstance(inside, ModuleType):  # an import is not undone
            self.values[key] = inside
            self.scopes[key[0]].set(key[1], outside)
