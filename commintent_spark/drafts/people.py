"""Everyone whom a model knows, by number, id and name."""

from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from typing import Any

import numpy as np

from commintent_spark.data.directory import Directory
from commintent_spark.drafts.ledgers.tables import Columns
from commintent_spark.errors import UserError
from commintent_spark.kernels.arrays import Arrays, Ints
from commintent_spark.text.keys import name_key
from commintent_spark.text.markup import typed_names

FACTS = {
    # Named by a row without a time, as in `users`, and so known before every draft.
    "listed": False,
    "barred": False,
    "departed": False,
    "followers": np.nan,
}


class People(Directory):
    """Numbers are given out as people arrive, so they say nothing about the order of ids."""

    def __init__(
        self,
        ids: list[str],
        names: list[str | None],
        name_keys: list[list[str] | None],
        real_names: list[str | None],
        facts: Arrays,
    ) -> None:
        super().__init__(ids, names, name_keys)
        self.real_names = real_names
        """Only to show. They are looked up by ``name_keys``."""
        self.facts = Columns(FACTS)
        self.facts.put(np.arange(len(ids)), facts)
        self.by_id: Ints = np.array(sorted(range(len(ids)), key=ids.__getitem__), np.int64)
        self.changed = list(range(len(ids)))
        """Everyone who has joined or been renamed, in turn, so that others can keep up."""

    def add(self, user: str) -> int:
        if user not in self.numbers:
            number = self.numbers[user] = len(self)
            self.by_id = np.insert(self.by_id, bisect(self.by_id, user, key=self.ids.__getitem__), number)
            self.ids.append(user)
            self.names.append(None)
            self.name_keys.append(None)
            self.real_names.append(None)
            self.facts.reserve(len(self))
            self._index(number)
        return self.numbers[user]

    def rename(self, number: int, name: str | None, other_names: Iterable[str]) -> None:
        """A former name becomes one of their other names."""
        former, keys = self.names[number], set(self.name_keys[number] or ())
        name = name or former
        more = set(map(name_key, [*other_names, *([former] if former and former != name else [])])) - keys
        if name != former or more:
            for form in self._forms(number):
                self._loosely[form].discard(number)
            self.names[number], self.name_keys[number] = name, sorted(keys | more) or None
            self._index(number)

    def only(self, kept: Ints) -> "People":
        """These people, numbered afresh in this order."""
        columns: list[Any] = [[column[number] for number in kept] for column in self.columns]
        return People(*columns, self.facts.take(kept))  # type: ignore[call-arg]

    @property
    def columns(self) -> tuple[list[Any], ...]:
        """The lists that it was made from."""
        return self.ids, self.names, self.name_keys, self.real_names

    def without_hindsight(self) -> "People":
        """As they stand to a past post: it is not known when a member joined, or left."""
        earlier = copy(self)
        earlier.facts = Columns(FACTS)
        earlier.facts.put(np.arange(len(self)), self.facts.take(np.arange(len(self))))
        earlier.facts["listed"][:] = earlier.facts["departed"][:] = False
        return earlier

    def one_called(self, name: str) -> int | None:
        """None if nobody is. A name that several people have is refused."""
        found = self.look_up(name)
        if len(found) > 1:
            raise UserError(f"{name!r} could be any of {', '.join(self.ids[each] for each in found[:10])}. Use the id.")
        return found[0] if found else None

    def named_in(self, text: str, find: Callable[[str], Sequence[int]]) -> list[int]:
        """Whom the text's @names mean, each by its longest reading that means anyone, if that is one person."""
        meanings = (next(filter(None, map(find, readings)), ()) for readings in typed_names(text))
        return sorted({found[0] for found in meanings if len(found) == 1})

    def _index(self, number: int) -> None:
        for form in self._forms(number):
            self._loosely[form].add(number)
        for key in self.name_keys[number] or ():
            self._by_key[key].add(number)
        self.changed.append(number)
