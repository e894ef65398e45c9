"""The Databricks job, started as its definition says, inside a session that is already there."""

import re
import signal
import sys
from datetime import date
from importlib.metadata import distribution

import yaml
from helpers import DATA, ROOT

from commintent_spark.session import graphframes_package
from commintent_spark.storage import Location


def test_each_week_is_new_and_a_retry_changes_nothing(spark, tmp_path, monkeypatch):
    [task] = yaml.safe_load((ROOT / "conf/databricks.yml").read_text())["resources"]["jobs"]["weekly_contacts"]["tasks"]
    wheel = task["python_wheel_task"]
    assert {"maven": {"coordinates": graphframes_package()}} in task["libraries"]
    entry_point = distribution(wheel["package_name"]).entry_points[wheel["entry_point"]].load()
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    spark.sql("CREATE SCHEMA club")
    spark.read.json(str(DATA / "posts.jsonl")).write.saveAsTable("club.posts")

    def run(day, *more):
        values = {"archive": "club", "schema": "club", "scratch": str(tmp_path), "iso_date": day}
        words = [re.sub(r"\$?\{+[\w.]*\.(\w+)\}+", lambda name: values[name[1]], word) for word in wheel["parameters"]]
        monkeypatch.setattr(sys, "argv", ["commintent", *words, "--method=popular", "--top=1", *more])
        entry_point()
        return sorted(spark.table("club.contacts_shown").select("week", "user", "candidate").collect())

    first = run("2027-01-06")
    assert {row.week for row in first} == {date(2027, 1, 4)}
    both = run("2027-01-11")
    assert both[: len(first)] == first
    assert len({row[1:] for row in both}) == len(both) > len(first)
    leaver = first[0].candidate
    retried = run("2027-01-12", "--top=5", f"--set=privacy.opt_out={leaver}")
    assert retried == [row for row in both if leaver not in row[1:]]
    assert list(tmp_path.iterdir()) == []


def test_python_reaches_a_volume_by_its_own_mount():
    assert Location.of("dbfs:/Volumes/main/a").path == "/Volumes/main/a"
    assert Location.of("dbfs:/tmp/a").path == "/dbfs/tmp/a"
