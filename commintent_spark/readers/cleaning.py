"""The rules that one row settles alone: raw rows in, records out."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from hashlib import blake2b

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from commintent_spark.kernels.arrays import Ints, Mask
from commintent_spark.readers import values
from commintent_spark.readers.cells import Cells, blank_where, mask, plain_names
from commintent_spark.readers.columns import Layout
from commintent_spark.readers.marks import is_deleted, is_private
from commintent_spark.readers.schema import (
    COLUMN_TYPES,
    DRAFTS,
    INTERACTIONS,
    NAMES,
    POSTS,
    RECORD,
    TEXT,
    USERS,
    Dropped,
    Table,
)
from commintent_spark.settings import Settings
from commintent_spark.text import markup

Columns = dict[str, pa.Array]

_WHOLE_FLOAT = r"^(\d+)\.0$"
# A number, a UUID, a long hexadecimal key, or a key in Slack's style (C024BE91L).
_ONLY_AN_ID = r"^(-?\d+|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-f]{16,}|[CG]\d[0-9A-Z]{7,})$"


BATCH_ROWS = 20_000
BATCH_CHARACTERS = 32_000_000
_FOR_FINDING_COPIES = ("key", "name_hash", "second", "global_id")


@dataclass(frozen=True)
class RawRows:
    """Rows as a reader found them."""

    batch: pa.RecordBatch
    numbers: Ints
    """Each row's line, or its position where there are no lines."""
    broken: list[str | None] | None = None
    """Why a row could not be split into cells."""


@dataclass
class Cleaned:
    """Typed columns, and each row's fate: a rule, a reason or None."""

    columns: Columns
    place: dict[str, object]
    is_whole: Mask
    dropped: np.ndarray
    rejected: np.ndarray
    fatal: np.ndarray

    def records(self, **place: str) -> pa.RecordBatch:
        """One for each row. A row that is not kept carries none of its content."""
        is_dropped = self.dropped.astype(bool)
        rejected = np.where(is_dropped, None, self.rejected)  # type: ignore[call-overload]
        is_rejected = rejected.astype(bool)
        # A post from before --since can still be the parent of a later one.
        hidden = is_rejected | (is_dropped & (self.dropped != Dropped.TOO_EARLY.value))
        content = {
            name: blank_where(column, is_rejected if name in _FOR_FINDING_COPIES else hidden)
            for name, column in self.columns.items()
        }
        outcome = {"dropped": self.dropped, "rejected": rejected, "fatal": self.fatal}
        return _as_records(content | self.place | place | outcome, len(hidden))


def clean(rows: RawRows, layout: Layout, settings: Settings) -> Cleaned:
    cells = Cells(rows.batch, settings.input)
    if rows.broken:
        cells.rejected[:] = rows.broken
    is_whole = ~cells.rejected.astype(bool)
    columns = {ours: _READERS.get(ours, Cells.id)(cells, theirs) for ours, theirs in layout.columns.items()}
    for ours in layout.table.required:
        cells.reject(mask(columns[ours].is_null()), f"{layout.columns[ours]} is empty")
    columns = {name: pa.nulls(len(rows.batch), COLUMN_TYPES[name]) for name in layout.table.columns} | columns
    private, deleted = is_private(cells, layout, settings.privacy), is_deleted(cells, layout)
    cells.fatal[~is_whole] = None

    if layout.table == POSTS:
        columns |= _complete_posts(columns, layout, cells) | {"private": pa.array(private)}
    elif layout.table == USERS:
        columns |= _complete_users(columns, layout, cells, deleted, is_whole)
        deleted[:] = False
    elif layout.table == INTERACTIONS:
        columns |= {"kind": columns["kind"].fill_null("message"), "weight": columns["weight"].fill_null(1.0)}
        columns |= {
            "key": _fingerprints(columns, "src", "dst", "created_at", "kind", "weight"),
            "private": pa.array(private),
        }
    elif layout.table != DRAFTS:
        columns["key"] = _fingerprints(columns, *layout.table.required)

    dropped = np.full(len(rows.batch), None, object)
    for rule, applies in reversed(_rules(columns, settings, private, deleted).items()):
        dropped[applies & is_whole] = rule.value
    return Cleaned(
        columns, {"table": layout.table.name, "row": rows.numbers}, is_whole, dropped, cells.rejected, cells.fatal
    )


def fatal_record(table: Table, error: Exception) -> pa.RecordBatch:
    return _as_records({"table": table.name, "fatal": str(error)}, 1)


def _as_records(columns: dict[str, object], length: int) -> pa.RecordBatch:
    """Fill in the record's other columns with nulls. A single string stands for a whole column."""
    given = (columns.get(field.name) for field in RECORD)
    arrays = [
        pa.repeat(pa.scalar(value, field.type), length)
        if isinstance(value, str | None)
        else pa.array(value, field.type)
        for field, value in zip(RECORD, given, strict=True)
    ]
    return pa.record_batch(arrays, RECORD)


def _parsed(parse: Callable[[str], object], result: pa.DataType) -> Callable[[Cells, str], pa.Array]:
    return partial(Cells.parsed, parse=parse, result=result)


_READERS: dict[str, Callable[[Cells, str], pa.Array]] = {
    "created_at": Cells.time,
    "text": Cells.text,
    "name": lambda cells, column: plain_names(cells.label(column)),
    "category": Cells.label,
    "reply_to_user": partial(Cells.reference, may_be_a_name=True),
    "mentions": Cells.names,
    "hashtags": lambda cells, column: plain_names(cells.names(column, sign="#")),
    "kind": _parsed(values.kind, TEXT),
    "weight": _parsed(values.amount, pa.float64()),
    "followers": _parsed(values.count, pa.int64()),
    "group": lambda cells, column: plain_names(cells.reference(column, may_be_a_name=True)),
    **dict.fromkeys(("group_id", "thread_id", "reply_to_post"), Cells.reference),
    **dict.fromkeys(("is_bot", "is_guest", "active", "opted_out"), _parsed(values.flag, pa.bool_())),
}


def _rules(columns: Columns, settings: Settings, private: Mask, deleted: Mask) -> dict[Dropped, Mask]:
    """The rows that each rule drops. The first rule that applies is the one reported."""
    rules = {Dropped.PRIVATE: private & (not settings.privacy.include_private), Dropped.DELETED: deleted}
    if "group" in columns and settings.privacy.exclude_groups:
        excluded = pc.utf8_lower(
            pa.array([markup.plain_name(name).lstrip("#") for name in settings.privacy.exclude_groups])
        )
        in_name, in_id = (
            pc.is_in(pc.utf8_lower(pc.utf8_ltrim(columns[name], "#")), excluded) for name in ("group", "group_id")
        )
        rules[Dropped.EXCLUDED_GROUP] = mask(in_name) | mask(in_id)
    if "created_at" in columns and settings.input.until:
        rules[Dropped.TOO_LATE] = mask(pc.greater_equal(columns["created_at"], _utc(settings, settings.input.until)))
    if "created_at" in columns and settings.input.since:
        rules[Dropped.TOO_EARLY] = mask(pc.less(columns["created_at"], _utc(settings, settings.input.since)))
    if "src" in columns:
        rules[Dropped.TO_SELF] = mask(pc.equal(columns["src"], columns["dst"]))
    return rules


def _utc(settings: Settings, time: datetime) -> pa.Scalar:
    return pa.scalar(settings.input.zoned(time), COLUMN_TYPES["created_at"])


def _complete_posts(columns: Columns, layout: Layout, cells: Cells) -> Columns:
    ids = columns["post_id"]
    if ids.null_count:
        content = ("author", "created_at", "text", "group", "thread_id", "reply_to_post", "reply_to_user", "mentions")
        ids = pc.coalesce(ids, _fingerprints(columns, *content))
    group = pc.coalesce(columns["group"], columns["group_id"])
    unnamed = blank_where(group, ~mask(pc.match_substring_regex(group, _ONLY_AN_ID)))
    # Exports of one post can differ in the fractions of a second that they keep.
    seconds = pc.divide(columns["created_at"].cast(pa.int64()), 1_000_000)
    found = {
        "post_id": ids,
        "key": ids,
        "name_hash": _hashes(columns["author"]),
        "second": seconds,
        "group": group,
        "group_id": pc.coalesce(columns["group_id"], unnamed),
    }

    # pandas saves a column of whole numbers with gaps as 12.0, while the ids that it refers to stay 12.
    for reference, target in (("reply_to_post", "post_id"), ("reply_to_user", "author")):
        ids_have_points = mask(pc.match_substring_regex(columns[target], _WHOLE_FLOAT))
        whole = pc.replace_substring_regex(columns[reference], _WHOLE_FLOAT, r"\1")
        found[reference] = pc.if_else(ids_have_points, columns[reference], whole)

    if not {"mentions", "hashtags"} <= layout.columns.keys():
        texts = columns["text"].fill_null("").to_pylist()
        if "hashtags" not in layout.columns:
            found["hashtags"] = pa.array(map(markup.hashtags, texts), NAMES)
        if "mentions" not in layout.columns:
            found["typed_names"] = pa.array(map(markup.typed_names, texts), pa.list_(NAMES))
            found["mentions"] = pa.repeat(pa.scalar([], NAMES), len(ids))
        for name in found.keys() & {"hashtags", "typed_names"}:
            too_many = pc.greater(pc.list_value_length(found[name]), values.MOST_LIST_ITEMS)
            cells.reject(mask(too_many), f"text has more than {values.MOST_LIST_ITEMS:,} #tags or @names")
    if "reply_to_user" not in layout.columns:
        found["needs_parent"] = columns["reply_to_post"].is_valid()
    return found


def _complete_users(columns: Columns, layout: Layout, cells: Cells, deleted: Mask, is_whole: Mask) -> Columns:
    flags = {name: columns[name].fill_null(False) for name in ("is_bot", "is_guest", "opted_out")}
    inactive = deleted | mask(pc.invert(columns["active"]))
    may_be_marked = cells.any_true(flags.values()) | inactive | (~is_whole & ("opted_out" in layout.columns))
    for row in np.flatnonzero(may_be_marked & cells.rejected.astype(bool)):
        cells.fatal[row] = f"{cells.rejected[row]}. Correct the row: skipping it could suggest someone who must not be"
    return flags | {
        "active": pa.array(~inactive),
        "key": columns["user"],
        "name_hash": _hashes(pc.utf8_lower(columns["name"])),
    }


def _hashes(names: pa.Array) -> pa.Array:
    hashed = pd.util.hash_array(names.fill_null("").to_numpy(zero_copy_only=False))
    return pa.array(hashed.view(np.int64), mask=mask(names.is_null()))


def _fingerprints(columns: Columns, *names: str) -> pa.Array:
    """A key for rows that have no id."""
    parts = [
        pc.binary_join(column, "\x1e") if column.type == NAMES else column.cast(TEXT)
        for column in map(columns.__getitem__, names)
    ]
    joined = pc.binary_join_element_wise(*parts, "\x1f", null_handling="replace").cast(pa.binary())
    return pa.array([blake2b(row, digest_size=12).hexdigest() for row in joined.to_pylist()], TEXT)
