"""How each of our columns is read. ``Cells`` does it for a batch, and ``Row`` for one row."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from commintent_spark.data import values
from commintent_spark.data.rules.columns import Layout
from commintent_spark.data.schema import DRAFTS, FOLLOWS, TEXT

if TYPE_CHECKING:
    from commintent_spark.data.rules.cells import Cells
    from commintent_spark.data.rules.row import Row

_READERS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(("text", "about"), lambda cells, column: cells.text(column)),
    "name": lambda cells, column: cells.plain(cells.label(column)),
    **dict.fromkeys(("real_name", "timezone"), lambda cells, column: cells.plain(cells.reference(column))),
    "category": lambda cells, column: cells.label(column),
    "reply_to_user": lambda cells, column: cells.reference(column, values.NULL_WORDS),
    "group": lambda cells, column: cells.plain(cells.reference(column, values.NULL_WORDS)),
    **dict.fromkeys(
        ("group_id", "thread_id", "reply_to_post", "manager"), lambda cells, column: cells.reference(column)
    ),
    **dict.fromkeys(("mentions", "name_keys"), lambda cells, column: cells.names(column)),
    **dict.fromkeys(("hashtags", "groups"), lambda cells, column: cells.plain(cells.names(column, sign="#"))),
    "joined_at": lambda cells, column: cells.time(column, None, may_be_ahead=True),
    "capacity": lambda cells, column: cells.parsed(column, values.capacity, pa.int64()),
    "kind": lambda cells, column: cells.parsed(column, values.kind, TEXT),
    "followers": lambda cells, column: cells.parsed(column, values.count, pa.int64()),
    **dict.fromkeys(
        ("is_bot", "is_guest", "active", "held_out"),
        lambda cells, column: cells.parsed(column, values.flag, pa.bool_()),
    ),
}
# A group is not among them, since it may be a private or excluded one.
_DISPENSABLE = (
    *("post_id", "thread_id", "reply_to_post", "reply_to_user", "mentions", "hashtags"),
    *("followers", "category", "name_keys", "real_name", "joined_at", "about", "groups", "timezone"),
)


def read_field(cells: "Cells | Row", ours: str, layout: Layout) -> Any:
    """A column that the layout has. A bad cell costs its row, unless the row can do without it."""
    theirs, table = layout.columns[ours], layout.table
    read: Callable[[], Any]
    if ours == "weight":
        read = partial(cells.amount, theirs, layout.may_have_decimal_commas)
    elif ours == "created_at":
        # One time in the future would become the end of the history, and make all else look old.
        read = partial(cells.time, theirs, layout.time_of_day, may_be_ahead=table.name == DRAFTS.name)
    elif ours in _READERS:
        read = partial(_READERS[ours], cells, theirs)
    else:
        read = partial(cells.id, theirs)
    is_dispensable = ours not in table.required and (ours in _DISPENSABLE or table == FOLLOWS)
    return cells.dispensable(read) if is_dispensable else read()


def read_other_names(cells: "Cells | Row", layout: Layout) -> list[Any]:
    """Each column of ``users`` that holds a further name or address."""
    return [cells.dispensable(partial(cells.reference, name)) for name in layout.other_names]
