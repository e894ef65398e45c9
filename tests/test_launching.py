"""The product in processes of its own."""

import json
import re
import sys
import tomllib
from contextlib import nullcontext
from importlib.metadata import requires, version
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pyspark
import pytest
from helpers import DATA, QUICK_SPARK, ROOT, on, run
from packaging.requirements import Requirement
from packaging.version import Version
from pyarrow.fs import LocalFileSystem
from standalone import QUICK_JVM, finish, free_port, kill, light_environment, standalone, wait_for_message

from commintent_spark import UserError
from commintent_spark.engine import classic
from commintent_spark.engine.classic import check_connector, graphframes_package
from commintent_spark.engine.storage import Location

RECOMMEND = ("recommend", DATA / "posts.jsonl", "--method", "popular", "--out")


def commintent(*words, **variables):
    return run(sys.executable, "-m", "commintent_spark", *words, **variables)


def spark_submit(*words):
    home = Path(pyspark.__file__).parent
    return run(
        home / "bin/spark-submit",
        "--driver-java-options",
        QUICK_JVM,
        *words,
        SPARK_HOME=str(home),
        PYSPARK_PYTHON=sys.executable,
    )


def test_help_loads_nothing_heavy():
    result = run(sys.executable, "-X", "importtime", "-m", "commintent_spark", "recommend", "--help")
    assert "adamic-adar" in result.stdout
    assert [name for name in ("pyspark", "numpy", "pydantic") if name in result.stderr] == []


@pytest.mark.java
@pytest.mark.slow
def test_a_cluster_that_loses_an_executor_writes_what_the_command_does(tmp_path):
    arguments = (DATA / "posts.jsonl", "--method", "proximity", "--out")
    direct = commintent("recommend", *arguments, tmp_path / "direct", "--quiet")
    assert (direct.returncode, direct.stdout, direct.stderr) == (0, "", "")

    environment = light_environment(tmp_path)
    imported = run(environment / "bin/python", "-I", "-c", "import commintent_spark as ci; print(ci.__file__)")
    assert imported.stdout.startswith(str(environment))
    with standalone(tmp_path, environment) as cluster:
        properties = {f"spark.{role}.extraJavaOptions": QUICK_JVM for role in ("driver", "executor")}
        driver = cluster.submit("recommend", *arguments, "submitted", properties=properties | QUICK_SPARK)
        wait_for_message(driver, "Packing posts")
        kill(cluster.executors()[0])
        finish(driver)
    pd.testing.assert_frame_equal(*(pd.read_parquet(tmp_path / f"{name}/contacts") for name in ("submitted", "direct")))


def test_a_model_answers_without_spark_or_java(command, tmp_path):
    assert command("train", DATA / "posts.jsonl", "--out", tmp_path)[0] == 0
    draft = ("suggest", tmp_path, "--author", "ADA", "--text", "pumps", "--json")
    result = run(sys.executable, "-X", "importtime", "-m", "commintent_spark", *draft, JAVA_HOME=str(tmp_path), PATH="")
    assert [each["rank"] for each in json.loads(result.stdout)] == list(range(1, 11))
    assert re.findall(r"\| +(pyspark|py4j|pandas|sklearn|lightgbm)$", result.stderr, re.MULTILINE) == []


@pytest.mark.java
@pytest.mark.slow
def test_a_session_without_graphframes_is_told_the_fix(tmp_path):
    result = spark_submit(ROOT / "jobs/recommend.py", *RECOMMEND[1:], tmp_path / "out")
    assert result.returncode == 2
    assert f"--packages {graphframes_package()}" in result.stdout + result.stderr
    assert not (tmp_path / "out").exists()


@on("spark")
def test_a_uri_without_a_connector_is_told_the_fix(spark):
    with pytest.raises(UserError, match="hadoop-aws"):
        check_connector(spark, Location(LocalFileSystem(), "bucket/out", "s3a://bucket/out"))


def test_a_connect_server_that_is_not_there_is_refused_at_once(tmp_path):
    result = commintent(*RECOMMEND, tmp_path, SPARK_REMOTE=f"sc://127.0.0.1:{free_port()}")
    assert result.returncode == 2
    assert "No Spark Connect server at 127.0.0.1" in result.stderr


def with_java(home, banner):
    (home / "bin").mkdir()
    (home / "bin/java").write_text(f"#!/bin/sh\necho '{banner}' >&2\n")
    (home / "bin/java").chmod(0o755)
    return home


@pytest.mark.parametrize(("banner", "message"), [(None, "there is none"), ('java version "1.8.0_401"', "is Java 8")])
def test_a_missing_or_old_java_is_told_what_to_install(tmp_path, banner, message):
    if banner:
        with_java(tmp_path, banner)
    result = commintent(*RECOMMEND, tmp_path / "out", "--set=engine.kind=spark", JAVA_HOME=str(tmp_path))
    assert result.returncode == 2
    assert message in result.stderr
    assert "Install Java 25" in result.stderr


@pytest.mark.parametrize(("pyspark_version", "is_refused"), [("4.0.5", True), ("4.1.4", True), ("4.2.1", False)])
def test_java_25_needs_a_new_pyspark(tmp_path, monkeypatch, pyspark_version, is_refused):
    monkeypatch.setenv("JAVA_HOME", str(with_java(tmp_path, 'openjdk version "25.0.1" 2025-10-21')))
    monkeypatch.setattr(classic, "version", lambda _: pyspark_version)
    with pytest.raises(UserError, match="too new for PySpark") if is_refused else nullcontext():
        classic.check_java()


def test_the_oldest_versions_that_we_allow_go_together():
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    oldest = {
        each.name: next(bound.version for bound in each.specifier if bound.operator == ">=")
        for each in map(Requirement, requirements)
        if not each.marker
    }
    # What a library needs is known only for the version that is installed.
    needs = [
        Requirement(need)
        for name in oldest
        if Version(version(name)) == Version(oldest[name])
        for need in requires(name) or ()
    ]
    ours = [need for need in needs if need.name in oldest and not need.marker]
    assert "numpy" in {need.name for need in ours}
    assert [str(need) for need in ours if oldest[need.name] not in need.specifier] == []


def test_openmp_loads_only_once_it_is_told_not_to_spin(monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY")
    imports = "import commintent_spark.evaluation.mentions, implicit.cpu.als, lightgbm"
    result = run(sys.executable, "-c", imports, OMP_DISPLAY_ENV="verbose")
    assert (result.returncode, set(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", result.stderr))) == (0, {"0"}), result.stderr


def test_suggestions_are_the_same_without_compiling(tmp_path):
    with ZipFile(DATA / "format-1.zip") as archive:
        archive.extractall(tmp_path)
    draft = ("suggest", tmp_path / "ranker", "--author", "user1", "--text", "which pump?", "--at", "2024-03-05")
    plain, compiled = commintent(*draft, NUMBA_DISABLE_JIT="1"), commintent(*draft)
    assert (plain.returncode, plain.stderr, plain.stdout.count("\n"), plain.stdout) == (0, "", 10, compiled.stdout)
