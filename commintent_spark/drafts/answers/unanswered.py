"""An archive's recent questions that nobody has answered, shared out so that no expert is flooded."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.data.dataset import Dataset
from commintent_spark.drafts import cases
from commintent_spark.drafts.batch import Batch
from commintent_spark.drafts.events import MICROS_PER_DAY
from commintent_spark.drafts.timeline import as_events
from commintent_spark.engine.progress import log
from commintent_spark.engine.storage import read_parquet
from commintent_spark.engine.tasks import run_tasks
from commintent_spark.kernels.arrays import Mask
from commintent_spark.settings import RouteSettings
from commintent_spark.text.questions import is_a_question
from commintent_spark.text.wording import counted

# Further people on each list, for when the best have no room left.
_RESERVES = 20


def route_unanswered(batch: Batch, options: RouteSettings, top: int, at_least: float | None) -> DataFrame:
    scratch, schema = batch.scratch, batch.schema
    questions = scratch.materialise(unanswered(batch.past, options.recent_days), "unanswered")
    count = questions.count()
    log.info("  %s in the archive's last %g days", counted(count, "unanswered question"), options.recent_days)
    if not count:
        return batch.past.scratch.frame_of(schema.empty_table(), "answerers")
    # They are sent on now, so they go by who is here now. Nothing speaks for a filler, so none is troubled.
    questions = questions.withColumn("micros", F.lit(cases.end_of(batch.past) + 1))
    place = scratch.save(batch.lists(questions, top + _RESERVES, at_least).where("score > 0"), "offers")

    def share(_: int) -> list[pa.RecordBatch]:
        offers = read_parquet(place).sort_by([("post_id", "ascending"), ("rank", "ascending")])
        kept = offers.filter(pa.array(shared_out(offers, top, options.most_each)))
        ids = kept["post_id"].to_numpy()
        ranks = np.arange(len(ids)) - np.searchsorted(ids, ids) + 1
        return kept.set_column(schema.get_field_index("rank"), "rank", [ranks]).cast(schema).to_batches()

    return batch.past.scratch.materialise(run_tasks(scratch.spark, [0], share, schema), "answerers")


def unanswered(data: Dataset, recent_days: float) -> DataFrame:
    """A bot neither asks nor answers. In a chat, to address the asker there within a day is an answer too."""
    since = cases.end_of(data) - round(recent_days * MICROS_PER_DAY)
    bots = data.users.where("is_bot").selectExpr("user AS author")
    posts = as_events(data.events).where(f"dst IS NULL AND micros >= {since}").join(bots, "author", how="left_anti")
    in_threads = posts.selectExpr("thread_id AS thread", "author AS other")
    addresses = posts.selectExpr(
        "`group` AS place",
        "author AS other",
        "micros AS later",
        "explode(concat(array(reply_to_user), coalesce(mentions, array()))) AS addressee",
    )
    is_addressed = f"`group` <=> place AND later - micros BETWEEN 0 AND {MICROS_PER_DAY}"
    silent = (
        cases.questions(data)
        .where(f"micros >= {since}")
        .join(bots, "author", how="left_anti")
        .join(in_threads, F.expr("thread_id = thread AND author != other"), how="left_anti")
        .join(addresses, F.expr(f"author = addressee AND author != other AND {is_addressed}"), how="left_anti")
    )
    return silent.mapInArrow(_asking, silent.schema)


def _asking(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for posts in batches:
        yield posts.filter(pa.array([is_a_question(text or "") for text in posts["text"].to_pylist()], pa.bool_()))


def shared_out(offers: pa.Table, top: int, most_each: int) -> Mask:
    """Which rows to keep. In each round every question gets one more person, the likeliest pairs first."""
    rows: pd.DataFrame = offers.select(["post_id", "candidate", "probability"]).to_pandas()
    rows = rows.sort_values("probability", ascending=False, kind="stable")
    is_kept, load = np.zeros(len(rows), bool), Counter[str]()
    for _ in range(top):
        served = set()
        for row, question, person in zip(rows.index, rows.post_id.tolist(), rows.candidate.tolist(), strict=True):
            if not is_kept[row] and question not in served and load[person] < most_each:
                is_kept[row] = True
                served.add(question)
                load[person] += 1
        if not served:
            break
    return is_kept
