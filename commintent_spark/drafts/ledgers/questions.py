"""The latest posts that opened a thread."""

import numpy as np

from commintent_spark.kernels.arrays import Arrays, Ints, with_room

LEADING_WORDS = 8
"""A question's first words are its title, or say what it is about. Which these are is all that is kept of its order."""
_SPARE_ROWS = 1_000


class Questions:
    """``rows`` has ``thread, seconds, person, group, size, words``, in the order of time, however they arrived."""

    def __init__(self, most: int, words_of_a_post: int, word_hashes: int) -> None:
        self._most, self.dropped, self._end = most, 0, 0
        self._room: Arrays = {}
        self.rows: Arrays = {name: np.zeros(0, np.int64) for name in ("thread", "person", "group", "size")}
        self.rows["seconds"] = np.zeros(0)
        self.rows["words"] = np.zeros((0, words_of_a_post), np.min_scalar_type(word_hashes - 1))

    def __len__(self) -> int:
        return len(self.rows["thread"])

    def add(self, posts: Arrays, starts: Ints, words: Ints) -> None:
        """Of several posts in one thread, the earliest stays.

        Args:
            posts: Every column but ``words``.
            starts: Where each one's begin among ``words``.
        """
        blank = self.rows["words"]
        is_word = np.arange(blank.shape[1]) < posts["size"][:, None]
        own = np.full(is_word.shape, np.iinfo(blank.dtype).max, blank.dtype)
        own[is_word] = words[(starts[:, None] + np.arange(blank.shape[1]))[is_word]]
        for part in np.split(own, [LEADING_WORDS], axis=1):
            part.sort()
        new = _earliest_of_each(posts | {"words": own})
        are_later = new["seconds"][0] > self.rows["seconds"][-1:].max(initial=-np.inf)
        are_all_new = are_later and not np.isin(self.rows["thread"], new["thread"]).any()
        if are_all_new:
            rows = self._appended(new)
        else:
            rows = _earliest_of_each({name: np.concatenate([own, new[name]]) for name, own in self.rows.items()})
            self._room = {}
        self.rows = _taken(rows, slice(-self._most, None))
        self.dropped += len(rows["thread"]) - len(self)

    def _appended(self, new: Arrays) -> Arrays:
        """``rows`` are a view of ``_room`` up to ``_end``, so that one more question does not copy them all."""
        count, added = len(self), len(new["thread"])
        if not self._room or self._end + added > len(self._room["thread"]):
            self._room = {name: with_room(own, count + added + _SPARE_ROWS, 0) for name, own in self.rows.items()}
            self._end = count
        self._end += added
        for name, column in self._room.items():
            column[self._end - added : self._end] = new[name]
        return _taken(self._room, slice(self._end - added - count, self._end))

    def remove(self, thread: int, person: int, seconds: float) -> None:
        rows, self._room = self.rows, {}
        self.rows = _taken(rows, (rows["thread"] != thread) | (rows["person"] != person) | (rows["seconds"] != seconds))

    def dump(self) -> Arrays:
        return dict(self.rows)

    def restore(self, table: Arrays) -> None:
        self._room = {}
        self.rows = {name: table[name].astype(blank.dtype) for name, blank in self.rows.items()}


def _earliest_of_each(rows: Arrays) -> Arrays:
    order = np.lexsort((rows["thread"], rows["seconds"]))
    return _taken(rows, order[np.sort(np.unique(rows["thread"][order], return_index=True)[1])])


def _taken(rows: Arrays, which: np.ndarray | slice) -> Arrays:
    return {name: column[which] for name, column in rows.items()}
