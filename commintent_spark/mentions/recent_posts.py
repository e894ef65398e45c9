"""The latest posts' keys, so that a live model can tell a repeat and find whom a reply answers."""

from collections import OrderedDict

import numpy as np

from commintent_spark.kernels.arrays import Arrays, Ints
from commintent_spark.mentions.events import UNDATED

MOST_REMEMBERED = 100_000


class RecentPosts:
    def __init__(self) -> None:
        self._posts: OrderedDict[int, tuple[int, int]] = OrderedDict()
        self._forgotten_until = UNDATED

    def has(self, key: int, micros: int) -> bool:
        """Whether it was counted. One that is too old to tell is taken to have been."""
        return key in self._posts or micros <= self._forgotten_until

    def author_of(self, key: int) -> int | None:
        return self._posts[key][0] if key in self._posts else None

    def add(self, key: int, author: int, micros: int) -> None:
        self._posts[key] = author, micros
        if len(self._posts) > MOST_REMEMBERED:
            _, (_, forgotten) = self._posts.popitem(last=False)
            self._forgotten_until = max(self._forgotten_until, forgotten)

    def dump(self, kept: Ints) -> Arrays:
        """The posts of these people, numbered afresh in this order."""
        renumbered = {old: new for new, old in enumerate(kept.tolist())}
        rows = [
            (key, renumbered[author], micros) for key, (author, micros) in self._posts.items() if author in renumbered
        ]
        return {"posts": np.array(rows, np.int64).reshape(-1, 3), "forgotten_until": np.array(self._forgotten_until)}

    def restore(self, table: Arrays) -> "RecentPosts":
        """From rows of key, author and time, oldest first."""
        keys, authors, micros = table["posts"][-MOST_REMEMBERED:].T.tolist()
        self._posts = OrderedDict(zip(keys, zip(authors, micros, strict=True), strict=True))
        self._forgotten_until = int(table["posts"][:-MOST_REMEMBERED, 2].max(initial=int(table["forgotten_until"])))
        return self
