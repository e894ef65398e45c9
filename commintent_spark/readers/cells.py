"""Typed columns from a batch of raw rows, noting each row that cannot be read."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from commintent_spark.kernels.arrays import Mask
from commintent_spark.readers import values
from commintent_spark.readers.schema import NAMES, TEXT, TIME
from commintent_spark.settings import InputSettings
from commintent_spark.text.markup import plain_name


def mask(condition: pa.Array) -> Mask:
    """An Arrow condition as a NumPy one. Null is false."""
    return condition.fill_null(False).to_numpy(zero_copy_only=False)


def blank_where(array: pa.Array, hidden: Mask) -> pa.Array:
    return pc.if_else(hidden, pa.scalar(None, array.type), array) if hidden.any() else array


def plain_names(names: pa.Array) -> pa.Array:
    """``plain_name`` of each name, or of each name in each list."""
    if names.type == NAMES:
        return pa.ListArray.from_arrays(names.offsets, plain_names(names.values), type=NAMES)
    encoded = names.dictionary_encode()
    return pa.array(map(plain_name, encoded.dictionary.to_pylist()), TEXT).take(encoded.indices)


class Cells:
    """Reads the columns of one batch. The first problem of each row ends up in ``rejected`` or ``fatal``."""

    def __init__(self, batch: pa.RecordBatch, settings: InputSettings) -> None:
        self._batch, self._settings = batch, settings
        self.rejected = np.full(len(batch), None, object)
        self.fatal = np.full(len(batch), None, object)

    def reject(self, rows: Mask, reason: str) -> None:
        if rows.any():
            self.rejected[rows & ~self.rejected.astype(bool)] = reason

    def any_true(self, flags: Iterable[pa.Array]) -> Mask:
        return np.logical_or.reduce([np.zeros(len(self._batch), bool), *map(mask, flags)])

    def text(self, column: str) -> pa.Array:
        return self._at_most(self._as_text(self._raw(column), column), values.MOST_CHARACTERS, column)

    def label(self, column: str) -> pa.Array:
        """Short text, trimmed. Blank is null."""
        return self._at_most(_trimmed(self._as_text(self._raw(column), column)), values.MOST_NAME_CHARACTERS, column)

    def id(self, column: str) -> pa.Array:
        ids = self.label(column)
        self.reject(mask(pc.match_substring_regex(ids, values.RUINED_ID)), f"{column} {values.RUINED}")
        return ids

    def reference(self, column: str, may_be_a_name: bool = False) -> pa.Array:
        """An optional id, which tools spell in their own ways when it is missing."""
        return _without(
            self.id(column), values.NULL_WORDS if may_be_a_name else values.NULL_WORDS + values.WEAK_NULL_WORDS
        )

    def time(self, column: str) -> pa.Array:
        raw = self._raw(column)
        if pa.types.is_date(raw.type):
            raw = raw.cast(pa.timestamp("us"))
        if not pa.types.is_timestamp(raw.type):
            return self.parsed(column, partial(values.instant, settings=self._settings), TIME)
        if raw.type.tz is None:
            raw = pc.assume_timezone(raw, self._settings.timezone.key, ambiguous="earliest", nonexistent="latest")
        times = raw.cast(TIME, safe=False)
        outside = mask(pc.or_(pc.less(times, values.EARLIEST), pc.greater_equal(times, values.LATEST)))
        self.reject(outside, f"{column} {values.OUT_OF_RANGE}")
        return blank_where(times, outside)

    def names(self, column: str, sign: str = "") -> pa.Array:
        """A list, without blanks or a leading ``sign``. A missing list is empty."""
        raw = self._raw(column)
        is_list = pa.types.is_list(raw.type) or pa.types.is_large_list(raw.type)
        lists = raw if is_list else self.parsed(column, values.items, NAMES)
        rows = pc.list_parent_indices(lists).to_numpy()
        if pa.types.is_nested(lists.type.value_type):
            self.reject(np.bincount(rows, minlength=len(lists)) > 0, f"{column} is not a plain list of names")
            return pa.repeat(pa.scalar([], NAMES), len(lists))
        flat = _trimmed(pc.utf8_ltrim(_trimmed(self._as_text(lists.flatten(), column)), sign))
        for bad, reason in (
            (
                pc.greater(pc.utf8_length(flat), values.MOST_NAME_CHARACTERS),
                f"has an item over {values.MOST_NAME_CHARACTERS:,} characters",
            ),
            (pc.match_substring_regex(flat, values.RUINED_ID), values.RUINED),
        ):
            self.reject(np.bincount(rows[mask(bad)], minlength=len(lists)) > 0, f"{column} {reason}")
        lengths = np.bincount(rows[mask(flat.is_valid())], minlength=len(lists))
        self.reject(lengths > values.MOST_LIST_ITEMS, f"{column} {values.TOO_MANY_ITEMS}")
        return pa.ListArray.from_arrays(np.append(0, np.cumsum(lengths)).astype(np.int32), flat.drop_null(), type=NAMES)

    def parsed(
        self, column: str, parse: Callable[[str], Any], result: pa.DataType, blank: str | None = None
    ) -> pa.Array:
        """Parse each distinct cell once. A missing cell is null, or is parsed as ``blank``."""
        cells = _without(_trimmed(self.text(column)), values.NULL_WORDS + values.WEAK_NULL_WORDS)
        encoded = (cells if blank is None else cells.fill_null(blank)).dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        parsed: list[Any] = [None] * len(distinct)
        rejected, fatal = np.full((2, len(distinct) + 1), None, object)
        for number, cell in enumerate(distinct):
            try:
                parsed[number] = parse(cell)
            except values.Ambiguous as problem:
                fatal[number] = f"{column} {cell[:30]!r} {problem}"
            except values.Unreadable as problem:
                rejected[number] = f"{column} {problem}"
        numbers = encoded.indices.fill_null(len(distinct)).to_numpy()
        self.rejected = np.where(self.rejected.astype(bool), self.rejected, rejected[numbers])
        self.fatal = np.where(self.fatal.astype(bool), self.fatal, fatal[numbers])
        return pa.array(parsed, result).take(encoded.indices)

    def _raw(self, column: str) -> pa.Array:
        raw = self._batch[column]
        return raw.dictionary_decode() if pa.types.is_dictionary(raw.type) else raw

    def _as_text(self, raw: pa.Array, column: str) -> pa.Array:
        if pa.types.is_floating(raw.type):
            numbers = raw.to_numpy(zero_copy_only=False)
            exact = 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
            return pa.array([values.float_as_text(number, exact) for number in numbers.tolist()], TEXT)
        try:
            return raw.cast(TEXT)
        except pa.ArrowException:
            self.fatal[:] = f"{column} has the type {raw.type}, which cannot be read as text. Map another column"
            return pa.nulls(len(raw), TEXT)

    def _at_most(self, text: pa.Array, limit: int, column: str) -> pa.Array:
        too_long = mask(pc.greater(pc.binary_length(text), limit))
        if too_long.any():
            too_long = mask(pc.greater(pc.utf8_length(text), limit))
        self.reject(too_long, f"{column} is longer than {limit:,} characters")
        return blank_where(text, too_long)


def _trimmed(text: pa.Array) -> pa.Array:
    return _without(pc.utf8_trim_whitespace(text), ("",))


def _without(text: pa.Array, words: tuple[str, ...]) -> pa.Array:
    return blank_where(text, mask(pc.is_in(text, pa.array(words))))
