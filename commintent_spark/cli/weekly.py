"""``weekly``: each week's lists or introductions, added to one catalog table and never shown twice."""

from argparse import Namespace
from datetime import UTC, date, datetime, timedelta
from functools import reduce
from operator import and_

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark import __version__
from commintent_spark.api.contacts import recommend_with
from commintent_spark.api.introductions import introduce_with
from commintent_spark.cli.job import find_inputs, scratch_for, workload_of
from commintent_spark.cli.shared import settings_of
from commintent_spark.contacts.introductions.messages import messages_for
from commintent_spark.contacts.method import Method, method_named
from commintent_spark.data.dataset import Dataset
from commintent_spark.data.discovery import discover_pairs
from commintent_spark.data.reading import dataset_from_inputs
from commintent_spark.data.rules.names import directory
from commintent_spark.engine.progress import log
from commintent_spark.errors import UserError
from commintent_spark.publish import catalog
from commintent_spark.text.wording import in_words

_LISTS = (
    "week date, user string, candidate string, rank int, score double, reason string, "
    "user_name string, candidate_name string, user_handle string, candidate_handle string"
)
_COLUMNS = {"contacts_shown": _LISTS, "introductions_shown": f"{_LISTS}, held_out boolean"}
_RUNS = (
    "week date, target string, ran_at timestamp, history_until timestamp, version string, method string, "
    "added boolean, people long, pairs long, held_out long, unmatched long, rejected long"
)


def weekly(args: Namespace) -> None:
    settings = settings_of(args)
    if not (schema := settings.output.catalog):
        raise UserError("weekly writes to a catalog. Name the schema with --set output.catalog=SCHEMA.")
    inputs = find_inputs(args.input, settings)
    week = args.date - timedelta(days=args.date.weekday())
    name = "introductions_shown" if args.introduce else "contacts_shown"
    with scratch_for(settings, workload_of(inputs, discover_pairs(args.exclude))) as scratch:
        spark = scratch.spark
        catalog.check_writable(spark, schema, ("messages", "unmatched") if args.introduce else ())
        table = catalog.own_table(spark, schema, name, _COLUMNS[name])
        runs = catalog.own_table(spark, schema, "weekly_runs", _RUNS)
        data = dataset_from_inputs(spark, inputs, settings, scratch)
        _forget_opt_outs(schema, data)
        if data.audit.latest and (days := (week - data.audit.latest.date()).days) > 7:
            log.warning(
                "The archive ends on %s, %d days before this week. Check that it is still being filled.",
                in_words(data.audit.latest),
                days,
            )
        # The lists may have been sent already, so a retry must not replace them.
        is_new, unmatched = spark.table(table).where(F.col("week") == week).isEmpty(), None
        if is_new:
            rows, unmatched = _made(args, method_named(args.method, settings), data, spark.table(table), week, schema)
            _append(rows.withColumn("week", F.lit(week)), table)
        log.info("Added the week of %s to %s" if is_new else "The week of %s is already in %s", week, table)
        if args.introduce:
            _save_messages(schema, data, week)
        facts = (week, name, datetime.now(UTC), data.audit.latest, __version__, args.method, is_new)
        counts = _counts(spark.table(table).where(F.col("week") == week), args.introduce)
        _append(spark.createDataFrame([(*facts, *counts, unmatched, data.audit.rejected)], _RUNS), runs)


def _made(
    args: Namespace, method: Method, data: Dataset, shown: DataFrame, week: date, schema: str
) -> tuple[DataFrame, int | None]:
    """The week's rows, and for introductions how many people are unmatched."""
    exclude = [shown.select("user", "candidate"), *args.exclude]
    if not args.introduce:
        return recommend_with(method, data, args.top, None, exclude), None
    last_week = F.lit(shown.where(F.col("week") < week).agg(F.max("week")).collect()[0][0]).cast("date")
    latest = shown.where((F.col("week") == last_week) & ~F.col("held_out"))
    found = introduce_with(method, data, args.each, exclude, latest.select("user", "candidate"))
    catalog.save_tables({"unmatched": found.unmatched}, schema)
    return found.introductions.unionByName(found.held_out), found.counts["unmatched"]


def _append(rows: DataFrame, table: str) -> None:
    """One file arrives whole or not at all, even in a table without transactions."""
    blank = rows.sparkSession.table(table).limit(0)
    blank.unionByName(rows, allowMissingColumns=True).select(blank.columns).repartition(1).write.insertInto(table)


def _counts(rows: DataFrame, are_mutual: bool) -> tuple[int, int, int]:
    """Of people, shown pairs and held-out pairs."""
    is_shown = ~F.col("held_out") if are_mutual else F.lit(True)
    people = F.count_distinct(F.when(is_shown, F.col("user")))
    found, shown, held_out = rows.agg(people, F.count_if(is_shown), F.count_if(~is_shown)).collect()[0]
    return found, shown // (1 + are_mutual), held_out // 2


def _save_messages(schema: str, data: Dataset, week: date) -> None:
    """They follow from the record, so a retry gives the same ones, less anyone who has opted out."""
    shown = data.scratch.spark.table(f"{schema}.introductions_shown").where(F.col("week") == week).where("NOT held_out")
    catalog.save_tables({"messages": messages_for(shown).withColumn("week", F.lit(week))}, schema)


def _forget_opt_outs(schema: str, data: Dataset) -> None:
    """From every table that ``weekly`` keeps. They are looked for there, since they may have left the input."""
    if not data.suppression.people:
        return
    spark = data.scratch.spark
    # Those who are still in the input have been judged there, beside their namesakes.
    staying = set(directory(data.records).toArrow()["user"].to_pylist())
    for name in catalog.ours_among(spark, schema, (*_COLUMNS, "unmatched")):
        rows = spark.table(table := f"{schema}.{name}")
        roles, gone = [role for role in ("user", "candidate") if role in rows.columns], set()
        for role in roles:
            people = rows.select([column for column in rows.columns if column.startswith(role)]).distinct().collect()
            gone |= {
                user for user, *names in people if user not in staying and data.suppression.has_person(user, *names)
            }
        if gone:
            rest = rows.where(reduce(and_, (~F.col(role).isin(sorted(gone)) for role in roles)))
            data.scratch.materialise(rest, "shown").write.insertInto(table, overwrite=True)
        catalog.drop_earlier_versions(spark, table)
        if gone and name == "introductions_shown":
            _save_messages(schema, data, spark.table(table).agg(F.max("week")).collect()[0][0] or date.min)
