"""The learned ranker for answers."""

from dataclasses import dataclass

from commintent_spark.drafts.answers.shortlist import AnswerShortlist
from commintent_spark.drafts.answers.signals import SIGNALS
from commintent_spark.drafts.ranker import Ranker
from commintent_spark.learning.fitting import ModelSpec

# A few lists are gone over more often, or the network would hardly leave its start.
_LISTS_SEEN, _FEWEST_EPOCHS, _MOST_EPOCHS = 6_000, 12, 48


@dataclass(frozen=True)
class AnswerRanker(Ranker):
    shortlist, signals, backups = AnswerShortlist, SIGNALS, ("subject", "answers", "writes", "active")
    # Only one that heeds what the question says.
    rules = {"subject.blend": SIGNALS.rules["subject.blend"]}  # noqa: RUF012

    @staticmethod
    def specs(lists: int, seed: int) -> list[ModelSpec]:
        """On earlier windows, trees took several times as long as a network, and did no better beside it."""
        return [ModelSpec(None, seed, epochs=min(max(_LISTS_SEEN // max(lists, 1), _FEWEST_EPOCHS), _MOST_EPOCHS))]
