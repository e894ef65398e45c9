"""Rows that reach a live model, read by the rules of ``readers/``."""

from collections.abc import Mapping
from typing import Any

from commintent_spark.mentions.events import UNDATED, Event, key_of
from commintent_spark.mentions.model import Memory, Model
from commintent_spark.readers import values
from commintent_spark.readers.marks import is_deleted, is_private
from commintent_spark.readers.row import Row, RowReader
from commintent_spark.readers.schema import DRAFTS, INTERACTIONS, POSTS, USERS, Table

_DRAFT = Table(DRAFTS.name, ("author",), tuple(name for name in DRAFTS.columns if name != "author"))


class Observations:
    """Keeps the people and the recent posts of a :class:`Memory` up to date. Its history is the caller's to extend."""

    def __init__(self, model: Model, memory: Memory) -> None:
        self._settings, self._suppression = model.settings, model.suppression
        self._people, self._recent, self._trained_until = memory.people, memory.recent, model.trained_until
        self._drafts = RowReader((_DRAFT,), model.settings.input, "The draft")
        self._events = RowReader((POSTS, INTERACTIONS), model.settings.input, "The post")
        self._users = RowReader((USERS,), model.settings.input, "The user")

    def draft(self, given: Mapping[str, Any], now: int) -> Event:
        row = self._drafts.read(given)
        return _post(row, row.micros("created_at") or now)

    def event(self, given: Mapping[str, Any], latest_allowed: int) -> Event | None:
        """A post or interaction, or None if a rule leaves it out."""
        row = self._events.read(given)
        if is_deleted(row, row.layout) or (
            is_private(row, row.layout, self._settings.privacy) and not self._settings.privacy.include_private
        ):
            return None
        found = self._whole_post(row) if row.layout.table == POSTS else _interaction(row)
        if found.micros > latest_allowed:
            row.refuse("created_at", "is more than a day in the future. Check its unit and zone")
        event = self._suppression.admit(found)
        if event is None or event.dst == event.author or self._is_counted(event):
            return None
        author = self._people.add(event.author)
        for person, _ in event.ties():
            self._people.add(person)
        if event.dst is None:
            self._recent.add(event.key, author, event.micros)
        return event

    def update_user(self, given: Mapping[str, Any]) -> list[str]:
        """Record a row of ``users``. Returns the person's ids and names instead if they are to be left out."""
        row = self._users.read(given)
        user, name = row.required_id("user"), row.label("name")
        flags = {column: row.value(column, values.flag) for column in ("opted_out", "is_bot", "is_guest", "active")}
        followers, is_gone = row.value("followers", values.count), is_deleted(row, row.layout)
        if flags.pop("opted_out") or self._suppression.has_person(user, name):
            known = [self._people.numbers[user]] if user in self._people.numbers else []
            return [user, *filter(None, [name]), *self._people.spellings(known)]
        number, facts = self._people.add(user), self._people.facts
        facts["listed"][number] = True
        if name:
            self._people.rename(number, name)
        if followers is not None:
            facts["followers"][number] = followers
        # A row that says nothing of one mark cannot lift it.
        if flags["is_bot"] or flags["is_guest"] or flags["active"] is False or is_gone:
            facts["barred"][number] = True
        elif None not in flags.values():
            facts["barred"][number] = False
        return []

    def _is_counted(self, event: Event) -> bool:
        if event.post_id is None and UNDATED < event.micros <= self._trained_until:
            return True
        return event.dst is None and self._recent.has(event.key, event.micros)

    def _whole_post(self, row: Row) -> Event:
        post = _post(row, row.micros("created_at") or row.refuse("created_at", "is empty"))
        answered = row.reference("reply_to_user", may_be_a_name=True)
        if not row.has("reply_to_user") and (parent := row.reference("reply_to_post")):
            author = self._recent.author_of(key_of(parent))
            answered = None if author is None else self._people.ids[author]
        typed = () if row.has("mentions") else self._people.named_in(post.text or "").values()
        return post._replace(
            post_id=row.id("post_id"),
            group=post.group or row.reference("group_id"),
            group_id=row.reference("group_id"),
            reply_to_user=answered,
            mentions=row.names("mentions") or sorted(self._people.ids[number] for number in typed),
        )


def _post(row: Row, micros: int) -> Event:
    return Event(
        micros,
        row.required_id("author"),
        text=row.text("text"),
        group=row.label("group"),
        thread_id=row.reference("thread_id"),
        hashtags=row.names("hashtags", sign="#") if row.has("hashtags") else None,
    )


def _interaction(row: Row) -> Event:
    weight = row.value("weight", values.amount)
    return Event(
        row.micros("created_at") or UNDATED,
        row.required_id("src"),
        dst=row.required_id("dst"),
        kind=row.value("kind", values.kind) or "message",
        weight=1.0 if weight is None else weight,
    )
