"""A mention model for a bot or a web service. It needs neither Spark nor Java."""

import heapq
import os
import threading
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import numpy as np

from commintent_spark.config import SettingsLike, as_settings, listed_opt_outs
from commintent_spark.errors import UserError, check_top
from commintent_spark.kernels.arrays import Ints
from commintent_spark.mentions import lists
from commintent_spark.mentions.events import MICROS_PER_SECOND, SECONDS_PER_DAY, UNDATED, Event
from commintent_spark.mentions.model import MODEL_FILE, Memory, Model, load, write
from commintent_spark.mentions.observations import Observations
from commintent_spark.output import OutputFolder, Staging
from commintent_spark.progress import log
from commintent_spark.readers.values import time_of
from commintent_spark.storage import Location

MODEL_OUTPUTS = (MODEL_FILE, "topics.json")
# Events are taken in together, since most of the cost is for each call. A suggestion may have to wait for this many.
_EVENTS_AT_ONCE = 64
# A draft stamped this near to the clock is being written now, even if another thread's post has overtaken it.
_LIVE_MICROS = 60_000_000


class Suggester:
    """Suggests whom to mention, and stays current as it observes new posts. Safe to call from several threads.

    >>> model = Suggester.load("model/")  # doctest: +SKIP
    >>> model.suggest({"author": "ada", "text": "Who knows this pump?", "group": "drilling"})  # doctest: +SKIP
    """

    def __init__(self, model: Model, memory: Memory) -> None:
        self._lock = threading.RLock()
        self._waiting: list[tuple[int, int, int, Event]] = []
        self._arrivals, self._newest = 0, memory.history.latest
        self._adopt(model, memory)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, settings: SettingsLike = None) -> "Suggester":
        """Open what ``commintent train`` or :meth:`save` wrote, at a path or URI.

        Args:
            settings: ``suggest.*``, ``input.*`` and more opt-outs (``privacy.opt_out``, ``privacy.opt_out_file``).
        """
        asked = as_settings(settings)
        model, memory = load(Location.of(folder))
        if not all(map(model.suppression.has_group, asked.privacy.exclude_groups)):
            raise UserError("privacy.exclude_groups: the model has already learned from those groups. Train it again.")
        suggester = cls(model.adjusted(asked), memory)
        if names := listed_opt_outs(asked.privacy):
            suggester.opt_out(*names)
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
    def method(self) -> str:
        return self._model.method_name

    @property
    def notes(self) -> dict[str, Any]:
        """For a ranker: whether it ``used`` trees or one signal, ``why``, and each signal's ``importance``."""
        return getattr(self._model.method, "notes", {})

    @property
    def topics(self) -> list[dict[str, Any]]:
        """Each topic's ``name`` and top ``words``."""
        return self._model.topics.describe()

    @property
    def history_until(self) -> datetime | None:
        """The time of the latest event that it knows."""
        return None if self._newest == UNDATED else time_of(self._newest)

    def suggest(
        self, draft: Mapping[str, Any], top: int = 10, *, allow: Iterable[str] | None = None
    ) -> list[dict[str, Any]]:
        """Rank whom a draft should mention. Someone who opted out gets an empty list.

        Args:
            draft: ``author``, and any of ``text``, ``group``, ``thread_id``, ``hashtags`` and ``created_at``.
                Without a time it is written now, after everything observed.
            top: The length of the list.
            allow: Ids or names of the only people to suggest this time, such as a channel's members.

        Returns:
            Best first: ``candidate``, ``rank``, ``score``, ``reason``, the method's features and ``candidate_name``.
        """
        check_top(top)
        with self._lock:
            event = self._observations.draft(draft, now=max(_now(), self._newest + 1))
            people, history, options = self._memory.people, self._memory.history, self._model.settings.suggest
            if abs(event.micros - _now()) < _LIVE_MICROS:
                event = event._replace(micros=max(event.micros, history.latest + 1))
            if event.micros <= history.latest:
                raise UserError(
                    f"The draft is dated {time_of(event.micros).isoformat()}, but the model has seen events up to "
                    f"{time_of(history.latest).isoformat()}, which would give the answer away. Leave the time out to "
                    "mean now, or score past drafts with `suggest --drafts FILE --history INPUT`."
                )
            if self._model.suppression.has_person(event.author):
                return []
            self._take_in(before=event.micros)
            allowed, this_time = (
                self._allowed(),
                lists.allowed_people(people, [allow] if isinstance(allow, str) else allow),
            )
            if this_time is not None:
                allowed = this_time if allowed is None else np.intersect1d(allowed, this_time)
            [encoded] = self._encoder.drafts([event])
            features = lists.eligible(history, people, encoded, allowed, options.inactive_days)
            columns = lists.suggestions(self._model.method, features, top)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def observe(self, post: Mapping[str, Any]) -> bool:
        """Take in a row of ``posts``, or one of ``interactions``.

        Returns:
            False if it was left out: private, deleted, opted out, in an excluded group, or already counted.
        """
        with self._lock:
            now = _now()
            latest_allowed = max(now, self._newest) + int(SECONDS_PER_DAY * MICROS_PER_SECOND)
            event = self._observations.event(post, latest_allowed)
            if event is None:
                return False
            self._arrivals += 1
            self._newest = max(self._newest, event.micros)
            heapq.heappush(self._waiting, (event.micros, event.key, self._arrivals, event))
            if len(self._waiting) >= _EVENTS_AT_ONCE:
                # The latest instant waits, since a draft of that instant must not see it.
                self._take_in(before=min(self._newest, now))
            return True

    def update_user(self, user: Mapping[str, Any]) -> None:
        """Take in a row of ``users``: a new member or name, a bot, someone who has left or opted out."""
        with self._lock:
            if leaving := self._observations.update_user(user):
                self._forget(leaving)

    def opt_out(self, *names: str) -> None:
        """Erase these people, by id or name, and leave them out from now on. Namesakes all go."""
        with self._lock:
            people = self._memory.people
            found = {name: people.look_up(name) for name in map(str, names)}
            for name in (
                name for name, numbers in found.items() if not numbers and not self._model.suppression.has_person(name)
            ):
                log.warning("The opt-out %r matches nobody in this model. Check its spelling.", name)
            self._forget([*found, *people.spellings(number for numbers in found.values() for number in numbers)])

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
        """Write the model with all that it has observed. An earlier model there is replaced in one step."""
        out = OutputFolder(Location.of(folder), MODEL_OUTPUTS)
        with self._lock, out.opened(), out.replace("train", self._model.settings) as staging:
            self.stage(staging)

    def stage(self, staging: Staging) -> None:
        """Write the model among a command's outputs."""
        with self._lock:
            self._take_in(before=self._newest + 1)
            with staging.create(MODEL_FILE) as file:
                write(self._model, self._memory, file)
            staging.write_json("topics.json", {"topics": self.topics})
            staging.facts |= {"mention_ranker": self.notes} if self.notes else {}
            staging.facts |= {
                "mention_method": self.method,
                "history_until": self.history_until and self.history_until.isoformat(),
            }

    def _adopt(self, model: Model, memory: Memory) -> None:
        self._model, self._memory = model, memory
        self._encoder, self._observations = model.encoder(memory.people), Observations(model, memory)
        self._resolved: tuple[int, Ints | None] = (-1, None)

    def _take_in(self, before: int) -> None:
        events = []
        while self._waiting and self._waiting[0][0] < before:
            events.append(heapq.heappop(self._waiting)[-1])
        if events:
            self._memory.history.extend(self._encoder.events(events))

    def _forget(self, spellings: list[str]) -> None:
        model, people = self._model.without(spellings), self._memory.people
        kept = [number for number in range(len(people)) if not model.suppression.has_person(people.ids[number])]
        admitted = ((*order, model.suppression.admit(event)) for *order, event in self._waiting)
        self._waiting = sorted(entry for entry in admitted if entry[-1])  # type: ignore[misc]
        self._adopt(
            model, self._memory if len(kept) == len(people) else self._memory.only(np.array(kept, np.int64), model)
        )

    def _allowed(self) -> Ints | None:
        """The allow-list, read again once someone has joined or been renamed."""
        people = self._memory.people
        if self._resolved[0] != len(people.changed):
            self._resolved = len(people.changed), lists.allowed_people(people, self._model.settings.suggest.allow)
        return self._resolved[1]


def _now() -> int:
    return time.time_ns() // 1_000
