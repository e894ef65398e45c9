"""Pairing a community, on Spark: shortlists among those who have room, a choice from them, and again."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import compress

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.contacts.community import Community
from commintent_spark.contacts.introductions import pairing
from commintent_spark.contacts.introductions.interests import Interests
from commintent_spark.contacts.introductions.pairing import Pairs
from commintent_spark.contacts.introductions.repair import repair
from commintent_spark.contacts.introductions.rules import Rules, introductions_so_far
from commintent_spark.contacts.method import Method
from commintent_spark.contacts.plan import Plan
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.contacts.subjects import find_subjects
from commintent_spark.data.dataset import Dataset, attribute
from commintent_spark.data.rules.marks import normalised
from commintent_spark.data.schema import PROFILE
from commintent_spark.engine.progress import log, step
from commintent_spark.engine.state import State
from commintent_spark.engine.storage import Location, read_parquet
from commintent_spark.engine.tasks import run_alone
from commintent_spark.errors import Unsupported, UserError, did_you_mean
from commintent_spark.graph.answering import newcomers_answered
from commintent_spark.kernels.arrays import Ints, positions
from commintent_spark.kernels.top import top_lists
from commintent_spark.settings import IntroduceSettings
from commintent_spark.text.wording import counted

_ROUNDS = 3
# All the rounds together score no more lists than this many for each user of the community.
_LISTS_FOR_A_USER = 1.25
_LONGEST_SHORTLIST, _MOST_CANDIDATES = 100, 10_000_000
_FEWEST_FOR_A_ROUND = 30
_NO_PAIRS = pa.table({name: pa.array([], pa.string()) for name in ("user", "candidate")})
_COMPARABLE = ("category", "timezone", "manager")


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
        data, scratch, state, options = (
            community.data,
            community.scratch,
            community.snapshot,
            community.settings.introduce,
        )
        subjects, reading = find_subjects(community), data.settings.input
        post_counts = community.post_counts
        now = reading.zoned(reading.until) if reading.until else datetime.now(UTC)
        with step(scratch.engine, "Applying the rules"):
            profiles = scratch.save(_profiles(data, options), "profiles")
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
                users = np.flatnonzero((room > 0) & ~is_new)
                if not (_FEWEST_FOR_A_ROUND if number else 2) <= len(users) <= lists_left:
                    break
                lists_left -= len(users)
                lists = read_parquet(self._shortlists(method, users, pairs))
                best_score = best_score or lists["score"].to_numpy().max(initial=0)
                pairs = Pairs.joined(pairs, pairing.greedy(pairing.mutual(lists, best_score or 1, size), room))
            return repair(pairing.fill(pairs, rules, interests, is_new), rules, interests, is_new, earlier)

    def _shortlists(self, method: Method, users: Ints, pairs: Pairs) -> Location:
        community, state = self.community, self.state
        method.prepare(community, users, strangers_only=True)
        round_ = State.save((users, pairs.matrix(len(community.ids))), community.scratch.folder.new_child("round"))
        length, hops = min(_LONGEST_SHORTLIST, max(_MOST_CANDIDATES // len(users), 10)), method.max_distance

        def shortlist(snapshot: Snapshot, batch: Ints, _inputs: object) -> dict[str, object]:
            (others, taken), (rules, interests, _) = round_.load(), state.load()
            wanted = np.zeros((len(batch), len(snapshot)), bool)
            wanted[:, others] = rules.allow(batch, others)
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


def check_rules(data: Dataset, options: IntroduceSettings) -> None:
    """Refuse a rule for a column that ``users`` lacks."""
    needed = {name: normalised(name) for name in options.columns}
    needed |= {"timezone": "timezone"} if options.hours_apart is not None else {}
    if not needed:
        return
    users = data.records.where("`table` = 'users'")
    further = users.selectExpr("explode(attributes) AS pair").selectExpr("regexp_extract(pair, '^[^=]*', 0)").distinct()
    [filled] = users.agg(*map(F.count, _COMPARABLE)).collect()
    known = sorted([*compress(_COMPARABLE, filled), *(name for (name,) in further.collect())])
    problems = [
        f"A rule of introduce needs the column {name!r} of users, which is missing or empty.{did_you_mean(own, known)}"
        for name, own in needed.items()
        if own not in known
    ]
    if problems:
        fix = (
            "Give a table named users that has it beside the archive. `ingest` keeps only the columns that rules name."
        )
        raise UserError("\n".join([*problems, fix]))


def _profiles(data: Dataset, options: IntroduceSettings) -> DataFrame:
    ruled = (F.col(name) if name in _COMPARABLE else attribute(name) for name in map(normalised, options.columns))
    users = data.records.where("`table` = 'users' AND rejected IS NULL").select(
        "user", "name_keys", *PROFILE, *(column.alias(f"rule_{number}") for number, column in enumerate(ruled))
    )
    return users.join(newcomers_answered(data), "user", how="full")
