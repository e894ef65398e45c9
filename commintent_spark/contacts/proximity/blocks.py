"""Packing a community's posts into blocks of arrays, on the executors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, GroupedData, Window
from pyspark.sql import functions as F

from commintent_spark.contacts.community import DISTINCT_TAGS, Community
from commintent_spark.contacts.facets import Facet
from commintent_spark.contacts.proximity.posts import Posts
from commintent_spark.data.schema import NAMES
from commintent_spark.engine.state import State
from commintent_spark.engine.storage import Location
from commintent_spark.kernels.arrays import Ints, positions, unit_rows
from commintent_spark.settings import Weights
from commintent_spark.text.concepts import ID_MARK
from commintent_spark.text.terms import inverse_frequency, shared_tokenizer

_BYTES_THAT_COUNT_AS_A_POST = 2_000
_PIECES_PER_BLOCK = 8
# Blocks go to partitions by hash. Spare partitions keep two from sharing one, and empty ones start no Python.
_PARTITIONS_PER_BLOCK = 5


@dataclass(frozen=True)
class BlockFile:
    posts: State[Posts]
    authors: Ints
    continues: bool
    """The last author has more posts in the next block."""
    most_names: int


def pack_posts(community: Community, weights: Weights) -> tuple[list[BlockFile], pa.Array]:
    """Write the blocks, busiest authors first, with only the facets that have weight.

    Returns:
        The blocks in order, and every tag and group name in them.
    """
    if not community.post_counts.any():
        return [], pa.array([], pa.string())
    folder = community.scratch.folder
    assigned, block_count = _assign_blocks(community, weights)
    by_block = partial(_by_block, partitions=(block_count - 1) * _PARTITIONS_PER_BLOCK + 1)
    count = community.engine.spread(partial(map, partial(_count_terms, folder=folder)))
    term_counts = by_block(assigned).applyInArrow(
        lambda posts: next(count([posts])), "block int, file string, term string, posts long"
    )
    whole_term = Window.partitionBy("term").rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    post_count = int(community.post_counts.sum())
    packed = by_block(term_counts.withColumn("posts", F.sum("posts").over(whole_term))).applyInArrow(
        lambda terms: _weigh_terms(terms, post_count, folder),
        "block int, file string, authors array<int>, names array<string>",
    )
    rows = sorted(packed.collect())
    continuing = [block.authors[-1] == following.authors[0] for block, following in pairwise(rows)] + [False]
    blocks = [
        BlockFile(State(folder / row.file), np.array(row.authors), continues, len(row.names))
        for row, continues in zip(rows, continuing, strict=True)
    ]
    return blocks, pa.array(sorted({name for row in rows for name in row.names}), pa.string())


def _by_block(rows: DataFrame, partitions: int) -> GroupedData:
    return rows.repartition(partitions, "block").groupBy("block")


def _assign_blocks(community: Community, weights: Weights) -> tuple[DataFrame, int]:
    """Blocks of about equal size. A busy author's posts are split into pieces by hash, so that no block is huge."""
    limit = community.settings.engine.block_posts
    authors = community.busiest_first(np.flatnonzero(community.post_counts))
    sizes = (community.post_counts + community.roster["text_bytes"].to_numpy() / _BYTES_THAT_COUNT_AS_A_POST)[authors]
    block_count = int(np.ceil(sizes.sum() / limit))
    pieces = np.ceil(sizes * _PIECES_PER_BLOCK / limit).astype(int)
    owner = np.repeat(np.arange(len(authors)), pieces)
    piece_sizes = (sizes / pieces)[owner]
    plan = community.frame_of(
        authors[owner],
        order=owner,
        pieces=pieces[owner],
        piece=np.arange(len(owner)) - np.searchsorted(owner, owner),
        block=((np.cumsum(piece_sizes) - piece_sizes / 2) * block_count / sizes.sum()).astype(int),
    )
    posts = community.data.posts.join(
        F.broadcast(plan), F.expr("author = user AND pmod(hash(post_id), pieces) = piece"), how="inner"
    )
    group = F.when(F.col("group") == F.col("group_id"), F.concat(F.lit(ID_MARK), "group")).otherwise(F.lower("group"))
    return posts.select(
        "block",
        "order",
        "number",
        F.expr("unix_micros(created_at) / 1e6 AS seconds"),
        F.when(F.lit(weights.text > 0), F.col("text")).alias("text"),
        F.array_compact(F.array(F.when(F.lit(weights.groups > 0), group))).alias("groups"),
        F.when(F.lit(weights.tags > 0), F.sort_array(F.expr(DISTINCT_TAGS))).otherwise(F.array()).alias("tags"),
    ), block_count


def _count_terms(rows: pa.Table, folder: Location) -> pa.Table:
    """Save a block with raw term counts, and report in how many of its posts each term occurs."""
    # The kernel adds group and tag scores once for each run of posts that share them.
    keys = {name: pc.binary_join(rows[name].cast(NAMES), "\n") for name in ("groups", "tags")}
    runs = pa.table({"order": rows["order"], **keys, "seconds": rows["seconds"]})
    rows = rows.take(pc.sort_indices(runs, [(name, "ascending") for name in runs.column_names]))
    terms = Facet.from_lists(pa.chunked_array(_term_lists(rows["text"]), NAMES))
    facets = terms, Facet.from_lists(rows["tags"]), Facet.from_lists(rows["groups"])
    file = _save(Posts(rows["number"].to_numpy(), rows["seconds"].to_numpy(), *facets), folder)
    # The last row is for no term. It carries a block without any on to the next step.
    counts = np.bincount(terms.matrix.indices, minlength=len(terms.names) + 1)
    return pa.table(
        {
            "block": pa.repeat(rows["block"][0], len(counts)),
            "file": pa.repeat(file, len(counts)),
            "term": pa.concat_arrays([terms.names, pa.nulls(1, pa.string())]),
            "posts": counts,
        }
    )


def _term_lists(texts: pa.ChunkedArray, step: int = 10_000) -> Iterator[pa.Array]:
    tokenizer = shared_tokenizer()
    for start in range(0, len(texts), step):
        yield pa.array(
            [tokenizer.terms(text) if text else [] for text in texts[start : start + step].to_pylist()], NAMES
        )


def _weigh_terms(terms: pa.Table, post_count: int, folder: Location) -> pa.Table:
    """Save the block again with tf-idf weights, given its terms' counts over all the posts."""
    posts = State[Posts](folder / terms["file"][0].as_py()).load()
    posts_with_term = terms["posts"].to_numpy()[positions(posts.terms.names, terms["term"].combine_chunks())]
    weights = posts.terms.matrix.copy()
    weights.data *= inverse_frequency(posts_with_term, post_count)[weights.indices]
    return pa.table(
        {
            "block": terms["block"][:1],
            "file": [_save(replace(posts, terms=Facet(unit_rows(weights), posts.terms.names)), folder)],
            "authors": pa.array([pc.unique(posts.authors)], pa.list_(pa.int32())),
            "names": pa.array([pa.concat_arrays([posts.tags.names, posts.groups.names])], NAMES),
        }
    )


def _save(posts: Posts, folder: Location) -> str:
    return State.save(posts, folder.new_child("block")).place.name
