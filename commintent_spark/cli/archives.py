"""``ingest`` and ``generate``."""

from argparse import Namespace
from dataclasses import asdict
from functools import partial

from commintent_spark.cli.job import find_inputs, job, protect_real_results, workload_of
from commintent_spark.cli.shared import settings_of
from commintent_spark.data import generator
from commintent_spark.data.rules.suppression import SUPPRESSION_FILE
from commintent_spark.data.schema import TABLES
from commintent_spark.engine.sessions import Workload
from commintent_spark.engine.storage import Location
from commintent_spark.errors import UserError


def ingest(args: Namespace) -> None:
    settings = settings_of(args)
    inputs = find_inputs(args.input, settings)
    out = Location.of(args.out)
    if any(file.place.path.startswith(f"{out.path}/") for file in inputs.files):
        raise UserError(f"--out {out} holds an input, which would be replaced. Name another folder.")
    with job(
        args,
        settings,
        workload_of(inputs),
        (*TABLES, "rejected", "audit.json", SUPPRESSION_FILE),
    ) as run:
        data = run.read(inputs)
        for name in TABLES:
            run.write_table(name, getattr(data, name), data.audit.kept(name))
        run.write_rejected(data.rejected, data.audit.rejected, always=True)
        run.staging.write_json("audit.json", data.audit.as_json())
        if data.suppression.people or data.suppression.groups or data.suppression.closed_groups:
            run.staging.write_json(SUPPRESSION_FILE, data.suppression.model_dump(mode="json"))


def generate(args: Namespace) -> None:
    settings = settings_of(args)
    recipe = generator.Recipe(args.posts, args.users, settings.seed, args.days, args.busiest_share)
    with job(
        args,
        settings,
        Workload(args.posts * generator.BYTES_OF_A_POST),
        ("posts",),
        partial(protect_real_results, settings),
    ) as run:
        run.staging.facts["synthetic"] = True
        run.write_table("posts", generator.generate(run.spark, **asdict(recipe)), args.posts, synthetic=True)
