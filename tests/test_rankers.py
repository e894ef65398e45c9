"""Both rankers on communities with a planted habit that no baseline knows."""

import json
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from chispa import assert_df_equality
from helpers import lists_of, post, write_tables

import commintent_spark as ci
from commintent_spark.contacts.ranker import signals as contact_signals
from commintent_spark.drafts.mentions import signals as mention_signals
from commintent_spark.learning.scorer import signal_of

START = pd.Timestamp("2024-01-01", tz="UTC")
PEOPLE = 300


def admirers():
    """Each round, everyone reacts to three strangers. Next round they write to the one who reacted back."""
    rng, rows, due = np.random.default_rng(0), [], {}
    for round_ in range(9):
        at = START + pd.Timedelta(days=7 * round_)
        rows += [(f"u{u}", f"u{v}", at, "message") for u, v in due.items()]
        due = dict(rng.permutation(PEOPLE).reshape(-1, 2).tolist())
        reactions = [
            pair
            for u, v in due.items()
            for pair in ((u, v), (v, u), *((u, other) for other in rng.integers(PEOPLE, size=2)))
        ]
        rows += [(f"u{u}", f"u{v}", at + pd.Timedelta(hours=1), "reaction") for u, v in reactions if u != v]
    return pd.DataFrame(rows, columns=["src", "dst", "created_at", "kind"]), {f"u{u}": f"u{v}" for u, v in due.items()}


def test_the_contact_ranker_learns_a_habit_whatever_the_partitions(spark):
    rows, due = admirers()
    # Rounds become periods, each ending just after its reactions.
    rows.loc[rows.kind == "message", "created_at"] += pd.Timedelta(hours=2)
    rows.loc[rows.kind == "reaction", "created_at"] += pd.Timedelta(minutes=1)
    data = ci.from_tables(interactions=spark.createDataFrame(rows))
    found = ci.recommend(data, top=3)
    lists = lists_of(found.toPandas())
    assert np.mean([due[user] in lists[user] for user in due]) > 0.7
    assert found.where("rank = 1").toPandas().reason.str.contains("reacted").mean() > 0.7

    shuffled = spark.createDataFrame(rows.sample(frac=1, random_state=1)).repartition(5)
    first = found.where("rank = 1")
    rest = ci.recommend(shuffled, top=2, exclude=first, settings={"engine.task_users": 70})
    assert_df_equality(rest.drop("rank"), found.where("rank > 1").drop("rank"), ignore_row_order=True)


def test_bare_edges_teach_the_ranker_and_any_pair_can_be_scored(spark, command, tmp_path):
    graph = nx.planted_partition_graph(12, 25, 0.4, 0.005, seed=0)
    pd.DataFrame(graph.edges, columns=["src", "dst"]).to_csv(tmp_path / "edges.csv", index=False)
    assert (
        command(
            "recommend",
            tmp_path / "edges.csv",
            "--out",
            tmp_path / "out",
            "--top",
            3,
            "--set",
            "ranker.training_users=300",
        )[0]
        == 0
    )
    found = pd.read_parquet(tmp_path / "out/contacts")
    pairs = list(zip(found.user.astype(int), found.candidate.astype(int), strict=True))
    assert np.mean([u // 25 == v // 25 for u, v in pairs]) > 0.95
    counts = [
        (int(said[1]), pair)
        for reason, pair in zip(found.reason, pairs, strict=True)
        if (said := re.search(r"(\d+) contacts? in", reason))
    ]
    assert len(counts) > 100
    assert all(count == len(set(nx.common_neighbors(graph, *pair))) for count, pair in counts)
    notes = json.loads((tmp_path / "out/run.json").read_text())["contact_ranker"]
    assert (notes["used"], notes["lists"] > 200) == ("learned", True)
    assert notes["importance"].keys() <= contact_signals.SIGNALS.labels.keys()

    asked = spark.createDataFrame([("0", str(other)) for other in range(1, 300)], "user string, candidate string")
    scored = ci.score_pairs(
        ci.read(spark, tmp_path / "edges.csv"), asked, settings={"ranker.training_users": 300}
    ).toPandas()
    own = found[found.user == "0"].merge(scored, on="candidate")
    assert (len(scored), list(own.score_x)) == (299, list(own.score_y))


@pytest.fixture(scope="module")
def help_desk(spark, tmp_path_factory):
    """A question goes to its subject's expert, "thanks" to whoever spoke last, and a greeting to the one it names."""
    rng, posts = np.random.default_rng(0), []
    names = ["Kilo", "Lima", "Oscar", "Papa", "Romeo", "Tango", "Victor", "Zulu"]
    for number in range(900):
        author, pick = f"u{rng.integers(30)}", rng.integers(8)
        text, target = [
            (f"about subject{pick}?", f"expert{pick}"),
            ("thanks", posts[-1]["author"] if posts else author),
            (f"hello {names[pick]}", f"u{pick}"),
        ][rng.integers(3)]
        posts.append(
            post(author, str(number), START + pd.Timedelta(minutes=number), text=text, mentions=[target], group="desk")
        )
    users = [{"user": f"u{number}", "name": f"{name} Example"} for number, name in enumerate(names)]
    return ci.train(ci.read(spark, write_tables(tmp_path_factory.mktemp("desk"), posts=posts, users=users)))


def test_the_mention_ranker_learns_which_signal_suits_which_draft(help_desk):
    def first(text):
        found = help_desk.suggest(
            {"author": "u20", "text": text, "group": "desk", "created_at": START + pd.Timedelta(minutes=901)}
        )[0]
        return found["candidate"], found["reason"]

    assert help_desk.notes["used"] == "learned"
    help_desk.observe(post("u29", "last", START + pd.Timedelta(minutes=900), text="done", group="desk"))
    help_desk.update_user({"user": "u28", "name": "Whiskey Example"})
    assert first("about subject3?")[0] == "expert3"
    assert "words from this draft" in first("about subject3?")[1]
    assert first("thanks")[0] == "u29"
    assert "posted here 1 minute ago" in first("thanks")[1]
    assert first("hello Lima")[0] == "u1"
    assert (
        set(map(signal_of, help_desk.model.predictors["mentions"].method.features))
        == mention_signals.SIGNALS.labels.keys()
    )
