"""Single cells, as people and their tools write them.

Each function takes a cell that is not blank, and returns its value or raises :class:`Unreadable`.
No reason quotes the cell, since reasons are stored.
"""

import ast
import json
import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

from commintent_spark.readers.schema import KINDS
from commintent_spark.settings import DateOrder, InputSettings

EARLIEST, LATEST = datetime(1970, 1, 2, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
OUT_OF_RANGE = "is not between 1970 and 2200"
RUINED_ID = r"^-?\d(\.\d+)?[eE]\+\d+$"
RUINED = "was rounded to a form like 9.06e+17 by a spreadsheet or a float column; export ids as text"
NUMERIC_DATE = r"^\s*(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?\d{2,4}"
MOST_CHARACTERS = 1_000_000
MOST_NAME_CHARACTERS = 1_000
MOST_LIST_ITEMS = 10_000
TOO_MANY_ITEMS = f"has more than {MOST_LIST_ITEMS:,} items"
NULL_WORDS = ("NULL", "\\N", "NaN", "N/A", "#N/A")
# These can be someone's id, so they mean "missing" only where a cell holds no id.
WEAK_NULL_WORDS = ("NA", "null", "None", "nan", "NaT", "<NA>")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
YES, NO = {"true", "t", "yes", "y", "1", "1.0", "x"}, {"false", "f", "no", "n", "0", "0.0"}
_LEFT = re.compile(r"(soft_|hard_)?deleted?|deactivated|inactive|disabled|suspended|banned|pending|invited")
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


def deletion_mark(cell: str) -> bool:
    """A flag, or the time of deletion."""
    return cell.lower() not in NO


def has_left(cell: str) -> bool:
    """Of an account's ``state`` or ``status``. That column can also hold a part of a country, or a mood."""
    return bool(_LEFT.fullmatch(cell.lower()))


def amount(cell: str) -> float:
    # 1,234 could be either a thousand or a fraction, so only commas that cannot group thousands are decimal.
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise Ambiguous("has a comma that may mark thousands or decimals. Write it as 1234 or 1.234")
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        raise Unreadable("is not a number") from None
    if not 0 <= number < 1e15:
        raise Unreadable("is negative or too large")
    return number


def count(cell: str) -> int:
    grouped = re.fullmatch(r"[1-9]\d{0,2}([,. '\xa0\u202f]\d{3})+", cell)
    return round(amount(re.sub(r"\D", "", cell) if grouped else cell))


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


def instant(cell: str, settings: InputSettings) -> datetime:
    """ISO 8601, a count of seconds to nanoseconds since 1970, or a date in words or with slashes."""
    time = _since_epoch(cell)
    if time is None:
        try:
            time = datetime.fromisoformat(cell)
        except ValueError:
            time = _free_form(cell, settings)
    time = settings.zoned(time)
    if not EARLIEST <= time < LATEST:
        raise Unreadable(OUT_OF_RANGE)
    return time.astimezone(UTC)


def micros(time: datetime) -> int:
    """Microseconds since 1970, exactly."""
    return (time - _EPOCH) // timedelta(microseconds=1)


def time_of(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(micros))


def date_order_shown(cell: str) -> DateOrder | None:
    """What a date such as 14/03/2024 proves about its column."""
    found = re.match(NUMERIC_DATE, cell)
    if found is None or (int(found[1]) > 12) == (int(found[2]) > 12):
        return None
    return "day-first" if int(found[1]) > 12 else "month-first"


def _since_epoch(cell: str) -> datetime | None:
    if re.fullmatch(r"\d{9,19}(\.\d*)?|\d\.\d{9,}e\+\d\d", cell):
        for per_second in (1, 1e3, 1e6, 1e9):
            if 1e8 <= (seconds := float(cell) / per_second) < LATEST.timestamp():
                return _EPOCH + timedelta(seconds=seconds)
    return None


def _free_form(cell: str, settings: InputSettings) -> datetime:
    not_a_date = Unreadable("is not a date; write it like 2024-03-04T15:30:00Z")
    if len(cell) > 80:
        raise not_a_date
    if re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", cell):
        raise Unreadable("looks like a spreadsheet's day number; format the column as a date, and save it again")
    # dateutil reads GMT+2 as POSIX does, two hours behind. Browsers and people mean two ahead.
    cell = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\([A-Za-z ]+\)$", "", cell)
    year_first = bool(re.match(r"\d{4}", cell))
    orders = [False] if year_first else [settings.date_order == "day-first"] if settings.date_order else [True, False]
    try:
        readings = {parser.parse(cell, default=datetime(1, 1, 1), dayfirst=order, tzinfos=_zone) for order in orders}
        other_default = parser.parse(cell, default=datetime(4, 3, 3), dayfirst=orders[0], tzinfos=_zone)
        complete = other_default in readings
    except (ValueError, OverflowError, ArithmeticError):
        raise not_a_date from None
    if not complete:
        raise not_a_date
    if settings.date_order and date_order_shown(cell) not in (None, settings.date_order):
        raise Unreadable(f"is not {settings.date_order}, as other dates are")
    if len(readings) > 1:
        raise Ambiguous("could have the day or the month first. Add --set input.date_order=day-first (or month-first)")
    return readings.pop()


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name:
        raise Unreadable("has a zone abbreviation, which can mean several zones; write an offset such as -05:00")
    return None if offset is None else timezone(timedelta(seconds=offset))
