"""MLlib's implicit ALS beside the default ``recommend``, on the same edges, for time and accuracy.

python benchmarks/als_peer.py TRAIN.csv TEST.csv

Both files have src and dst, and TRAIN has weight. Each time is a whole process: Spark's start, reading and writing.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import COMMAND
from pyspark.ml.recommendation import ALS
from pyspark.sql import Window
from pyspark.sql import functions as F

import commintent_spark as ci
from commintent_spark.evaluation.metrics import ranking_metrics

TOP, SPARE = 10, 200


def recommend_with_als(train: Path, out: Path) -> None:
    # With the JVM's full compiler, since here it does the arithmetic.
    spark = ci.start_spark({"spark.driver.extraJavaOptions": "-XX:+UseParallelGC", "spark.driver.memory": "4g"})
    edges = spark.read.csv(str(train), header=True)
    ids = edges.selectExpr("explode(array(src, dst)) AS id").distinct()
    ids = ids.withColumn("number", F.row_number().over(Window.orderBy("id"))).cache()
    edges = edges.join(ids.toDF("src", "user"), "src").join(ids.toDF("dst", "item"), "dst").cache()
    ratings = edges.selectExpr("user", "item", "log1p(CAST(weight AS double)) AS rating")
    model = ALS(rank=128, maxIter=10, regParam=0.1, implicitPrefs=True, alpha=20, seed=0).fit(ratings)
    known = edges.select("user", "item").union(edges.select("item", "user"))
    lists = model.recommendForAllUsers(SPARE).select("user", F.inline("recommendations"))
    strangers = lists.where("user != item").join(known, ["user", "item"], how="left_anti")
    ranked = strangers.withColumn("rank", F.row_number().over(Window.partitionBy("user").orderBy(F.desc("rating"))))
    named = (
        ranked.where(f"rank <= {TOP}").join(ids.toDF("src", "user"), "user").join(ids.toDF("candidate", "item"), "item")
    )
    named.selectExpr("src AS user", "candidate", "rank").write.parquet(str(out / "contacts"))


def ndcg(contacts: pd.DataFrame, test: pd.DataFrame) -> float:
    relevant = test.groupby("src").size()
    right = contacts.merge(test, left_on=["user", "candidate"], right_on=["src", "dst"])
    hits = np.zeros((len(relevant), TOP), bool)
    hits[relevant.index.get_indexer(right.user), right["rank"] - 1] = True
    return ranking_metrics(hits, relevant.to_numpy(), [TOP])[f"nDCG@{TOP}"].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--out", type=Path, help="only run ALS, and write its lists here")
    args = parser.parse_args()
    if args.out:
        recommend_with_als(args.train, args.out)
        return
    commands = {
        "commintent": [*COMMAND, "recommend", args.train, "--quiet"],
        "MLlib ALS": [sys.executable, __file__, args.train, args.test],
    }
    for name, command in commands.items():
        with tempfile.TemporaryDirectory() as out:
            started = time.perf_counter()
            subprocess.run([*command, "--out", out], check=True)
            seconds, contacts = time.perf_counter() - started, pd.read_parquet(Path(out, "contacts"))
        print(
            f"{name:<12} {seconds:5.0f} s  nDCG@10 {ndcg(contacts, pd.read_csv(args.test, dtype=str)):.3f}", flush=True
        )


if __name__ == "__main__":
    main()
