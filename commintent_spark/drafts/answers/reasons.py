"""Phrases about the questions that a candidate has answered. Like the others, they name no group, thread or word."""

import numpy as np

from commintent_spark.drafts.answers.precedents import Precedents
from commintent_spark.drafts.features import Features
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


def here(features: Features) -> list[str]:
    return _lately_or_ever(features, Precedents.of(features).is_here, " here")


def anywhere(features: Features) -> list[str]:
    return _lately_or_ever(features, np.ones(len(Precedents.of(features).ages), bool), "")


def _lately_or_ever(features: Features, which: Mask, where: str) -> list[str]:
    is_recent = which & (Precedents.of(features).ages < _LATELY_DAYS)
    lately = _answered(features, is_recent, "question", f"{where} in the last {_LATELY_DAYS} days", is_dated=False)
    return [recent or ever for recent, ever in zip(lately, _answered(features, which, "question", where), strict=True)]


def _answered(features: Features, which: Mask, noun: str, ending: str = "", is_dated: bool = True) -> list[str]:
    answers = Precedents.of(features).answers
    counting = which[answers.questions]
    people, seconds, phrases = answers.people[counting], answers.seconds[counting], []
    for candidate in features.candidates:
        own = seconds[people == candidate]
        when = f"{', last' * (len(own) > 1)} {ago(features.now - own.max())}" if is_dated and len(own) else ""
        phrases.append(f"answered {counted(len(own), noun)}{ending}{when}" if len(own) else "")
    return phrases
