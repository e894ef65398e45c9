"""Running a method on Spark: each user's best strangers, or the scores of given pairs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from commintent_spark.contacts import reasons
from commintent_spark.contacts.community import Community
from commintent_spark.contacts.facets import Facet
from commintent_spark.contacts.method import Chosen, Method
from commintent_spark.contacts.plan import Plan
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.contacts.subjects import find_subjects
from commintent_spark.engine.progress import step
from commintent_spark.engine.state import State
from commintent_spark.engine.storage import Location
from commintent_spark.graph.hops import within_hops
from commintent_spark.kernels.arrays import Floats, Ints, Mask, positions
from commintent_spark.kernels.top import DECIMALS, top_lists


def rank_strangers(community: Community, method: Method, users: Ints, top: int, exclude: DataFrame | None) -> DataFrame:
    """The ``top`` strangers of each of ``users`` by a fitted method, less the pairs in ``exclude``.

    Returns:
        ``user, candidate, rank, score, reason``, the method's own columns, and names if any are known.
    """
    plan = Plan.of(community, method.reads_posts, users)
    excluded = [] if exclude is None else [plan.distribute(exclude, "excluded")]
    hops = method.max_distance
    reach = _reach(community, plan, hops) if hops and community.engine.has_graphframes else None
    method.prepare(community, users, strangers_only=True)
    subjects = find_subjects(community) if method.names_subjects else None

    def rank(snapshot: Snapshot, batch: Ints, inputs: list[pa.Table | None]) -> dict[str, object]:
        eligible = snapshot.strangers(batch)
        for pairs in inputs[: len(excluded)]:
            eligible &= ~_pairs_as_mask(pairs, batch, snapshot)
        if reach is not None:
            eligible &= _bitmaps_as_mask(inputs[len(excluded) :], batch, len(snapshot))
        elif hops:
            eligible &= snapshot.network.hops(batch) <= hops
        scores = method.score(snapshot, batch, eligible)
        lists = top_lists(scores.total, eligible, top, snapshot.most_popular_first)
        chosen = Chosen(scores, lists.rows, lists.candidates)
        return _describe(method, snapshot, subjects, batch, chosen, lists.scores) | {"rank": lists.ranks}

    with step(community.engine, "Ranking strangers"):
        rows = plan.run(rank, excluded + (reach or []), _schema(community, method, ranked=True), method.is_sparse)
        return community.data.scratch.materialise(rows, "contacts")


def score_given_pairs(community: Community, method: Method, pairs: DataFrame) -> DataFrame:
    """Score each distinct ``user, candidate``, acquainted or not. Pairs with an unknown person are left out."""
    users = community.numbers_of([row.user for row in pairs.select("user").distinct().collect()])
    plan = Plan.of(community, method.reads_posts, users)
    given = plan.distribute(pairs, "given")
    method.prepare(community, users, strangers_only=False)
    subjects = find_subjects(community) if method.names_subjects else None

    def score(snapshot: Snapshot, batch: Ints, inputs: list[pa.Table | None]) -> dict[str, object]:
        wanted = _pairs_as_mask(inputs[0], batch, snapshot)
        scores = method.score_given(snapshot, batch, wanted)
        chosen = Chosen(scores, *wanted.nonzero())
        return _describe(method, snapshot, subjects, batch, chosen, chosen.pick(scores.total).round(DECIMALS))

    with step(community.engine, "Scoring pairs"):
        rows = plan.run(score, [given], _schema(community, method, ranked=False))
        return community.data.scratch.materialise(rows, "contacts")


def _reach(community: Community, plan: Plan, hops: int) -> list[Location]:
    with step(community.engine, f"Finding who is within {hops} hops"):
        size = len(community.ids)
        numbered, direction = community.frame_of(np.arange(size)), community.settings.graph.direction
        bitmaps = within_hops(community.edges, numbered, size, hops, direction, community.scratch)
        return [plan.distribute(block.where("reached IS NOT NULL"), "reach") for block in bitmaps]


def _rows_of(table: pa.Table, batch: Ints) -> tuple[pa.Table, Ints]:
    own = table.filter(pc.is_in(table["number"], pa.array(batch, pa.int32())))
    return own, np.searchsorted(batch, own["number"].to_numpy())


def _pairs_as_mask(pairs: pa.Table | None, batch: Ints, snapshot: Snapshot) -> Mask:
    cells = np.zeros((len(batch), len(snapshot)), bool)
    if pairs is not None:
        own, rows = _rows_of(pairs, batch)
        candidates = positions(own["candidate"], snapshot.ids)
        cells[rows[candidates >= 0], candidates[candidates >= 0]] = True
    return cells


def _bitmaps_as_mask(blocks: list[pa.Table | None], batch: Ints, size: int) -> Mask:
    cells = np.zeros((len(batch), size), bool)
    for own, rows in (_rows_of(block, batch) for block in blocks if block is not None):
        for row, first, bitmap in zip(rows, own["first"].to_pylist(), own["reached"].to_pylist(), strict=True):
            cells[row, first + np.flatnonzero(np.unpackbits(np.frombuffer(bitmap, np.uint8), bitorder="little"))] = True
    return cells


def _describe(
    method: Method, snapshot: Snapshot, subjects: State[Facet] | None, batch: Ints, chosen: Chosen, values: Floats
) -> dict[str, object]:
    listed = reasons.Listed(snapshot, batch[chosen.rows], chosen.candidates, subjects.load() if subjects else None)
    scored, why = values > 0, np.full(len(values), "", object)
    why[scored] = method.explain(
        listed.only(scored), Chosen(chosen.scores, chosen.rows[scored], chosen.candidates[scored])
    )
    why[why == ""] = reasons.whatever_holds(listed.only(why == ""))
    parts = {name: chosen.pick(part).round(DECIMALS) for name, part in chosen.scores.parts.items()}
    return {"score": values, "reason": why, **snapshot.named(listed.users, listed.candidates), **parts}


def _schema(community: Community, method: Method, ranked: bool) -> pa.Schema:
    return pa.schema(
        {"user": pa.string(), "candidate": pa.string()}
        | ({"rank": pa.int32()} if ranked else {})
        | {"score": pa.float64(), "reason": pa.string()}
        | dict.fromkeys(method.columns, pa.float64())
        | dict.fromkeys(community.name_columns, pa.string())
    )
