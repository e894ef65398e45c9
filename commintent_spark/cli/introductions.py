"""``introduce`` and ``followup``."""

import textwrap
from argparse import Namespace

import pyarrow as pa

from commintent_spark.api import introductions as api
from commintent_spark.cli.job import Job, find_inputs, job, workload_of
from commintent_spark.cli.shared import settings_of
from commintent_spark.contacts.introductions.tables import Introductions
from commintent_spark.contacts.method import method_named
from commintent_spark.data.discovery import discover_pairs
from commintent_spark.data.schema import SHOWN

INTRODUCTION_OUTPUTS = ("introductions", "messages", "unmatched", "held_out")


def introduce(args: Namespace) -> None:
    settings = settings_of(args)
    inputs = find_inputs(args.input, settings)
    workload = workload_of(inputs, discover_pairs(args.exclude))
    with job(args, settings, workload, (*INTRODUCTION_OUTPUTS, "rejected")) as run:
        data, method = run.read(inputs), method_named(args.method, settings)
        found = api.introduce_with(method, data, args.each, args.exclude)
        run.staging.facts |= {"method": args.method} | ({"contact_ranker": method.notes} if method.notes else {})
        write_introductions(run, found, args.each)
        run.write_rejected(data.rejected, data.audit.rejected)


def write_introductions(run: Job, found: Introductions, each: int) -> None:
    run.staging.facts |= {"each": each, "introductions": found.counts}
    run.write_table("introductions", found.introductions, 2 * found.counts["pairs"], order=("user", "rank"))
    run.write_table("messages", found.messages, found.counts["active"], order=("user",))
    run.write_table("unmatched", found.unmatched, found.counts["unmatched"], order=("user",))
    if run.settings.introduce.held_out:
        run.write_table("held_out", found.held_out, 2 * found.counts["held_out"], order=("user", "rank"))


def followup(args: Namespace) -> None:
    settings = settings_of(args)
    inputs = find_inputs(args.input, settings)
    workload = workload_of(inputs, discover_pairs(args.shown, SHOWN))
    with job(args, settings, workload, ("followup", "rejected")) as run:
        data = run.read(inputs)
        found = api.followup(data, args.shown)
        run.staging.facts["verdict"] = found.verdict
        run.write_small_table("followup", pa.Table.from_pandas(found.table, preserve_index=False))
        run.write_rejected(data.rejected, data.audit.rejected)
    print(textwrap.fill(found.verdict, 100))
