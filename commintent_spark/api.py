"""The Python calls. They use the caller's session and change none of its settings."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pyspark.sql import DataFrame, SparkSession

from commintent_spark.config import SettingsLike, as_settings, changes
from commintent_spark.contacts import DEFAULT_METHOD
from commintent_spark.contacts.community import Community
from commintent_spark.contacts.method import method_named
from commintent_spark.contacts.ranking import rank_strangers, score_given_pairs
from commintent_spark.errors import UserError, check_top
from commintent_spark.graph.contacts import contact_edges
from commintent_spark.kernels.arrays import Ints
from commintent_spark.mentions import DEFAULT_METHOD as DEFAULT_MENTION_METHOD
from commintent_spark.mentions.batch import suggest_for_drafts
from commintent_spark.mentions.model import load
from commintent_spark.mentions.suggester import Suggester
from commintent_spark.progress import log
from commintent_spark.readers.columns import best_fit, check_mapping
from commintent_spark.readers.dataset import Dataset, dataset_from_frames, dataset_from_inputs, read_pairs
from commintent_spark.readers.discovery import PathLike, discover, discover_drafts, discover_pairs
from commintent_spark.readers.drafts import read_drafts
from commintent_spark.readers.names import directory, look_up
from commintent_spark.readers.schema import INTERACTIONS, POSTS
from commintent_spark.scratch import Scratch
from commintent_spark.session import check_session
from commintent_spark.settings import Settings
from commintent_spark.storage import Location
from commintent_spark.wording import counted

if TYPE_CHECKING:
    from graphframes import GraphFrame

PairsLike = DataFrame | PathLike


def read(spark: SparkSession, *inputs: PathLike, settings: SettingsLike = None) -> Dataset:
    """Read and clean files, folders, URIs or catalog tables (``table:NAME``). Several inputs merge."""
    chosen = as_settings(settings)
    check_session(spark)
    if not inputs:
        raise UserError("read() needs at least one input.")
    return dataset_from_inputs(
        spark, discover(inputs, chosen.input), chosen, Scratch.create(spark, chosen.engine.scratch)
    )


def from_tables(
    posts: DataFrame | None = None,
    interactions: DataFrame | None = None,
    users: DataFrame | None = None,
    follows: DataFrame | None = None,
    *,
    settings: SettingsLike = None,
) -> Dataset:
    """Clean your own DataFrames by the same rules as files."""
    chosen = as_settings(settings)
    given = {"posts": posts, "interactions": interactions, "users": users, "follows": follows}
    frames = {name: frame for name, frame in given.items() if frame is not None}
    if not frames:
        raise UserError("from_tables() needs at least one DataFrame.")
    for name, frame in frames.items():
        if not isinstance(frame, DataFrame):
            raise UserError(f"{name} is not a Spark DataFrame. Use spark.createDataFrame(), or read() for a path.")
    spark = next(iter(frames.values())).sparkSession
    check_session(spark)
    check_mapping(chosen.input)
    return dataset_from_frames(frames, chosen, Scratch.create(spark, chosen.engine.scratch))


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
        method: ``proximity`` or a baseline's name.
        top: The length of each list.
        users: Ids or names of the only people to make lists for.
        exclude: Pairs (``user, candidate`` or ``src, dst``) to leave out before the top is taken.
        settings: Overrides such as ``{"proximity.scheme": "text"}``, on top of those that ``data`` was read with.

    Returns:
        ``user, candidate, rank, score, reason``. ``proximity`` adds ``content`` and ``network``.
        ``user_name`` and ``candidate_name`` are added if any display name is known.
    """
    check_top(top)
    dataset, chosen = _dataset_and_settings(data, settings)
    scorer = method_named(method, chosen)
    sources = [exclude] if isinstance(exclude, DataFrame | str | os.PathLike) else exclude
    with dataset.scratch.temporary() as scratch:
        excluded = _pairs(dataset.records.sparkSession, sources, scratch) if sources else None
        community = Community.build(dataset, chosen, scratch)
        return rank_strangers(community, scorer, _numbers_of(users, community), top, excluded)


def score_pairs(
    data: Dataset | DataFrame, pairs: PairsLike, method: str = DEFAULT_METHOD, *, settings: SettingsLike = None
) -> DataFrame:
    """Score your own pairs (``user, candidate`` or ``src, dst``), whether or not they are strangers.

    Returns:
        One row for each distinct pair, with the columns of :func:`recommend` but ``rank``. Pairs with someone
        who is unknown or opted out are left out, with a warning.
    """
    dataset, chosen = _dataset_and_settings(data, settings)
    scorer = method_named(method, chosen)
    with dataset.scratch.temporary() as scratch:
        given = _pairs(dataset.records.sparkSession, [pairs], scratch)
        scored = score_given_pairs(Community.build(dataset, chosen, scratch), scorer, given)
        missing = given.distinct().count() - scored.count()
    if missing:
        log.warning("%s left out: someone in each is unknown or opted out.", counted(missing, "pair"))
    return scored


def train(
    data: Dataset | DataFrame, method: str = DEFAULT_MENTION_METHOD, *, settings: SettingsLike = None
) -> Suggester:
    """Fit a mention model. It can be saved, asked about one draft, or passed to :func:`suggest`.

    Args:
        data: A dataset, or one DataFrame of posts or interactions.
        method: ``svm`` or a baseline's name.
    """
    from commintent_spark.mentions import training

    dataset, chosen = _dataset_and_settings(data, settings)
    with dataset.scratch.temporary() as scratch:
        return Suggester(*training.train(dataset, method, chosen, scratch))


def suggest(
    model: Suggester | PathLike,
    drafts: DataFrame | PathLike,
    history: Dataset | DataFrame,
    *,
    top: int = 10,
    settings: SettingsLike = None,
) -> DataFrame:
    """Rank whom each draft should mention, from the part of ``history`` that is strictly before it.

    Args:
        model: What :func:`train` returned, or a saved model's folder.
        drafts: ``post_id, author, created_at``, and any of ``text, group, thread_id, hashtags``.
        history: The whole archive, not only the posts since training.

    Returns:
        ``post_id, candidate, rank, score, reason``. ``svm`` adds its six features, untransformed.
        ``candidate_name`` is added if any display name is known.
    """
    check_top(top)
    trained, memory = (model.model, model.memory) if isinstance(model, Suggester) else load(Location.of(model))
    dataset, chosen = _dataset_and_settings(history, settings)
    trained = trained.adjusted(chosen)
    source = drafts if isinstance(drafts, DataFrame) else discover_drafts(drafts, chosen.input)
    with dataset.scratch.temporary() as scratch:
        found = read_drafts(dataset.records.sparkSession, source, chosen, scratch)
        return suggest_for_drafts(trained, memory, found, dataset, top, scratch)


def contact_graph(data: Dataset | DataFrame, *, settings: SettingsLike = None) -> "GraphFrame":
    """Who has addressed whom. Vertices have ``id`` and ``name``, and edges ``src``, ``dst`` and ``weight``."""
    from graphframes import GraphFrame

    dataset, chosen = _dataset_and_settings(data, settings)
    edges = contact_edges(dataset, chosen.baselines.recent_days).select("src", "dst", "weight")
    return GraphFrame(directory(dataset.records).withColumnRenamed("user", "id"), edges)


def _dataset_and_settings(data: Dataset | DataFrame, settings: SettingsLike) -> tuple[Dataset, Settings]:
    if not isinstance(data, Dataset):
        chosen = as_settings(settings)
        is_posts = (
            not isinstance(data, DataFrame) or best_fit((POSTS, INTERACTIONS), data.columns, chosen.input) == POSTS
        )
        return (
            from_tables(posts=data, settings=chosen) if is_posts else from_tables(interactions=data, settings=chosen)
        ), chosen
    chosen = as_settings(settings, base=data.settings)
    # Ignoring them here would leak whatever the caller meant to hide.
    for section in ("input", "privacy"):
        if changes(getattr(chosen, section), getattr(data.settings, section)):
            raise UserError(f"The {section}.* settings apply while reading. Pass them to read() or from_tables().")
    return data, chosen


def _pairs(spark: SparkSession, sources: Sequence[PairsLike], scratch: Scratch) -> DataFrame:
    # The archive's format and column settings do not describe these files.
    plain = Settings()
    found = [source if isinstance(source, DataFrame) else discover_pairs([source], plain.input) for source in sources]
    return read_pairs(spark, found, plain, scratch)


def _numbers_of(users: str | Sequence[str] | None, community: Community) -> Ints:
    if users is None:
        return np.arange(len(community.ids))
    found = look_up([users] if isinstance(users, str) else [str(user) for user in users], community.people)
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
