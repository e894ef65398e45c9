"""The constants that give a model's numbers their meaning. Each model keeps its own, so these may change."""

import numpy as np

from commintent_spark.drafts.events import SECONDS_PER_DAY
from commintent_spark.kernels.arrays import Floats
from commintent_spark.settings import Section
from commintent_spark.text.terms import STEMMER, STOP_WORDS, Tokenizer, shared_tokenizer


class Constants(Section):
    half_life_days: dict[str, dict[str, tuple[float, ...]]] = {  # noqa: RUF012
        "people": {"sent": (0.05, 2, 30), "addressed": (0.05, 2, 30)},
        "pairs": {"mentioned": (), "addressed": (0.05, 2, 60), "heard": (0.05, 2, 60)},
        "groups": {"posted": (0.005, 0.1, 30), "addressed": (0.1, 30), "addressing": (), "asked": ()},
        "threads": {"posted": (), "addressed": (), "addressing": (), "asked": ()},
    }
    """The traces (``ledgers/traces.py``) of each table. A pair's are from its owner's side."""
    word_half_life_days: tuple[float, float, float] = (60, 1 / 24, 3)
    word_hashes: int = 2**16
    """Words are known only by a hash this small, so new ones need no retraining and none can be read back."""
    words_of_a_post: int = 64
    recent_word_slots: int = 16
    sampled_word_slots: int = 32
    stop_words: tuple[str, ...] = STOP_WORDS
    stemmer: str = STEMMER
    threads_kept: int = 50_000
    """After each this many events, only this many of the latest threads are kept."""
    questions_kept: int = 10_000

    def tokenizer(self) -> Tokenizer:
        return shared_tokenizer(self.stop_words, self.stemmer)


def in_seconds(days: tuple[float, ...]) -> Floats:
    return np.array(days, float) * SECONDS_PER_DAY
