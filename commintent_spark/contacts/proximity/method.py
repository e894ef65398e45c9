"""Chelmis and Prasanna, "Predicting Communication Intention in Social Networks", Eq. 1-9, exactly."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from commintent_spark.contacts import reasons
from commintent_spark.contacts.community import Community
from commintent_spark.contacts.method import Chosen, Method, Scores
from commintent_spark.contacts.proximity.best_match import Clock
from commintent_spark.contacts.proximity.blocks import pack_posts
from commintent_spark.contacts.proximity.content import PostBlock, PostSimilarity, sum_best_matches
from commintent_spark.contacts.proximity.posts import Posts
from commintent_spark.contacts.reasons import Listed
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.engine.progress import log, step
from commintent_spark.engine.storage import Location, read_parquet
from commintent_spark.engine.tasks import run_tasks
from commintent_spark.kernels.arrays import Floats, Ints, Mask, inverse
from commintent_spark.text.concepts import ConceptTable
from commintent_spark.text.wording import joined

# The kernel works in float32, so further digits are noise that would break ties.
_CONTENT_DECIMALS = 7
_PAIRS_A_SECOND = 2e9
"""Of posts, on one core, as on the archives in docs/benchmarks.md."""
_SLICE_SUMS = pa.schema({"user": pa.int64(), "slice": pa.int64(), "sums": pa.list_(pa.float64())})


def blend(content: Floats, network: Floats, content_weight: float) -> Floats:
    """Eq. 9."""
    return content_weight * content + (1 - content_weight) * network


def warn_if_long(post_counts: Ints, users: Ints, cores: int) -> None:
    hours = float(post_counts[users].sum()) * float(post_counts.sum()) / _PAIRS_A_SECOND / cores / 3600
    if hours >= 1:
        log.warning(
            "Exact proximity will take about %.0f hours on these %d cores, since it compares every pair of posts. "
            "Half the posts (--since) take a quarter of the time, and --user bounds whose lists are made. "
            "The default --method ranker takes a time in proportion to the posts.",
            hours,
            cores,
        )


class Proximity(Method):
    """score = λ · content + (1 - λ) · network.

    ``content`` (Eq. 7) is the mean, over u's posts, of each one's best match among v's posts.
    ``network`` (Eq. 8) is the share of u's neighbours that are v's too.
    """

    columns = ("content", "network")
    reads_posts = names_subjects = True

    @property
    def max_distance(self) -> int | None:
        return self.settings.proximity.max_distance

    def fit(self, community: Community) -> None:
        if not community.post_counts.any():
            log.warning("The input has no posts, so proximity uses the network alone.")
        weights = self.settings.proximity.facet_weights
        facets = (weights.text > 0, weights.tags > 0, weights.groups > 0)
        if facets not in community.packed:
            with step(community.engine, "Packing posts"):
                blocks, names = pack_posts(community, weights)
                community.packed[facets] = blocks, community.engine.share(ConceptTable.build(names))
        self._blocks, self._concepts = community.packed[facets]
        self._post_counts = community.post_counts

    def prepare(self, community: Community, users: Ints, strangers_only: bool) -> None:
        warn_if_long(community.post_counts, users, community.engine.cores)
        self._busy = users[self._post_counts[users] > self.settings.engine.task_posts]
        self._busy_sums: Location | None = None
        if len(self._busy):
            with step(community.engine, "Comparing the busiest users' posts"):
                self._busy_sums = self._sum_in_slices(community, strangers_only)

    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        content = self.content(users, wanted)
        network = snapshot.network.network_proximity(users)
        total = blend(content, network, self.settings.proximity.content_weight)
        return Scores(total, {"content": content, "network": network})

    def content(self, users: Ints, wanted: Mask) -> Floats:
        """Eq. 7 for ``users`` against everyone."""
        is_busy = np.isin(users, self._busy)
        sums = self._sums(users, wanted, users[~is_busy])
        if self._busy_sums and is_busy.any():
            slices = read_parquet(self._busy_sums, rows=pc.field("user").isin(users[is_busy])).sort_by("slice")
            for user, part in zip(slices["user"].to_numpy(), slices["sums"], strict=True):
                sums[np.searchsorted(users, user)] += part.values.to_numpy()
        sums *= inverse(self._post_counts[users])[:, None]
        return sums.round(_CONTENT_DECIMALS, out=sums)

    def explain(self, listed: Listed, chosen: Chosen) -> list[str]:
        options = self.settings.proximity
        weights = options.facet_weights
        causes = {
            reasons.mutual_contacts: 1 - options.content_weight,
            reasons.shared_subjects: options.content_weight * weights.text,
            reasons.any_group: options.content_weight * weights.groups,
            reasons.shared_tag: options.content_weight * weights.tags,
        }
        return joined([""] * len(listed.users), *(cause(listed) for cause, weight in causes.items() if weight))

    def _sum_in_slices(self, community: Community, strangers_only: bool) -> Location:
        """Spread each busy user's posts over several tasks, so that none runs much longer than the rest."""
        counts = -(-self._post_counts[self._busy] // self.settings.engine.task_posts)
        slices = [(user, part, count) for user, count in zip(self._busy, counts, strict=True) for part in range(count)]
        state = community.snapshot

        def work(item: tuple[int, int, int]) -> Iterator[pa.RecordBatch]:
            user, part, count = item
            users, snapshot = np.array([user]), state.load()
            wanted = snapshot.strangers(users) if strangers_only else np.ones((1, len(snapshot)), bool)
            yield pa.record_batch([users, [part], list(self._sums(users, wanted, users, part, count))], _SLICE_SUMS)

        return community.scratch.save(run_tasks(community.scratch.spark, slices, work, _SLICE_SUMS), "busy")

    def _sums(self, users: Ints, wanted: Mask, authors: Ints, part: int = 0, parts: int = 1) -> Floats:
        """Eq. 7's sum over one of ``parts`` slices of the posts of ``authors``, who are among ``users``."""
        own = (block.posts.load() for block in self._blocks if np.isin(block.authors, authors).any())
        queries = [
            posts.take(np.array_split(np.flatnonzero(np.isin(posts.authors, authors)), parts)[part]) for posts in own
        ]
        return self._compare(queries, users, wanted, looks_back=False)

    def of_posts(self, authors: Ints, seconds: Floats) -> Floats:
        """Eq. 7 of single posts, each against everyone's earlier posts. They are given by their authors and times."""
        missing = defaultdict(list)
        for row, post in enumerate(zip(authors.tolist(), seconds.tolist(), strict=True)):
            missing[post].append(row)
        queries = []
        for posts in (block.posts.load() for block in self._blocks if np.isin(block.authors, authors).any()):
            found = {
                missing[post].pop(): place
                for place in np.flatnonzero(np.isin(posts.seconds, seconds))
                if missing[post := (posts.authors[place], posts.seconds[place])]
            }
            if found:
                queries.append(replace(posts.take(np.array(list(found.values()))), authors=np.array(list(found))))
        wanted = np.ones((len(authors), len(self._post_counts)), bool)
        return self._compare(queries, np.arange(len(authors)), wanted, looks_back=True).round(_CONTENT_DECIMALS)

    def _compare(self, queries: list[Posts], users: Ints, wanted: Mask, looks_back: bool) -> Floats:
        options, weights = self.settings.proximity, self.settings.proximity.facet_weights
        date_weight = weights.time * weights.date_share
        terms = date_weight, options.date_span_days, weights.time - date_weight, options.time_span_seconds
        clock = Clock._make([*map(float, terms), looks_back])
        similarity = PostSimilarity(weights.text, weights.tags, weights.groups, clock, self._concepts.value.similarity)
        anyone_wants = np.logical_or.reduce(wanted) & bool(queries)
        blocks = (
            PostBlock(block.posts.load(), block.continues)
            for block in self._blocks
            if anyone_wants[block.authors].any()
        )
        most_names = max((block.most_names for block in self._blocks), default=0)
        width = self.settings.engine.lanes
        return sum_best_matches(queries, users, wanted, blocks, self._post_counts, similarity, width, most_names)
