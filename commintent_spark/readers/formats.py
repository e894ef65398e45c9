"""Parquet, CSV and JSON Lines files as batches of raw rows. They stream, and run on executors."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from commintent_spark.errors import UserError
from commintent_spark.readers.cleaning import RawRows
from commintent_spark.readers.columns import required_columns_found
from commintent_spark.readers.schema import TEXT, Table
from commintent_spark.readers.values import whole_characters
from commintent_spark.settings import InputSettings
from commintent_spark.storage import Location

BATCH_ROWS = 20_000
BATCH_CHARACTERS = 32_000_000
MOST_LINE_CHARACTERS = 256_000_000
_LINES_ABOVE_A_HEADER = 30
_FORMULA_GUARD = re.compile(r"'+[=+\-@\t\r]")

Row = tuple[int, Sequence[str | None], str | None]
"""A line number, the cells, and why there are none."""


class TableFile(Protocol):
    header: list[str]

    def rows(self, columns: list[str]) -> Iterator[RawRows]: ...


def open_table(
    file: Location,
    tables: Sequence[Table],
    settings: InputSettings,
    row_groups: range | None = None,
    peek: int | None = None,
) -> TableFile:
    """Recognise a file and read its header.

    Args:
        tables: What the file may hold, to tell its header from a title.
        row_groups: The part of a Parquet file to read.
        peek: Take a JSON file's columns from only this many lines.
    """
    with file.open() as stream:
        head = stream.read(4096)
    if settings.format == "parquet" or (settings.format is None and head.startswith(b"PAR1")):
        return ParquetTable(file, row_groups)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UserError(f"{file} is a zip archive or a workbook. Unpack it, or save the sheet as CSV.")
    with file.open_text(settings.encoding) as text:
        start = text.read(4096).lstrip("\ufeff \t\r\n")
    if not start:
        raise UserError(f"{file} is empty. Export it again.")
    if settings.format == "jsonl" or (settings.format is None and re.search(r"\A([^,;\t|]*\n)?(\{|\[\s*[{\]])", start)):
        return JsonTable(file, settings, start.startswith("["), peek)
    return CsvTable(file, tables, settings)


@contextmanager
def explaining_failures(file: Location) -> Iterator[None]:
    """Turn a library's complaint about a file into a message."""
    try:
        yield
    except UnicodeError as error:
        raise UserError(
            f"{file} is not {getattr(error, 'encoding', 'Unicode')} text. Save it as UTF-8, or name its encoding, "
            "such as --set input.encoding=cp1252."
        ) from None
    except (OSError, pa.ArrowException) as error:
        raise UserError(f"{file} cannot be read ({str(error).strip()}). Check that it is whole and readable.") from None


class ParquetTable:
    def __init__(self, file: Location, row_groups: range | None) -> None:
        self._file = pq.ParquetFile(file.filesystem.open_input_file(file.path), coerce_int96_timestamp_unit="us")
        self._row_groups = row_groups or range(self._file.num_row_groups)
        self.header = self._file.schema_arrow.names
        self.row_group_sizes = [
            self._file.metadata.row_group(group).num_rows for group in range(self._file.num_row_groups)
        ]

    def rows(self, columns: list[str]) -> Iterator[RawRows]:
        if not self._row_groups:
            return
        # Spark's legacy INT96 times are instants, though Arrow gives them no zone.
        instants = {column.name for column in self._file.schema if column.physical_type == "INT96"} & set(columns)
        first = sum(self.row_group_sizes[: self._row_groups.start]) + 1
        for batch in self._file.iter_batches(BATCH_ROWS, self._row_groups, columns, use_threads=False):
            schema = [
                field.with_type(pa.timestamp("us", "UTC")) if field.name in instants else field
                for field in batch.schema
            ]
            yield RawRows(batch.cast(pa.schema(schema)) if instants else batch, np.arange(first, first + len(batch)))
            first += len(batch)


class CsvTable:
    def __init__(self, file: Location, tables: Sequence[Table], settings: InputSettings) -> None:
        self._file, self._settings = file, settings
        csv.field_size_limit(MOST_LINE_CHARACTERS)
        opening = [line[:100_000] for line in islice(_lines(file, settings), _LINES_ABOVE_A_HEADER)]
        readings = [
            (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            for number, line in enumerate(opening)
            for delimiter in ",;\t|"
        ]

        def fit(reading: tuple[int, str, list[str]]) -> tuple[float, int, int]:
            number, _, cells = reading
            found = max(required_columns_found(table, cells, settings) / len(table.required) for table in tables)
            return found, -number if found or any(cells) else -len(opening), len(cells)

        self._skip, self._delimiter, self.header = max(readings, key=fit)

    def rows(self, columns: list[str]) -> Iterator[RawRows]:
        return _batches(self._rows([self.header.index(name) for name in columns]), columns)

    def _rows(self, wanted: list[int]) -> Iterator[Row]:
        lines = islice(_lines(self._file, self._settings), self._skip + 1, None)
        reader = csv.reader(lines, delimiter=self._delimiter, strict=True, skipinitialspace=True)
        width = len(self.header)
        named_width = max(position for position, name in enumerate(self.header, 1) if name)
        while True:
            before = reader.line_num
            line = self._skip + 2 + before
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                if reader.line_num > before + 1:
                    raise UserError(
                        f"{self._file}, line {line}: a quote is left open and swallows later lines. "
                        'Close it, and write " in text as "".'
                    ) from None
                yield line, (), 'has a stray quote; write " in text as ""'
                continue
            if not "".join(cells).strip() or cells == self.header:
                continue
            if len(cells) < named_width or any(cells[width:]):
                yield (
                    line,
                    (),
                    f"has {len(cells)} cells, but the header has {width}; quote cells that hold {self._delimiter!r}",
                )
            else:
                yield line, [_unguarded(cells[position]) for position in wanted], None


class JsonTable:
    def __init__(self, file: Location, settings: InputSettings, is_array: bool, peek: int | None) -> None:
        self._file, self._settings, self._is_array = file, settings, is_array
        # A column is present if any row has it, since writers leave out nulls.
        self.header = list(dict.fromkeys(chain.from_iterable(row for _, row in islice(self._objects(), peek) if row)))
        if not self.header:
            raise UserError(f"{file} has no JSON object that can be read. Write one object on each line.")

    def rows(self, columns: list[str]) -> Iterator[RawRows]:
        rows: Iterator[Row] = (
            (line, (), "is not a JSON object")
            if row is None
            else (line, [_json_cell(row.get(name)) for name in columns], None)
            for line, row in self._objects()
        )
        return _batches(rows, columns)

    def _objects(self) -> Iterator[tuple[int, dict[str, Any] | None]]:
        lines = _lines(self._file, self._settings)
        found: Iterable[tuple[int, Any]]
        if self._is_array:
            with self._file.open_text(self._settings.encoding) as text:
                array = _decoded(text.read(MOST_LINE_CHARACTERS))
            if not isinstance(array, list):
                raise UserError(
                    f"{self._file} is a JSON array that is broken or over 256 MB. Write one object on each line."
                )
            found = enumerate(array, 1)
        else:
            found = ((number, _decoded(line)) for number, line in enumerate(lines, 1) if not line.isspace())
        return ((number, row if isinstance(row, dict) else None) for number, row in found)


# Numbers stay text, so that no id passes through a float.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def _decoded(text: str) -> Any:
    try:
        return _JSON.decode(text)
    except (ValueError, RecursionError):
        return None


def _json_cell(value: Any) -> str | None:
    if isinstance(value, str):
        return whole_characters(value)
    return None if value is None else _json_cell(json.dumps(value, ensure_ascii=False))


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running the cell."""
    return cell[1:] if cell[:1] == "'" and _FORMULA_GUARD.match(cell) else cell


def _lines(file: Location, settings: InputSettings) -> Iterator[str]:
    with file.open_text(settings.encoding) as text:
        while line := text.readline(MOST_LINE_CHARACTERS):
            if len(line) == MOST_LINE_CHARACTERS:
                raise UserError(f"{file} has a line over 256 MB. Write one row on each line.")
            yield line.removeprefix("\ufeff") or "\n"


def _batches(rows: Iterator[Row], columns: list[str]) -> Iterator[RawRows]:
    blank = [None] * len(columns)
    while True:
        held, size = [], 0
        for row in islice(rows, BATCH_ROWS):
            held.append(row)
            size += sum(map(len, filter(None, row[1])))
            if size > BATCH_CHARACTERS:
                break
        if not held:
            return
        numbers, cells, broken = zip(*held, strict=True)
        arrays = [pa.array(column, TEXT) for column in zip(*(row or blank for row in cells), strict=True)]
        yield RawRows(pa.record_batch(arrays, names=columns), np.array(numbers), list(broken))
