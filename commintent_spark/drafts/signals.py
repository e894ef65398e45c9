"""Features and signals that both rankers have. Saved models know them by name, so those names stay."""

from functools import partial

import numpy as np

from commintent_spark.drafts import reasons
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.traces import COUNT, FIRST, log_counts
from commintent_spark.drafts.ledgers.word_users import MEASURES
from commintent_spark.drafts.shortlist import Shortlist
from commintent_spark.kernels.arrays import Arrays, Floats, Ints
from commintent_spark.kernels.compiled import compiled
from commintent_spark.learning.signals import Signal, ignoring_features

# The log2 of a decayed count, below which nothing is worth telling apart.
_LEAST_HEAT = -40


def heats(shortlist: Shortlist, table: str, name: str) -> Floats:
    half_lives = shortlist.everyone.history.half_lives[table][name]
    return np.maximum(log_counts(shortlist.own.traces(table, name), shortlist.everyone.now, half_lives), _LEAST_HEAT).T


def trace(shortlist: Shortlist, table: str, name: str, with_first: bool = False) -> Arrays:
    traces = shortlist.own.traces(table, name)
    found = {"count": traces[:, COUNT], "last": shortlist.last(table, name)}
    if with_first:
        found["first"] = shortlist.everyone.now - traces[:, FIRST]
    return found | {f"heat{number}": heat for number, heat in enumerate(heats(shortlist, table, name))}


def words(shortlist: Shortlist, kind: str) -> Arrays:
    (people, measures), candidates = shortlist.likenesses[kind], shortlist.own.candidates
    own = _columns_of(candidates, people, measures)
    return dict(zip(MEASURES, own, strict=True)) | {"of_best": own[0] / (own[0].max(initial=0) or 1)}


@compiled
def _columns_of(wanted: Ints, people: Ints, rows: Floats) -> Floats:
    """A column for each of ``wanted``: their row if they are among ``people``, who ascend, and else zeros."""
    columns = np.zeros((rows.shape[1], len(wanted)))
    for column, person in enumerate(wanted):
        place = np.searchsorted(people, person)
        if place < len(people) and people[place] == person:
            for row in range(len(columns)):
                columns[row, column] = rows[place, row]
    return columns


ACTIVE: Signal[Shortlist, Features] = Signal(
    "active",
    "their activity",
    partial(trace, table="people", name="sent", with_first=True),
    ignoring_features(reasons.was_active),
    ranked=("last",),
)
WRITES: Signal[Shortlist, Features] = Signal(
    "writes",
    "they have used the draft's words",
    partial(words, kind="writes"),
    ignoring_features(reasons.same_words),
    ranked=("share", "this_hour", "these_days"),
)
CALLED_WITH: Signal[Shortlist, Features] = Signal(
    "called_with",
    "they are written to in the draft's words",
    partial(words, kind="called_with"),
    ignoring_features(reasons.addressed_with_words),
    rules={"share": "who is addressed with the draft's words"},
    ranked=("share", "these_days"),
)
