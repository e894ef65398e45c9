"""Posts and interactions: one at a time with their names, and many at once as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from commintent_spark.data.schema import KINDS
from commintent_spark.kernels.arrays import Floats, Ints, Mask
from commintent_spark.text.keys import key_of

UNDATED = -(2**62)
"""The time of an interaction that has none, which so precedes every draft."""
NONE = -1
"""No such person, thread or topic."""
MICROS_PER_SECOND = 1e6
SECONDS_PER_DAY = 86_400
MICROS_PER_DAY = SECONDS_PER_DAY * 1_000_000
TIE_KINDS = (*KINDS, "follow")
REPLY, MENTION, FOLLOW = (TIE_KINDS.index(kind) for kind in ("reply", "mention", "follow"))


class Digest(NamedTuple):
    """All that a history takes from a post's id and text."""

    key: int
    asks: bool
    topic: int
    words: Sequence[int]


class Event(NamedTuple):
    """A post, a draft, or an interaction or follow if it has a ``dst``."""

    micros: int
    author: str
    post_id: str | None = None
    text: str | None = None
    group: str | None = None
    group_id: str | None = None
    thread_id: str | None = None
    hashtags: Sequence[str] | None = None
    """None means those in the text."""
    reply_to_user: str | None = None
    mentions: Sequence[str] | None = None
    dst: str | None = None
    kind: str | None = None
    weight: float | None = None
    reply_to_post: str | None = None
    place: tuple[int, int] | None = None
    """The keys of its group and thread, where they are not simply those of ``group`` and ``thread_id``."""
    digest: Digest | None = None
    """In place of its text and ids, where those are not to be kept."""

    @property
    def key(self) -> int:
        """It orders the events of one instant."""
        return self.digest.key if self.digest else key_of(self.post_id or repr(self._replace(place=None)))

    def ties(self) -> list[tuple[str, int]]:
        """Each other person whom it concerns, with the place in ``TIE_KINDS`` of how."""
        if self.dst is not None:
            return [(self.dst, TIE_KINDS.index(self.kind or "message"))]
        ties = [(person, MENTION) for person in dict.fromkeys(self.mentions or ()) if person != self.author]
        if self.reply_to_user is not None and self.reply_to_user != self.author:
            ties.append((self.reply_to_user, REPLY))
        return ties


class Ragged(NamedTuple):
    """A list of numbers for each event."""

    starts: Ints
    values: Ints

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Ragged":
        starts = np.fromiter(accumulate(map(len, lists), initial=0), np.int64)
        return cls(starts, np.fromiter(chain.from_iterable(lists), np.int32, starts[-1]))

    def part(self, start: int, stop: int) -> "Ragged":
        starts = self.starts[start : stop + 1]
        return Ragged(starts - starts[0], self.values[starts[0] : starts[-1]])

    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def owners(self) -> Ints:
        """The event of each value."""
        return np.arange(len(self.starts) - 1).repeat(self.sizes())


@dataclass(frozen=True)
class Events:
    micros: Ints
    keys: Ints
    lots: Ints
    """For drawing samples. Unlike its key, it is the same for a post without an id however that arrives."""
    authors: Ints
    is_post: Mask
    asks: Mask
    groups: Ints
    threads: Ints
    topics: Ints
    weights: Floats
    targets: Ragged
    kinds: Ragged
    """Beside ``targets``."""
    words: Ragged

    def __len__(self) -> int:
        return len(self.micros)

    def part(self, start: int, stop: int) -> "Events":
        columns: list[Any] = [
            each.part(start, stop) if isinstance(each, Ragged) else each[start:stop] for each in vars(self).values()
        ]
        return Events(*columns)

    def to_arrow(self) -> pa.RecordBatch:
        columns = [
            pa.ListArray.from_arrays(*each) if isinstance(each, Ragged) else each for each in vars(self).values()
        ]
        return pa.record_batch(columns, EVENTS)

    @classmethod
    def from_arrow(cls, batch: pa.RecordBatch) -> "Events":
        columns: list[Any] = [
            Ragged(each.offsets.to_numpy(), each.values.to_numpy()).part(0, len(each))
            if pa.types.is_list(each.type)
            else each.to_numpy(zero_copy_only=False)
            for each in batch.columns
        ]
        return cls(*columns)


EVENTS = pa.schema(
    {
        **dict.fromkeys(("micros", "keys", "lots", "authors"), pa.int64()),
        **dict.fromkeys(("is_post", "asks"), pa.bool_()),
        **dict.fromkeys(("groups", "threads", "topics"), pa.int64()),
        "weights": pa.float64(),
        **dict.fromkeys(("targets", "kinds", "words"), pa.list_(pa.int32())),
    }
)
