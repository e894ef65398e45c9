"""Which of an input's columns is which."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from commintent_spark.errors import UserError, did_you_mean
from commintent_spark.readers import values
from commintent_spark.readers.schema import GROUPS, INTERACTIONS, MAPPABLE, USERS, Table
from commintent_spark.settings import InputSettings

_OTHER_NAMES = {
    "author": ("user", "user_id", "author_id", "sender", "sender_id", "username"),
    "created_at": ("timestamp", "datetime", "created", "date"),
    "post_id": ("id", "message_id"),
    "text": ("message", "body", "content"),
    "group": ("channel", "group_name", "channel_name"),
    "group_id": ("channel_id",),
    "reply_to_post": ("replied_to_id",),
    "src": ("source",),
    "dst": ("target",),
    "user": ("user_id", "id", "src"),
    "candidate": ("dst",),
    "name": ("display_name",),
    "is_bot": ("bot",),
    "is_guest": ("guest",),
    "active": ("is_active",),
    "opted_out": ("opt_out", "optout", "optedout", "is_opted_out", "has_opted_out"),
}
_OTHER_NAMES_IN_GROUPS = {"group_id": ("id",), "group": ("name", "group_name")}
_YES_MEANS_PRIVATE = re.compile(
    r"(^|_)(private|confidential|protected|secret|dm)(_|$)|^(is_)?direct(_message)?$|^isprivate$"
)
_YES_MEANS_PUBLIC = re.compile(r"^(is_?)?public$")
_NAMES_AN_AUDIENCE = re.compile(r"(^|_)(visibility|privacy|audience)(_|$)|^(channel|conversation)_type$")
_MARKS_DELETION = re.compile(r"^(is_)?(deleted|deactivated|suspended)(_at)?$")


@dataclass(frozen=True)
class Layout:
    """How one file or DataFrame maps onto a table."""

    table: Table
    columns: dict[str, str]
    """Our name -> theirs."""
    privacy_marks: dict[str, bool | None]
    """Their name -> whether "true" means private, or None if it holds words such as "public"."""
    deletion_marks: dict[str, Callable[[str], bool]]
    """Their name -> how to read it."""

    @property
    def needed(self) -> list[str]:
        return list(dict.fromkeys([*self.columns.values(), *self.privacy_marks, *self.deletion_marks]))


def normalised(name: str) -> str:
    """``Created At``, ``createdAt`` and ``created-at`` are all ``created_at``."""
    return re.sub(r"\W+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()).strip("_")


def check_mapping(settings: InputSettings) -> None:
    """Refuse a mapping onto a column that we do not have."""
    for name, table in MAPPABLE.items():
        for ours in _mapping(table, settings).keys() - set(table.columns):
            raise UserError(f"Unknown setting 'input.columns.{name}.{ours}'.{did_you_mean(ours, table.columns)}")


def required_columns_found(table: Table, header: Sequence[str], settings: InputSettings) -> int:
    return sum(bool(_matches(ours, table, header, settings)) for ours in table.required)


def best_fit(tables: Sequence[Table], header: Sequence[str], settings: InputSettings) -> Table:
    """Which table a header without a table's name belongs to. ``src`` and ``dst`` settle it."""
    if INTERACTIONS in tables and {"src", "dst"} <= set(header):
        return INTERACTIONS
    return max(tables, key=lambda table: required_columns_found(table, header, settings))


def find_layout(table: Table, header: Sequence[str], settings: InputSettings, where: str) -> Layout:
    """Match a header to a table.

    Raises:
        UserError: Listing every missing or doubtful column.
    """
    columns, problems = {}, []
    mapping = _mapping(table, settings)
    for ours in table.columns:
        matches = _matches(ours, table, header, settings)
        fix = f"--set input.columns.{table.name}.{ours}=NAME" if table.name in MAPPABLE else f"the header {ours!r}"
        if len(matches) == 1:
            columns[ours] = matches[0]
        elif matches:
            problems.append(
                f"{' and '.join(map(repr, matches))} could each be {ours!r}. Rename one, or choose with {fix}."
            )
        elif ours in table.required or ours in mapping:
            problems.append(f"no column {mapping.get(ours, ours)!r}. Add it, or name the right one with {fix}.")
    if problems:
        # A file without a header would show its first post here, so only name-like words are listed.
        listed = ", ".join(name if re.fullmatch(r"[\w .-]{1,30}", name) else "…" for name in header[:30])
        raise UserError("\n".join([*(f"{where}: {problem}" for problem in problems), f"Its columns are: {listed}."]))

    marked_private = columns.pop("private", None)
    others = [name for name in _not_ignored(header, settings) if name not in columns.values()]
    marks: dict[str, bool | None] = {}
    for name in others if "private" in table.columns else ():
        if _YES_MEANS_PUBLIC.search(normalised(name)):
            marks[name] = False
        elif name == marked_private or _YES_MEANS_PRIVATE.search(normalised(name)):
            marks[name] = True
        elif _NAMES_AN_AUDIENCE.search(normalised(name)):
            marks[name] = None
    deletions = {name: values.deletion_mark for name in others if _MARKS_DELETION.search(normalised(name))}
    states = {name: values.has_left for name in others if table == USERS and normalised(name) in ("state", "status")}
    return Layout(table, columns, marks, {**deletions, **states})


def _mapping(table: Table, settings: InputSettings) -> dict[str, str]:
    return getattr(settings.columns, table.name, {})


def _not_ignored(header: Sequence[str], settings: InputSettings) -> list[str]:
    ignored = set(map(normalised, settings.ignore_columns))
    return [name for name in header if normalised(name) not in ignored]


def _matches(ours: str, table: Table, header: Sequence[str], settings: InputSettings) -> list[str]:
    mapping = {column: normalised(theirs) for column, theirs in _mapping(table, settings).items()}
    if ours in mapping:
        return [name for name in header if normalised(name) == mapping[ours]]
    free = [name for name in _not_ignored(header, settings) if normalised(name) not in mapping.values()]
    exact = [name for name in free if normalised(name) == ours]
    other_names = (_OTHER_NAMES_IN_GROUPS if table == GROUPS else _OTHER_NAMES).get(ours, ())
    return exact or [name for name in free if normalised(name) in other_names]
