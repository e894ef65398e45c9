"""Turning posts and drafts into numbers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from commintent_spark.kernels.arrays import Floats, Ints
from commintent_spark.kernels.word_users import WORDS
from commintent_spark.mentions.events import NONE, Event, Events, Ragged, key_of
from commintent_spark.mentions.people import People
from commintent_spark.text import markup
from commintent_spark.text.terms import Tokenizer, hashed
from commintent_spark.text.topics import Topics

_MOST_WORDS = 64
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


class Encoder:
    """Use one for each thread."""

    def __init__(self, topics: Topics, people: People, reads_text: bool = True) -> None:
        self._topics, self._people, self._tokenizer = topics, people, Tokenizer()
        self._reads_text, self._changes_seen = reads_text, 0
        self._bearers: dict[str, set[int]] = {}

    def events(self, events: Sequence[Event]) -> Events:
        """Their authors must be known. Anyone else who is not is left out."""
        numbers = self._people.numbers
        ties = [[(numbers[person], kind) for person, kind in event.ties() if person in numbers] for event in events]
        texts, terms = self._read(events)
        mixes = self._topics.mixes(texts, terms)
        return Events(
            micros=np.array([event.micros for event in events], np.int64),
            keys=np.array([event.key for event in events], np.int64),
            authors=np.array([numbers[event.author] for event in events], np.int64),
            is_post=np.array([event.dst is None for event in events], bool),
            asks=np.array(list(map(_asks, events)), bool),
            groups=np.array(list(map(_group, events)), np.int64),
            threads=np.array(list(map(_thread, events)), np.int64),
            # The added first column wins only where there is no topic, and then gives NONE.
            topics=np.column_stack([np.zeros(len(events)), mixes]).argmax(axis=1) - 1,
            weights=np.array([1 if event.weight is None else event.weight for event in events], float),
            targets=Ragged.of([[person for person, _ in own] for own in ties]),
            kinds=Ragged.of([[kind for _, kind in own] for own in ties]),
            words=Ragged.of(list(map(_words, terms))),
        )

    def drafts(self, drafts: Sequence[Event]) -> list[Draft]:
        texts, terms = self._read(drafts)
        return [
            Draft(
                draft.micros,
                self._people.numbers.get(draft.author, NONE),
                _group(draft),
                _thread(draft),
                mix,
                np.array(_words(own), np.int64),
                _asks(draft),
                self._hinted(own),
                list(self._people.named_in(draft.text or "").values()),
            )
            for draft, mix, own in zip(drafts, self._topics.mixes(texts, terms), terms, strict=True)
        ]

    def words(self, events: Sequence[Event]) -> tuple[list[str], list[list[str]]]:
        """Each one's text without the people that it names, and its terms and #tags."""
        texts, terms = [], []
        for event in events:
            text = event.text or ""
            tags = markup.hashtags(text) if event.hashtags is None else event.hashtags
            # The tokenizer drops an @name's first word, and only the list of people knows of further ones.
            if self._people.has_spaced_names and "@" in text:
                text = markup.plain_name(text) if (named := self._people.named_in(text)) else text
                for spelling in named:
                    text = text.replace(f"@{spelling}", " ")
            texts.append(text)
            terms.append(self._tokenizer.terms(text) + [f"#{tag.lower()}" for tag in tags])
        return texts, terms

    def _read(self, events: Sequence[Event]) -> tuple[list[str], list[list[str]]]:
        return self.words(events) if self._reads_text else ([""] * len(events), [[] for _ in events])

    def _hinted(self, terms: list[str]) -> list[list[int]]:
        people = self._people
        for number in people.changed[self._changes_seen :] if terms else ():
            for term in self._tokenizer.terms(" ".join(people.spellings([number])).replace("@", " ")):
                self._bearers.setdefault(term, set()).add(number)
            self._changes_seen += 1
        return [list(self._bearers[term]) for term in dict.fromkeys(terms) if term in self._bearers]


def _words(terms: list[str]) -> list[int]:
    return hashed(terms, _MOST_WORDS, WORDS)


def _asks(event: Event) -> bool:
    return bool(event.text) and _QUESTION.search(event.text or "") is not None


def _group(event: Event) -> int:
    """Posts without a group make one of their own."""
    return key_of((event.group or "").lstrip("#").lower())


def _thread(event: Event) -> int:
    return key_of(event.thread_id) if event.thread_id else NONE
