"""From a draft to its list: who is eligible, who scores best, and who fills it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from commintent_spark.drafts import reasons
from commintent_spark.drafts.encoder import Draft
from commintent_spark.drafts.events import NONE, SECONDS_PER_DAY
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.history import History
from commintent_spark.drafts.method import Method
from commintent_spark.drafts.people import People
from commintent_spark.drafts.predictor import Predictor
from commintent_spark.engine.progress import log
from commintent_spark.kernels.arrays import Floats, Ints
from commintent_spark.kernels.top import DECIMALS, best, filler_scores
from commintent_spark.learning.metrics import DEPTH
from commintent_spark.text.wording import counted

_LEAST_POPULARITY = -1e6
_PROBABILITY_DECIMALS = 6


def allowed_people(people: People, names: Iterable[str] | None) -> Ints | None:
    """The numbers on an allow-list. A name that several people have allows none of them."""
    if names is None:
        return None
    return np.array([found[0] for name in names if len(found := people.look_up(str(name))) == 1], np.int64)


def check_allow_list(people: People, names: Iterable[str] | None) -> None:
    """Refuse a name that several people have, and tell of those that nobody has yet."""
    if unknown := [name for name in names or () if people.one_called(name) is None]:
        log.warning("suggest.allow has %s that nobody has, such as %r.", counted(len(unknown), "name"), unknown[0])


def eligible(
    history: History, people: People, draft: Draft, allowed: Ints | None = None, inactive_days: float | None = None
) -> Features:
    """The features of everyone who may be suggested, in the order of their ids."""
    history.people.reserve(len(people))
    size = len(people)
    is_eligible = history.people["seen"][:size] | people.facts["listed"][:size]
    is_eligible &= ~(people.facts["barred"][:size] | people.facts["departed"][:size])
    for person in {draft.author, *draft.named} - {NONE}:
        is_eligible[person] = False
    if allowed is not None:
        is_eligible &= np.bincount(allowed, minlength=size) > 0
    features = Features(history, people, draft, people.by_id[is_eligible[people.by_id]])
    return (
        features.of(features.candidates[features.idle <= inactive_days * SECONDS_PER_DAY])
        if inactive_days
        else features
    )


def ranked(method: Method, features: Features, top: int) -> tuple[Ints, Floats, int]:
    """The best candidates, their scores, and how many of them the method chose. The rest are fillers."""
    if not len(features.candidates):
        return features.candidates, np.zeros(0), 0
    scores = method.score(features).round(DECIMALS)
    chosen = best(scores, top, above=method.floor)
    fillers = chosen[:0]
    if len(chosen) < min(top, len(scores)):
        popularity = np.maximum(features.popularity.round(6), _LEAST_POPULARITY)
        popularity[chosen] = -np.inf
        fillers = best(popularity, top - len(chosen), above=-np.inf)
    listed = features.candidates[np.append(chosen, fillers)]
    return listed, np.append(scores[chosen], filler_scores(scores[chosen], len(fillers))), len(chosen)


def suggestions(predictor: Predictor, features: Features, top: int, at_least: float | None) -> dict[str, list[Any]]:
    """A draft's list, by column."""
    method, people = predictor.method, features.people
    listed, scores, real, probabilities = likeliest(predictor, features, top)
    if at_least is not None:
        listed = listed[probabilities >= at_least]
    own, real = features.of(listed), min(real, len(listed))
    why = method.explain(own if real == len(listed) else own.of(listed[:real])) + [""] * (len(listed) - real)
    if not all(why):
        why = [reason or other for reason, other in zip(why, reasons.whatever_holds(own), strict=True)]
    numbers = listed.tolist()
    return {
        "candidate": [people.ids[number] for number in numbers],
        "rank": list(range(1, len(listed) + 1)),
        "score": scores[: len(listed)].tolist(),
        **({"probability": probabilities[: len(listed)].tolist()} if predictor.calibration else {}),
        "reason": why,
        **{name: getattr(own, name).round(DECIMALS).tolist() for name in method.columns},
        "candidate_name": [people.real_names[number] or people.names[number] for number in numbers],
        "candidate_handle": [people.names[number] for number in numbers],
    }


def likeliest(predictor: Predictor, features: Features, top: int) -> tuple[Ints, Floats, int, Floats]:
    """As :func:`ranked`, and each one's probability, which does not depend on ``top``."""
    listed, scores, real = ranked(predictor.method, features, max(top, DEPTH))
    probabilities = predictor.probabilities(features, scores, real) if predictor.calibration else np.zeros(len(listed))
    return listed[:top], scores[:top], min(real, top), probabilities[:top].round(_PROBABILITY_DECIMALS)
