"""``recommend``."""

from argparse import Namespace
from typing import Any

from pyspark.sql import DataFrame

from commintent_spark.api import contacts as api
from commintent_spark.cli.job import Job, find_inputs, job, protect, workload_of
from commintent_spark.cli.shared import print_entry, printable, settings_of
from commintent_spark.contacts.method import method_named
from commintent_spark.data.discovery import discover_pairs
from commintent_spark.publish.folder import OutputFolder

_MOST_ROWS_PRINTED = 500


def recommend(args: Namespace) -> None:
    settings = settings_of(args)
    inputs = find_inputs(args.input, settings)
    workload = workload_of(inputs, discover_pairs(args.exclude))

    def protect_everyones_lists(out: OutputFolder) -> None:
        holds_everyone = bool(out.earlier.get("contacts", {}).get("everyone"))
        protect(out, settings, holds_everyone, "A --user run", "everyone's lists")

    with job(args, settings, workload, ("contacts", "rejected"), protect_everyones_lists if args.user else None) as run:
        data = run.read(inputs)
        method = method_named(args.method, settings)
        contacts = api.recommend_with(method, data, args.top, args.user or None, args.exclude)
        write_contacts(run, contacts, args, method.notes, everyone=not args.user)
        run.write_rejected(data.rejected, data.audit.rejected)
        if args.user:
            print_lists(contacts)


def write_contacts(run: Job, contacts: DataFrame, args: Namespace, notes: dict[str, Any], everyone: bool) -> None:
    run.staging.facts |= {"method": args.method, "top": args.top} | ({"contact_ranker": notes} if notes else {})
    run.write_table("contacts", contacts, contacts.count(), order=("user", "rank"), everyone=everyone)


def print_lists(contacts: DataFrame) -> None:
    for row in (found.asDict() for found in contacts.orderBy("user", "rank").take(_MOST_ROWS_PRINTED)):
        user, candidate = (row.get(f"{role}_name") or row[role] for role in ("user", "candidate"))
        if row["rank"] == 1:
            print(f"\n{printable(user)}")
        print_entry(row["rank"], candidate, row["score"], row["reason"])
