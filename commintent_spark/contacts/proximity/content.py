"""Eq. 7 between some query posts and everyone's posts, a block at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csc_array, hstack

from commintent_spark.contacts.facets import Facet
from commintent_spark.contacts.proximity.best_match import SECONDS_PER_DAY, Clock, Lanes, Stream, add_best_matches
from commintent_spark.contacts.proximity.posts import Posts
from commintent_spark.kernels.arrays import Floats, Ints, Mask, as_singles, inverse, positions, row_sizes

MAX_TABLE_CELLS = 1 << 25
"""Bounds one table of name similarities, at 128 MB."""
_LANES_OF_OVERHEAD = 1_500
"""Each post of the stream costs a chunk as much as this many more lanes would."""

NameSimilarity = Callable[[pa.Array, pa.Array], Floats]


@dataclass(frozen=True)
class PostSimilarity:
    """Eq. 6: the weight of each facet, and Eq. 2 for names."""

    text_weight: float
    tag_weight: float
    group_weight: float
    clock: Clock
    names: NameSimilarity


@dataclass(frozen=True)
class PostBlock:
    """A stretch of all the posts, in which each author's stand together."""

    posts: Posts
    continues: bool
    """The last author has more posts in the next block."""


def sum_best_matches(
    queries: Iterable[Posts],
    users: Ints,
    wanted: Mask,
    blocks: Iterable[PostBlock],
    post_counts: Ints,
    similarity: PostSimilarity,
    width: int,
    most_names: int,
) -> Floats:
    """The sum in Eq. 7, before it is divided by the number of posts.

    Args:
        queries: Posts by ``users``, each author's together.
        users: The rows of the result, ascending.
        wanted: ``users`` by everyone. Cells that are not wanted may be left at 0.
        blocks: Everyone's posts.
        post_counts: How many each person has.
        similarity: Eq. 6.
        width: How many query posts are compared at once.
        most_names: The most tags or groups in any one block.
    """
    totals = np.zeros(wanted.shape)
    name_budget = MAX_TABLE_CELLS // max(most_names, 1)
    shares = wanted @ post_counts / max(int(post_counts.sum()), 1)
    chunks = [
        chunk
        for posts in queries
        for rows in _pools(np.searchsorted(users, posts.authors), shares)
        for chunk in _chunks(posts, rows, width, name_budget)
    ]
    owners = [np.searchsorted(users, chunk.authors) for chunk in chunks]
    authors_wanted = [np.logical_or.reduce(wanted[np.unique(rows)]) for rows in owners]
    maxima = [np.zeros(len(chunk), np.float32) for chunk in chunks]
    for block in blocks:
        stream = _stream(block)
        for chunk, rows, authors, best in zip(chunks, owners, authors_wanted, maxima, strict=True):
            if authors[stream.run_authors].any():
                lanes = _lanes(chunk, rows, block.posts, similarity)
                add_best_matches(lanes, stream, similarity.clock, authors, best, totals)
    return totals


def _pools(owners: Ints, shares_wanted: Floats) -> list[Ints]:
    """Posts that may share a chunk. It skips only what none of its owners wants, so one who wants little goes alone."""
    counts = np.bincount(owners, minlength=len(shares_wanted))
    is_cheaper_alone = shares_wanted * (counts + _LANES_OF_OVERHEAD) < counts
    pool = np.where(is_cheaper_alone[owners], owners, -1)
    return [np.flatnonzero(pool == each) for each in np.unique(pool)]


def _chunks(posts: Posts, rows: Ints, width: int, name_budget: int) -> Iterator[Posts]:
    """At most ``width`` posts at a time, in time order, and fewer if they have too many names."""
    for part in np.array_split(rows, -(-len(rows) // width)):
        chunk = posts.take(part[np.argsort(posts.seconds[part], kind="stable")])
        if len(part) > 1 and max(len(chunk.tags.names), len(chunk.groups.names)) > name_budget:
            yield from _chunks(posts, part, len(part) // 2, name_budget)
        else:
            yield chunk


def _lanes(chunk: Posts, owners: Ints, other: Posts, similarity: PostSimilarity) -> Lanes:
    # A term that no lane has is at -1, which is the added empty column.
    terms = hstack([chunk.terms.matrix.tocsc(), csc_array((len(chunk), 1), dtype=np.float32)], format="csc")
    postings = terms[:, positions(other.terms.names, chunk.terms.names)]
    # By tag, since adding to one lane twice in a row stalls the processor.
    tags, days = chunk.tags.matrix.tocsc().tocoo(), _days(chunk.seconds)
    group_similarity = similarity.group_weight * similarity.names(other.groups.names, chunk.groups.names)
    return Lanes(
        owners=_unsigned(owners),
        seconds=chunk.seconds,
        days=days,
        day_starts=_unsigned(np.searchsorted(days, np.arange(days[0], days[-1] + 2))),
        term_starts=_unsigned(postings.indptr),
        term_lanes=_unsigned(postings.indices),
        term_weights=as_singles(similarity.text_weight * postings.data),
        # Column 0 stands for "no group", and scores 0.
        groups=_unsigned(_only_name(chunk.groups) + 1),
        group_similarity=as_singles(np.pad(group_similarity, ((0, 0), (1, 0)))),
        tags=_unsigned(tags.col),
        tag_lanes=_unsigned(tags.row),
        tag_weights=as_singles(similarity.tag_weight * inverse(row_sizes(chunk.tags.matrix))[tags.row]),
        tag_similarity=as_singles(similarity.names(other.tags.names, chunk.tags.names)),
    )


def _stream(block: PostBlock) -> Stream:
    posts = block.posts
    groups, tags = _only_name(posts.groups), posts.tags.matrix
    changes = (np.diff(posts.authors) != 0) | (np.diff(groups) != 0) | (row_sizes(tags[1:] != tags[:-1]) > 0)
    starts = np.flatnonzero(np.append(True, changes))
    run_tags = tags[starts]
    return Stream(
        seconds=posts.seconds,
        days=_days(posts.seconds),
        term_starts=_unsigned(posts.terms.matrix.indptr),
        terms=_unsigned(posts.terms.matrix.indices),
        term_weights=as_singles(posts.terms.matrix.data),
        run_starts=_unsigned(np.append(starts, len(posts))),
        run_authors=_unsigned(posts.authors[starts]),
        run_ends_author=np.append(np.diff(posts.authors[starts]) != 0, not block.continues),
        run_groups=groups[starts],
        run_tag_starts=_unsigned(run_tags.indptr),
        run_tags=_unsigned(run_tags.indices),
    )


def _only_name(facet: Facet) -> Ints:
    """The column of each post's one name, or -1."""
    columns = np.full(facet.matrix.shape[0], -1, np.int32)
    columns[row_sizes(facet.matrix) > 0] = facet.matrix.indices
    return columns


def _days(seconds: Floats) -> Floats:
    return as_singles(np.floor(seconds / SECONDS_PER_DAY))


def _unsigned(values: Ints) -> Ints:
    return values.astype(np.uint32)
