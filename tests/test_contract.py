"""What must hold on every engine: classic Spark, a Spark Connect server, and the embedded one."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import contract
import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from helpers import DATA, ENGINES, on, post, run, write_tables
from results import differences, results_in

import commintent_spark as ci
from commintent_spark.drafts.features import PAPER_FEATURES
from commintent_spark.drafts.mentions.svm_training import fit_svm
from commintent_spark.engine.capabilities import Engine
from commintent_spark.engine.ordering import Ordered
from commintent_spark.engine.scratch import Scratch
from commintent_spark.learning.small_svm import fit_small_svm
from commintent_spark.publish.catalog import own_table

ARCHIVE = DATA / "posts.jsonl"
QUICK, THE_REST = ("generate", "recommend"), tuple(name for name in contract.COMMANDS if name != "recommend")


@pytest.fixture(scope="session")
def on_embedded(tmp_path_factory, worker_id):
    """Gives the folder of some commands' results, which is made by the first process that needs it."""
    base = tmp_path_factory.getbasetemp()

    def results(names):
        folder = (base if worker_id == "master" else base.parent) / "-".join(names)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                result = run(sys.executable, contract.__file__, folder, *names)
                assert result.returncode == 0, result.stderr
        return folder

    return results


def apart_from_the_svm(results):
    """MLlib and scikit-learn stop at different points near one optimum. A test below holds them together."""
    return {
        name: table.query("method != 'svm'").reset_index(drop=True)
        if "mention" in name and "method" in table
        else table
        for name, table in results.items()
    }


@on("spark", "connect")
@pytest.mark.parametrize("names", [QUICK, pytest.param(THE_REST, marks=pytest.mark.slow)], ids=("quick", "the rest"))
def test_commands_give_what_they_do_on_the_embedded_engine(spark, tmp_path, on_embedded, names):
    with ThreadPoolExecutor() as pool:
        reference = pool.submit(on_embedded, names)
        contract.run_commands(tmp_path, *names)
    folders = reference.result(), tmp_path
    for name in names:
        expected, found = (results_in(folder / name) for folder in folders)
        if name == "run":
            expected, found = apart_from_the_svm(expected), apart_from_the_svm(found)
        assert expected
        assert differences(expected, found, tolerance=1e-6) == []
        engines = [json.loads((folder / name / "run.json").read_text())["engine"] for folder in folders]
        assert engines == ["embedded", Engine(spark).kind]


@pytest.mark.slow
def test_the_contract_compares_fitted_rankers(on_embedded):
    folder = on_embedded(THE_REST) / "run"
    contact_notes = json.loads((folder / "run.json").read_text())["contact_ranker"]
    assert ci.Suggester.load(folder / "model").notes["used"] == contact_notes["used"] == "learned"


@on(*ENGINES)
def test_proximity_is_the_worked_examples(spark):
    expected = pd.read_csv(DATA / "proximity.csv").query("settings.str.contains('uniform')")
    found = ci.recommend(ci.read(spark, ARCHIVE), "proximity", top=100).toPandas()
    both = found.merge(expected, on=["user", "candidate"], how="outer")
    assert list(both.score_x) == pytest.approx(list(both.score_y), abs=1e-6)


@on(*ENGINES)
def test_each_engines_svm_is_the_same(spark):
    rng = np.random.default_rng(0)
    labels = (rng.random(2000) < 0.1).astype(float)
    logs = (rng.random((2000, 6)) + np.outer(labels, [0, 0.1, 0.2, 0.3, 0.4, 0.5])) * [1, 1, 2, 8, 0.1, 3]
    rows, scratch = (
        pd.DataFrame(np.expm1(logs), columns=PAPER_FEATURES).assign(label=labels),
        Scratch.create(spark, None),
    )
    ours = fit_svm(scratch.save(spark.createDataFrame(rows), "rows"), 0.01, scratch)

    weights, intercept = fit_small_svm(logs, labels, 0.01)
    scale = logs.std(axis=0)
    assert list(ours.weights.values()) * scale == pytest.approx(weights * scale, abs=0.03)
    assert ours.intercept == pytest.approx(intercept, rel=0.03)


@on(*ENGINES)
def test_a_large_table_is_read_in_order(spark):
    rows = spark.range(3_000, numPartitions=3).selectExpr(
        "IF(id % 100 = 0, NULL, IF(id % 2 = 0, 'é', string(id % 7))) AS first", "xxhash64(id) AS second"
    )
    parts = list(Ordered.save(rows, ("first", "second"), Scratch.create(spark, None), rows_in_a_range=500))
    found = [(row["first"] or "\uffff", row["second"]) for part in parts for row in part.to_pylist()]
    assert (len(found), found) == (3_000, sorted(found))
    assert max(map(len, parts)) < 750


@on(*ENGINES)
def test_a_catalog_is_read_and_written(spark, command, tmp_path):
    spark.sql("CREATE SCHEMA lodge")
    posts = [post(author, mentions=["ada"]) for author in ("ada", "ben", "cyd", "dee")]
    options = ("--set", "output.catalog=lodge", "--method", "random", "--top", 1)
    assert (
        command("ingest", write_tables(tmp_path / "in", posts=posts), "--out", tmp_path / "out", *options[:2])[0] == 0
    )
    # As 0.1.0 made it. The embedded engine's catalog ends with its session.
    lists = "week date, user string, candidate string, rank int, score double, reason string"
    if Engine(spark).kind != "embedded":
        own_table(spark, "lodge", "contacts_shown", f"{lists}, user_name string, candidate_name string")
    assert command("weekly", "table:lodge", *options)[0] == 0
    assert command("weekly", "table:lodge", *options, "--set", "privacy.opt_out=ben")[0] == 0
    shown = spark.table("lodge.contacts_shown").toPandas()
    assert set(shown.user) | set(shown.candidate) == {"cyd", "dee"}


@pytest.mark.slow
@on(*ENGINES)
def test_weekly_introductions_go_to_a_catalog(spark, command, tmp_path):
    spark.sql("CREATE SCHEMA hall")
    people = ("ada", "ben", "cyd", "dee")
    users = [{"user": user, "team": f"team {number % 2}", "about": "Sourdough"} for number, user in enumerate(people)]
    archive = write_tables(tmp_path / "in", posts=list(map(post, people)), users=users)
    options = ("--introduce", "--method=random", "--set=output.catalog=hall", "--set=introduce.same=team")
    assert command("weekly", archive, *options)[0] == 0
    assert command("weekly", archive, *options, "--set=privacy.opt_out=ben")[0] == 0
    messages = {row.user: row.message for row in spark.table("hall.messages").collect()}
    assert (set(messages), "• cyd: both your profiles mention sourdough." in messages["ada"]) == ({"ada", "cyd"}, True)


@on("embedded", "connect")
def test_only_contact_graph_needs_classic_spark(spark):
    data = ci.read(spark, ARCHIVE)
    with pytest.raises(ci.UserError, match="needs classic Spark"):
        ci.contact_graph(data)
    pairs = spark.createDataFrame([("ada", "ada")], "user string, candidate string")
    assert (
        ci.score_pairs(data, pairs, "random").count() == ci.recommend(data, "random", top=1, users="ADA").count() == 1
    )


@pytest.mark.slow
@on("connect")
def test_on_serverless_compute_the_driver_fits_and_lists_stay_the_same(spark, monkeypatch, on_embedded):
    monkeypatch.setenv("IS_SERVERLESS", "TRUE")
    assert Engine(spark).has_small_tasks
    folder = on_embedded(THE_REST)
    data = ci.read(spark, folder / "generate", settings={"privacy.opt_out": "user7"})
    found = ci.recommend(data).toPandas().sort_values(["user", "rank"], ignore_index=True)
    pd.testing.assert_frame_equal(found, pd.read_parquet(folder / "run/contacts"), atol=1e-6)


@on("connect")
def test_a_server_that_is_not_local_needs_a_scratch_folder(spark, monkeypatch):
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "17.3")
    with pytest.raises(ci.UserError, match=r"Set engine\.scratch.*/Volumes/"):
        ci.read(spark, ARCHIVE)


@on("spark")
def test_the_contact_graph_counts_a_post_once(spark, tmp_path):
    posts = [post("bob", mentions=["cat"], reply_to_user="cat"), post("eve", mentions=["eve"])]
    graph = ci.contact_graph(ci.read(spark, write_tables(tmp_path, posts=posts)))
    assert (graph.edges.collect(), graph.vertices.count()) == ([("bob", "cat", 1)], 3)
