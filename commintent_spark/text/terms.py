"""The terms of a text, and their weights."""

from collections.abc import Collection
from functools import cache
from importlib.resources import files
from itertools import chain, islice
from zlib import crc32

import numpy as np
import regex
import Stemmer

from commintent_spark.kernels.arrays import Floats, Ints
from commintent_spark.text.markup import UNSPACED, composed, without_markup

STOP_WORDS = tuple((files(__package__) / "data/stop_words.txt").read_text(encoding="utf-8").split())
STEMMER = "english"
_SPACED = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]][[\p{{L}}\p{{M}}\p{{N}}_]--[{UNSPACED}]]*"
_WORDS = regex.compile(rf"([{UNSPACED}]+)|({_SPACED})", regex.V1)
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 200_000, 40
_CHARACTERS_REMEMBERED, _ROOM_OF_AN_ENTRY = 10_000_000, 200


class Tokenizer(dict[str, tuple[str, ...]]):
    """Turns texts into terms, remembering each stretch between spaces.

    URLs, @names, #tags and English stop words are removed, and the rest is stemmed. Scripts without
    spaces give overlapping pairs of characters.

    >>> Tokenizer().terms("The pumps @ada fixed 数据库")
    ['pump', 'fix', '数据', '据库']
    """

    def __init__(self, stop_words: Collection[str] = STOP_WORDS, stemmer: str = STEMMER) -> None:
        self._stop_words, self._stem = frozenset(stop_words), Stemmer.Stemmer(stemmer, maxCacheSize=0).stemWord

    def terms(self, text: str) -> list[str]:
        plain = without_markup(composed(text).lower())
        return list(chain.from_iterable(map(self.__getitem__, plain.split())))

    def __missing__(self, stretch: str) -> tuple[str, ...]:
        terms: list[str] = []
        for unspaced, word in _WORDS.findall(stretch, concurrent=False):
            if unspaced:
                terms += (unspaced[start : start + 2] for start in range(max(len(unspaced) - 1, 1)))
            elif word not in self._stop_words:
                terms.append(self._stem(word))
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        found = tuple(terms)
        if len(stretch) <= _LONGEST_REMEMBERED:
            self[stretch] = found
        return found


class _TextTokenizer(Tokenizer):
    """It also remembers its first texts whole, since ``run`` goes over a small archive six times."""

    def __init__(self, stop_words: Collection[str], stemmer: str) -> None:
        super().__init__(stop_words, stemmer)
        self._texts: dict[str, tuple[str, ...]] = {}
        self._room = _CHARACTERS_REMEMBERED

    def terms(self, text: str) -> list[str]:
        if (known := self._texts.get(text)) is not None:
            return list(known)
        terms = super().terms(text)
        if self._room > 0:
            self._texts[text], self._room = tuple(terms), self._room - max(len(text), _ROOM_OF_AN_ENTRY)
        return terms


@cache
def shared_tokenizer(stop_words: tuple[str, ...] = STOP_WORDS, stemmer: str = STEMMER) -> Tokenizer:
    """One for all the tasks of a process. Stemming holds the GIL, so threads may share it."""
    return _TextTokenizer(stop_words, stemmer)


def hashed(terms: list[str], most: int, buckets: int) -> list[int]:
    """The first ``most`` distinct terms as numbers under ``buckets``, the same in every process."""
    return [code % buckets for code in map(crc32, map(str.encode, islice(dict.fromkeys(terms), most)))]


def inverse_frequency(posts_with_term: Ints, posts: int) -> Floats:
    """ln((1 + posts) / (1 + posts with the term)) + 1."""
    return np.log((1 + posts) / (1 + posts_with_term)) + 1
