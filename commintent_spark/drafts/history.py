"""What has happened so far, as counts and times. ``features.py`` asks it about a draft."""

import numpy as np

from commintent_spark.data.schema import CONTACT_KINDS, KINDS
from commintent_spark.drafts.constants import Constants, in_seconds
from commintent_spark.drafts.events import FOLLOW, MENTION, MICROS_PER_SECOND, NONE, UNDATED, Events
from commintent_spark.drafts.ledgers.answers import AnswerCache, Answers
from commintent_spark.drafts.ledgers.growing_graph import GrowingGraph
from commintent_spark.drafts.ledgers.questions import Questions
from commintent_spark.drafts.ledgers.row_index import ABSENT
from commintent_spark.drafts.ledgers.tables import Columns, Ledger, PlaceLedger
from commintent_spark.drafts.ledgers.traces import COUNT, LAST, NEVER, blank_trace, note, unnote
from commintent_spark.drafts.ledgers.word_users import WordUsers
from commintent_spark.kernels.arrays import Arrays, Floats, Ints, as_longs
from commintent_spark.settings import Settings

_WORD_TABLES = ("writers", "addressees")
_Part = Ledger | GrowingGraph | WordUsers | Questions


class History:
    """It grows with people and ties, but not with posts or threads. All but the word tables is exact."""

    def __init__(
        self, settings: Settings, constants: Constants, topic_count: int, with_words: bool, with_questions: bool
    ) -> None:
        self._alphas = np.array([getattr(settings.mentions.alpha, kind) for kind in KINDS], float)
        self.half_lives = {
            table: {name: in_seconds(days) for name, days in traces.items()}
            for table, traces in constants.half_life_days.items()
        }
        blanks = {
            table: {name: blank_trace(own) for name, own in traces.items()} for table, traces in self.half_lives.items()
        }
        self.latest = UNDATED
        """The time of the last event, in microseconds."""
        self.checksum = 0
        """Of the events that it was trained on, while it holds those and no others. Else 0."""
        self.people = Columns({"seen": False, "topics": np.zeros(topic_count), **blanks["people"]})
        self.pairs = Ledger({"interaction": 0.0, **blanks["pairs"]})
        self.groups, self.threads = PlaceLedger(blanks["groups"]), PlaceLedger(blanks["threads"])
        self.contacts, self.follows = GrowingGraph(settings.graph), GrowingGraph(settings.graph)
        sizes = constants.word_hashes, constants.recent_word_slots, constants.sampled_word_slots
        self.writers, self.addressees = (WordUsers(*sizes, in_seconds(constants.word_half_life_days)) for _ in range(2))
        """Who writes each word, and who is addressed with it."""
        self.questions = Questions(constants.questions_kept, constants.words_of_a_post, constants.word_hashes)
        self._with_questions, self._answers = with_questions, AnswerCache()
        self._with_words, self._threads_kept, self._events = with_words, constants.threads_kept, 0

    def extend(self, events: Events) -> None:
        """Take in more events. Ones that come late count just the same."""
        self.checksum = 0
        # Threads are forgotten after set numbers of events, so that it does not matter how those are batched.
        while len(events) >= (room := self._threads_kept - self._events % self._threads_kept):
            self._add(events.part(0, room))
            self.threads = self.threads.with_latest(self._threads_kept, self.threads.columns["posted"][:, LAST])
            self._answers.clear()
            events = events.part(room, len(events))
        if len(events):
            self._add(events)

    def retract(self, post: Events) -> None:
        """Take out one post that was taken in."""
        self.checksum = 0
        self._count(post, _seconds(post), post.targets.owners(), -1)
        author, targets, seconds = int(post.authors[0]), post.targets.values, post.micros[0] / MICROS_PER_SECOND
        for table, people in ((self.writers, [author]), (self.addressees, targets)):
            for person in set(people) if self._with_words else ():
                table.remove(person, seconds)
        self.questions.remove(post.threads[0], author, seconds)
        self._answers.note_change(seconds)
        ended = targets[self.pairs.columns["addressed"][self.pairs.index.find(author, targets), COUNT] <= 0]
        if len(ended):
            self.contacts.remove(author, ended)
        for person in (author, *targets):
            heard = self.pairs.columns["heard"][self.pairs.index.entries(person)[1], COUNT].sum()
            follows = self.follows.ties["both"].sizes(np.array([person]))[0]
            self.people["seen"][person] = self.people["sent"][person, COUNT] + heard + follows > 0

    def dump(self, kept: Ints) -> dict[str, Arrays]:
        """Plain tables about these people alone, numbered afresh in this order."""
        self.people.reserve(kept.max(initial=0) + 1)
        renumbered = np.full(len(self.people["seen"]), NONE, np.int32)
        renumbered[kept] = np.arange(len(kept))
        totals = {
            "latest": np.array(self.latest),
            "events": np.array(self._events),
            "checksum": np.array(self.checksum),
        }
        for name in _WORD_TABLES:
            totals |= {name: getattr(self, name).counts, f"{name}_floors": getattr(self, name).floors}
        tables = {"people": self.people.take(kept), "totals": totals}
        for name, part in self._parts().items():
            table = part.dump()
            people = ["person"] if isinstance(part, PlaceLedger | WordUsers | Questions) else ["owner", "person"]
            table |= {column: renumbered[table[column]] for column in people}
            is_kept = np.logical_and.reduce([table[column] != NONE for column in people])
            tables[name] = table if is_kept.all() else {column: values[is_kept] for column, values in table.items()}
        return tables

    def restore(self, tables: dict[str, Arrays]) -> "History":
        """Fill an empty history from a dump."""
        totals = tables["totals"]
        self.latest, self._events = int(totals["latest"]), int(totals["events"])
        self.checksum = int(totals["checksum"])
        for name in _WORD_TABLES:
            getattr(self, name).counts[:], getattr(self, name).floors[:] = totals[name], totals[f"{name}_floors"]
        self.people.put(np.arange(len(tables["people"]["seen"])), tables["people"])
        for name, part in self._parts().items():
            part.restore(tables[name])
        return self

    def answers(self) -> Answers:
        """To the rows of ``questions``."""
        return self._answers.read(self.questions, self.threads, self.latest / MICROS_PER_SECOND)

    def has_thread(self, key: int) -> bool:
        return self.threads.owner_of(key) != ABSENT

    def columns(self, table: str) -> Columns:
        return self.people if table == "people" else getattr(self, table).columns

    def _parts(self) -> dict[str, _Part]:
        return {name: part for name, part in vars(self).items() if isinstance(part, _Part)}

    def _note_questions(self, events: Events, seconds: Floats) -> None:
        """Before their threads are counted. A post that comes late may take the place of a thread's first."""
        self._answers.note_change(events.micros[events.is_post].min(initial=-UNDATED) / MICROS_PER_SECOND)
        opens = self.threads.owners_of(events.threads) == ABSENT
        if events.micros.min() < self.latest:
            opens |= np.isin(events.threads, self.questions.rows["thread"])
        if len(own := np.flatnonzero(opens & events.is_post & (events.threads != NONE))):
            starts, words = events.words
            posts: Arrays = {"thread": events.threads, "person": events.authors, "group": events.groups}
            posts |= {"size": events.words.sizes(), "seconds": seconds}
            self.questions.add({name: column[own] for name, column in posts.items()}, starts[own], words)

    def _add(self, events: Events) -> None:
        seconds, event = _seconds(events), events.targets.owners()
        if self._with_questions:
            self._note_questions(events, seconds)
        self.latest, self._events = max(self.latest, int(events.micros.max())), self._events + len(events)
        targets, kinds = events.targets.values, events.kinds.values
        self.people.reserve(max(events.authors.max(), targets.max(initial=0)) + 1)
        self.people["seen"][events.authors] = self.people["seen"][targets] = True
        self._count(events, seconds, event, 1)
        if self._with_words:
            self.writers.add(events.authors, events.lots, np.arange(len(events)), seconds, *events.words)
        if not len(targets):
            return
        for graph, edges in (
            (self.contacts, (kinds < len(CONTACT_KINDS)) & (events.weights[event] > 0)),
            (self.follows, kinds == FOLLOW),
        ):
            if edges.any():
                graph.add(events.authors[event[edges]], targets[edges])
        if self._with_words:
            lots = events.lots[event] + np.arange(len(event)) - events.targets.starts[event]
            self.addressees.add(targets, lots, event, seconds, *events.words)

    def _count(self, events: Events, seconds: Floats, event: Ints, sign: int) -> None:
        """Add the events to the counts and traces, or with -1 take them out. A follow is in neither.

        Args:
            event: That of each target.
        """
        has_topic, is_tie = events.topics != NONE, events.kinds.values != FOLLOW
        change = note if sign > 0 else unnote

        def trace(table: str, name: str, rows: Ints, times: Floats, weights: np.ndarray) -> None:
            half_lives = self.half_lives[table][name]
            change(self.columns(table)[name], as_longs(rows), times, np.asarray(weights, float), half_lives)

        trace("people", "sent", events.authors, seconds, np.bincount(event[~is_tie], minlength=len(events)) == 0)
        np.add.at(self.people["topics"], (events.authors[has_topic], events.topics[has_topic]), sign)
        acts = {"posted": events.is_post, "addressing": events.targets.sizes() > 0, "asked": events.asks}
        for table, places in (("groups", events.groups), ("threads", events.threads)):
            if len(posts := (events.is_post & (places != NONE)).nonzero()[0]):
                rows, times = getattr(self, table).rows(places[posts], events.authors[posts]), seconds[posts]
                for name, counts in acts.items():
                    trace(table, name, rows, times, counts[posts])
        if not is_tie.any():
            return

        event, targets, kinds = event[is_tie], events.targets.values[is_tie], events.kinds.values[is_tie]
        authors, weights, times = events.authors[event], events.weights[event], seconds[event]
        rows, addresses = self.pairs.rows(authors, targets), weights * (kinds < len(CONTACT_KINDS))
        np.add.at(self.pairs.columns["interaction"], rows, sign * self._alphas[kinds] * weights)
        trace("pairs", "mentioned", rows, times, weights * ((kinds == MENTION) & (times > NEVER)))
        trace("pairs", "addressed", rows, times, addresses)
        trace("pairs", "heard", self.pairs.rows(targets, authors), times, weights)
        trace("people", "addressed", targets, times, addresses)
        for table, places in (("groups", events.groups[event]), ("threads", events.threads[event])):
            if (posts := events.is_post[event] & (places != NONE)).any():
                rows = getattr(self, table).rows(places[posts], targets[posts])
                trace(table, "addressed", rows, times[posts], addresses[posts])


def _seconds(events: Events) -> Floats:
    return np.where(events.micros == UNDATED, NEVER, events.micros / MICROS_PER_SECOND)
