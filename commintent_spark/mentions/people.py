"""Everyone whom a model knows, by number, id and name."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from commintent_spark.errors import UserError
from commintent_spark.kernels.arrays import Arrays, Ints
from commintent_spark.kernels.ledger import Columns
from commintent_spark.text.markup import spellings_of, typed_names

_FACTS = {
    # Named by `users` or `follows`, which have no dates, and so known before every draft.
    "listed": False,
    "barred": False,
    "followers": np.nan,
}


class People:
    """Numbers are given out as people arrive, so they say nothing about the order of ids."""

    def __init__(self, ids: list[str], names: list[str | None], facts: Arrays) -> None:
        self.ids, self.names, self.facts = ids, names, Columns(_FACTS)
        self.facts.put(np.arange(len(ids)), facts)
        self.numbers = {user: number for number, user in enumerate(ids)}
        self.by_id: Ints = np.array(sorted(range(len(ids)), key=ids.__getitem__), np.int64)
        self.has_spaced_names = any(" " in spelling for spelling in self.spellings(range(len(ids))))
        self.changed = list(range(len(ids)))
        """Everyone who has joined or been renamed, in turn, so that others can keep up."""

    def __len__(self) -> int:
        return len(self.ids)

    def add(self, user: str) -> int:
        if user not in self.numbers:
            self.by_id = np.insert(self.by_id, bisect(self.by_id, user, key=self.ids.__getitem__), len(self))
            self._loosely.setdefault(user.lower(), set()).add(len(self))
            self.numbers[user] = len(self)
            self.ids.append(user)
            self.names.append(None)
            self.facts.reserve(len(self))
            self.has_spaced_names |= " " in user
            self.changed.append(len(self) - 1)
        return self.numbers[user]

    def rename(self, number: int, name: str) -> None:
        if (former := self.names[number]) and former.lower() != self.ids[number].lower():
            self._loosely[former.lower()].discard(number)
        self._loosely.setdefault(name.lower(), set()).add(number)
        self.names[number] = name
        self.has_spaced_names |= " " in name
        self.changed.append(number)

    def only(self, kept: Ints) -> "People":
        """These people, numbered afresh in this order."""
        return People(
            [self.ids[number] for number in kept], [self.names[number] for number in kept], self.facts.take(kept)
        )

    def matches(self, spelling: str) -> list[int]:
        """The one with this id, or else those whose id or name it is, ignoring case."""
        return [self.numbers[spelling]] if spelling in self.numbers else sorted(self._loosely.get(spelling.lower(), ()))

    def look_up(self, name: str) -> list[int]:
        """Everyone whom a name that a user gives could mean."""
        return next(filter(None, map(self.matches, spellings_of(name))), [])

    def one_called(self, name: str) -> int | None:
        """None if nobody is. A name that several people have is refused."""
        found = self.look_up(name)
        if len(found) > 1:
            raise UserError(f"{name!r} could be any of {', '.join(self.ids[each] for each in found[:10])}. Use the id.")
        return found[0] if found else None

    def named_in(self, text: str) -> dict[str, int]:
        """Each @name in the text that means one person, by its longest reading that means anyone."""
        readings = (next(filter(self.matches, each), None) for each in typed_names(text))
        return {spelling: found[0] for spelling in readings if spelling and len(found := self.matches(spelling)) == 1}

    def spellings(self, numbers: Iterable[int]) -> Sequence[str]:
        """Their ids and names."""
        return [spelling for number in numbers for spelling in (self.ids[number], self.names[number]) if spelling]

    @cached_property
    def _loosely(self) -> dict[str, set[int]]:
        found: dict[str, set[int]] = {}
        for number in range(len(self)):
            for spelling in self.spellings([number]):
                found.setdefault(spelling.lower(), set()).add(number)
        return found
