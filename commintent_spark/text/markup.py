"""URLs, @names and #tags in a post's text.

Without ``concurrent=False``, ``regex`` lets go of the GIL around each match, and threads spend their time swapping it.
"""

import unicodedata
from collections.abc import Callable

import regex

# Scripts that put no spaces between words. An @ or # may follow them directly.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_OPENING = rf"(?<![[\w&/@#]--[{UNSPACED}]])"
_HANDLE = r"\w+(?:[.@-]\w+)*"
_MOST_WORDS_IN_A_NAME = 4
_LONGEST_TAG, _LONGEST_NAME = 300, 200

_URL = rf"(?:https?://|ftp://|\bwww\.)[^\s<>，。、{UNSPACED}]+"
_NAME = (
    rf"<@(?P<linked>[\w.-]+)(?:\|[^<>\n]{{0,100}})?>|\[\[user:(?P<linked>\d+)(?::[^\[\]\n]{{0,100}})?\]\]"
    rf"|{_OPENING}@(?:\*\*(?P<bold>[^*\n]{{1,100}})\*\*|(?P<handle>{_HANDLE}))"
)
_TAG = rf"{_OPENING}#(?P<tag>\w+(?:-\w+)*)"
_QUOTED = r"```.*?```|`[^`\n]*`|^[ \t]*(?:>|&gt;)[^\n]*"

_FLAGS = regex.V1 | regex.MULTILINE | regex.DOTALL
_URLS = regex.compile(_URL, _FLAGS | regex.IGNORECASE)
_NAMES = regex.compile(_NAME, _FLAGS)
_TAGS = regex.compile(_TAG, _FLAGS)
_QUOTES = regex.compile(_QUOTED, _FLAGS)
_NEXT_WORDS = regex.compile(rf"(?: ({_HANDLE})){{0,{_MOST_WORDS_IN_A_NAME - 1}}}", _FLAGS)
_CAPITALISED_NAME = regex.compile(
    r"\p{Lu}(?:\.|[\p{Ll}\p{M}]+(?:-\w+)?)"
    rf"(?: (?:(?:van|von|de[lnr]?|d[aiu]|dos|l[ae]|bin|al) ){{0,2}}"
    rf"\p{{Lu}}(?:\.|[\w'\u2019-]*)){{1,{_MOST_WORDS_IN_A_NAME - 1}}}",
    _FLAGS,
)
# All but letters and harmless punctuation. A dot or a colon is harmless only at the end of a word.
_ACTIVE = regex.compile(
    r"[^\p{L}\p{M}\p{N}\u200c\u200d '\u2019\u201c\u201d,;()+./:_-]"
    r"|[.:](?![ ,;)]|$)|(?<!\w):|(?<![^\W_])[/_]|[/_](?![^\W_])"
)
_PILED_MARKS = regex.compile(r"(\p{M}{30})\p{M}++")


def composed(text: str) -> str:
    """In NFC, with at most the 30 marks on one letter that Unicode allows for. Sorting more takes quadratic time."""
    return text if text.isascii() else unicodedata.normalize("NFC", _PILED_MARKS.sub(r"\1", text, concurrent=False))


def without_markup(lower_case_text: str) -> str:
    """The text without its URLs, @names and #tags."""
    # The substring tests are many times cheaper than the patterns, and most posts pass none.
    text = without_mentions(_without_urls(lower_case_text, " "))
    return _TAGS.sub(" ", text, concurrent=False) if "#" in text else text


def _without_urls(text: str, gap: str) -> str:
    has_any = "://" in text or "w." in text or "W." in text
    return _URLS.sub(gap, text, concurrent=False) if has_any else text


def without_mentions(text: str) -> str:
    """Without its linked names, and the first word of each @name."""
    return _NAMES.sub(" ", text, concurrent=False) if "@" in text or "[[user:" in text else text


def inert(text: str) -> str:
    """On one line, and without what a chat or a mail would take for a mention, a link or formatting.

    >>> inert("<!channel> *Dr. O'Neil* @here [see](https://x.org/a_b); C++")
    "channel Dr. O'Neil here see (https x org/a_b); C++"
    """
    return " ".join(_ACTIVE.sub(" ", composed(text).replace("&", " and ")).split())


def plain_name(name: str) -> str:
    """One spelling for names that look the same: composed accents, and single ordinary spaces."""
    return " ".join(composed(name).split())


def spellings_of(name: str) -> tuple[str, ...]:
    """The ways to read a name that a user gives, in the order to try them. A leading @ is optional."""
    return name, plain_name(name), plain_name(name).removeprefix("@")


def hashtags(text: str) -> list[str]:
    """The #tags that the author typed. A bare number, such as #12, is a reference and no tag."""
    if "#" not in text:
        return []
    tags = _TAGS.findall(own_words(text), concurrent=False)
    return [tag for tag in tags if not tag.isdigit() and len(tag) <= _LONGEST_TAG]


def typed_names(text: str) -> list[list[str]]:
    """For each @name that the author typed, the ways to read it, longest first.

    >>> typed_names("thanks @Ada Lovelace!")
    [['Ada Lovelace', 'Ada']]
    """
    if "@" not in text and "[[user:" not in text:
        return []
    text = own_words(text)
    return [_readings(match) for match in _NAMES.finditer(text, concurrent=False)]


def without_names(text: str, is_a_name: Callable[[str], object]) -> str:
    """Without its @names, whole: the longest reading that someone bears, or else the capitalised words.

    >>> without_names("ask @ada byron or @Jane van Dam today", {"ada byron"}.__contains__).split()
    ['ask', 'or', 'today']
    """
    if "@" not in text:
        return text
    text, pieces, done = composed(text).replace("\xa0", " "), [], 0
    for match in _NAMES.finditer(text, concurrent=False):
        if match["handle"]:
            start = match.start("handle")
            known = next(filter(is_a_name, _readings(match)[:-1]), None)
            # Without an end, the library first searches all the rest for a space.
            guessed = _CAPITALISED_NAME.match(text, start, start + _LONGEST_NAME, concurrent=False)
            pieces.append(text[done : match.start()])
            done = start + len(known or (guessed[0] if guessed else match["handle"]))
    return " ".join([*pieces, text[done:]])


def _readings(name: regex.Match) -> list[str]:
    words = [name["linked"] or name["bold"] or name["handle"]]
    if name["handle"] and (following := _NEXT_WORDS.match(name.string, name.end(), concurrent=False)):
        words += following.captures(1)
    return [" ".join(words[:length]) for length in range(len(words), 0, -1)]


def own_words(text: str) -> str:
    """The text without its code, quoted lines and URLs."""
    text = composed(text).replace("\xa0", " ")
    if "`" in text or ">" in text or "&gt;" in text:
        text = _QUOTES.sub("\n", text, concurrent=False)
    return _without_urls(text, "\n")
