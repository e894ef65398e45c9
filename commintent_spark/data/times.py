"""Times, as people and their tools write them. Each function raises :class:`Unreadable` at a cell that is none."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, partial
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from commintent_spark.data.values import Ambiguous, Unreadable
from commintent_spark.settings import DateOrder, InputSettings

EARLIEST, LATEST = datetime(1970, 1, 2, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
MICROS_PER_DAY = 86_400e6
OUT_OF_RANGE = "is not between 1970 and 2200"
CLOCK_TOLERANCE = timedelta(days=1)
"""A time in the wrong zone is at most this far ahead."""
IN_THE_FUTURE = "is more than a day in the future; check its year, unit and zone"
NUMERIC_DATE = r"^\s*(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?\d{2,4}"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NOT_A_DATE = "is not a date; write it like 2024-03-04T15:30:00Z"
_LONGEST = 100
_TIME_OF_DAY = r"\d{1,2}(?!\.\d\d\.\d{4})([:.h]\d\d|\s*[AaPp]\.?[Mm])[^/]{0,30}$"
_COUNT = re.compile(r"\d{9,19}([.,]\d*)?|\d\.\d{9,}[eE]\+\d\d")
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[+-][\d:]+)?)?")
# As a count since 1970, these would be decades away.
_COMPACT = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:[0-2]\d(?:[0-5]\d){1,2}|[0-2]\d)")
_NAMED_ZONE = re.compile(r"[ \[(]+([A-Z][A-Za-z_]+(?:/[A-Z][\w+-]+)+)[\])]?$")
_OFFSET = re.compile(
    r"(?i)\(?(?:UTC|GMT)? ?(?P<sign>[+-]?)(?P<hours>\d\d?(?:[.,]\d\d?)??)(?::?(?P<minutes>[0-5]\d))?(?:\).*)?"
)
_RESPELLINGS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in (
        (r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일] ?", r"\1-\2-\3 "),
        (r" Uhr\b| um(?= \d)", ""),
        # Dots in the time of day, which ISO 8601 would take for a fraction of an hour.
        (r"(?<=[\d,])[ T_-](\d\d?)\.(\d\d)\.(\d\d)(?!\d)", r" \1:\2:\3"),
        (r"(?<=[\d,t])[ T_-](\d\d?)\.(\d\d)(?![\d.])", r" \1:\2"),
        # The same with hyphens, as in file names, which would be taken for an offset.
        (r"(?<=\d\d-\d\d)[ T_](\d\d)-(\d\d)-(\d\d)(?!\d)", r" \1:\2:\3"),
        # dateutil reads GMT+2 as POSIX does, two hours behind. Browsers and people mean two ahead.
        (r"\(((?:GMT|UTC)[+-][\d:]+)\)", r"\1"),
        (r"(?:GMT|UTC) ?(?=[+-]\d)", ""),
        # Beside an offset a zone's name adds nothing. Alone, it must not be lost.
        (r"(:\d\d\S*? ?(?:[AP]M )?[+-]\d\d?:?(?:\d\d)?) ?(?:\([^()]*\)|(?!AM|PM)[A-Z]{2,5})$", r"\1"),
        (r"\(([A-Z]{2,5})\)$", r"\1"),
    )
]


def instant(cell: str, settings: InputSettings) -> datetime:
    """ISO 8601, a count of seconds to nanoseconds since 1970, or a date in words, with slashes or in digits alone."""
    time = settings.zoned(_in_digits(cell) or _written_out(cell, settings))
    if not EARLIEST <= time < LATEST:
        raise Unreadable(OUT_OF_RANGE)
    return time.astimezone(UTC)


def hours_ahead(zone: str, time: datetime) -> float | None:
    """Of UTC, for a zone's name in any case, or an offset.

    >>> [hours_ahead(zone, EARLIEST) for zone in ("asia/kolkata", "(UTC-03:30) Newfoundland", "5.75", "Mars")]
    [5.5, -3.5, 5.75, None]
    """
    if offset := _OFFSET.fullmatch(zone.replace("\u2212", "-")):
        hours = float(offset["hours"].replace(",", ".")) + int(offset["minutes"] or 0) / 60
        return hours * (-1 if offset["sign"] == "-" else 1) if hours <= 14 else None
    name = _zone_names().get(zone.lower().replace(" ", "_"))
    return (ZoneInfo(name).utcoffset(time) or timedelta()) / timedelta(hours=1) if name else None


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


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


def with_time_of_day(date: str | None, time: str | None) -> str | None:
    """One cell from two. A date that has a time of its own keeps it."""
    day, time = re.sub(r"[T ]00:00(:00(\.0+)?)?$", "", (date or "").strip()), (time or "").strip()
    if not day or ":" in day or _COUNT.fullmatch(day):
        return date
    if re.match(_TIME_OF_DAY, time):
        return f"{day} {time}"
    return time if _COUNT.fullmatch(time) or re.search(r"\d{4}.*\d:\d\d", time) else date


def _in_digits(cell: str) -> datetime | None:
    if not _COUNT.fullmatch(cell):
        return None
    if _COMPACT.fullmatch(cell):
        with suppress(ValueError):
            time = datetime.fromisoformat(f"{cell[:8]}T{cell[8:]}")
            if len(cell) > 10 or int(cell) > datetime.now(UTC).timestamp():
                return time
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= (seconds := float(cell.replace(",", ".")) / per_second) < LATEST.timestamp():
            return _EPOCH + timedelta(seconds=seconds)
    return None


def _written_out(cell: str, settings: InputSettings) -> datetime:
    if _PLAIN_ISO.fullmatch(cell):
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
    if len(cell) > _LONGEST:
        raise Unreadable(_NOT_A_DATE)
    if re.fullmatch(r"[3-6]\d{4}([.,]\d+)?( .*)?", cell):
        raise Unreadable("looks like a spreadsheet's day number; format the column as a date, and save it again")
    cell, zone = " ".join(cell.split()), None
    if named := _NAMED_ZONE.search(cell):
        with suppress(LookupError, ValueError, OSError):
            cell, zone = cell[: named.start()], ZoneInfo(named[1])
    for pattern, spelling in _RESPELLINGS:
        cell = pattern.sub(spelling, cell)
    try:
        time = datetime.fromisoformat(cell)
    except ValueError:
        time = _free_form(cell, settings)
    return time if time.tzinfo else time.replace(tzinfo=zone)


def _free_form(cell: str, settings: InputSettings) -> datetime:
    year_first = bool(re.match(r"\d{4}", cell))
    orders = [False] if year_first else [settings.date_order == "day-first"] if settings.date_order else [True, False]
    parse = partial(parser.parse, cell, tzinfos=partial(_zone, settings.timezone))
    try:
        readings = {parse(default=datetime(1, 1, 1), dayfirst=order) for order in orders}
        complete = parse(default=datetime(4, 3, 3), dayfirst=orders[0]) in readings
    except (ValueError, OverflowError, ArithmeticError):
        raise Unreadable(_NOT_A_DATE) from None
    if not complete:
        raise Unreadable(_NOT_A_DATE)
    if settings.date_order and date_order_shown(cell) not in (None, settings.date_order):
        raise Unreadable(f"is not {settings.date_order}, as other dates are")
    if len(readings) > 1:
        raise Ambiguous("could have the day or the month first. Add --set input.date_order=day-first (or month-first)")
    return readings.pop()


def _zone(usual: ZoneInfo, name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if not name:
        return None
    for season in (datetime(datetime.now(UTC).year, month, 1, tzinfo=usual) for month in (1, 7)):
        if season.tzname() == name:
            return timezone(season.utcoffset() or timedelta())
    raise Unreadable(
        "has a zone abbreviation, which can mean several zones; name the zone with --set input.timezone=AREA/CITY, "
        "or write an offset such as -05:00"
    )


def latest_allowed() -> datetime:
    return datetime.now(UTC) + CLOCK_TOLERANCE
