"""Rows that reach a live model, read by the rules of ``data/rules/``."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from commintent_spark.data.rules.marks import read_marks
from commintent_spark.data.rules.row import Row, RowReader
from commintent_spark.data.schema import DRAFTS, INTERACTIONS, POSTS, USERS, Dropped, Table
from commintent_spark.drafts.events import NONE, UNDATED, Event
from commintent_spark.drafts.model import Memory, Model
from commintent_spark.drafts.recent_posts import UNKNOWN, Post
from commintent_spark.text.keys import key_of

_DRAFT = Table(DRAFTS.name, ("author",), tuple(name for name in DRAFTS.columns if name != "author"))


class Withdrawal(NamedTuple):
    """A post that has become private or been deleted."""

    key: int
    post: Post


class Leaver(NamedTuple):
    """A row of ``users`` for someone who is to be left out."""

    user: str
    names: list[str]


class Observations:
    """Keeps the people, places and recent posts of a :class:`Memory` up to date. Its history is the caller's."""

    def __init__(self, model: Model, memory: Memory) -> None:
        self._model, self._privacy = model, model.settings.privacy
        self._people, self._places, self._recent = memory.people, memory.places, memory.recent
        self._is_a_thread = memory.history.has_thread
        self._drafts = RowReader((_DRAFT,), model.settings.input, "The draft")
        self._events = RowReader((POSTS, INTERACTIONS), model.settings.input, "The post")
        self._users = RowReader((USERS,), model.settings.input, "The user")

    def draft(self, given: Mapping[str, Any], now: int) -> Event:
        row = self._drafts.read(given)
        draft = self._places.with_full_ids(_post(row, row["created_at"] or now), self._is_a_thread)
        if not (parent := self._parent_of(draft)):
            # On most platforms a thread has the id of its first post.
            draft = draft._replace(thread_id=draft.thread_id or draft.reply_to_post)
        return draft._replace(place=self._places.of(draft, parent))

    def event(self, given: Mapping[str, Any], now: int, newest: int) -> Event | Withdrawal | None:
        """A post or interaction, or None if a rule leaves it out.

        Args:
            newest: The time of the latest event so far.
        """
        row = self._events.read(given)
        said, is_post = read_marks(row, row.layout.marks, self._privacy), row.layout.table == POSTS
        if said[Dropped.DELETED] or (said[Dropped.PRIVATE] and not self._privacy.include_private):
            return self._withdrawal(row, said[Dropped.DELETED]) if is_post else None
        found = self._whole_post(row) if is_post else _interaction(row)
        if said[Dropped.EVENT] or self._model.suppression.has_group(found.group, found.group_id):
            return None
        event = self._with_ids(found)
        if event is None or event.dst == event.author or self._is_counted(event):
            return None
        if event.micros > max(now, newest):
            # It cannot have been written after it arrived. A retry must still be known as one.
            event = event._replace(
                micros=max(now, newest), post_id=event.post_id or (str(event.key) if is_post else None)
            )
        elif event.micros == UNDATED and not self._model.uses_undated:
            event = event._replace(micros=newest)
        author = self._people.add(event.author)
        for person, _ in event.ties():
            self._people.add(person)
        if not is_post:
            return event
        self._places.learn(event)
        place = self._place_of(event, row)
        self._recent.put(event.key, Post(author, event.micros, *place))
        return event._replace(place=place)

    def update_user(self, given: Mapping[str, Any]) -> Leaver | None:
        """Record a row of ``users``, unless it is of someone who is to be left out."""
        row, suppression = self._users.read(given), self._model.suppression
        user, name, other_names = row["user"], row["name"], row.other_names()
        flags = {column: row[column] for column in ("is_bot", "is_guest", "active")}
        followers, said = row["followers"], read_marks(row, row.layout.marks, self._privacy)
        unknown_id = None if user in self._people.numbers else user
        if said[Dropped.OPTED_OUT] or suppression.has_person(unknown_id, name, *other_names):
            return Leaver(user, [*filter(None, [name]), *other_names])
        number, facts = self._people.add(user), self._people.facts
        facts["listed"][number] = True
        self._people.rename(number, name, other_names)
        self._people.real_names[number] = row["real_name"] or self._people.real_names[number]
        if followers is not None and self._model.uses_undated:
            facts["followers"][number] = followers
        marks = {
            "barred": flags["is_bot"] or flags["is_guest"],
            "departed": flags["active"] is False or said[Dropped.DELETED],
        }
        for fact, is_marked in marks.items():
            # A row that says nothing of one mark cannot lift any.
            facts[fact][number] = is_marked or (facts[fact][number] and None in flags.values())
        return None

    def _with_ids(self, event: Event) -> Event | None:
        """With each person by their id, and without those who opted out. None if it is theirs."""
        author, dst = self._id_of(event.author), self._id_of(event.dst)
        if author is None or (event.dst and dst is None):
            return None
        mentions = event.mentions and list(filter(None, map(self._id_of, event.mentions)))
        return event._replace(author=author, dst=dst, reply_to_user=self._id_of(event.reply_to_user), mentions=mentions)

    def _id_of(self, spelling: str | None) -> str | None:
        if spelling is None or spelling in self._people.numbers:
            return spelling
        if self._model.leaves_out(spelling, self._people):
            return None
        found = self._people.look_up(spelling)
        return self._people.ids[found[0]] if len(found) == 1 else spelling

    def _place_of(self, post: Event, row: Row) -> tuple[int, int]:
        derives = self._model.derives_threads and not post.thread_id
        parent = self._parent_of(post) if derives or not row.has("thread_id") else None
        if derives and not parent:
            post = post._replace(thread_id=post.reply_to_post or post.post_id)
        return self._places.of(post, parent)

    def _parent_of(self, event: Event) -> Post | None:
        """If it is known where that is."""
        parent = self._recent.get(key_of(event.reply_to_post)) if event.reply_to_post else None
        return parent if parent and parent.group != UNKNOWN else None

    def _is_counted(self, event: Event) -> bool:
        if event.post_id is None and UNDATED < event.micros <= self._model.trained_until:
            return True
        keys = [event.key] if event.post_id else [event.key, key_of(str(event.key))]
        return event.dst is None and any(self._recent.has(key, event.micros) for key in keys)

    def _withdrawal(self, row: Row, is_deleted: bool) -> Withdrawal | None:
        if not (post_id := row["post_id"]):
            return None
        named = Event(0, "", post_id, group=row["group"], group_id=row["group_id"])
        key = self._places.with_full_ids(named, self._is_a_thread).key
        post = self._recent.get(key)
        # The key stays, so that the post counts for nothing if it comes again, or has yet to come.
        if post or is_deleted:
            self._recent.put(key, Post(NONE, post.micros if post else UNDATED))
        return Withdrawal(key, post) if post and post.group != UNKNOWN else None

    def _whole_post(self, row: Row) -> Event:
        post = _post(row, row["created_at"])
        post = post._replace(post_id=row["post_id"], thread_id=post.thread_id or row.unmapped("thread_ts"))
        post = self._places.with_full_ids(post, self._is_a_thread)
        answered = row["reply_to_user"]
        if not row.has("reply_to_user") and post.reply_to_post:
            parent = self._recent.get(key_of(post.reply_to_post))
            answered = self._people.ids[parent.author] if parent and parent.author != NONE else None
        typed = () if row.has("mentions") else self._people.named_in(post.text or "", self._people.matches)
        mentions = row["mentions"] or sorted(self._people.ids[number] for number in typed)
        return post._replace(reply_to_user=answered, mentions=mentions)


def _post(row: Row, micros: int) -> Event:
    return Event(
        micros,
        row["author"],
        text=row["text"],
        group=row["group"],
        group_id=row["group_id"],
        thread_id=row["thread_id"],
        reply_to_post=row["reply_to_post"],
        hashtags=(row["hashtags"] or []) if row.has("hashtags") else None,
    )


def _interaction(row: Row) -> Event:
    weight = row["weight"]
    return Event(
        row["created_at"] or UNDATED,
        row["src"],
        group=row["group"],
        group_id=row["group_id"],
        dst=row["dst"],
        kind=row["kind"] or "message",
        weight=1.0 if weight is None else weight,
    )
