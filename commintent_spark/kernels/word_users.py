"""For each word, the few people who are most tied to it lately. Its size is fixed, whatever the archive's."""

from typing import NamedTuple

import numpy as np

from commintent_spark.kernels.arrays import Arrays, Floats, Ints
from commintent_spark.kernels.compiled import compiled

WORDS = 2**16
"""Words are known only by a hash this small, so new ones need no retraining and none can be read back."""
SLOTS = 32
_HALF_LIFE = 60 * 86_400.0
_HOUR, _DAYS = 3_600.0, 3 * 86_400.0


class Likeness(NamedTuple):
    """How some words point to each of ``people``, who are in ascending order."""

    people: Ints
    measures: Floats
    """A column for each of ``MEASURES``."""


MEASURES = ("share", "best_share", "overlap", "this_hour", "these_days")


class WordUsers:
    """When a word's slots are full, the person with the lowest decayed count gives way."""

    def __init__(self) -> None:
        # A person is stored plus 1, so that untouched pages are zeros and take no memory.
        self._people = np.zeros((WORDS, SLOTS), np.int32)
        self._heats, self._times = np.zeros((WORDS, SLOTS)), np.zeros((WORDS, SLOTS), np.uint32)
        self._counts = np.zeros(WORDS + 1, np.int64)

    def add(self, people: Ints, events: Ints, seconds: Floats, starts: Ints, words: Ints) -> None:
        """Tie each person to the words of their event, which are ``words[starts[event] : starts[event + 1]]``."""
        lists = (np.require(each, np.int64, ["C", "W"]) for each in (people, events, starts, words))
        _add(self._people, self._heats, self._times, self._counts, seconds, *lists)

    def rarity(self, words: Ints) -> Floats:
        """ln of how many of the events there are for each that had the word."""
        return np.log((self._counts[WORDS] + 1) / (self._counts[words] + 1))

    def likeness(self, words: Ints, weights: Floats, now: float) -> Likeness:
        word, slot = np.nonzero(self._people[words])
        people, places = np.unique(self._people[words[word], slot], return_inverse=True)
        counts = np.exp2(self._heats[words[word], slot] - now / _HALF_LIFE)
        ages = now - self._times[words[word], slot]
        weight = weights[word]
        share = weight * counts / (0.5 + np.bincount(word, counts))[word]
        best_share = np.zeros(len(people))
        np.maximum.at(best_share, places, share)
        summed = (
            share,
            weight * np.minimum(counts, 1),
            weight * np.exp2(-ages / _HOUR),
            weight * np.exp2(-ages / _DAYS),
        )
        sums = [np.bincount(places, each) for each in summed]
        return Likeness(people - 1, np.stack([sums[0], best_share, *sums[1:]], axis=1))

    def dump(self) -> Arrays:
        taken = np.flatnonzero(self._people)
        return {
            "slot": taken.astype(np.int32),
            "person": self._people.flat[taken] - 1,
            "heat": self._heats.flat[taken],
            "time": self._times.flat[taken],
        }

    def restore(self, table: Arrays) -> None:
        for array, values in (
            (self._people, table["person"] + 1),
            (self._heats, table["heat"]),
            (self._times, table["time"]),
        ):
            array.reshape(-1)[table["slot"]] = values

    @property
    def counts(self) -> Ints:
        """How many events had each word, and last how many there were."""
        return self._counts


@compiled
def _add(
    slots: Ints,
    heats: Floats,
    times: Ints,
    counts: Ints,
    seconds: Floats,
    people: Ints,
    events: Ints,
    starts: Ints,
    words: Ints,
) -> None:
    for tie in range(len(people)):
        person, event = people[tie] + 1, events[tie]
        heat = seconds[event] / _HALF_LIFE
        counts[WORDS] += starts[event + 1] > starts[event]
        for word in words[starts[event] : starts[event + 1]]:
            counts[word] += 1
            found = -1
            for slot in range(SLOTS):
                if slots[word, slot] == person:
                    found = slot
            if found < 0:
                found = np.argmin(heats[word])  # type: ignore[assignment]
                slots[word, found], heats[word, found], times[word, found] = person, heat, seconds[event]
            else:
                heats[word, found] = np.logaddexp2(heats[word, found], heat)
                times[word, found] = max(times[word, found], seconds[event])
