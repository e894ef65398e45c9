"""URLs, @names and #tags in a post's text."""

import unicodedata

import regex

# Scripts that put no spaces between words. An @ or # may follow them directly.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_OPENING = rf"(?<![[\w&/@#]--[{UNSPACED}]])"
_HANDLE = r"\w+(?:[.@-]\w+)*"
_MOST_WORDS_IN_A_NAME = 4
_LONGEST_TAG = 300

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


def without_markup(lower_case_text: str) -> str:
    """The text without its URLs, @names and #tags."""
    text = lower_case_text
    # The substring tests are many times cheaper than the patterns, and most posts pass none.
    if "://" in text or "www." in text:
        text = _URLS.sub(" ", text)
    if "@" in text or "[[user:" in text:
        text = _NAMES.sub(" ", text)
    if "#" in text:
        text = _TAGS.sub(" ", text)
    return text


def plain_name(name: str) -> str:
    """One spelling for names that look the same: composed accents, and single ordinary spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def spellings_of(name: str) -> tuple[str, ...]:
    """The ways to read a name that a user gives, in the order to try them. A leading @ is optional."""
    return name, plain_name(name), plain_name(name).removeprefix("@")


def hashtags(text: str) -> list[str]:
    """The #tags that the author typed. A bare number, such as #12, is a reference and no tag."""
    if "#" not in text:
        return []
    return [tag for tag in _TAGS.findall(own_words(text)) if not tag.isdigit() and len(tag) <= _LONGEST_TAG]


def typed_names(text: str) -> list[list[str]]:
    """For each @name that the author typed, the ways to read it, longest first.

    >>> typed_names("thanks @Ada Lovelace!")
    [['Ada Lovelace', 'Ada']]
    """
    if "@" not in text and "[[user:" not in text:
        return []
    text = own_words(text)
    names = []
    for match in _NAMES.finditer(text):
        words = [match["linked"] or match["bold"] or match["handle"]]
        if match["handle"] and (following := _NEXT_WORDS.match(text, match.end())):
            words += following.captures(1)
        names.append([" ".join(words[:length]) for length in range(len(words), 0, -1)])
    return names


def own_words(text: str) -> str:
    """The text without its code, quoted lines and URLs."""
    return _URLS.sub("\n", _QUOTES.sub("\n", unicodedata.normalize("NFC", text).replace("\xa0", " ")))
