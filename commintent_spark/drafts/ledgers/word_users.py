"""For each word, who has used it lately. Its size is fixed, and it does not depend on the order of the events.

A word keeps its latest few uses, and a priority sample of the earlier ones (Duffield, Lund and Thorup, 2007). A use's
priority is its decayed weight over a number that is drawn from the use itself. A sampled use counts for at least the
highest priority that was turned away, so counts are exact for a rare word and unbiased for a common one.
"""

from typing import NamedTuple

import numpy as np

from commintent_spark.kernels.arrays import Arrays, Floats, Ints, Mask, as_longs
from commintent_spark.kernels.compiled import compiled

MEASURES = ("share", "best_share", "overlap", "this_hour", "these_days")
# Kernels are compiled on the promise that no number is infinite.
_HIGHEST = 1e300


class Likeness(NamedTuple):
    """How some words point to each of ``people``, who are in ascending order."""

    people: Ints
    measures: Floats
    """A column for each of ``MEASURES``."""


class _Uses(NamedTuple):
    """A row for each word and a column for each slot, the latest uses first."""

    person: Ints
    """Plus 1, so that untouched pages are zeros and take no memory."""
    time: Ints
    luck: Floats
    """log2 of 1 / the number drawn."""
    boost: Floats
    """log2 of how many uses it stands for."""


class WordUsers:
    def __init__(self, words: int, recent_slots: int, sampled_slots: int, half_lives: Floats) -> None:
        """``half_lives`` are in seconds: of the counts, of ``this_hour`` and of ``these_days``."""
        self._recent_slots, (self._half_life, *self._short_half_lives) = recent_slots, half_lives.tolist()
        shape = words, recent_slots + sampled_slots
        self._uses = _Uses._make(np.zeros(shape, kind) for kind in ("int32", "uint32", "float32", "float32"))
        self.floors = np.zeros(words)
        """log2 of the highest priority that each word has turned away."""
        self.counts = np.zeros(words + 1, np.int64)
        """How many events had each word, and last how many there were."""

    def add(self, people: Ints, lots: Ints, events: Ints, seconds: Floats, starts: Ints, words: Ints) -> None:
        """Tie each person to the words of their event, which are ``words[starts[event] : starts[event + 1]]``.

        Args:
            lots: For each person, a number that is the same whenever this event comes.
        """
        lists = map(as_longs, (people, lots, events, starts, words))
        _add(self._uses, self.floors, self.counts, self._recent_slots, self._half_life, seconds, *lists)

    def remove(self, person: int, seconds: float) -> None:
        """What someone used at one time."""
        slots = np.flatnonzero(self._uses.time == int(seconds))
        slots = slots[self._uses.person.flat[slots] == person + 1]
        for array in self._uses:
            array.flat[slots] = 0
        np.subtract.at(self.counts, slots // self._uses.time.shape[1], 1)
        self.counts[-1] -= len(slots) > 0

    def rarity(self, words: Ints) -> Floats:
        """ln of how many of the events there are for each that had the word."""
        return np.log((self.counts[-1] + 1) / (self.counts[words] + 1))

    def has_used(self, people: Ints, words: Ints) -> Mask:
        """A row for each word and a column for each person, true where a use is among those that are kept."""
        return _has_used(self._uses.person, as_longs(people), words)

    def likeness(self, words: Ints, weights: Floats, now: float) -> Likeness:
        uses, half_lives = self._uses, (self._half_life, *self._short_half_lives)
        slots = ((uses.person.take(words, axis=0).astype(np.int64) << 32) + uses.time.take(words, axis=0)).argsort()
        return Likeness(*_likeness(uses, self.floors, self._recent_slots, half_lives, words, weights, slots, now))

    def dump(self) -> Arrays:
        taken = np.flatnonzero(self._uses.person)
        table = {name: array.reshape(-1)[taken] for name, array in self._uses._asdict().items()}
        return table | {"slot": taken.astype(np.int32), "person": table["person"] - 1}

    def restore(self, table: Arrays) -> None:
        for name, array in self._uses._asdict().items():
            if (values := table[name] + (name == "person")).any():
                array.reshape(-1)[table["slot"]] = values


@compiled
def _luck(lot: int, word: int) -> float:
    """By SplitMix64's mixing function."""
    bits = np.uint64(lot) + np.uint64(word) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.float32(-np.log2((np.float64(bits >> np.uint64(11)) + 1) / 2.0**53))  # type: ignore[return-value]


@compiled
def _add(
    uses: _Uses,
    floors: Floats,
    counts: Ints,
    recent_slots: int,
    half_life: float,
    seconds: Floats,
    people: Ints,
    lots: Ints,
    events: Ints,
    starts: Ints,
    words: Ints,
) -> None:
    persons, times, lucks, boosts = uses
    for tie in range(len(people)):
        event = events[tie]
        counts[-1] += starts[event + 1] > starts[event]
        for word in words[starts[event] : starts[event + 1]]:
            counts[word] += 1
            person, time, luck = np.int32(people[tie] + 1), np.uint32(seconds[event]), _luck(lots[tie], word)
            slot, oldest = 0, _HIGHEST
            for other in range(recent_slots):
                order = _order(times[word, other], lucks[word, other])
                if order < oldest:
                    slot, oldest = other, order
            if _order(time, luck) > oldest:
                person, persons[word, slot] = persons[word, slot], person
                time, times[word, slot] = times[word, slot], time
                luck, lucks[word, slot] = lucks[word, slot], luck
            priority = np.float64(time) / half_life + np.float64(luck)
            if not person or priority <= floors[word]:
                continue
            lowest = _HIGHEST
            for other in range(recent_slots, persons.shape[1]):
                own = np.float64(times[word, other]) / half_life + np.float64(lucks[word, other] + boosts[word, other])
                if own < lowest:
                    slot, lowest = other, own
            floors[word] = max(floors[word], min(priority, lowest))
            if priority > lowest:
                persons[word, slot], times[word, slot], lucks[word, slot], boosts[word, slot] = person, time, luck, 0


@compiled
def _order(time: np.uint32, luck: float) -> float:
    """Luck, which is under 64, settles ties."""
    return np.float64(time) + np.float64(luck) / 64


@compiled
def _has_used(persons: Ints, people: Ints, words: Ints) -> Mask:
    found = np.zeros((len(words), len(people)), np.bool_)
    for row, word in enumerate(words):
        for column, person in enumerate(people):
            uses = 0
            for slot in range(persons.shape[1]):
                uses += persons[word, slot] == person + 1
            found[row, column] = uses > 0
    return found


@compiled
def _likeness(
    uses: _Uses,
    floors: Floats,
    recent_slots: int,
    half_lives: tuple[float, float, float],
    words: Ints,
    weights: Floats,
    slots: Ints,
    now: float,
) -> tuple[Ints, Floats]:
    places, persons, counts, lasts = _totals(uses, floors, recent_slots, half_lives[0], words, slots, now)
    totals, size = np.zeros(len(words)), 0
    for entry, person in enumerate(persons):
        totals[places[entry]] += counts[entry]
        size = max(size, person + 1)
    rows = np.zeros(size, np.int32)
    for person in persons:
        rows[person] = 1
    people = np.flatnonzero(rows)
    for row, person in enumerate(people):
        rows[person] = row
    measures = np.zeros((len(people), len(MEASURES)))
    for entry, person in enumerate(persons):
        row, weight, count = rows[person], weights[places[entry]], counts[entry]
        share = weight * count / (0.5 + totals[places[entry]])
        measures[row, 0] += share
        measures[row, 1] = max(measures[row, 1], share)
        measures[row, 2] += weight * min(count, 1)
        for lately in (1, 2):
            # Any less would be 0 in single precision, and is slow to work out.
            halvings = (now - lasts[entry]) / half_lives[lately]
            if halvings < 160:
                measures[row, 2 + lately] += weight * np.exp2(-halvings)
    return people, measures


@compiled
def _totals(
    uses: _Uses, floors: Floats, recent_slots: int, half_life: float, words: Ints, slots: Ints, now: float
) -> tuple[Ints, Ints, Floats, Floats]:
    """For each of ``words`` by its place, and each of its people in turn: their decayed count and last time.

    Args:
        slots: Each word's, sorted by person and then by time.
    """
    size = len(words) * uses.person.shape[1]
    places, people, counts, lasts = np.empty(size, np.int64), np.empty(size, np.int64), np.zeros(size), np.zeros(size)
    found = 0
    for place, word in enumerate(words):
        earlier = 0
        for slot in slots[place]:
            person = uses.person[word, slot]
            if person:
                found, earlier = found + (person != earlier), person
                time = np.float64(uses.time[word, slot])
                heat = max(time / half_life + uses.boost[word, slot], floors[word] * (slot >= recent_slots))
                places[found - 1], people[found - 1], lasts[found - 1] = place, person - 1, time
                counts[found - 1] += np.exp2(heat - now / half_life)
    return places[:found], people[:found], counts[:found], lasts[:found]
