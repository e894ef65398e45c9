"""Other tools beside `recommend`, on the same edges, for time, memory and accuracy.

python benchmarks/peers.py [TRAIN.csv TEST.csv]

Both files have src and dst, and TRAIN has weight. Without them, a generated community is split in time.
Each time is a whole process: starting, reading and writing.
"""

import argparse
import heapq
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from measure import COMMAND, measure, watch

TOP, SPARE, RANK = 10, 200, 128


def with_mllib(train: Path) -> pd.DataFrame:
    from pyspark.ml.recommendation import ALS
    from pyspark.sql import Window
    from pyspark.sql import functions as F

    import commintent_spark as ci

    # With the JVM's full compiler, since here it does the arithmetic.
    spark = ci.start_spark({"spark.driver.extraJavaOptions": "-XX:+UseParallelGC", "spark.driver.memory": "4g"})
    edges = spark.read.csv(str(train), header=True)
    ids = edges.selectExpr("explode(array(src, dst)) AS id").distinct()
    ids = ids.withColumn("number", F.row_number().over(Window.orderBy("id"))).cache()
    edges = edges.join(ids.toDF("src", "user"), "src").join(ids.toDF("dst", "item"), "dst").cache()
    ratings = edges.selectExpr("user", "item", "log1p(CAST(weight AS double)) AS rating")
    als = ALS(rank=RANK, maxIter=10, regParam=0.1, implicitPrefs=True, alpha=20, seed=0)
    # The default of ten blocks suits a cluster.
    model = als.setNumBlocks(spark.sparkContext.defaultParallelism).fit(ratings)
    known = edges.select("user", "item").union(edges.select("item", "user"))
    lists = model.recommendForAllUsers(SPARE).select("user", F.inline("recommendations"))
    strangers = lists.where("user != item").join(known, ["user", "item"], how="left_anti")
    ranked = strangers.withColumn("rank", F.row_number().over(Window.partitionBy("user").orderBy(F.desc("rating"))))
    named = ranked.where(f"rank <= {TOP}").join(ids.toDF("src", "user"), "user")
    return named.join(ids.toDF("candidate", "item"), "item").selectExpr("src AS user", "candidate", "rank").toPandas()


def with_implicit(train: Path) -> pd.DataFrame:
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix, eye
    from threadpoolctl import threadpool_limits

    edges = pd.read_csv(train, dtype={"src": str, "dst": str})
    numbers, ids = pd.factorize(pd.concat([edges.src, edges.dst]))
    liking = csr_matrix(
        (1 + 20 * np.log1p(edges.weight), tuple(np.split(numbers, 2))), (len(ids), len(ids)), np.float32
    )
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(RANK, regularization=100, iterations=10, random_state=0)
        model.fit(liking, show_progress=False)
        best, _ = model.recommend(np.arange(len(ids)), (liking + liking.T + eye(len(ids))).tocsr(), TOP)
    ranks = np.tile(np.arange(1, TOP + 1), len(ids))
    return pd.DataFrame({"user": ids.repeat(TOP), "candidate": ids[best.ravel()], "rank": ranks})


def with_networkx(train: Path) -> pd.DataFrame:
    """Adamic/Adar, for the strangers within two hops."""
    import networkx as nx

    graph, rows = nx.from_pandas_edgelist(pd.read_csv(train, dtype=str), "src", "dst"), []
    for user in graph:
        # A list, since NetworkX goes through the pairs twice.
        pairs = [(user, other) for other in nx.descendants_at_distance(graph, user, 2)]
        best = heapq.nlargest(TOP, nx.adamic_adar_index(graph, pairs), key=lambda scored: scored[2])
        rows += [(user, candidate, rank) for rank, (_, candidate, _) in enumerate(best, 1)]
    return pd.DataFrame(rows, columns=["user", "candidate", "rank"])


PEERS = {"MLlib ALS": with_mllib, "implicit ALS": with_implicit, "NetworkX": with_networkx}


def ndcg(contacts: pd.DataFrame, test: pd.DataFrame) -> float:
    from commintent_spark.evaluation.metrics import ranking_metrics

    relevant = test.groupby("src").size()
    right = contacts.merge(test, left_on=["user", "candidate"], right_on=["src", "dst"])
    hits = np.zeros((len(relevant), TOP), bool)
    hits[relevant.index.get_indexer(right.user), right["rank"] - 1] = True
    return ranking_metrics(hits, relevant.to_numpy(), [TOP])[f"nDCG@{TOP}"].mean()


def generated_split(folder: Path) -> list[Path]:
    measure(["generate", "--out", folder / "community", "--posts", 100_000, "--users", 3_000, "--set", "seed=7"])
    replies = pd.read_parquet(folder / "community/posts").query("reply_to_user.notna() and reply_to_user != author")
    edges = replies.sort_values("created_at").rename(columns={"author": "src", "reply_to_user": "dst"})[["src", "dst"]]
    past, future = edges.iloc[: len(edges) * 4 // 5], edges.iloc[len(edges) * 4 // 5 :].drop_duplicates()
    known, people = {frozenset(pair) for pair in past.to_numpy()}, set(past.stack())
    is_new = [frozenset(pair) not in known and people >= set(pair) for pair in future.to_numpy()]
    past.value_counts().rename("weight").to_csv(folder / "train.csv")
    future[is_new].to_csv(folder / "test.csv", index=False)
    return [folder / "train.csv", folder / "test.csv"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--peer", choices=PEERS, help="only run this one, and write its lists in --out")
    parser.add_argument("--out", type=Path)
    args = parser.parse_args()
    if args.peer:
        PEERS[args.peer](args.files[0]).to_parquet(args.out / "contacts")
        return
    with tempfile.TemporaryDirectory() as folder:
        train, test = args.files or generated_split(Path(folder))
        commands = {
            name: [*COMMAND, "recommend", train, "--method", name, "--quiet"] for name in ("ranker", "adamic-adar")
        }
        commands |= {name: [sys.executable, __file__, train, "--peer", name] for name in PEERS}
        for name, command in commands.items():
            out = tempfile.mkdtemp(dir=folder)
            seconds, gigabytes = watch(psutil.Popen([*command, "--out", out]))
            quality = ndcg(pd.read_parquet(Path(out, "contacts")), pd.read_csv(test, dtype=str))
            print(f"{name:<14} {seconds:5.0f} s {gigabytes:5.1f} GB  nDCG@10 {quality:.3f}", flush=True)


if __name__ == "__main__":
    main()
