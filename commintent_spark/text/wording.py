"""Small helpers for messages and reasons."""

from collections.abc import Sequence
from datetime import date
from typing import SupportsInt

PHRASES_IN_A_REASON = 2


def counted(number: SupportsInt, noun: str, plural: str | None = None) -> str:
    """A number with its noun, such as "1 post" or "1,200 posts"."""
    return f"{int(number):,} {noun if int(number) == 1 else plural or noun + 's'}"


def addressed_by(people: SupportsInt, when: str = "") -> str:
    return f"addressed by {counted(people, 'person', 'people')}{when}" if people else ""


def listing(items: Sequence[str]) -> str:
    """Such as "oil, gas and coal"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def joined(*phrases: Sequence[str], most: int | None = None) -> list[str]:
    """A reason for each row, from the first ``most`` of its phrases that are not empty."""
    return ["; ".join([*filter(None, own)][:most]) for own in zip(*phrases, strict=True)]


def in_words(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def ago(seconds: float) -> str:
    """Such as "3 days ago", rounded down."""
    for unit, length in (("year", 31_557_600), ("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(seconds // length, unit)} ago"
    return "just now"
