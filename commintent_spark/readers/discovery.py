"""What an INPUT holds. This reads only listings and headers, so mistakes show before Spark starts."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from commintent_spark.errors import UserError
from commintent_spark.progress import log
from commintent_spark.readers.columns import best_fit, check_mapping, find_layout, required_columns_found
from commintent_spark.readers.formats import ParquetTable, explaining_failures, open_table
from commintent_spark.readers.schema import DRAFTS, INTERACTIONS, PAIRS, POSTS, TABLES, Table
from commintent_spark.settings import InputSettings
from commintent_spark.storage import Location

PathLike = str | os.PathLike[str]

_TABLE_FILE = re.compile(
    r"\.(parquet|parq|pq|csv|tsv|txt|jsonl|ndjson|json)(\.(gz|bz2|zst))?$|^part-[\w-]+$", re.IGNORECASE
)
_CATALOG_NAME = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*){1,2}")
_SPLIT_ABOVE_BYTES = 4_000_000
_PEEK_LINES = 1000


@dataclass(frozen=True)
class Part:
    """A file, or some row groups of one, that one task reads."""

    table: Table
    file: Location
    source: str
    size: int
    constants: dict[str, str | None] = field(default_factory=dict)
    """Columns named by folders, as in ``group=sales/``."""
    row_groups: range | None = None


@dataclass(frozen=True)
class Inputs:
    parts: list[Part]
    catalog_names: list[str]


def discover(inputs: Sequence[PathLike], settings: InputSettings) -> Inputs:
    """Find the tables of a dataset."""
    check_mapping(settings)
    return _discover(inputs, settings, TABLES, (POSTS, INTERACTIONS))


def discover_pairs(inputs: Sequence[PathLike], settings: InputSettings) -> Inputs:
    """Find lists of pairs. An earlier output folder stands for its ``contacts``."""
    return _discover(inputs, settings, {"contacts": PAIRS}, (PAIRS,))


def discover_drafts(given: PathLike, settings: InputSettings) -> Inputs:
    """Find a table of drafts. ``input.format`` is about the history, so theirs is always recognised."""
    return _discover([given], settings.model_copy(update={"format": None}), {"drafts": DRAFTS}, (DRAFTS,))


def _discover(
    inputs: Sequence[PathLike], settings: InputSettings, named: dict[str, Table], unnamed: Sequence[Table]
) -> Inputs:
    found = Inputs([], [])
    for given in (os.fspath(each) for each in inputs):
        if given.startswith("table:") or settings.format == "table":
            found.catalog_names.append(given.removeprefix("table:"))
        elif (place := Location.of(given)).exists():
            for tables, entry in _entries(place, named, unnamed):
                found.parts.extend(_parts(entry, tables, settings))
        elif _CATALOG_NAME.fullmatch(given) and not re.search(
            rf"{_TABLE_FILE.pattern}|\.(zip|xlsx?)$", given, re.IGNORECASE
        ):
            found.catalog_names.append(given)
        else:
            raise UserError(
                f"{place}: no such file or folder. Check the path, or write table:NAME for a catalog table."
            )
    # A file that is named twice is read once.
    parts = {(part.file, part.row_groups): part for part in found.parts}
    return Inputs(list(parts.values()), list(dict.fromkeys(found.catalog_names)))


def _entries(
    place: Location, named: dict[str, Table], unnamed: Sequence[Table]
) -> list[tuple[Sequence[Table], Location]]:
    """The tables in a folder, or else the file or folder as one table."""

    def table_called(name: str) -> Table | None:
        return named.get(name.partition(".")[0].lower())

    children = [] if place.is_file() else [name for name in place.children() if not name.startswith(".")]
    tables = {
        name: table
        for name in children
        if (table := table_called(name)) and ("." not in name or _TABLE_FILE.search(name))
    }
    if not tables:
        table = table_called(place.name)
        return [([table] if table else unnamed, place)]
    ignored = [
        name
        for name in children
        if name not in tables and _TABLE_FILE.search(name) and name not in ("run.json", "audit.json")
    ]
    if ignored:
        log.warning(
            "Not read, since no table has that name: %s. Pass such a file as another INPUT.", ", ".join(ignored)
        )
    return [([table], place / name) for name, table in tables.items()]


def _parts(entry: Location, tables: Sequence[Table], settings: InputSettings) -> Iterator[Part]:
    files = (
        [Part(tables[0], entry, str(entry), entry.info().size)] if entry.is_file() else _part_files(entry, tables[0])
    )
    first = files[0]
    with explaining_failures(first.file):
        header = [*open_table(first.file, tables, settings, peek=_PEEK_LINES).header, *first.constants]
    table = best_fit(tables, header, settings)
    # A JSON column may first appear after the lines that were peeked at, so only required ones are checked here.
    if required_columns_found(table, header, settings) < len(table.required):
        find_layout(table, header, settings, str(first.file))
    for part in files:
        yield from _split(replace(part, table=table))


def _part_files(folder: Location, table: Table) -> list[Part]:
    parts = []
    files = folder.files()
    earlier_outputs = tuple(name.removesuffix("run.json") for name in files if name.endswith("/run.json"))
    for relative, size in files.items():
        path = PurePosixPath(relative)
        if {"_delta_log", ".hoodie"} & set(path.parts) or path.name.endswith(".metadata.json"):
            raise UserError(
                f"{folder} is a Delta, Hudi or Iceberg table, whose files include old versions. Pass it as table:NAME."
            )
        hidden = any(name.startswith(".") for name in path.parts) or any(
            name.startswith("_") for name in path.parts[:-1]
        )
        if (
            hidden
            or not size
            or relative.startswith(earlier_outputs)
            or (path.name.startswith("_") and not path.suffix)
        ):
            continue
        if not _TABLE_FILE.search(path.name):
            log.warning("Not read, since it is no Parquet, CSV or JSON file: %s", relative)
            continue
        folders = (name.partition("=") for name in path.parts[:-1] if "=" in name)
        constants = {
            key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, _, value in folders
        }
        source = folder if path.name.startswith("part") else folder / relative
        parts.append(Part(table, folder / relative, str(source), size, constants))
    if not parts:
        raise UserError(f"{folder} holds no Parquet, CSV or JSON Lines file with data. Check the path.")
    return parts


def _split(part: Part) -> list[Part]:
    if part.size < _SPLIT_ABOVE_BYTES or not part.file.name.endswith(".parquet"):
        return [part]
    with explaining_failures(part.file):
        sizes = ParquetTable(part.file, None).row_group_sizes
    return [
        replace(part, size=part.size * rows // sum(sizes), row_groups=range(group, group + 1))
        for group, rows in enumerate(sizes)
    ]
