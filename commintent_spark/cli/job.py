"""One run on Spark, from checking its inputs to publishing its outputs."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from commintent_spark.data.dataset import Dataset
from commintent_spark.data.discovery import Inputs, discover
from commintent_spark.data.reading import dataset_from_inputs
from commintent_spark.data.rules.opt_out_lists import listed_opt_outs
from commintent_spark.engine.capabilities import Engine
from commintent_spark.engine.progress import log
from commintent_spark.engine.scratch import Scratch
from commintent_spark.engine.sessions import Workload, session_for
from commintent_spark.engine.storage import Location
from commintent_spark.errors import UserError
from commintent_spark.publish import catalog
from commintent_spark.publish.folder import OutputFolder, Staging, held, output_folder
from commintent_spark.publish.tables import write_small_table, write_table
from commintent_spark.settings import Settings


@dataclass(frozen=True)
class Job:
    spark: SparkSession
    settings: Settings
    scratch: Scratch
    out: OutputFolder
    tables: dict[str, DataFrame] = field(default_factory=dict)

    @property
    def staging(self) -> Staging:
        return self.out.staging

    def read(self, inputs: Inputs) -> Dataset:
        data = dataset_from_inputs(self.spark, inputs, self.settings, self.scratch)
        self.staging.facts |= {
            "history_until": data.audit.latest and data.audit.latest.isoformat(),
            "audit": data.audit.as_json(),
        }
        return data

    def write_table(self, name: str, table: DataFrame, rows: int, order: tuple[str, ...] = (), **facts: object) -> None:
        files = write_table(table, self.staging.folder, name, self.settings.output.format, rows, order, self.scratch)
        self.staging.outputs[name], self.tables[name] = {"files": files, **facts}, table

    def write_small_table(self, name: str, table: pa.Table) -> None:
        """One that is already on the driver."""
        files = write_small_table(table, self.staging.folder, name, self.settings.output.format)
        self.staging.outputs[name] = {"files": files}
        if self.settings.output.catalog:
            self.tables[name.rpartition("/")[2]] = self.spark.createDataFrame(table).coalesce(1)

    def write_rejected(self, rejected: DataFrame, rows: int, always: bool = False) -> None:
        """List the rows that could not be read. An ingested folder's own list is about the export, so it stays."""
        if not always and "audit.json" in self.out.earlier:
            self.staging.outputs["rejected"] = self.out.earlier["rejected"]
        elif always or rows:
            self.write_table("rejected", rejected, rows, order=("table", "file", "row"))


def find_inputs(given: Sequence[str], settings: Settings) -> Inputs:
    """Check all that can be checked before Spark starts."""
    listed_opt_outs(settings.privacy)
    return discover(given, settings)


def workload_of(*inputs: Inputs) -> Workload:
    size = sum(each.unpacked_bytes for each in inputs)
    return Workload(size, any(each.catalog_names for each in inputs))


def protect(out: OutputFolder, settings: Settings, holds_better: bool, lesser: str, better: str) -> None:
    """Refuse to put a lesser result in the place of a better one."""
    if holds_better:
        raise UserError(f"{lesser} would replace {better} in {out.place}. Name another --out.")
    if settings.output.catalog:
        raise UserError(f"{lesser} could replace {better} in the catalog. Add --set output.catalog=none.")


def protect_real_results(settings: Settings, out: OutputFolder) -> None:
    holds_real = not all(output.get("synthetic") for output in out.earlier.values())
    protect(out, settings, holds_real, "A synthetic community", "real results")


@contextmanager
def scratch_for(settings: Settings, workload: Workload, on_a_cluster: Location | None = None) -> Iterator[Scratch]:
    """A session with its scratch space, by default under ``on_a_cluster`` if it is not local."""
    # The engine stops first, so that no task is left to write in the space once it is freed.
    with ExitStack() as cleanup, session_for(settings, workload) as spark:
        scratch = Scratch.create(spark, settings.engine.scratch or (None if Engine(spark).is_local else on_a_cluster))
        cleanup.callback(scratch.close)
        yield scratch


@contextmanager
def job(
    args: Namespace,
    settings: Settings,
    workload: Workload,
    outputs: tuple[str, ...],
    check: Callable[[OutputFolder], None] | None = None,
) -> Iterator[Job]:
    """Hold ``--out``, and publish what is staged if the block succeeds. ``check`` may refuse before Spark starts."""
    with output_folder(Location.of(args.out), outputs) as out, ExitStack() as cleanup:
        if check:
            check(out)
        if "model" in outputs and (out.place / "model").exists():
            # A bot may be saving there.
            cleanup.enter_context(held(out.place / "model"))
        with scratch_for(settings, workload, out.staging.folder) as scratch:
            out.staging.facts["engine"] = scratch.engine.kind
            if settings.output.catalog:
                catalog.check_writable(scratch.spark, settings.output.catalog, filter(str.isidentifier, outputs))
            running = Job(scratch.spark, settings, scratch, out)
            yield running
            if settings.output.catalog:
                catalog.check_writable(scratch.spark, settings.output.catalog, running.tables)
                catalog.save_tables(running.tables, settings.output.catalog)
        out.publish(args.command, settings)
    written = dict.fromkeys(name.partition("/")[0] for name in out.staging.outputs)
    log.info("Wrote %s in %s", ", ".join(written), out.place)
