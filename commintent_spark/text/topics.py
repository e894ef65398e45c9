"""Topics learned from a sample of posts."""

import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, repeat
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array

from commintent_spark.kernels.arrays import Arrays, Floats, Ints, as_singles, inverse, unit_rows
from commintent_spark.kernels.compiled import compiled
from commintent_spark.text.terms import inverse_frequency, shared_tokenizer

MOST_TERMS = 20_000
FEWEST_AUTHORS = 2
"""A term that only one person uses may be a secret, or enough to tell what they wrote."""
_TOP_WORDS = 10
_LONGEST_TERM = 30


class Topics(Protocol):
    @property
    def count(self) -> int: ...

    @property
    def is_slow(self) -> bool:
        """Whether a post takes milliseconds."""

    def mixes(self, texts: Sequence[str], terms: Sequence[Sequence[str]]) -> Floats:
        """For each post, shares that sum to 1, or zeros if it has no topic."""

    def describe(self) -> list[dict[str, Any]]:
        """Each topic's ``name`` and ``words``."""

    def without(self, terms: Collection[str]) -> "Topics":
        """With no trace of these terms."""

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        """The arguments that make it again: JSON values, and arrays."""


@dataclass(frozen=True)
class LearnedTopics:
    """A post's mix is the sum of its terms' ``weights``."""

    terms: list[str]
    top_words: list[list[tuple[str, str]]]
    """For each topic, terms with their commonest spellings."""
    weights: Floats
    is_slow = False

    @classmethod
    def none(cls) -> "LearnedTopics":
        return cls([], [], np.zeros((0, 0), np.float32))

    @classmethod
    def learn(
        cls,
        authors: Sequence[str],
        texts: Sequence[str],
        terms: Sequence[Sequence[str]],
        count: int,
        seed: int,
        names: Collection[str],
    ) -> "LearnedTopics":
        """Factorise tf-idf (NMF). There are fewer than ``count`` topics only if there are fewer posts or terms.

        Args:
            names: Terms of people's names, which are never listed among the top words.
        """
        from sklearn.decomposition import NMF
        from sklearn.exceptions import ConvergenceWarning

        uses = Counter(
            term for _, term in {(author, term) for author, own in zip(authors, terms, strict=True) for term in own}
        )
        shared = [term for term, users in uses.items() if users >= FEWEST_AUTHORS and len(term) <= _LONGEST_TERM]
        vocabulary = sorted(sorted(shared, key=lambda term: (-uses[term], term))[:MOST_TERMS])
        if not vocabulary:
            return cls.none()
        counts = _term_counts(terms, {term: column for column, term in enumerate(vocabulary)})
        idf = inverse_frequency(np.bincount(counts.indices, minlength=len(vocabulary)), len(terms))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            factoriser = NMF(min(count, *counts.shape), init="nndsvd", max_iter=40, tol=1e-3, random_state=seed % 2**32)
            factors = factoriser.fit(unit_rows(csr_array(counts * idf))).components_
        factors *= inverse(np.linalg.norm(factors, axis=1))[:, None]
        spellings = _commonest_spellings(texts)
        strongest = (
            [vocabulary[column] for column in np.argsort(-row, kind="stable")[: np.count_nonzero(row)]]
            for row in factors
        )
        top_words = [
            [
                (term, spellings.get(term, term))
                for term in [term for term in ranked if term.lstrip("#") not in names][:_TOP_WORDS]
            ]
            for ranked in strongest
        ]
        return cls(vocabulary, top_words, np.ascontiguousarray((factors * idf).T, np.float32))

    @property
    def count(self) -> int:
        return len(self.top_words)

    def mixes(self, texts: Sequence[str], terms: Sequence[Sequence[str]]) -> Floats:
        return _mixes(*_term_columns(terms, self._columns), as_singles(self.weights))

    def describe(self) -> list[dict[str, Any]]:
        words = ([word for _, word in topic] for topic in self.top_words)
        return [{"name": ", ".join(own[:3]), "words": own} for own in words]

    def without(self, terms: Collection[str]) -> "LearnedTopics":
        kept = [row for row, term in enumerate(self.terms) if term.lstrip("#") not in terms]
        top_words = [
            [(term, word) for term, word in topic if term.lstrip("#") not in terms] for topic in self.top_words
        ]
        return LearnedTopics([self.terms[row] for row in kept], top_words, self.weights[kept])

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        return {"terms": self.terms, "top_words": self.top_words}, {"weights": self.weights}

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}


def _term_columns(terms: Sequence[Sequence[str]], columns: dict[str, int]) -> tuple[Ints, Ints]:
    """Where each post's terms begin, and each one's column or -1."""
    starts = np.fromiter(accumulate(map(len, terms), initial=0), np.int64)
    return starts, np.fromiter(map(columns.get, chain.from_iterable(terms), repeat(-1)), np.int64)


def _term_counts(terms: Sequence[Sequence[str]], columns: dict[str, int]) -> csr_array:
    starts, found = _term_columns(terms, columns)
    rows = np.repeat(np.arange(len(terms)), np.diff(starts))
    cells = rows[found >= 0].astype(np.int32), found[found >= 0].astype(np.int32)
    return csr_array((np.ones(len(cells[0]), np.float32), cells), shape=(len(terms), len(columns)))


@compiled
def _mixes(starts: Ints, columns: Ints, weights: Floats) -> Floats:
    """SciPy takes longer to make one draft's matrix than this takes in all."""
    mixes = np.zeros((len(starts) - 1, weights.shape[1]))
    for post, mix in enumerate(mixes):
        for column in columns[starts[post] : starts[post + 1]]:
            for topic in range(len(mix) if column >= 0 else 0):
                mix[topic] += weights[column, topic]
        total = mix.sum()
        for topic in range(len(mix) if total else 0):
            mix[topic] /= total
    return mixes


def _commonest_spellings(texts: Sequence[str]) -> dict[str, str]:
    """Stems such as "librari" are no words to show."""
    tokenizer = shared_tokenizer()
    words = Counter(filter(str.isalpha, chain.from_iterable(text.lower().split() for text in texts)))
    return {tokenizer[word][0]: word for word, _ in reversed(words.most_common()) if len(tokenizer[word]) == 1}
