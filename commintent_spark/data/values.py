"""Single cells, as people and their tools write them.

Each function takes a cell that is not blank, and returns its value or raises :class:`Unreadable`.
No reason quotes the cell, since reasons are stored.
"""

import ast
import json
import math
import re
from contextlib import suppress

from commintent_spark.data.schema import KINDS

RUINED_ID = r"^-?\d(\.\d+)?[eE]\+\d+$"
RUINED = "was rounded to a form like 9.06e+17 by a spreadsheet or a float column; export ids as text"
MOST_CHARACTERS = 1_000_000
MOST_NAME_CHARACTERS = 1_000
MOST_LIST_ITEMS = 10_000
TOO_MANY_ITEMS = f"has more than {MOST_LIST_ITEMS:,} items"
NULL_WORDS = ("NULL", "\\N", "NaN", "N/A", "#N/A")
# These can be someone's id, so they mean "missing" only where a cell holds no id.
WEAK_NULL_WORDS = ("NA", "null", "None", "nan", "NaT", "<NA>")
ALL_NULL_WORDS = NULL_WORDS + WEAK_NULL_WORDS

YES, NO = {"true", "t", "yes", "y", "1", "1.0", "x"}, {"false", "f", "no", "n", "0", "0.0"}
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[,. '\xa0\u202f]\d{3})+")
EITHER_WAY = r"^[1-9]\d{0,2}[.,]\d{3}$"
"""A number whose one mark may be for thousands or for decimals."""
_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTED_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


class Unreadable(Exception):
    """The row is rejected for this reason."""


class Ambiguous(Unreadable):
    """The run stops for this reason, since a guess or a lost row would give a wrong result."""


class CutOff(Unreadable):
    """The last record of a file, which stops short."""


def whole_characters(text: str) -> str:
    """A post cut off in the middle of an emoji leaves half of one, which cannot be encoded."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def float_as_text(number: float, exact: float = 2.0**53) -> str | None:
    """Past the last ``exact`` whole number, a float prints as 9.06e+17, which is then seen as a ruined id."""
    if math.isnan(number):
        return None
    if abs(number) >= exact:
        return f"{number:.16e}"
    return str(int(number)) if number.is_integer() else repr(number)


def flag(cell: str) -> bool:
    word = cell.lower()
    if word not in YES | NO:
        raise Ambiguous(
            "is neither true nor false. Correct it, or skip the column with --set input.ignore_columns=NAME"
        )
    return word in YES


def decimal_mark_shown(cell: str) -> str | None:
    """What a number such as 2,5 or 1.000.000 proves about its column."""
    found = re.fullmatch(r"[\d.,' ]*([.,])\d+", cell)
    if found is None or re.match(EITHER_WAY, cell):
        return None
    return found[1] if cell.count(found[1]) == 1 else ".,".replace(found[1], "")


def amount(cell: str, usual_mark: str | None = ".") -> float:
    """``usual_mark`` is its column's decimal mark, if that is known."""
    mark = decimal_mark_shown(cell) or usual_mark
    if mark is None and re.match(EITHER_WAY, cell):
        raise Ambiguous("has a mark that may be for thousands or decimals. Write a thousand as 1000, or add a decimal")
    whole, _, fraction = cell.partition(mark or ".")
    if _GROUPED.fullmatch(whole):
        whole = re.sub(r"\D", "", whole)
    try:
        number = float(f"{whole}.{fraction}" if fraction else whole)
    except ValueError:
        raise Unreadable("is not a number") from None
    if not 0 <= number < 1e15:
        raise Unreadable("is negative or too large")
    return number


def lone_amount(cell: str) -> float:
    """With no column to compare it with. Programs write a point for decimals, but 1,234 could be either."""
    return amount(cell, None if "," in cell else ".")


def count(cell: str) -> int:
    """Nobody counts in thousandths, so 1.200 and 1,200 are alike."""
    return round(amount(cell, "," if "." in cell else "."))


def capacity(cell: str) -> int:
    """Reading past it could introduce someone who asked for a pause."""
    if not (whole := re.fullmatch(r"(\d{1,9})(?:[.,]0{1,2})?", cell)):
        raise Ambiguous(
            "is not a whole number from 0 up. Correct it, or skip the column with --set input.ignore_columns=NAME"
        )
    return int(whole[1])


def kind(cell: str) -> str:
    if cell.lower() not in KINDS:
        raise Unreadable(f"is not one of {', '.join(KINDS)}")
    return cell.lower()


def items(cell: str) -> list[str]:
    """A list written as JSON, as Python or NumPy print one, as ``a, b`` or as ``@a @b``."""
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            found = json.loads(cell, parse_int=str, parse_float=str)
            if all(isinstance(item, str | None) for item in found):
                return [item for item in found if item]
            raise Unreadable("is not a plain list of names")
    if cell[0] + cell[-1] in ("[]", "{}"):
        cell = cell[1:-1].strip()
        if cell[:1] in ("'", '"') and not _QUOTED_ITEM.sub("", cell).strip(", \n"):
            with suppress(SyntaxError, ValueError):
                return [ast.literal_eval(item) for item in _QUOTED_ITEM.findall(cell)]
    if re.search(r'[\[\]{}]|":', cell):
        raise Unreadable("is not a plain list of names")
    typed = (item.strip().strip('"') for item in re.split(r"[,;|\n]|\s(?=[@#])", cell))
    # People type an @ before a name, but in a Matrix id (@ada:example.org) it belongs.
    return [item if ":" in item else item.removeprefix("@") for item in typed]
