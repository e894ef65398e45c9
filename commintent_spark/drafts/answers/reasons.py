"""Phrases about the questions that a candidate has answered. Like the others, they name no group, thread or word."""

import numpy as np

from commintent_spark.drafts.answers.precedents import Precedents
from commintent_spark.drafts.events import SECONDS_PER_DAY
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.answers import Answers
from commintent_spark.kernels.arrays import Mask
from commintent_spark.text.wording import ago, counted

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
    choices = (
        (is_recent & is_here, f" here{when}", False),
        (is_recent, when, False),
        (is_here, " here", True),
        (np.ones_like(is_here), "", True),
    )
    return [
        next(
            filter(
                None,
                (_phrase(features, own, which, "question", ending, is_dated) for which, ending, is_dated in choices),
            ),
            "",
        )
        for own in precedents.answers_by(features.candidates)
    ]


def _answered(features: Features, which: Mask, noun: str, ending: str = "") -> list[str]:
    everyones = Precedents.of(features).answers_by(features.candidates)
    return [_phrase(features, own, which, noun, ending, is_dated=True) for own in everyones]


def _phrase(features: Features, answers: Answers, which: Mask, noun: str, ending: str, is_dated: bool) -> str:
    if not len(times := answers.seconds[which.take(answers.questions)]):
        return ""
    when = f"{', last' * (len(times) > 1)} {ago(features.now - float(times.max()))}" if is_dated else ""
    return f"answered {counted(len(times), noun)}{ending}{when}"
