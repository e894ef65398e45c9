"""A model of mentions and answers for a bot or a web service. It needs neither Spark nor Java."""

import heapq
import os
import threading
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import numpy as np

from commintent_spark.data.rules.leavers import Leavers, find_leavers
from commintent_spark.data.rules.opt_out_lists import ADDRESS, OptOut, listed_opt_outs, opt_outs_of
from commintent_spark.data.rules.row import Row
from commintent_spark.data.rules.suppression import Suppression
from commintent_spark.data.times import time_of
from commintent_spark.drafts import lists
from commintent_spark.drafts.events import UNDATED, Event
from commintent_spark.drafts.model import Memory, Model
from commintent_spark.drafts.model_file import MODEL_FILE, load, served_opt_outs, suppression_in, write
from commintent_spark.drafts.observations import Observations, Withdrawal
from commintent_spark.drafts.predictor import ANSWERS, MENTIONS
from commintent_spark.engine.progress import log
from commintent_spark.engine.storage import Location
from commintent_spark.errors import UserError, check_top
from commintent_spark.kernels.arrays import Ints
from commintent_spark.publish.folder import Staging, output_folder
from commintent_spark.settings.overrides import SettingsLike, as_settings
from commintent_spark.settings.relevance import check_used
from commintent_spark.text.keys import name_key

MODEL_OUTPUTS = (MODEL_FILE, "topics.json")
# Events are taken in together, since most of the cost is for each call. A suggestion may have to wait for this many.
_EVENTS_AT_ONCE = 16
# A draft stamped this near to the clock is being written now, even if another thread's post has overtaken it.
_LIVE_MICROS = 60_000_000
_SECONDS_THAT_A_SAVE_WAITS = 60
_NOTED_OF_A_USER = ("user", "name", "real_name", "is_bot", "is_guest", "active")

Note = Event | Withdrawal | dict[str, Any]
"""Something that was observed. A dict is a row of ``users``."""


class Suggester:
    """Suggests whom to mention or ask, and stays current as it observes posts. Safe to call from several threads.

    Example:
        model = Suggester.load("model/")
        model.suggest({"author": "ada", "text": "Who knows this pump?", "group": "drilling"})
    """

    def __init__(self, model: Model, memory: Memory) -> None:
        self._lock = threading.RLock()
        self._waiting: list[tuple[int, int, int, Event]] = []
        self._arrivals, self._newest = 0, memory.history.latest
        self._is_newly_trained = True
        self._adopt(model, memory)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, settings: SettingsLike = None) -> "Suggester":
        """Open what ``commintent train`` or :meth:`save` wrote, at a path or URI.

        Args:
            settings: ``suggest.*``, ``input.*`` and more opt-outs (``privacy.opt_out``, ``privacy.opt_out_file``).
        """
        asked = as_settings(settings)
        check_used(settings, "Suggester")
        model, memory = load(Location.of(folder))
        if not all(map(model.suppression.has_group, asked.privacy.exclude_groups)):
            raise UserError("privacy.exclude_groups: the model has already learned from those groups. Train it again.")
        suggester = cls(model.adjusted(asked), memory)
        suggester._is_newly_trained = False
        suggester.honour(served_opt_outs(Location.of(folder)))
        if opt_outs := listed_opt_outs(asked.privacy):
            suggester._opt_out(opt_outs)
        lists.check_allow_list(suggester._memory.people, asked.suggest.allow)
        return suggester

    @property
    def model(self) -> Model:
        """What training fixed."""
        return self._model

    @property
    def memory(self) -> Memory:
        """What it has taken in. Not for use while another thread observes."""
        return self._memory

    @property
    def method(self) -> str | None:
        """Of mentions. None if the archive had none."""
        return mentions.name if (mentions := self._model.predictors.get(MENTIONS)) else None

    @property
    def notes(self) -> dict[str, Any]:
        """For a ranker of mentions: whether it ``used`` what it learned, ``why``, and each signal's ``importance``."""
        return self._model.notes_of(MENTIONS)

    @property
    def answer_notes(self) -> dict[str, Any]:
        """The same for the ranker of answers. Empty if the archive had none."""
        return self._model.notes_of(ANSWERS)

    @property
    def topics(self) -> list[dict[str, Any]]:
        """Each topic's ``name`` and top ``words``."""
        return self._model.topics.describe()

    @property
    def history_until(self) -> datetime | None:
        """The time of the latest event that it knows."""
        return None if self._newest == UNDATED else time_of(self._newest)

    def suggest(
        self,
        draft: Mapping[str, Any],
        top: int = 10,
        *,
        allow: Iterable[str] | None = None,
        at_least: float | None = None,
    ) -> list[dict[str, Any]]:
        """Rank whom a draft should mention. Someone who opted out gets an empty list.

        Args:
            draft: ``author``, by id or name, and any of ``text``, ``group``, ``group_id``, ``thread_id``,
                ``reply_to_post``, ``hashtags`` and ``created_at``. Without a time it is written now.
            top: The length of the list.
            allow: Ids or names of the only people to suggest this time, such as a channel's members.
            at_least: Keep only those whose ``probability`` is this or more, so that the list may be empty.

        Returns:
            Best first: ``candidate``, ``rank``, ``score``, ``probability``, ``reason``, the method's features and
            ``candidate_name``.
        """
        return self._list(MENTIONS, draft, top, allow, at_least)

    def route(
        self,
        draft: Mapping[str, Any],
        top: int = 10,
        *,
        allow: Iterable[str] | None = None,
        at_least: float | None = None,
    ) -> list[dict[str, Any]]:
        """Rank who will answer a question. It takes and gives the same as :meth:`suggest`."""
        return self._list(ANSWERS, draft, top, allow, at_least)

    def unknown_places(self, draft: Mapping[str, Any]) -> list[str]:
        """Which of ``group`` and ``thread`` a draft gives, though no post that the model has taken in was there."""
        with self._lock:
            event, history = self._observations.draft(draft, _now()), self._memory.history
            places = zip(
                ("group", "thread"), (event.group or event.group_id, event.thread_id), event.place or (), strict=True
            )
            return [name for name, given, key in places if given and not getattr(history, f"{name}s").owner_of(key)]

    def observe(self, post: Mapping[str, Any]) -> bool:
        """Take in a row of ``posts`` or ``interactions``, or what Slack's Events API sends.

        Returns:
            False if it was left out: private, deleted, opted out, in an excluded group, or already counted.
            A post that was counted, and comes again as private or deleted, is taken back.
        """
        return is_taken(self._observe(post, for_keeping=False))

    def update_user(self, user: Mapping[str, Any]) -> None:
        """Take in a row of ``users``: a new member or name, a bot, someone who has left or opted out."""
        with self._lock:
            self._update_user(self._observations.user(user))

    def observe_and_note(self, post: Mapping[str, Any]) -> list[Note]:
        """As :meth:`observe`. Gives what :meth:`replay` needs to do the same again, which holds no text."""
        return self._observe(post, for_keeping=True)

    def replay(self, note: Note) -> Note | None:
        """Gives the note as this model would have made it. None if it has that event already, or leaves it out."""
        with self._lock:
            if isinstance(note, Withdrawal):
                self._withdraw(note)
                return note
            if isinstance(note, dict):
                return note if self._update_user(self._observations.user(note, is_ours=True)) else None
            if event := self._observations.again(note, _now(), self._newest):
                self._queue(event)
            return event

    def opt_out(self, *names: str) -> list[str]:
        """Erase these people, and leave them out from now on. An id means one person, and a name all who have it.

        Returns:
            The names that matched nobody. Whoever comes later with one is left out too.
        """
        return self._opt_out(opt_outs_of(map(str, names)))

    def honour(self, other: Suppression) -> None:
        """Take over the opt-outs that another copy of the model was given."""
        with self._lock:
            own, people = self._model.suppression, self._memory.people
            if new := other.people - own.people:
                theirs = other.model_copy(update={"people": new, "names": other.names & new})
                ids = (
                    user for user, name in zip(people.ids, people.names, strict=True) if theirs.has_person(user, name)
                )
                self._forget(
                    self._leavers(OptOut((user,), is_an_id=True) for user in ids), own.joined(other), on_request=False
                )

    def restrict(self, *, allow: Iterable[str] | None = None, inactive_days: float | None = None) -> None:
        """Set the allow-list and the inactivity limit. One that is left out is lifted."""
        asked = {"allow": allow if isinstance(allow, str | None) else list(allow), "inactive_days": inactive_days}
        with self._lock:
            model = self._model.adjusted(as_settings({"suggest": asked}))
            lists.check_allow_list(self._memory.people, model.settings.suggest.allow)
            self._adopt(model, self._memory)

    def id_of(self, name: str) -> str | None:
        """The id of the person with this id or name, ignoring case."""
        with self._lock:
            number = self._memory.people.one_called(name)
            return None if number is None else self._memory.people.ids[number]

    def save(self, folder: str | os.PathLike[str] | Location) -> None:
        """Write the model with all that it has observed. An earlier model there is replaced, but its opt-outs hold."""
        with output_folder(Location.of(folder), MODEL_OUTPUTS, _SECONDS_THAT_A_SAVE_WAITS) as out:
            # A new training has been told afresh whom its settings and its input leave out.
            earlier = suppression_in(out.place).of_people(only_on_request=self._is_newly_trained)
            with self._lock:
                self.honour(earlier)
                self.stage(out.staging)
            out.publish("train", self._model.settings)

    def stage(self, staging: Staging) -> None:
        """Write the model among a command's outputs."""
        with self._lock:
            self._take_in(before=self._newest + 1)
            with staging.create(MODEL_FILE) as file:
                write(self._model, self._memory, file)
            staging.write_json("topics.json", {"topics": self.topics})
            staging.facts |= {"mention_ranker": self.notes} if self.notes else {}
            staging.facts |= {"answer_ranker": self.answer_notes} if self.answer_notes else {}
            staging.facts |= {
                "mention_method": self.method,
                "history_until": self.history_until and self.history_until.isoformat(),
            }

    def _list(
        self, task: str, draft: Mapping[str, Any], top: int, allow: Iterable[str] | None, at_least: float | None
    ) -> list[dict[str, Any]]:
        check_top(top)
        with self._lock:
            predictor, people = self._model.predictor(task, at_least), self._memory.people
            event = self._timed(self._observations.draft(draft, now=max(_now(), self._newest + 1)))
            if self._model.leaves_out(event.author, people):
                return []
            self._take_in(before=event.micros)
            allowed = self._allowed()
            if (this_time := lists.allowed_people(people, [allow] if isinstance(allow, str) else allow)) is not None:
                allowed = this_time if allowed is None else np.intersect1d(allowed, this_time)
            [encoded], options = self._encoder.drafts([event]), self._model.settings.suggest
            features = lists.eligible(self._memory.history, people, encoded, allowed, options.inactive_days)
            columns = lists.suggestions(predictor, features, top, at_least)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _timed(self, draft: Event) -> Event:
        latest = self._memory.history.latest
        if abs(draft.micros - _now()) < _LIVE_MICROS:
            return draft._replace(micros=max(draft.micros, latest + 1))
        if draft.micros <= latest:
            raise UserError(
                f"The draft is dated {time_of(draft.micros).isoformat()}, but the model has seen events up to "
                f"{time_of(latest).isoformat()}, which would give the answer away. Leave the time out to "
                "mean now, or give past drafts with `--drafts FILE --history INPUT`."
            )
        return draft

    def _adopt(self, model: Model, memory: Memory) -> None:
        self._model, self._memory = model, memory
        self._encoder, self._observations = model.encoder(memory.people, is_live=True), Observations(model, memory)
        self._resolved: tuple[int, Ints | None] = (-1, None)

    def _take_in(self, before: int) -> None:
        events = []
        while self._waiting and self._waiting[0][0] < before:
            events.append(heapq.heappop(self._waiting)[-1])
        if events:
            encoded = self._encoder.events(events)
            self._memory.history.extend(encoded)
            self._memory.recent.complete(encoded)

    def _observe(self, given: Mapping[str, Any], for_keeping: bool) -> list[Note]:
        notes: list[Note] = []
        with self._lock:
            post, user = self._observations.rows(given)
            if user and self._update_user(user):
                notes.append({name: user[name] for name in _NOTED_OF_A_USER})
            event = post and self._observations.event(post, _now(), self._newest)
            if isinstance(event, Withdrawal):
                notes += [event] if self._withdraw(event) or event.is_deleted else []
            elif event:
                notes.append(
                    event := self._encoder.without_text(event) if for_keeping else self._encoder.digested(event)
                )
                self._queue(event)
        return notes

    def _queue(self, event: Event) -> None:
        self._arrivals += 1
        self._newest = max(self._newest, event.micros)
        heapq.heappush(self._waiting, (event.micros, event.key, self._arrivals, event))
        if len(self._waiting) >= _EVENTS_AT_ONCE:
            # The latest instant waits, since a draft of that instant must not see it.
            self._take_in(before=min(self._newest, _now()))

    def _withdraw(self, withdrawal: Withdrawal) -> bool:
        """Whether the post had been counted."""
        if not (post := self._observations.withdraw(withdrawal)):
            return False
        waiting = [entry for entry in self._waiting if entry[1] != withdrawal.key]
        if len(waiting) == len(self._waiting):
            self._memory.history.retract(post.as_events())
        self._waiting = sorted(waiting)
        return True

    def _update_user(self, row: Row) -> bool:
        """Whether they stay."""
        if not (leaver := self._observations.update_user(row)):
            return True
        # Under an id that is not known, their address may tell who they are.
        is_new = leaver.user not in self._memory.people.numbers
        spellings = (leaver.user, *filter(ADDRESS.fullmatch, leaver.names if is_new else ()))
        is_repeat = is_new and self._model.suppression.has_person(leaver.user)
        leavers = self._leavers([] if is_repeat else [OptOut(spellings, is_an_id=True)])
        # It is an id, and so says nothing of those who have it as a name.
        leavers.ids.add(leaver.user)
        leavers.asked_names.discard(leaver.user)
        leavers.names.update(leaver.names)
        leavers.name_keys.update(map(name_key, leaver.names))
        self._forget(leavers, self._model.suppression)
        return False

    def _opt_out(self, opt_outs: Iterable[OptOut]) -> list[str]:
        with self._lock:
            leavers = self._leavers(opt_outs)
            unmatched = [name for name in leavers.unmatched if not self._model.suppression.has_person_or_alias(name)]
            for name in unmatched:
                log.warning("The opt-out %r matches nobody in this model. Check its spelling.", name)
            self._forget(leavers, self._model.suppression)
        return unmatched

    def _leavers(self, opt_outs: Iterable[OptOut]) -> Leavers:
        return find_leavers(opt_outs, self._memory.people, self._memory.people.facts["listed"])

    def _forget(self, leavers: Leavers, suppression: Suppression, on_request: bool = True) -> None:
        suppression = suppression.with_people(leavers, on_request)
        model, memory = self._model.without(leavers.spellings, suppression), self._memory
        if leavers.ids & memory.people.numbers.keys():
            # Where they are only mentioned, the encoder leaves them out.
            self._waiting = sorted(each for each in self._waiting if not leavers.ids & {each[-1].author, each[-1].dst})
            memory = memory.only(np.flatnonzero([user not in leavers.ids for user in memory.people.ids]), model)
        self._adopt(model, memory)

    def _allowed(self) -> Ints | None:
        """The allow-list, read again once someone has joined or been renamed."""
        people = self._memory.people
        if self._resolved[0] != len(people.changed):
            self._resolved = len(people.changed), lists.allowed_people(people, self._model.settings.suggest.allow)
        return self._resolved[1]


def is_taken(notes: Iterable[Note]) -> bool:
    return not all(isinstance(note, Withdrawal) for note in notes)


def _now() -> int:
    return time.time_ns() // 1_000
