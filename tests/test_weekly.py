"""The Databricks job, started as its definition says, inside a session that is already there."""

import json
import re
import signal
import sys
from datetime import date
from importlib.metadata import distribution

import pytest
import yaml
from helpers import DATA, QUICK_SPARK, ROOT, post, run, texts_below, write_tables


def test_each_week_is_new_and_a_retry_changes_nothing(spark, tmp_path, monkeypatch):
    [task] = yaml.safe_load((ROOT / "conf/databricks.yml").read_text())["resources"]["jobs"]["weekly_contacts"]["tasks"]
    wheel = task["python_wheel_task"]
    entry_point = distribution(wheel["package_name"]).entry_points[wheel["entry_point"]].load()
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    spark.sql("CREATE SCHEMA club")
    spark.read.json(str(DATA / "posts.jsonl")).write.saveAsTable("club.posts")

    def weekly(day, *more):
        values = {"archive": "club", "schema": "club", "scratch": str(tmp_path), "iso_date": day}
        words = [re.sub(r"\$?\{+[\w.]*\.(\w+)\}+", lambda name: values[name[1]], word) for word in wheel["parameters"]]
        monkeypatch.setattr(sys, "argv", ["commintent", *words, "--method=popular", "--each=1", *more])
        entry_point()
        return sorted(spark.table("club.introductions_shown").select("week", "user", "candidate").collect())

    first = weekly("2027-01-06")
    assert {row.week for row in first} == {date(2027, 1, 4)}
    both = weekly("2027-01-11")
    assert both[: len(first)] == first
    assert len({row[1:] for row in both}) == len(both) > len(first)
    leaver = both[-1].candidate
    retried = weekly("2027-01-12", "--each=5", f"--set=privacy.opt_out={leaver}")
    assert retried == [row for row in both if leaver not in row[1:]]
    latest = {row.user for row in retried if row.week == date(2027, 1, 11)}
    assert {row.user for row in spark.table("club.messages").collect()} == latest
    runs = spark.table("club.weekly_runs").orderBy("ran_at").collect()
    assert [(run.added, run.pairs * 2) for run in runs] == [
        (True, len(first)),
        (True, len(both) - len(first)),
        (False, len(latest)),
    ]
    assert list(tmp_path.iterdir()) == []


def test_dismissed_pairs_stay_apart_and_the_odd_one_out_comes_first_next_week(spark, command, tmp_path):
    spark.sql("CREATE SCHEMA circle")
    archive = write_tables(tmp_path / "in", posts=list(map(post, "abcde")))
    (tmp_path / "dismissed.csv").write_text("user,candidate\nb,a\n")
    options = ("--introduce", "--each=1", "--method=active", "--set=output.catalog=circle")
    left_out = []
    for day in ("2024-03-04", "2024-03-11"):
        assert command("weekly", archive, *options, "--date", day, "--exclude", tmp_path / "dismissed.csv")[0] == 0
        left_out += [row.user for row in spark.table("circle.unmatched").collect()]
    assert len(set(left_out)) == len(left_out) == 2
    assert spark.table("circle.introductions_shown").where("user = 'a' AND candidate = 'b'").isEmpty()
    status, printed = command(
        "followup", archive, "--shown=table:circle.introductions_shown", "--out", tmp_path / "out"
    )
    assert (status, "Of 4 pairs who were introduced, 0 went on" in printed) == (0, True)


def test_an_opt_out_who_has_left_the_input_is_removed_and_an_old_archive_says_so(spark, command, tmp_path):
    spark.sql("CREATE SCHEMA guild")
    people = ["Ada@Example.org", "u2", "u3", "u4"]
    posts = [post(author, mentions=[people[number - 1]]) for number, author in enumerate(people)]
    users = [{"user": "u2", "name": "Ben Ng"}]
    options = ("--set", "output.catalog=guild", "--method", "popular", "--date", "2024-09-02")
    status, printed = command("weekly", write_tables(tmp_path / "all", posts=posts, users=users), *options)
    assert (status, "The archive ends on 1 Mar 2024, 185 days before" in printed) == (0, True)
    assert {row.reason for row in spark.table("guild.contacts_shown").collect()} == {
        "addressed by 1 person in the 30 days to 1 Mar 2024"
    }
    later = write_tables(tmp_path / "later", posts=posts[3:])
    for name, left in (("ada@example.org", {"u2", "u4"}), ("ben ng", set())):
        assert command("weekly", later, *options, "--set", f"privacy.opt_out={name}")[0] == 0
        assert {row.user for row in spark.table("guild.contacts_shown").collect()} == left


ON_DELTA = """
import json, sys
import commintent_spark as ci
from commintent_spark.publish import catalog
from commintent_spark import cli
from commintent_spark.engine.classic import graphframes_package
spark = ci.start_spark(json.loads(sys.argv[3]) | {
    "spark.jars.packages": f"{graphframes_package()},io.delta:delta-spark_4.2_2.13:4.4.1",
    "spark.jars.excludes": "io.unitycatalog:unitycatalog-client,io.unitycatalog:unitycatalog-hadoop",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.sources.default": "delta",
    "spark.sql.warehouse.dir": sys.argv[1],
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
})
for query in ("SELECT 'zelda' AS user", "SELECT 'ada' AS user, 'Ada' AS user_name"):
    catalog.save_tables({"contacts": spark.sql(query)}, "default")
weekly = ["weekly", sys.argv[2], "--set=output.catalog=default", "--method=random"]
print(cli.main(weekly), cli.main([*weekly, "--set=privacy.opt_out=zelda"]))
print(spark.table("contacts").columns, spark.table("contacts_shown").count())
"""


@pytest.mark.java
@pytest.mark.slow
def test_on_delta_columns_may_change_and_no_earlier_version_keeps_a_removed_row(tmp_path):
    archive = write_tables(tmp_path / "in", posts=[post(author) for author in ("ada", "ben", "zelda")])
    result = run(sys.executable, "-c", ON_DELTA, tmp_path / "warehouse", archive, json.dumps(QUICK_SPARK))
    assert result.stdout == "0 0\n['user', 'user_name'] 2\n", result.stderr
    assert len(list(tmp_path.glob("warehouse/*/_delta_log"))) == 3
    held = texts_below(tmp_path / "warehouse")
    assert ("ben" in held, "zelda" in held) == (True, False)
