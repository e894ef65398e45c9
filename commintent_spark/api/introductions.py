"""Introducing strangers to each other, and finding out what came of it."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

from commintent_spark.api.contacts import PairsLike, pairs_in
from commintent_spark.api.inputs import dataset_and_settings
from commintent_spark.contacts import DEFAULT_METHOD
from commintent_spark.contacts.community import Community
from commintent_spark.contacts.introductions import DEFAULT_EACH, MOST_EACH
from commintent_spark.contacts.introductions.columns import check_rules
from commintent_spark.contacts.introductions.rounds import Roster
from commintent_spark.contacts.introductions.tables import Introductions
from commintent_spark.contacts.method import Method, method_named
from commintent_spark.data.dataset import Dataset
from commintent_spark.data.schema import SHOWN
from commintent_spark.errors import UserError
from commintent_spark.evaluation.followup import Followup
from commintent_spark.settings.overrides import SettingsLike


def introduce(
    data: Dataset | DataFrame,
    method: str = DEFAULT_METHOD,
    *,
    each: int = DEFAULT_EACH,
    exclude: PairsLike | Sequence[PairsLike] = (),
    settings: SettingsLike = None,
) -> Introductions:
    """Pair each active person with a few strangers, who are paired with them in turn.

    Args:
        each: How many, unless someone's ``capacity`` in ``users`` says otherwise.
        exclude: Pairs that are not to meet, in either order, such as earlier introductions.
        settings: Overrides such as ``{"introduce.different": "team"}``.

    Returns:
        The DataFrames ``introductions``, ``messages``, ``unmatched`` and ``held_out``.
    """
    dataset, chosen = dataset_and_settings(data, settings, "introduce", method)
    return introduce_with(method_named(method, chosen), dataset, each, exclude)


def introduce_with(
    scorer: Method,
    dataset: Dataset,
    each: int,
    exclude: PairsLike | Sequence[PairsLike],
    earlier: DataFrame | None = None,
) -> Introductions:
    if not (isinstance(each, int) and 1 <= each <= MOST_EACH):
        raise UserError(f"each must be a whole number from 1 to {MOST_EACH}, not {each!r}.")
    check_rules(dataset, scorer.settings.introduce)
    with dataset.scratch.temporary() as scratch:
        excluded = pairs_in(exclude, scratch)
        community = Community.build(dataset, scorer.settings, scratch)
        roster = Roster.build(community, each, excluded, earlier)
        scorer.fit(community)
        return Introductions.of(roster, roster.pair(scorer))


def followup(
    data: Dataset | DataFrame,
    shown: Introductions | PairsLike | Sequence[PairsLike],
    *,
    settings: SettingsLike = None,
) -> Followup:
    """Count the introduced pairs who went on to talk, beside those that were held out.

    Args:
        data: An archive that reaches past the introductions.
        shown: What :func:`introduce` gave, its output folders, or tables with ``user, candidate, held_out``.

    Returns:
        ``verdict`` in words, and ``table`` as a pandas DataFrame.
    """
    dataset, _ = dataset_and_settings(data, settings, "followup")
    if isinstance(shown, Introductions):
        shown = [shown.introductions, shown.held_out]
    with dataset.scratch.temporary() as scratch:
        if (pairs := pairs_in(shown, scratch, SHOWN)) is None:
            raise UserError("followup needs at least one table of introductions.")
        return Followup.of(dataset, pairs)
