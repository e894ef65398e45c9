"""One DataFrame of records, from files and DataFrames alike."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from commintent_spark.errors import UserError
from commintent_spark.readers import values
from commintent_spark.readers.cleaning import RawRows, as_records, clean
from commintent_spark.readers.columns import best_fit, find_layout
from commintent_spark.readers.discovery import Inputs, Part
from commintent_spark.readers.formats import TableFile, explaining_failures, open_table
from commintent_spark.readers.schema import RECORD, TABLES, TEXT, Table
from commintent_spark.settings import DateOrder, Settings
from commintent_spark.tasks import run_tasks

_BYTES_PER_TASK = 64_000_000


def read_records(spark: SparkSession, inputs: Inputs, unnamed: Sequence[Table], settings: Settings) -> DataFrame:
    """Records of files and catalog tables. ``unnamed`` is what a table with another name may be."""
    frames = [records for name in inputs.catalog_names for records in _catalog_records(spark, name, unnamed, settings)]
    if inputs.parts:
        wanted = max(spark.sparkContext.defaultParallelism, sum(part.size for part in inputs.parts) // _BYTES_PER_TASK)
        shares = _share_out(inputs.parts, min(wanted, len(inputs.parts)))
        frames.append(
            run_tasks(
                spark, shares, lambda parts: (batch for part in parts for batch in read_part(part, settings)), RECORD
            )
        )
    return reduce(DataFrame.unionByName, frames)


def read_part(part: Part, settings: Settings) -> Iterator[pa.RecordBatch]:
    """A part's records. A fault of the whole file becomes one fatal record."""
    try:
        with explaining_failures(part.file):
            file = open_table(part.file, [part.table], settings.input, part.row_groups)
            constants = {name: value for name, value in part.constants.items() if name not in file.header}
            layout = find_layout(part.table, [*file.header, *constants], settings.input, str(part.file))
            if (times := layout.columns.get("created_at")) in file.header and not settings.input.date_order:
                order = {"date_order": _date_order(file, str(times))}
                settings = settings.model_copy(update={"input": settings.input.model_copy(update=order)})
            for rows in file.rows([name for name in layout.needed if name not in constants]):
                batch = rows.batch
                for name, value in constants.items():
                    batch = batch.append_column(name, pa.repeat(pa.scalar(value, TEXT), len(batch)))
                yield clean(replace(rows, batch=batch), layout, settings, part.source, str(part.file))
    except UserError as error:
        yield as_records({"table": part.table.name, "fatal": str(error)}, 1)


def frame_records(frame: DataFrame, table: Table, settings: Settings, source: str) -> DataFrame:
    """Records of a caller's DataFrame."""
    layout = find_layout(table, frame.columns, settings.input, source)

    def convert(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task = TaskContext.get()
        place, first = f"{source} (partition {task.partitionId() if task else 0})", 1
        for batch in batches:
            yield clean(RawRows(batch, np.arange(first, first + len(batch))), layout, settings, source, place)
            first += len(batch)

    needed = frame.select([F.col("`" + name.replace("`", "``") + "`") for name in layout.needed])
    return needed.mapInArrow(convert, from_arrow_schema(RECORD))


def _date_order(file: TableFile, column: str) -> DateOrder | None:
    """Whether the day or the month comes first, by the first date that shows it."""
    for rows in file.rows([column]):
        cells = rows.batch[column]
        if cells.type not in (pa.string(), pa.large_string()):
            break
        numeric = cells.filter(pc.match_substring_regex(cells, values.NUMERIC_DATE)).to_pylist()
        order = next(filter(None, map(values.date_order_shown, numeric)), None)
        if order or not numeric:
            return order
    return None


def _catalog_records(spark: SparkSession, name: str, unnamed: Sequence[Table], settings: Settings) -> list[DataFrame]:
    """A table, or a schema that holds any of the four."""
    try:
        names = (
            [name]
            if spark.catalog.tableExists(name)
            else [f"{name}.{t}" for t in TABLES if spark.catalog.tableExists(f"{name}.{t}")]
        )
    except (AnalysisException, ParseException):
        names = []
    if not names:
        raise UserError(f"{name}: no such file, folder or catalog table. Check the name, and the session's catalog.")
    frames = []
    for full_name in names:
        frame = spark.table(full_name)
        by_name = TABLES.get(full_name.rpartition(".")[2].lower()) if len(unnamed) > 1 else None
        frames.append(
            frame_records(frame, by_name or best_fit(unnamed, frame.columns, settings.input), settings, full_name)
        )
    return frames


def _share_out(parts: list[Part], tasks: int) -> list[list[Part]]:
    shares: list[list[Part]] = [[] for _ in range(tasks)]
    loads = [(0, task) for task in range(tasks)]
    for part in sorted(parts, key=lambda part: -part.size):
        load, task = loads[0]
        shares[task].append(part)
        heapq.heapreplace(loads, (load + part.size, task))
    return shares
