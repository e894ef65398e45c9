"""Small helpers for messages and reasons."""

from typing import SupportsInt


def counted(number: SupportsInt, noun: str, plural: str | None = None) -> str:
    """A number with its noun, such as "1 post" or "1,200 posts"."""
    return f"{int(number):,} {noun if int(number) == 1 else plural or noun + 's'}"
