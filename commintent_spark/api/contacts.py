"""Recommending strangers."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pyspark.sql import DataFrame

from commintent_spark.api.inputs import dataset_and_settings
from commintent_spark.contacts import DEFAULT_METHOD
from commintent_spark.contacts.community import Community
from commintent_spark.contacts.method import Method, method_named
from commintent_spark.contacts.ranking import rank_strangers, score_given_pairs
from commintent_spark.data.dataset import Dataset
from commintent_spark.data.directory import Directory
from commintent_spark.data.discovery import PathLike
from commintent_spark.data.reading import read_pairs
from commintent_spark.data.rules.names import directory
from commintent_spark.data.schema import PAIRS, Table
from commintent_spark.engine.progress import log
from commintent_spark.engine.scratch import Scratch
from commintent_spark.errors import UserError, check_top
from commintent_spark.graph.edges import contact_edges
from commintent_spark.kernels.arrays import Ints
from commintent_spark.settings import ProximitySettings
from commintent_spark.settings.overrides import SettingsLike, changes
from commintent_spark.text.wording import counted

if TYPE_CHECKING:
    from graphframes import GraphFrame

PairsLike = DataFrame | PathLike


def recommend(
    data: Dataset | DataFrame,
    method: str = DEFAULT_METHOD,
    *,
    top: int = 10,
    users: str | Sequence[str] | None = None,
    exclude: PairsLike | Sequence[PairsLike] = (),
    settings: SettingsLike = None,
) -> DataFrame:
    """Rank strangers for each user.

    Args:
        data: A dataset, or one DataFrame of posts or interactions.
        method: ``ranker``, ``proximity`` or a baseline's name.
        top: The length of each list.
        users: Ids or names of the only people to make lists for.
        exclude: Pairs (``user, candidate`` or ``src, dst``) to leave out before the top is taken.
        settings: Overrides such as ``{"proximity.scheme": "text"}``, on top of those that ``data`` was read with.

    Returns:
        ``user, candidate, rank, score, reason``. ``proximity`` adds ``content`` and ``network``.
        ``user_name`` and ``candidate_name`` are added if any name is known, and ``user_handle`` and
        ``candidate_handle`` where those are real names.
    """
    dataset, chosen = dataset_and_settings(data, settings, "recommend", method)
    return recommend_with(method_named(method, chosen), dataset, top, users, exclude)


def recommend_with(
    scorer: Method,
    dataset: Dataset,
    top: int,
    users: str | Sequence[str] | None,
    exclude: PairsLike | Sequence[PairsLike],
) -> DataFrame:
    check_top(top)
    if changes(scorer.settings.proximity, ProximitySettings()) and not scorer.reads_posts:
        log.warning("The proximity.* settings change nothing here. They apply to --method proximity.")
    with dataset.scratch.temporary() as scratch:
        excluded = pairs_in(exclude, scratch)
        community = Community.build(dataset, scorer.settings, scratch)
        numbers = _numbers_of(users, community)
        scorer.fit(community)
        return rank_strangers(community, scorer, numbers, top, excluded)


def score_pairs(
    data: Dataset | DataFrame, pairs: PairsLike, method: str = DEFAULT_METHOD, *, settings: SettingsLike = None
) -> DataFrame:
    """Score your own pairs (``user, candidate`` or ``src, dst``), whether or not they are strangers.

    Returns:
        One row for each distinct pair, with the columns of :func:`recommend` but ``rank``. Pairs with someone
        who is unknown or opted out are left out, with a warning.
    """
    dataset, chosen = dataset_and_settings(data, settings, "score_pairs", method)
    scorer = method_named(method, chosen)
    with dataset.scratch.temporary() as scratch:
        given = read_pairs([pairs], scratch)
        scorer.fit(community := Community.build(dataset, chosen, scratch))
        scored = score_given_pairs(community, scorer, given)
        missing = given.distinct().count() - scored.count()
    if missing:
        log.warning("%s left out: someone in each is unknown or opted out.", counted(missing, "pair"))
    return scored


def contact_graph(data: Dataset | DataFrame, *, settings: SettingsLike = None) -> "GraphFrame":
    """Who has addressed whom. Vertices have ``id`` and ``name``, and edges ``src``, ``dst`` and ``weight``."""
    from graphframes import GraphFrame

    dataset, chosen = dataset_and_settings(data, settings, "contact_graph")
    if not dataset.scratch.engine.has_graphframes:
        raise UserError(
            "contact_graph returns a GraphFrame, which needs classic Spark, and this session is on Spark Connect or "
            "the embedded engine. Use ci.start_spark(), or on Databricks dedicated compute. ci.analyze works here."
        )
    edges = contact_edges(dataset, chosen.baselines.recent_days).select("src", "dst", "weight")
    return GraphFrame(directory(dataset.records).withColumnRenamed("user", "id"), edges)


def pairs_in(given: PairsLike | Sequence[PairsLike], scratch: Scratch, table: Table = PAIRS) -> DataFrame | None:
    sources = [given] if isinstance(given, DataFrame | str | os.PathLike) else given
    return read_pairs(sources, scratch, table) if sources else None


def _numbers_of(users: str | Sequence[str] | None, community: Community) -> Ints:
    if users is None:
        return np.arange(len(community.ids))
    people = Directory(*community.people.select("user", "name", "name_keys").toArrow().to_pydict().values())
    names = [users] if isinstance(users, str) else map(str, users)
    found = {name: sorted(people.ids[number] for number in people.look_up(name)) for name in names}
    problems = [
        f"{name!r} could be any of {', '.join(ids[:10])}. Use the id."
        if ids
        else f"Nobody in the input has the id or name {name!r}."
        for name, ids in found.items()
        if len(ids) != 1
    ]
    if problems:
        raise UserError("\n".join(problems))
    return community.numbers_of([ids[0] for ids in found.values()])
