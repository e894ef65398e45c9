"""The history summed up by period, once, for every cut-off to use."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from commintent_spark.contacts.community import DISTINCT_TAGS, Community
from commintent_spark.contacts.ranker.sums import FACETS, WORDS, PeriodSums
from commintent_spark.data.dataset import Dataset
from commintent_spark.data.times import micros
from commintent_spark.graph.edges import addresses, is_contact
from commintent_spark.text.terms import hashed, shared_tokenizer

# Each cut-off has this share of the events before it.
_CUT_SHARES = (0.37, 0.46, 0.55, 0.64, 0.73, 0.82, 0.91)
_HALF_LIFE_SHARES = (1 / 30, 1 / 4, 2)
"""Of the time that the last fifth of the events span, so that they suit a month's archive and a decade's."""
_TIMES_SAMPLED = 20_000
# A user's words come from their latest posts of each period.
_POSTS_READ = 80
# A post that names a crowd says nothing of any two in it.
_MOST_NAMED_TOGETHER = 30
_CHARACTERS_READ, _WORDS_OF_A_POST = 1_000, 40
_WORD_ROWS = pa.schema({"user": pa.int32(), "period": pa.int32(), "words": pa.list_(pa.int32())})


def sum_by_period(community: Community, data: Dataset) -> PeriodSums:
    """Of ``data``, which is the part of the community's that may be learned from."""
    scratch, clock = community.scratch, _Clock.of(data)
    numbers = F.broadcast(community.frame_of(np.arange(len(community.ids))))

    def numbered(rows: DataFrame, *columns: str) -> DataFrame:
        for name in columns:
            rows = (
                rows.join(numbers.toDF(name, "number"), name, how="inner").drop(name).withColumnRenamed("number", name)
            )
        return rows

    signals = data.interactions.where(~is_contact() & (F.col("weight") > 0)).select(
        "src", "dst", "created_at", "weight"
    )
    ties = addresses(data).withColumn("kind", F.lit("contact")).unionByName(signals.withColumn("kind", F.lit("signal")))
    ties = ties.unionByName(data.follows.selectExpr("src", "dst", "created_at", "'follow' AS kind", "1D AS weight"))
    ties = numbered(clock.sums(ties, "src", "dst", "kind"), "src", "dst")
    uses = numbered(clock.sums(_uses(data), "user", "facet", "key"), "user")
    latest = numbered(_latest_posts(data, clock), "user")
    words = latest.mapInArrow(scratch.engine.spread(_words), from_arrow_schema(_WORD_ROWS))
    followers = numbered(data.users.where("followers IS NOT NULL").select("user", "followers"), "user")
    return PeriodSums(
        scratch.save(ties, "ties"),
        scratch.save(uses, "uses"),
        scratch.save(words, "words") if community.roster["text_bytes"].to_numpy().any() else None,
        scratch.save(followers, "followers") if data.audit.kept("users") else None,
        len(community.ids),
        clock.ends,
        clock.half_lives,
    )


@dataclass(frozen=True)
class _Clock:
    """In seconds. An archive without times has one period, in which nothing decays."""

    earliest: float
    ends: tuple[float, ...]
    half_lives: tuple[float, ...]

    @classmethod
    def of(cls, data: Dataset) -> "_Clock":
        if (latest := data.audit.latest) is None:
            return cls(0, (0,), (1, 1, 1))
        dated = data.events.where("created_at IS NOT NULL").selectExpr(
            "unix_micros(created_at) / 1e6 AS seconds", "key"
        )
        times = np.sort(
            dated.orderBy(F.xxhash64("key", "seconds")).limit(_TIMES_SAMPLED).toArrow()["seconds"].to_numpy()
        )
        end = micros(latest) / 1e6
        *cuts, recent = np.quantile(times, [*_CUT_SHARES, 0.8], method="lower").tolist()
        horizon = max(end - recent, (end - times[0]) / 100, 1)
        return cls(
            float(times[0]),
            (*sorted(set(cuts) - {times[0]}), end),
            tuple(horizon * share for share in _HALF_LIFE_SHARES),
        )

    @property
    def seconds(self) -> Column:
        """An event without a time is as old as any, and a follow after the last event as new as that."""
        return F.least(F.coalesce(F.unix_micros("created_at") / 1e6, F.lit(self.earliest)), F.lit(float(self.ends[-1])))

    @property
    def period(self) -> Column:
        return sum(((self.seconds >= cut).cast("int") for cut in self.ends[:-1]), F.lit(0))

    def sums(self, events: DataFrame, *keys: str) -> DataFrame:
        """For the keys and each ``period``: ``weight``, ``first``, ``last``, and the weight left at its end."""
        timed = events.select(*keys, "weight", self.seconds.alias("seconds"), self.period.alias("period"))
        age = F.get(F.array(*map(F.lit, map(float, self.ends))), "period") - F.col("seconds")
        # Decimals add up exactly, so the sums do not depend on how the rows are partitioned.
        amounts = {"weight": F.col("weight")} | {
            f"heat{number}": F.col("weight") * F.pow(0.5, age / half_life)
            for number, half_life in enumerate(self.half_lives)
        }
        return timed.groupBy(*keys, "period").agg(
            F.min("seconds").alias("first"),
            F.max("seconds").alias("last"),
            *(
                (F.sum(F.ceil(F.least(amount, F.lit(1e6)) * 2**20)) / 2**20).cast("float").alias(name)
                for name, amount in amounts.items()
            ),
        )


def _uses(data: Dataset) -> DataFrame:
    """A row for each thing that each post or message counts towards, by ``FACETS``."""
    keys = {
        "sent": "array(0L)",
        "group": "array(lower(`group`))",
        "thread": "array(thread_id)",
        "tag": DISTINCT_TAGS,
        "day": "array(concat(lower(coalesce(`group`, '')), ' ', unix_seconds(created_at) DIV 86400))",
    }
    lists = ", ".join(
        f"transform(array_compact({keys[name]}), each -> struct({number} AS facet, xxhash64(each) AS key))"
        for number, name in enumerate(FACETS[:-1])
    )
    # An interaction's group only says which rules apply to it.
    own = data.events.withColumn("group", F.expr("IF(`table` = 'posts', `group`, NULL)")).selectExpr(
        "coalesce(author, src) AS user", "created_at", "coalesce(weight, 1D) AS weight", f"inline(concat({lists}))"
    )
    together = data.posts.where(f"size(mentions) BETWEEN 2 AND {_MOST_NAMED_TOGETHER}").selectExpr(
        "explode(mentions) AS user",
        "created_at",
        "1D AS weight",
        f"{FACETS.index('together')} AS facet",
        "xxhash64(post_id) AS key",
    )
    return own.unionByName(together)


def _latest_posts(data: Dataset, clock: _Clock) -> DataFrame:
    posts = data.posts.where("length(text) > 0").select(
        F.col("author").alias("user"),
        clock.period.alias("period"),
        "created_at",
        "post_id",
        F.substring("text", 1, _CHARACTERS_READ).alias("text"),
    )
    place = F.row_number().over(Window.partitionBy("user", "period").orderBy(F.desc("created_at"), "post_id"))
    return posts.withColumn("place", place).where(f"place <= {_POSTS_READ}").select("user", "period", "text")


def _words(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    tokenizer = shared_tokenizer()
    for batch in batches:
        words = [hashed(tokenizer.terms(text), _WORDS_OF_A_POST, WORDS) for text in batch["text"].to_pylist()]
        yield pa.record_batch([batch["user"], batch["period"], words], _WORD_ROWS)
