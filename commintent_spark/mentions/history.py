"""What has happened so far, as counts and times. ``features.py`` asks it about a draft."""

import numpy as np

from commintent_spark.kernels.arrays import Arrays, Floats, Ints
from commintent_spark.kernels.growing_graph import GrowingGraph
from commintent_spark.kernels.ledger import Columns, Ledger, PlaceLedger
from commintent_spark.kernels.traces import NEVER, blank_trace, note
from commintent_spark.kernels.word_users import WordUsers
from commintent_spark.mentions.events import MICROS_PER_SECOND, NONE, SECONDS_PER_DAY, UNDATED, Events
from commintent_spark.readers.schema import CONTACT_KINDS, KINDS
from commintent_spark.settings import Settings


def _days(*half_lives: float) -> Floats:
    return np.array(half_lives, float) * SECONDS_PER_DAY


HALF_LIVES = {
    "people": {"sent": _days(0.05, 2, 30), "addressed": _days(0.05, 2, 30)},
    "pairs": {"mentioned": _days(), "addressed": _days(0.05, 2, 60), "heard": _days(0.05, 2, 60)},
    "groups": {"posted": _days(0.005, 0.1, 30), "addressed": _days(0.1, 30), "addressing": _days(), "asked": _days()},
    "threads": {"posted": _days(), "addressed": _days(), "addressing": _days(), "asked": _days()},
}
"""The traces (``kernels/traces.py``) of each table. A pair's are from its owner's side."""


class History:
    """It grows with people, ties and threads rather than with posts. All but the word tables is exact."""

    def __init__(self, settings: Settings, topic_count: int, with_words: bool) -> None:
        self._alphas = np.array([getattr(settings.mentions.alpha, kind) for kind in KINDS], float)
        blanks = {
            table: {name: blank_trace(own) for name, own in traces.items()} for table, traces in HALF_LIVES.items()
        }
        self.latest = UNDATED
        """The time of the last event, in microseconds."""
        self.people = Columns({"seen": False, "topics": np.zeros(topic_count), **blanks["people"]})
        self.pairs = Ledger({"interaction": 0.0, **blanks["pairs"]})
        self.groups, self.threads = PlaceLedger(blanks["groups"]), PlaceLedger(blanks["threads"])
        self.contacts, self.follows = GrowingGraph(settings.graph), GrowingGraph(settings.graph)
        self.writers, self.addressees = WordUsers(), WordUsers()
        """Who writes each word, and who is addressed with it."""
        self._with_words = with_words

    def extend(self, events: Events) -> None:
        """Take in more events. Ones that come late count just the same."""
        if not len(events):
            return
        self.latest = max(self.latest, int(events.micros.max()))
        self.people.reserve(max(events.authors.max(), events.targets.values.max(initial=0)) + 1)
        seconds = np.where(events.micros == UNDATED, NEVER, events.micros / MICROS_PER_SECOND)
        self._add_activity(events, seconds)
        if len(events.targets.values):
            self._add_ties(events, seconds)

    def dump(self, kept: Ints) -> dict[str, Arrays]:
        """Plain tables about these people alone, numbered afresh in this order."""
        self.people.reserve(kept.max(initial=0) + 1)
        renumbered = np.full(len(self.people["seen"]), NONE, np.int32)
        renumbered[kept] = np.arange(len(kept))
        totals = {"latest": np.array(self.latest), "writers": self.writers.counts, "addressees": self.addressees.counts}
        tables = {"people": self.people.take(kept), "totals": totals}
        for name, part in self._parts().items():
            table = part.dump()
            people = ["person"] if isinstance(part, PlaceLedger | WordUsers) else ["owner", "person"]
            table |= {column: renumbered[table[column]] for column in people}
            is_kept = np.logical_and.reduce([table[column] != NONE for column in people])
            tables[name] = table if is_kept.all() else {column: values[is_kept] for column, values in table.items()}
        return tables

    def restore(self, tables: dict[str, Arrays]) -> "History":
        """Fill an empty history from a dump."""
        self.latest = int(tables["totals"]["latest"])
        self.writers.counts[:], self.addressees.counts[:] = tables["totals"]["writers"], tables["totals"]["addressees"]
        self.people.put(np.arange(len(tables["people"]["seen"])), tables["people"])
        for name, part in self._parts().items():
            part.restore(tables[name])
        return self

    def columns(self, table: str) -> Columns:
        return self.people if table == "people" else getattr(self, table).columns

    def _parts(self) -> dict[str, Ledger | GrowingGraph | WordUsers]:
        return {name: part for name, part in vars(self).items() if isinstance(part, Ledger | GrowingGraph | WordUsers)}

    def _note(self, table: str, trace: str, rows: Ints, seconds: Floats, weights: Floats | np.ndarray) -> None:
        note(
            self.columns(table)[trace], rows.astype(np.int64), seconds, weights.astype(float), HALF_LIVES[table][trace]
        )

    def _add_activity(self, events: Events, seconds: Floats) -> None:
        authors, has_topic = events.authors, events.topics != NONE
        self.people["seen"][authors] = True
        self._note("people", "sent", authors, seconds, np.ones(len(events)))
        np.add.at(self.people["topics"], (authors[has_topic], events.topics[has_topic]), 1)
        kinds = {"posted": events.is_post, "addressing": np.diff(events.targets.starts) > 0, "asked": events.asks}
        for table, places in (("groups", events.groups), ("threads", events.threads)):
            if (posts := events.is_post & (places != NONE)).any():
                rows = getattr(self, table).rows(places[posts], authors[posts])
                for trace, counts in kinds.items():
                    self._note(table, trace, rows, seconds[posts], counts[posts])
        if self._with_words:
            self.writers.add(authors, np.arange(len(events)), seconds, *events.words)

    def _add_ties(self, events: Events, seconds: Floats) -> None:
        event, targets, kinds = events.targets.owners(), events.targets.values, events.kinds.values
        authors, weights, times = events.authors[event], events.weights[event], seconds[event]
        self.people["seen"][targets] = True
        rows = self.pairs.rows(authors, targets)
        np.add.at(self.pairs.columns["interaction"], rows, self._alphas[kinds] * weights)
        self._note("pairs", "mentioned", rows, times, weights * ((kinds == KINDS.index("mention")) & (times > NEVER)))

        addresses = weights * (kinds < len(CONTACT_KINDS))
        self.contacts.add(authors[addresses > 0], targets[addresses > 0])
        self._note("people", "addressed", targets, times, addresses)
        self._note("pairs", "addressed", rows, times, addresses)
        self._note("pairs", "heard", self.pairs.rows(targets, authors), times, weights)
        for table, places in (("groups", events.groups[event]), ("threads", events.threads[event])):
            if (posts := events.is_post[event] & (places != NONE)).any():
                rows = getattr(self, table).rows(places[posts], targets[posts])
                self._note(table, "addressed", rows, times[posts], addresses[posts])
        if self._with_words:
            self.addressees.add(targets, event, seconds, *events.words)
