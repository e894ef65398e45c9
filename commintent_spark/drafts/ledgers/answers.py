"""Who answered each of the latest questions, as the ledger of threads has it."""

from typing import NamedTuple

import numpy as np

from commintent_spark.drafts.answers import ANSWER_DAYS
from commintent_spark.drafts.events import SECONDS_PER_DAY
from commintent_spark.drafts.ledgers.questions import Questions
from commintent_spark.drafts.ledgers.tables import PlaceLedger
from commintent_spark.drafts.ledgers.traces import FIRST
from commintent_spark.kernels.arrays import Floats, Ints

_WINDOW = ANSWER_DAYS * SECONDS_PER_DAY
# A post may come this late without all the answers having to be read again.
_GRACE = SECONDS_PER_DAY


class Answers(NamedTuple):
    """In the order of the questions."""

    questions: Ints
    people: Ints
    seconds: Floats


class AnswerCache:
    """Reading every thread takes milliseconds, so the answers to questions that can get no more are kept."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        # Here a question is known by its row plus the number that were dropped before it.
        self._settled, self._until = Answers(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0)), -np.inf

    def note_change(self, seconds: float) -> None:
        """A post of this time has been added or taken out."""
        if seconds <= self._until + _WINDOW:
            self.clear()

    def read(self, questions: Questions, threads: PlaceLedger, latest: float) -> Answers:
        """``latest`` is the time of the history's last event, in seconds."""
        asked, until = questions.rows["seconds"], latest - _WINDOW - _GRACE
        first, first_open = np.searchsorted(asked, [self._until, until], side="right")
        places, people, rows = threads.index.entries_of(threads.owners_of(questions.rows["thread"][first:]))
        places, seconds = places + first, threads.columns["posted"][rows, FIRST]
        is_answer = (people != questions.rows["person"][places]) & (seconds - asked[places] <= _WINDOW)
        new = places[is_answer] + questions.dropped, people[is_answer], seconds[is_answer]
        start = np.searchsorted(self._settled.questions, questions.dropped)
        every = Answers._make(np.concatenate([old[start:], own]) for old, own in zip(self._settled, new, strict=True))
        stop = np.searchsorted(every.questions, first_open + questions.dropped)
        self._settled, self._until = Answers._make(column[:stop] for column in every), until
        return every._replace(questions=every.questions - questions.dropped)
