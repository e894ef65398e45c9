"""Phrases about the questions that a candidate has answered. Like the others, they name no group, thread or word."""

import numpy as np

from commintent_spark.drafts.answers.precedents import Precedents
from commintent_spark.drafts.events import SECONDS_PER_DAY
from commintent_spark.drafts.features import Features
from commintent_spark.kernels.arrays import Mask
from commintent_spark.text.wording import ago, counted, joined

# One shared word, even a rare one, is too often chance.
_SIMILAR, _WORDS_IN_COMMON = 0.2, 2
_LATELY_DAYS = 30


def similar(features: Features) -> list[str]:
    cosines, shared = Precedents.of(features).similarity
    return _answered(features, (cosines >= _SIMILAR) & (shared >= _WORDS_IN_COMMON), "similar question")


def of_the_author(features: Features) -> list[str]:
    return _answered(features, Precedents.of(features).is_authors, "question", " of yours")


def lately(features: Features) -> list[str]:
    """Two signals say it."""
    key = f"lately {features.candidates.tolist()}"
    if key not in features.memo:
        features.memo[key] = _lately(features)
    return features.memo[key]


def _lately(features: Features) -> list[str]:
    """In the draft's group where that tells more, and in the last 30 days where they have."""
    precedents = Precedents.of(features)
    is_recent = features.now - precedents.questions["seconds"] < _LATELY_DAYS * SECONDS_PER_DAY
    is_here, when = precedents.is_here & ~precedents.is_here.all(), f" in the last {_LATELY_DAYS} days"
    phrases = (
        _answered(features, is_recent & is_here, "question", f" here{when}", is_dated=False),
        _answered(features, is_recent, "question", when, is_dated=False),
        _answered(features, is_here, "question", " here"),
        _answered(features, np.ones_like(is_here), "question"),
    )
    return joined(*phrases, most=1)


def _answered(features: Features, which: Mask, noun: str, ending: str = "", is_dated: bool = True) -> list[str]:
    phrases = []
    for questions, seconds in Precedents.of(features).answers_by(features.candidates):
        own = seconds[which[questions]]
        when = f"{', last' * (len(own) > 1)} {ago(features.now - own.max())}" if is_dated and len(own) else ""
        phrases.append(f"answered {counted(len(own), noun)}{ending}{when}" if len(own) else "")
    return phrases
