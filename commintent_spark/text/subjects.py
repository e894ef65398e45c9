"""What a person writes about, in words that can be shown: nouns and two-word phrases, spelled as they wrote them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import NamedTuple

import regex

from commintent_spark.text import markup
from commintent_spark.text.concepts import parts_of_speech
from commintent_spark.text.terms import STOP_WORDS, shared_tokenizer

# On the Zipf scale, 3 is once in a million words and 5 once in ten thousand.
_RARE, _EVERYDAY, _EMPTY = 3.0, 4.0, 5.3
# Someone keeps coming back to a word that is in this many of their posts, and this share of them.
_EVERYDAY_POSTS, _EVERYDAY_SHARE = 3, 0.1
_MOST_SUBJECTS, _MOST_NAMED = 150, 3
_LETTERS, _STEM_LETTERS = range(3, 25), 5
# Text is English if this share of its words are common English ones, or this share its stop words.
_ENGLISH_SHARE, _ENGLISH_STOP_SHARE = 0.75, 0.2
_GREETINGS = frozenset(
    ["hi", "hey", "hello", "dear", "thanks", "thx", "cc", "cheers", "regards", "welcome", "congrats"]
)
_CHATTER = frozenset((files(__package__) / "data/chatter.txt").read_text(encoding="utf-8").split())
# Words for the conversation itself.
_TALK = "answer attachment channel comment example link message post question reply screenshot snippet thread wikipedia"
_NO_SUBJECTS = (
    _GREETINGS | _CHATTER | {word + ending for word in _TALK.split() for ending in ("", "s")} | set(STOP_WORDS)
)
# Formulas, tags, emoji, entities, addresses and paths.
_NO_PROSE = regex.compile(
    r"\$\$.{1,500}?\$\$|\$[^$\n]{1,200}\$|<[^<>\n]{1,300}>|:[\w+-]{1,40}:|&\w{2,6};", regex.DOTALL
)
_WORDS_AND_BREAKS = regex.compile(r"\w++(?:[-'\u2019./\\@:=]\w++)*+\(?|[^\w ]")
_PLAIN_WORD = regex.compile(rf"(?![{markup.UNSPACED}])\p{{L}}[\p{{L}}\p{{M}}]*+(?:-\p{{L}}++|\d{{1,2}})?")


class Subjects(NamedTuple):
    """One person's."""

    names: list[str]
    posts: list[int]
    """How many of their posts have each."""
    frequencies: list[float]
    """An everyday word's share of ordinary text. It is 0 for any other, and for one that they keep coming back to."""
    words: int
    """In all those posts."""


def subjects_of(texts: Sequence[str]) -> Subjects:
    posts = list(map(_words, texts))
    lexicon = _lexicon(_language(posts))
    counts = Counter(subject for words in posts for subject in set(_subjects(words, lexicon)))
    names = sorted(counts, key=lambda each: (-counts[each], each))[:_MOST_SUBJECTS]
    often = max(_EVERYDAY_POSTS, _EVERYDAY_SHARE * len(texts))
    frequencies = [lexicon.everyday_frequency(name) * (counts[name] < often) for name in names]
    return Subjects(names, [counts[name] for name in names], frequencies, sum(map(len, posts)))


def interests_in(about: str) -> set[str]:
    """Those of a profile, where an everyday word is meant as a subject too, and so is any item of a list.

    >>> sorted(interests_in("I enjoy chess. Design, Rust"))
    ['chess', 'design', 'rust']
    """
    words = _words(about)
    lexicon, ends = _lexicon(_language([words])), [True, *(not word[0].isalnum() for word in words), True]
    items = {word for place, word in enumerate(words) if ends[place] and ends[place + 2] and lexicon[word] == "verb"}
    return items | set(_subjects(words, lexicon))


def salience(subject: str) -> float:
    """A phrase tells more than a word, and a rare word more than a common one."""
    return 1.5 if " " in subject else (_EMPTY + 0.5 - _lexicon("en").zipf(subject)) / (_EMPTY + 0.5 - _RARE)


def distinct(subjects: Sequence[str]) -> list[str]:
    """The first few that share no stem. A phrase takes the place of one of its words.

    >>> distinct(["qubit", "qubits", "gate", "logical qubit"])
    ['logical qubit', 'gate']
    """
    kept: list[str] = []
    for subject in subjects:
        overlapping = [place for place, other in enumerate(kept) if _stems(subject) & _stems(other)]
        if not overlapping:
            kept.append(subject)
        elif len(overlapping) == 1 and _stems(subject) > _stems(kept[overlapping[0]]):
            kept[overlapping[0]] = subject
    return kept[:_MOST_NAMED]


def _stems(subject: str) -> set[str]:
    """Cut short, so that "matrices" meets "matrix"."""
    return {stem[:_STEM_LETTERS] for word in subject.split() for stem in shared_tokenizer()[word]}


class _Lexicon(dict[str, str | None]):
    """Each word's part in a subject: a ``noun``, an ``adjective`` before one, another part of speech, or None."""

    def __init__(self, language: str) -> None:
        from wordfreq import get_frequency_dict

        self.frequencies = get_frequency_dict(language, "small")
        self._parts = parts_of_speech() if language == "en" else {}

    def zipf(self, subject: str) -> float:
        return max(math.log10(self.frequencies.get(subject, 1e-9)) + 9, _RARE)

    def everyday_frequency(self, subject: str) -> float:
        frequency = self.frequencies.get(subject, 0)
        return frequency if frequency >= 10 ** (_EVERYDAY - 9) else 0

    def __missing__(self, word: str) -> str | None:
        if len(word) not in _LETTERS or word in _NO_SUBJECTS or not _PLAIN_WORD.fullmatch(word, concurrent=False):
            return None
        # What WordNet lacks is a community's own jargon, unless it is common or inflected.
        unknown = None if word.endswith(("ly", "ed")) or (self._parts and self.zipf(word) > _EVERYDAY + 0.3) else "noun"
        if len(self) > 200_000:
            self.clear()
        self[word] = part = self._parts.get(word, unknown) if self.zipf(word) < _EMPTY else None
        return part


_lexicon = cache(_Lexicon)


def _words(text: str) -> list[str]:
    """With the punctuation between them, and without code, quotes, links or @names."""
    prose = _NO_PROSE.sub("\n", markup.without_names(markup.own_words(text), lambda _: False), concurrent=False)
    return _WORDS_AND_BREAKS.findall(markup.without_markup(prose.lower()), concurrent=False)


def _subjects(words: list[str], lexicon: _Lexicon) -> Iterator[str]:
    previous, previous_part = "", None
    for word in words:
        # What follows a greeting is someone's name.
        part = None if previous in _GREETINGS else lexicon[word]
        if part == "noun":
            yield word
            if previous_part in ("noun", "adjective") and previous != word:
                yield f"{previous} {word}"
        previous, previous_part = word, part


def _language(posts: list[list[str]]) -> str:
    """English, unless there is enough text to show another that wordfreq has."""
    words = list(filter(str.isalpha, chain.from_iterable(posts)))
    if len(words) < 10 or sum(map(_lexicon("en").frequencies.__contains__, words)) >= _ENGLISH_SHARE * len(words):
        return "en"
    if sum(map(_NO_SUBJECTS.__contains__, words)) >= _ENGLISH_STOP_SHARE * len(words):
        return "en"
    import py3langid

    language, _ = py3langid.classify(" ".join(sorted(words)[:: len(words) // 500 + 1]))
    return language if language in _languages() else "en"


@cache
def _languages() -> set[str]:
    from wordfreq import available_languages

    return set(available_languages("small"))
