"""Earlier questions, who answered them, and how much each has in common with a new one."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from commintent_spark.drafts.events import MICROS_PER_SECOND, SECONDS_PER_DAY
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.answers import Answers
from commintent_spark.drafts.ledgers.questions import LEADING_WORDS
from commintent_spark.drafts.ledgers.traces import FIRST
from commintent_spark.kernels.arrays import Arrays, Floats, Ints, as_longs
from commintent_spark.kernels.compiled import compiled

KINDS: dict[str, tuple[float, tuple[float, ...]]] = {
    "any": (1e-9, (0.5, 3, 14, 60, 365)),
    "here": (0.3, (3, 14, 60, 365)),
    "like1": (1e-1, (365,)),
    "like2": (1e-2, (14, 60)),
    "like3": (1e-3, (60, 365)),
    "like5": (1e-4, (60, 365)),
    "like_here": (1e-2, (60,)),
    "authors": (0.3, (3, 60, 365)),
    "joined": (0.3, (0.5, 14, 365)),
    "hour": (0.3, (14, 60)),
    "newcomers": (0.3, (60,)),
}
"""Ways to weigh the earlier questions, as in ``_likenesses``: the weight of a prior, and half-lives in days."""
_COLUMNS = {each: place for place, each in enumerate((kind, days) for kind, (_, own) in KINDS.items() for days in own)}
_PRIORS = np.array([KINDS[kind][0] for kind, _ in _COLUMNS])
_KIND_OF = np.array([list(KINDS).index(kind) for kind, _ in _COLUMNS], np.uint32)
_OF_ANY = np.array([_COLUMNS["any", days] for _, days in _COLUMNS], np.uint32)
_LEADING_WEIGHT = 2.5
# Added to a question's length, so that one of a word or two is not like everything that has them.
_EXTRA_WORDS = 10
# Smaller weights would be subnormal floats, which are slow.
_MOST_HALF_LIVES = 40
# Their weights fit in the fastest cache.
_QUESTIONS_AT_ONCE = 128


class Precedents:
    """Of one draft. Get it with :meth:`of`."""

    def __init__(self, features: Features) -> None:
        self._history, self._draft, self._people = features.history, features.draft, len(features.people)
        self.questions = features.history.questions.rows
        self.ages = ((features.now - self.questions["seconds"]) / SECONDS_PER_DAY).astype(np.float32)
        self.is_here = self.questions["group"] == features.draft.group
        self._answers_by: dict[bytes, list[Answers]] = {}
        self.is_authors = self.questions["person"] == features.draft.author

    @classmethod
    def of(cls, features: Features) -> "Precedents":
        if "precedents" not in features.memo:
            features.memo["precedents"] = cls(features.without_gap())
        return features.memo["precedents"]

    @cached_property
    def answers(self) -> Answers:
        return self._history.answers()

    def answers_by(self, people: Ints) -> list[Answers]:
        """Each one's own."""
        if (key := people.tobytes()) not in self._answers_by:
            entries, starts = _by_person(self.answers.people, as_longs(people), self._people)
            columns = [column.take(entries) for column in self.answers]
            self._answers_by[key] = [Answers._make(own[slice(*span)] for own in columns) for span in pairwise(starts)]
        return self._answers_by[key]

    def quick_shares(self, people: Ints, seconds: float) -> Floats:
        """How much of each one's answers came within so long."""
        quick, every = _quick_counts(*self.answers, self.questions["seconds"], seconds, self._people)
        return quick[people] / (every[people] + 1)

    @cached_property
    def similarity(self) -> tuple[Floats, Ints]:
        """Of each question to the draft: about the cosine of their tf-idf vectors, and how many words they share."""
        words = self._draft.words
        question, word, is_leading, uses = _shared_words(self.questions["words"], self.questions["size"], words)
        count = len(self.ages)
        # In units of a typical word's, which stands in for the rarity of the question's other words.
        rarity = np.log((count + 1) / (uses + 1)) / (0.6 * np.log(count + 2))
        own = rarity * np.where(np.arange(len(words)) < LEADING_WORDS, _LEADING_WEIGHT, 1)
        products, shared = _dot_products(
            question, word, is_leading, np.outer([1, _LEADING_WEIGHT], own * rarity), count
        )
        sizes = self.questions["size"]
        lengths = sizes + np.minimum(sizes, LEADING_WORDS) * (_LEADING_WEIGHT**2 - 1) + _EXTRA_WORDS
        cosines = products / np.sqrt(lengths * (np.sum(own**2) + 1e-9))
        return cosines.astype(np.float32), shared

    def answered(self, people: Ints) -> "Sums":
        slots, sums = self._answered
        return Sums(sums[slots[people]], self._weighed[1])

    def asked(self, people: Ints) -> "Sums":
        slots, sums = _sums(self._weighed[0], np.arange(len(self.ages)), self.questions["person"], self._people)
        return Sums(sums[slots[people]], self._weighed[1])

    @cached_property
    def answerers(self) -> Ints:
        return np.flatnonzero(self._answered[0])

    @cached_property
    def with_an_answer(self) -> "Sums":
        """As if one person had answered every question that anyone did."""
        questions = np.flatnonzero(np.bincount(self.answers.questions))
        return Sums(_sums(self._weighed[0], questions, np.zeros_like(questions), 1)[1][-1:], self._weighed[1])

    @cached_property
    def _answered(self) -> tuple[Ints, Floats]:
        return _sums(self._weighed[0], self.answers.questions, self.answers.people, self._people)

    @cached_property
    def _weighed(self) -> tuple[Floats, Floats]:
        """A row for each question and a column for each of ``_COLUMNS``, and those columns' totals."""
        half_lives, likenesses = np.array(KINDS["any"][1], np.float32)[:, None], self._likenesses()
        decays = np.exp(np.minimum(self.ages / half_lives, _MOST_HALF_LIVES) * np.float32(-np.log(2)))
        # A question that has been posted already is no precedent for itself.
        decays[:, self.questions["thread"] == self._draft.thread] = 0
        weights = _products(np.array([likenesses[kind] for kind in KINDS], np.float32), decays, _KIND_OF, _OF_ANY)
        return weights, _column_sums(weights)

    def _likenesses(self) -> Arrays:
        like, answers = self.similarity[0], self.answers
        squared = like * like
        is_joined = np.zeros(len(like), bool)
        is_joined[answers.questions[answers.people == self._draft.author]] = True
        first_seen = self._history.people["sent"][:, FIRST]
        week = 7 * SECONDS_PER_DAY
        is_new = self._draft.micros / MICROS_PER_SECOND - first_seen[self._draft.author] < week
        return {
            "any": np.ones_like(like),
            "here": self.is_here,
            "like1": like,
            "like2": squared,
            "like3": squared * like,
            "like5": squared * squared * like,
            "like_here": squared * self.is_here,
            "authors": self.is_authors,
            "joined": is_joined | self.is_authors,
            "hour": np.exp(3 * np.cos(np.float32(2 * np.pi) * self.ages) - 3),
            "newcomers": (self.questions["seconds"] - first_seen[self.questions["person"]] < week) == is_new,
        }


class Sums:
    """For some people, the weight of the questions that each answered, or asked, by each of ``KINDS``."""

    def __init__(self, sums: Floats, totals: Floats) -> None:
        self._sums, self._totals = sums, totals

    def count(self, kind: str, days: float) -> Floats:
        return self._sums[:, _COLUMNS[kind, days]]

    def total(self, kind: str, days: float) -> float:
        """The weight of all the questions."""
        return self._totals[_COLUMNS[kind, days]]

    def share(self, kind: str, days: float) -> Floats:
        """Where there are few such questions, it tends to their share of all."""
        return self._shares[:, _COLUMNS[kind, days]]

    @cached_property
    def _shares(self) -> Floats:
        overall = self._sums[:, _OF_ANY] / (self._totals + _PRIORS)[_OF_ANY]
        return (self._sums + _PRIORS * overall) / (self._totals + _PRIORS)


@compiled
def _products(likenesses: Floats, decays: Floats, kinds: Ints, half_lives: Ints) -> Floats:
    """For each question and column, a kind of likeness times a decay."""
    weights = np.empty((decays.shape[1], len(kinds)), np.float32)
    for first in range(0, len(weights), _QUESTIONS_AT_ONCE):
        block = weights[first : first + _QUESTIONS_AT_ONCE]
        for column in range(len(kinds)):
            like, decay = likenesses[kinds[column], first:], decays[half_lives[column], first:]
            for question in range(len(block)):
                block[question, column] = like[question] * decay[question]
    return weights


@compiled
def _column_sums(weights: Floats) -> Floats:
    totals = np.zeros(weights.shape[1])
    for question in range(len(weights)):
        own = weights[question]
        for column in range(len(own)):
            totals[column] += own[column]
    return totals


@compiled
def _shared_words(words: Ints, sizes: Ints, wanted: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """For each use of a wanted word: the question, its place in ``wanted`` and whether it leads. Then their counts."""
    places = np.zeros(np.iinfo(words.dtype).max + 1, np.uint8)
    for place in range(len(wanted)):
        places[wanted[place]] = place + 1
    room, found = sizes.sum() + 1, np.uint64(0)
    questions, which, is_leading = np.empty(room, np.uint32), np.empty(room, np.uint8), np.empty(room, np.uint8)
    for question in range(len(words)):
        own = words[question]
        # Every word is written down and only the wanted are kept, since a branch on that is hard to predict.
        for column in range(np.uint64(sizes[question])):
            place = places[own[column]]
            questions[found], which[found], is_leading[found] = question, place - 1, column < LEADING_WORDS
            found += np.uint64(place > 0)
    uses = np.zeros(len(wanted), np.int64)
    for place in which[:found]:
        uses[place] += 1
    return questions[:found], which[:found], is_leading[:found], uses


@compiled
def _dot_products(questions: Ints, words: Ints, is_leading: Ints, weights: Floats, size: int) -> tuple[Floats, Ints]:
    """For each question, the sum of its shared words' ``weights[is_leading, word]``, and their number."""
    sums, counts = np.zeros(size), np.zeros(size, np.int32)
    for use in range(len(questions)):
        sums[questions[use]] += weights[is_leading[use], words[use]]
        counts[questions[use]] += 1
    return sums, counts


@compiled
def _sums(weights: Floats, questions: Ints, people: Ints, size: int) -> tuple[Ints, Floats]:
    """Each person's row, and in it the sum of their questions' weights. Everyone else shares row 0, of zeros."""
    slots, used = np.zeros(size, np.int32), 1
    for person in people:
        if not slots[person]:
            slots[person], used = used, used + 1
    sums = np.zeros((used, weights.shape[1]), np.float32)
    for entry in range(len(people)):
        own, added = sums[slots[people[entry]]], weights[questions[entry]]
        for column in range(len(added)):
            own[column] += added[column]
    return slots, sums


@compiled
def _by_person(people: Ints, wanted: Ints, size: int) -> tuple[Ints, Ints]:
    """The entries of each of ``wanted`` in turn, and where each one's begin."""
    slots, ends = np.zeros(size, np.int32), np.zeros(len(wanted) + 2, np.int64)
    for place in range(len(wanted)):
        slots[wanted[place]] = place + 1
    for person in people:
        ends[slots[person] + 1] += 1
    # Everyone else's come first, and are cut off.
    ends, entries = np.cumsum(ends), np.empty(len(people), np.int64)
    for entry in range(len(people)):
        slot = slots[people[entry]]
        entries[ends[slot]] = entry
        ends[slot] += 1
    return entries[ends[0] :], ends[:-1] - ends[0]


@compiled
def _quick_counts(
    questions: Ints, people: Ints, seconds: Floats, asked: Floats, within: float, size: int
) -> tuple[Ints, Ints]:
    quick, every = np.zeros(size, np.int32), np.zeros(size, np.int32)
    for entry in range(len(people)):
        quick[people[entry]] += seconds[entry] - asked[questions[entry]] < within
        every[people[entry]] += 1
    return quick, every
