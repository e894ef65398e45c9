"""What each command does, once its arguments are parsed."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from commintent_spark import api, catalog
from commintent_spark.config import load_settings, parse_assignments
from commintent_spark.errors import UserError
from commintent_spark.generator import Recipe
from commintent_spark.generator import generate as generate_posts
from commintent_spark.output import OutputFolder, Staging, finish_interrupted_run
from commintent_spark.progress import log
from commintent_spark.readers.dataset import Dataset, dataset_from_frames, dataset_from_inputs
from commintent_spark.readers.discovery import Inputs, discover, discover_pairs
from commintent_spark.readers.opt_outs import listed_names
from commintent_spark.readers.schema import TABLES
from commintent_spark.scratch import Scratch
from commintent_spark.session import check_connector, is_local_master, start_spark
from commintent_spark.settings import Settings
from commintent_spark.storage import Location

_MOST_ROWS_PRINTED = 500


@dataclass(frozen=True)
class Job:
    spark: SparkSession
    settings: Settings
    scratch: Scratch
    staging: Staging

    def read(self, inputs: Inputs) -> Dataset:
        data = dataset_from_inputs(self.spark, inputs, self.settings, self.scratch)
        self.staging.facts |= {
            "history_until": data.audit.latest and data.audit.latest.isoformat(),
            "audit": data.audit.as_json(),
        }
        return data

    def write_rejected(self, data: Dataset) -> None:
        self.staging.write_table("rejected", data.rejected, data.audit.rejected, order=("table", "file", "row"))


def ingest(args: Namespace) -> None:
    settings = _settings(args)
    inputs = _inputs(args, settings)
    out = Location.of(args.out)
    if any(part.file.path.startswith(f"{out.path}/") for part in inputs.parts):
        raise UserError(f"--out {out} holds an input, which would be replaced. Name another folder.")
    with _job(args, settings, OutputFolder(out, (*TABLES, "rejected", "audit.json"))) as job:
        data = job.read(inputs)
        for name in TABLES:
            job.staging.write_table(name, getattr(data, name), data.audit.kept(name))
        job.write_rejected(data)
        job.staging.write_json("audit.json", data.audit.as_json())


def recommend(args: Namespace) -> None:
    settings = _settings(args)
    inputs = _inputs(args, settings)
    discover_pairs(args.exclude, Settings().input)
    out = OutputFolder(Location.of(args.out), ("contacts", "rejected"))
    if args.user:
        holds_everyone = bool(out.earlier.get("contacts", {}).get("everyone"))
        _protect(out, settings, holds_everyone, "A --user run", "everyone's lists")
    with _job(args, settings, out) as job:
        data = job.read(inputs)
        contacts = api.recommend(data, args.method, top=args.top, users=args.user or None, exclude=args.exclude)
        _write_contacts(job, contacts, args, everyone=not args.user)
        # An ingested folder's own list of rejected rows is about the export, so it stays.
        if (data.audit.rejected or "rejected" in out.earlier) and "audit.json" not in out.earlier:
            job.write_rejected(data)
        if args.user:
            _print_lists(contacts)


def generate(args: Namespace) -> None:
    settings = _settings(args)
    recipe = Recipe(args.posts, args.users, settings.seed, args.days, args.busiest_share)
    out = OutputFolder(Location.of(args.out), ("posts",))
    _protect_real_results(out, settings)
    with _job(args, settings, out) as job:
        posts = generate_posts(job.spark, **asdict(recipe))
        job.staging.facts["synthetic"] = True
        job.staging.write_table("posts", posts, args.posts, synthetic=True)


def demo(args: Namespace) -> None:
    settings = _settings(args)
    out = OutputFolder(Location.of(args.out), ("posts", "contacts"))
    _protect_real_results(out, settings)
    with _job(args, settings, out) as job:
        data = dataset_from_frames({"posts": generate_posts(job.spark, seed=settings.seed)}, settings, job.scratch)
        contacts = api.recommend(data, args.method, top=args.top)
        job.staging.facts["synthetic"] = True
        job.staging.write_table("posts", data.posts, data.audit.kept("posts"), synthetic=True)
        _write_contacts(job, contacts, args, everyone=True, synthetic=True)
        print("\nA synthetic community. Whom three of its members should meet:")
        _print_lists(contacts.where("user IN ('user10', 'user25', 'user60') AND rank <= 5"))


def _settings(args: Namespace) -> Settings:
    flags = {f"input.{name}": value for name in ("format", "since", "until") if (value := getattr(args, name, None))}
    return load_settings(args.config, parse_assignments(args.set) | flags)


def _inputs(args: Namespace, settings: Settings) -> Inputs:
    """Check all that can be checked before Spark starts."""
    listed_names(settings.privacy)
    for given in args.input:
        if not given.startswith("table:"):
            finish_interrupted_run(Location.of(given))
    return discover(args.input, settings.input)


def _protect_real_results(out: OutputFolder, settings: Settings) -> None:
    holds_real = not all(output.get("synthetic") for output in out.earlier.values())
    _protect(out, settings, holds_real, "A synthetic community", "real results")


def _protect(out: OutputFolder, settings: Settings, holds_better: bool, lesser: str, better: str) -> None:
    """Refuse to put a lesser result in the place of a better one."""
    if holds_better:
        raise UserError(f"{lesser} would replace {better} in {out.place}. Name another --out.")
    if settings.output.catalog:
        raise UserError(f"{lesser} could replace {better} in the catalog. Add --set output.catalog=none.")


@contextmanager
def _job(args: Namespace, settings: Settings, out: OutputFolder) -> Iterator[Job]:
    with ExitStack() as cleanup:
        cleanup.enter_context(out.opened())
        log.info("Starting Spark")
        spark = start_spark({f"spark.{key}": value for key, value in settings.spark.items()})
        check_connector(spark, out.place)
        if settings.output.catalog:
            catalog.check_writable(spark, settings.output.catalog, filter(str.isidentifier, out.names))
        default_parent = None if is_local_master(spark.sparkContext.master) else out.work_folder
        scratch = Scratch.create(spark, settings.engine.scratch or default_parent)
        cleanup.callback(scratch.folder.delete)
        with out.replace(args.command, settings) as staging:
            yield Job(spark, settings, scratch, staging)
    log.info("Wrote %s in %s", ", ".join(staging.outputs), out.place)


def _write_contacts(job: Job, contacts: DataFrame, args: Namespace, **facts: Any) -> None:
    job.staging.facts |= {"method": args.method, "top": args.top}
    job.staging.write_table("contacts", contacts, contacts.count(), order=("user", "rank"), **facts)


def _print_lists(contacts: DataFrame) -> None:
    for row in (found.asDict() for found in contacts.orderBy("user", "rank").take(_MOST_ROWS_PRINTED)):
        user, candidate = (_printable(row.get(f"{role}_name") or row[role]) for role in ("user", "candidate"))
        if row["rank"] == 1:
            print(f"\n{user}")
        print(f"{row['rank']:>4}. {candidate:<16} {max(row['score'], 0):.3f}  {_printable(row['reason'])}")


def _printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
