"""Pairing a community, on Spark: shortlists among those who have room, a choice from them, and again."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from commintent_spark.contacts.community import Community
from commintent_spark.contacts.introductions import pairing
from commintent_spark.contacts.introductions.columns import profiles_of
from commintent_spark.contacts.introductions.interests import Interests
from commintent_spark.contacts.introductions.pairing import Pairs
from commintent_spark.contacts.introductions.repair import repair
from commintent_spark.contacts.introductions.rules import Rules, introductions_so_far
from commintent_spark.contacts.method import Method
from commintent_spark.contacts.plan import Plan
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.contacts.subjects import find_subjects
from commintent_spark.engine.progress import log, step
from commintent_spark.engine.state import State
from commintent_spark.engine.storage import Location, read_parquet
from commintent_spark.engine.tasks import run_alone
from commintent_spark.errors import Unsupported
from commintent_spark.kernels.arrays import Ints, Mask, positions
from commintent_spark.kernels.top import top_lists
from commintent_spark.text.wording import counted

_ROUNDS = 3
# All the rounds together score no more lists than this many for each user of the community.
_LISTS_FOR_A_USER = 1.25
# For each person, and for all together, since the driver chooses among them.
_LONGEST_SHORTLIST, _MOST_CANDIDATES = 100, 10_000_000
_FEWEST_FOR_A_ROUND = 30
_NO_PAIRS = pa.table({name: pa.array([], pa.string()) for name in ("user", "candidate")})


@dataclass(frozen=True)
class Roster:
    """Those who are to be introduced."""

    community: Community
    each: int
    state: State[tuple[Rules, Interests, Ints]]
    """With how many introductions each has had before."""

    @classmethod
    def build(
        cls, community: Community, each: int, exclude: DataFrame | None = None, earlier: DataFrame | None = None
    ) -> "Roster":
        """``earlier`` has the pairs by which to tell who was left out, if not ``exclude``."""
        data, scratch, state = community.data, community.scratch, community.snapshot
        options, reading = community.settings.introduce, data.settings.input
        subjects, post_counts = find_subjects(community), community.post_counts
        # Exports list members who joined after the last post, but --until must hide those who came later.
        now = reading.zoned(reading.until) if reading.until else datetime.now(UTC)
        with step(scratch.engine, "Applying the rules"):
            profiles = scratch.save(profiles_of(data, options), "profiles")
            excluded, shown = (None if pairs is None else scratch.save(pairs, "pairs") for pairs in (exclude, earlier))

            def build() -> tuple[Rules, Interests, Ints]:
                snapshot, users = state.load(), read_parquet(profiles)
                places = positions(snapshot.ids, users["user"].combine_chunks())
                users = users.take(pa.array(places, mask=places < 0)).append_column("posts", [post_counts])
                pairs = read_parquet(excluded) if excluded else _NO_PAIRS
                rules = Rules.of(snapshot, users, pairs, options, each, now)
                interests = Interests.of(snapshot, users, subjects.load() if subjects else None, rules.is_active)
                return rules, interests, introductions_so_far(read_parquet(shown) if shown else pairs, snapshot)

            roster = cls(community, each, run_alone(build, scratch, is_heavy=True))
        if not (active := np.count_nonzero(roster.state.load()[0].is_active)):
            raise Unsupported(
                f"Nobody who may be introduced sent anything, or joined, in the last {options.active_days:g} days of "
                "this archive. Raise introduce.active_days, or check the columns of users."
            )
        log.info("  %s active", counted(active, "person is", "people are"))
        return roster

    def pair(self, method: Method) -> Pairs:
        """By a fitted method."""
        rules, interests, earlier = self.state.load()
        snapshot = self.community.snapshot.load()
        is_new, size, best_score = snapshot.last_sent < 0, len(snapshot), 0.0
        # One signal mostly pairs the busy with the busy, and would leave the isolated to each other.
        needs_host = is_new | (snapshot.is_isolated & method.has_fallen_back)
        with step(self.community.engine, "Pairing strangers"):
            pairs, lists_left = pairing.welcome(rules, interests, needs_host), _LISTS_FOR_A_USER * size
            for number in range(_ROUNDS):
                room = rules.quota - pairs.counts(size)
                has_room = (room > 0) & ~is_new
                if not (_FEWEST_FOR_A_ROUND if number else 2) <= has_room.sum() <= lists_left:
                    break
                lists_left -= has_room.sum()
                lists = read_parquet(self._shortlists(method, has_room, pairs))
                best_score = best_score or lists["score"].to_numpy().max(initial=0)
                pairs = Pairs.joined(pairs, pairing.greedy(pairing.mutual(lists, best_score or 1, size), room))
            return repair(pairing.fill(pairs, rules, interests, is_new), rules, interests, is_new, earlier)

    def _shortlists(self, method: Method, has_room: Mask, pairs: Pairs) -> Location:
        community, state, users = self.community, self.state, np.flatnonzero(has_room)
        method.prepare(community, users, strangers_only=True)
        round_ = State.save((has_room, pairs.matrix(len(has_room))), community.scratch.folder.new_child("round"))
        length, hops = min(_LONGEST_SHORTLIST, max(_MOST_CANDIDATES // len(users), 10)), method.max_distance

        def shortlist(snapshot: Snapshot, batch: Ints, _inputs: object) -> dict[str, object]:
            (others, taken), (rules, interests, _) = round_.load(), state.load()
            wanted = rules.allow(batch, np.arange(len(snapshot)))
            wanted &= others
            wanted[taken[batch].nonzero()] = False
            if hops:
                wanted &= snapshot.network.hops(batch) <= hops
            rows, listed, _, scores = top_lists(
                method.score_among(snapshot, batch, wanted).total, wanted, length, batch[:0]
            )
            affinities = interests.affinity_of(batch, rows, listed)
            return {"user": batch[rows], "candidate": listed, "score": scores, "affinity": affinities}

        rows = Plan.of(community, method.reads_posts, users).run(shortlist, [], pairing.SHORTLISTS, method.is_sparse)
        return community.scratch.save(rows, "shortlists")
