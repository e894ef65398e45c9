"""Each user's subjects, for reasons to name."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from scipy.sparse import csr_array

from commintent_spark.contacts.community import Community
from commintent_spark.contacts.facets import Facet
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.data.schema import NAMES, TEXT
from commintent_spark.engine.progress import step
from commintent_spark.engine.state import State
from commintent_spark.engine.storage import Location, read_parquet
from commintent_spark.engine.tasks import run_alone
from commintent_spark.kernels.arrays import positions
from commintent_spark.text.subjects import salience, subjects_of

_POSTS_READ, _CHARACTERS_READ = 40, 1_000
# An everyday word is a subject of the community if it is this many times as frequent there, less two stray uses.
_KEYNESS, _STRAY_USES = 15, 2
# A word sets nobody apart if this share of the writers use it, and at least this many.
_COMMON_SHARE, _COMMON_WRITERS = 1 / 3, 8
_AMOUNTS = pa.list_(pa.float32())
_ROWS = pa.schema({"user": TEXT, "names": NAMES, "posts": _AMOUNTS, "frequencies": _AMOUNTS, "words": pa.int64()})
_WORD = re.compile(r"[^\W\d_]+")


def find_subjects(community: Community) -> State[Facet] | None:
    """In how many of their latest posts each user has each subject. None without text."""
    if not community.roster["text_bytes"].to_numpy().any():
        return None
    if "subjects" not in community.packed:
        community.packed["subjects"] = _found(community)
    return community.packed["subjects"]


def _found(community: Community) -> State[Facet]:
    posts = community.data.posts.where("length(text) > 0").select(
        "author", "created_at", "post_id", F.substring("text", 1, _CHARACTERS_READ).alias("text")
    )
    place = F.row_number().over(Window.partitionBy("author").orderBy(F.desc("created_at"), "post_id"))
    latest = posts.withColumn("place", place).where(f"place <= {_POSTS_READ}")
    texts = latest.groupBy("author").agg(F.collect_list("text").alias("texts"))
    state, leavers = community.snapshot, community.data.leavers.spellings
    with step(community.engine, "Finding what each person writes about"):
        rows = texts.mapInArrow(community.engine.spread(_subjects), from_arrow_schema(_ROWS))
        found = community.scratch.save(rows, "subjects")
        return run_alone(lambda: _shareable(found, state.load(), leavers), community.scratch)


def _subjects(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        if found := [subjects_of(texts.as_py()) for texts in batch["texts"]]:
            yield pa.record_batch([batch["author"], *zip(*found, strict=True)], _ROWS)


def _shareable(found: Location, snapshot: Snapshot, leavers: Iterable[str]) -> Facet:
    """Those that are telling, and that hold nobody's name."""
    rows = read_parquet(found)
    names, posts, frequencies = (pc.list_flatten(rows[name]) for name in ("names", "posts", "frequencies"))
    users = np.repeat(positions(rows["user"], snapshot.ids), pc.list_value_length(rows["names"]).to_numpy())
    subjects = pc.unique(names).sort()
    columns, counts = positions(names, subjects), posts.to_numpy()
    uses, writers = np.bincount(columns, counts), np.bincount(columns)

    # What nobody has come back to is mostly a slip or a passing name.
    is_kept = np.bincount(columns, counts > 1) > 0
    is_common = writers >= max(_COMMON_WRITERS, _COMMON_SHARE * len(rows))
    is_kept &= ~is_common | pc.match_substring(subjects, " ").to_numpy(zero_copy_only=False)
    personal = _personal_words(snapshot, leavers)
    is_kept[is_kept] = [personal.isdisjoint(_WORD.findall(each)) for each in subjects.filter(is_kept).to_pylist()]
    expected = frequencies.to_numpy() * rows["words"].to_numpy().sum()
    cells = is_kept[columns] & (uses[columns] - _STRAY_USES >= _KEYNESS * expected)
    matrix = csr_array((counts[cells], (users[cells], columns[cells])), shape=(len(snapshot), len(subjects)))
    kept = subjects.filter(is_kept)
    return Facet(matrix[:, is_kept], kept, np.array(list(map(salience, kept.to_pylist()))))


def _personal_words(snapshot: Snapshot, leavers: Iterable[str]) -> set[str]:
    names = _words_in([*snapshot.names.to_pylist(), *snapshot.handles.to_pylist(), *snapshot.ids.to_pylist()])
    # Someone who calls themselves python_fan does not make a name of python.
    return names - _words_in([*snapshot.groups.names.to_pylist(), *snapshot.tags.names.to_pylist()]) | _words_in(
        leavers
    )


def _words_in(names: Iterable[str | None]) -> set[str]:
    return set(_WORD.findall(" ".join(filter(None, names)).lower()))
