"""Turning posts and drafts into numbers."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple
from zlib import crc32

import numpy as np

from commintent_spark.drafts.constants import Constants
from commintent_spark.drafts.events import NONE, Digest, Event, Events, Ragged
from commintent_spark.drafts.ledgers.questions import LEADING_WORDS
from commintent_spark.drafts.people import People
from commintent_spark.kernels.arrays import Floats, Ints
from commintent_spark.text import markup
from commintent_spark.text.keys import group_key, key_of
from commintent_spark.text.terms import Tokenizer, hashed
from commintent_spark.text.topics import Topics

# More than any chat allows. It bounds how long one draft can hold a live model.
_MOST_CHARACTERS = 50_000
_CHARACTERS_OF_WORDING = 2_000
_NUMBERS = ("micros", "keys", "lots", "authors", "topics", "groups", "threads")
_WORDS = re.compile(r"\w+")
_QUESTION = re.compile(r"[?？؟](?!\w+=)")


class Draft(NamedTuple):
    """All that a feature may know of a draft. Whom it answers is not here, and whom it names is only left out."""

    micros: int
    author: int
    group: int
    thread: int
    mix: Floats
    words: Ints
    asks: bool
    hinted: list[list[int]]
    """For each term that is part of someone's name, the people who bear it."""
    named: list[int]
    """Those whom it already @names, and those whom its author's name could mean."""
    names_someone: bool
    wording: Ints
    """How it is put: hashes of all its words, stop words too, and of its first and last as such."""


class Encoder:
    """Use one for each thread."""

    def __init__(
        self,
        topics: Topics,
        people: People,
        constants: Constants,
        reads_text: bool = True,
        tokenizer: Tokenizer | None = None,
    ) -> None:
        self._topics, self._people = topics, people
        self._tokenizer = constants.tokenizer() if tokenizer is None else tokenizer
        self._hashed = partial(hashed, most=constants.words_of_a_post, buckets=constants.word_hashes)
        self._reads_text, self._changes_seen = reads_text, 0
        self._bearers: dict[str, set[int]] = {}

    def events(self, events: Sequence[Event]) -> Events:
        """Their authors must be known. Anyone else who is not is left out."""
        numbers = self._people.numbers
        named, digests = list(map(Event.ties, events)), self._digests(events)
        ties = [[(numbers[person], kind) for person, kind in own if person in numbers] for own in named]
        # Many posts share a group or a thread.
        place = partial(_place, of_group=cache(group_key), of_thread=cache(key_of))
        rows = [
            (event.micros, digest.key, _lot(event, own), numbers[event.author], digest.topic, *place(event))
            for event, digest, own in zip(events, digests, named, strict=True)
        ]
        columns = np.array(rows, np.int64).reshape(-1, len(_NUMBERS)).T.copy()
        targets = Ragged.of([[person for person, _ in own] for own in ties])
        return Events(
            **dict(zip(_NUMBERS, columns, strict=True)),
            is_post=np.array([event.dst is None for event in events], bool),
            asks=np.array([digest.asks for digest in digests], bool),
            weights=np.array([1 if event.weight is None else event.weight for event in events], float),
            targets=targets,
            kinds=targets._replace(values=np.array([kind for own in ties for _, kind in own], np.int32)),
            words=Ragged.of([digest.words for digest in digests]),
        )

    def digested(self, event: Event) -> Event:
        """With its text already read."""
        return event._replace(digest=self._digests([event])[0])

    def without_text(self, event: Event) -> Event:
        """The same to a history, if it has its ``place``. Its words' hashes are sorted, to lose their order."""
        [digest] = self._digests([event])
        words = [*sorted(digest.words[:LEADING_WORDS]), *sorted(digest.words[LEADING_WORDS:])]
        post_id, digest = event.post_id and str(digest.key), digest._replace(words=words)
        return event._replace(
            post_id=post_id, text=None, hashtags=None, thread_id=None, reply_to_post=None, digest=digest
        )

    def drafts(self, drafts: Sequence[Event]) -> list[Draft]:
        texts, terms = self.words(drafts)
        return list(map(self._draft, drafts, self._topics.mixes(texts, terms), texts, terms))

    def words(self, events: Sequence[Event]) -> tuple[list[str], list[list[str]]]:
        """Each one's text without the people that it names, and its terms and #tags."""
        texts, terms = [], []
        for event in events:
            text = _text(event)
            tags = markup.hashtags(text) if event.hashtags is None else event.hashtags
            # The tokenizer drops only an @name's first word. The rest would give away who is meant.
            text = markup.without_names(text, self._people.is_a_name)
            texts.append(text)
            terms.append(self._tokenizer.terms(text) + [f"#{tag.lower()}" for tag in tags])
        return texts, terms

    def _draft(self, draft: Event, mix: Floats, text: str, terms: list[str]) -> Draft:
        authors, named = self._people.look_up(draft.author), self._people.named_in(_text(draft), self._people.look_up)
        return Draft(
            draft.micros,
            authors[0] if len(authors) == 1 else NONE,
            *_place(draft),
            mix,
            np.array(self._hashed(terms), np.int64),
            _asks(draft),
            self._hinted(terms),
            [*authors, *named],
            bool(set(named) - set(authors)),
            np.array(self._hashed(_wording(text)), np.int64),
        )

    def _digests(self, events: Sequence[Event]) -> list[Digest]:
        if len(known := [event.digest for event in events if event.digest]) == len(events):
            return known
        texts, terms = self.words(events) if self._reads_text else ([""] * len(events), [[] for _ in events])
        mixes = self._topics.mixes(texts, terms).tolist()
        topics = [own.index(most) if (most := max(own, default=0)) > 0 else NONE for own in mixes]
        return [
            event.digest or Digest(event.key, _asks(event), topic, self._hashed(own))
            for event, topic, own in zip(events, topics, terms, strict=True)
        ]

    def _hinted(self, terms: list[str]) -> list[list[int]]:
        people = self._people
        for number in people.changed[self._changes_seen :] if terms else ():
            for term in self._tokenizer.terms(" ".join(people.spellings([number])).replace("@", " ")):
                self._bearers.setdefault(term, set()).add(number)
            self._changes_seen += 1
        return [list(self._bearers[term]) for term in dict.fromkeys(terms) if term in self._bearers]


def _text(event: Event) -> str:
    return (event.text or "")[:_MOST_CHARACTERS]


def _wording(text: str) -> list[str]:
    """Without punctuation or spacing, which would show where an @name stood."""
    words = _WORDS.findall(markup.without_mentions(text)[:_CHARACTERS_OF_WORDING].lower())
    return [f"{min(len(words), 3)} words", *(f"{end} {words[end]}" for end in (0, -1) if words), *words]


def _lot(event: Event, ties: list[tuple[str, int]]) -> int:
    people = " ".join([event.author, *[person for person, _ in ties]])
    return (crc32(people.encode()) << 30) ^ event.micros


def _asks(event: Event) -> bool:
    return bool(event.text) and _QUESTION.search(event.text or "") is not None


def _place(
    event: Event, of_group: Callable[[str], int] = group_key, of_thread: Callable[[str], int] = key_of
) -> tuple[int, int]:
    """The keys of its group and thread. Posts without a group make one of their own."""
    return event.place or (of_group(event.group or ""), of_thread(event.thread_id) if event.thread_id else NONE)
