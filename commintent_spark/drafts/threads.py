"""Threads for platforms that give only each reply's parent."""

from dataclasses import replace

from pyspark.sql import functions as F

from commintent_spark.data.dataset import Dataset
from commintent_spark.engine.scratch import Scratch


def lacks_threads(data: Dataset) -> bool:
    return not data.posts.where("reply_to_post IS NOT NULL AND thread_id IS NULL").isEmpty()


def with_threads(data: Dataset, scratch: Scratch) -> Dataset:
    """A post without a thread is in its parent's, or else opens one that has its id.

    A parent that is missing, or is dated after its reply, names the thread itself.
    """
    posts = data.posts.select("post_id", "created_at", "thread_id", "reply_to_post")
    parents = posts.selectExpr("post_id AS reply_to_post", "created_at AS parent_time")
    links = posts.join(parents, "reply_to_post", how="left").selectExpr(
        "post_id",
        "coalesce(thread_id, reply_to_post, post_id) AS target",
        "thread_id IS NULL AND coalesce(parent_time <= created_at, false) AS is_open",
    )
    # Each round follows twice as many links as the last. Only a cycle of replies needs them all.
    for _ in range(data.audit.kept("posts").bit_length() + 1):
        links = scratch.materialise(links, "links")
        if links.where("is_open").isEmpty():
            break
        ahead = links.selectExpr("post_id AS target", "target AS further", "is_open AS is_still_open")
        followed = links.where("is_open").join(ahead, "target", how="inner")
        links = links.where("NOT is_open").unionByName(
            followed.selectExpr("post_id", "further AS target", "is_still_open AS is_open")
        )
    is_post = F.expr("`table` = 'posts' AND rejected IS NULL")
    threaded = data.records.where(is_post).join(links.select("post_id", "target"), "post_id", how="inner")
    threaded = threaded.withColumn("thread_id", F.col("target")).select(data.records.columns)
    return replace(data, records=scratch.materialise(data.records.where(~is_post).unionByName(threaded), "threads"))
