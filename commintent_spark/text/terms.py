"""The terms of a text, and their weights."""

import unicodedata
from importlib.resources import files
from zlib import crc32

import numpy as np
import regex
import Stemmer

from commintent_spark.kernels.arrays import Floats, Ints
from commintent_spark.text.markup import UNSPACED, without_markup

_STOP_WORDS = frozenset((files(__package__) / "data/stop_words.txt").read_text(encoding="utf-8").split())
_SPACED = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]][[\p{{L}}\p{{M}}\p{{N}}_]--[{UNSPACED}]]*"
_WORDS = regex.compile(rf"([{UNSPACED}]+)|({_SPACED})", regex.V1)
_MOST_REMEMBERED = 1_000_000


class Tokenizer(dict[str, tuple[str, ...]]):
    """Turns texts into terms, remembering each stretch between spaces. Use one for each thread.

    URLs, @names, #tags and English stop words are removed, and the rest is stemmed. Scripts without
    spaces give overlapping pairs of characters.

    >>> Tokenizer().terms("The pumps @ada fixed 数据库")
    ['pump', 'fix', '数据', '据库']
    """

    def __init__(self) -> None:
        self._stem = Stemmer.Stemmer("english").stemWord

    def terms(self, text: str) -> list[str]:
        plain = without_markup(unicodedata.normalize("NFC", text).lower())
        return [term for stretch in plain.split() for term in self[stretch]]

    def __missing__(self, stretch: str) -> tuple[str, ...]:
        terms: list[str] = []
        for unspaced, word in _WORDS.findall(stretch):
            if unspaced:
                terms += (unspaced[start : start + 2] for start in range(max(len(unspaced) - 1, 1)))
            elif word not in _STOP_WORDS:
                terms.append(self._stem(word))
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        self[stretch] = found = tuple(terms)
        return found


def hashed(terms: list[str], most: int, buckets: int) -> list[int]:
    """The first ``most`` distinct terms as numbers under ``buckets``, the same in every process."""
    return [crc32(term.encode()) % buckets for term in list(dict.fromkeys(terms))[:most]]


def inverse_frequency(posts_with_term: Ints, posts: int) -> Floats:
    """ln((1 + posts) / (1 + posts with the term)) + 1."""
    return np.log((1 + posts) / (1 + posts_with_term)) + 1
