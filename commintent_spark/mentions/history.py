"""What has happened so far, as counts and times. ``features.py`` asks it about a draft."""

import numpy as np

from commintent_spark.kernels.arrays import Arrays, Floats, Ints
from commintent_spark.kernels.growing_graph import GrowingGraph
from commintent_spark.kernels.ledger import Columns, Ledger, PlaceLedger
from commintent_spark.mentions.events import MICROS_PER_SECOND, NONE, SECONDS_PER_DAY, UNDATED, Events
from commintent_spark.readers.schema import CONTACT_KINDS, KINDS
from commintent_spark.settings import Settings

NEVER = -np.inf
LATELY = 30 * SECONDS_PER_DAY
"""The half-life of popularity."""


class History:
    """Times are in seconds. Everything is exact, and grows with people, ties and threads rather than with posts.

    A *heat* is log2 of the sum of 2 ** (time / half-life) over some events. Less now / half-life, that is log2 of
    their decayed count, so it needs no upkeep as time passes.
    """

    def __init__(self, settings: Settings, topic_count: int) -> None:
        self._alphas = np.array([getattr(settings.mentions.alpha, kind) for kind in KINDS], float)
        self.latest = UNDATED
        """The time of the last event, in microseconds."""
        self.people = Columns(
            {"seen": False, "last_sent": NEVER, "addressed_heat": NEVER, "topics": np.zeros(topic_count)}
        )
        self.pairs = Ledger({"interaction": 0.0, "mentions": 0.0, "first_mention": np.inf, "last_mention": NEVER})
        self.groups, self.threads = (PlaceLedger({"last_post": NEVER}) for _ in range(2))
        self.contacts, self.follows = GrowingGraph(settings.graph), GrowingGraph(settings.graph)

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
        renumbered = np.full(len(self.people["seen"]), NONE)
        renumbered[kept] = np.arange(len(kept))
        tables = {"people": self.people.take(kept), "clock": {"latest": np.array(self.latest)}}
        for name, part in self._parts().items():
            table = part.dump()
            people = ["person"] if isinstance(part, PlaceLedger) else ["owner", "person"]
            table |= {column: renumbered[table[column]] for column in people}
            is_kept = np.logical_and.reduce([table[column] != NONE for column in people])
            tables[name] = {column: values[is_kept] for column, values in table.items()}
        return tables

    def restore(self, tables: dict[str, Arrays]) -> "History":
        """Fill an empty history from a dump."""
        self.latest = int(tables["clock"]["latest"])
        self.people.put(np.arange(len(tables["people"]["seen"])), tables["people"])
        for name, part in self._parts().items():
            part.restore(tables[name])
        return self

    def _parts(self) -> dict[str, Ledger | GrowingGraph]:
        return {name: part for name, part in vars(self).items() if isinstance(part, Ledger | GrowingGraph)}

    def _add_activity(self, events: Events, seconds: Floats) -> None:
        authors = events.authors
        self.people["seen"][authors] = True
        np.maximum.at(self.people["last_sent"], authors, seconds)
        has_topic = events.topics != NONE
        np.add.at(self.people["topics"], (authors[has_topic], events.topics[has_topic]), 1)
        for ledger, places in ((self.groups, events.groups), (self.threads, events.threads)):
            posts = events.is_post & (places != NONE)
            rows = ledger.rows(places[posts], authors[posts])
            np.maximum.at(ledger.columns["last_post"], rows, seconds[posts])

    def _add_ties(self, events: Events, seconds: Floats) -> None:
        event, targets, kinds = events.targets.owners(), events.targets.values, events.kinds.values
        authors, weights, times = events.authors[event], events.weights[event], seconds[event]
        self.people["seen"][targets] = True
        rows, pairs = self.pairs.rows(authors, targets), self.pairs.columns
        np.add.at(pairs["interaction"], rows, self._alphas[kinds] * weights)

        addresses = (kinds < len(CONTACT_KINDS)) & (weights > 0)
        self.contacts.add(authors[addresses], targets[addresses])
        np.logaddexp2.at(self.people["addressed_heat"], targets[addresses], times[addresses] / LATELY)

        mentions = (kinds == KINDS.index("mention")) & (weights > 0) & (times > NEVER)
        np.add.at(pairs["mentions"], rows[mentions], weights[mentions])
        np.minimum.at(pairs["first_mention"], rows[mentions], times[mentions])
        np.maximum.at(pairs["last_mention"], rows[mentions], times[mentions])
