"""Bluesky: Jetstream events, and views of posts."""

from contextlib import suppress

from commintent_spark.data import times, values
from commintent_spark.data.exports.messages import Json, Message, Opening, Person, Reader, Tie
from commintent_spark.data.schema import Dropped
from commintent_spark.settings import InputSettings

NAME = "bluesky"
_POST, _FOLLOW = "app.bsky.feed.post", "app.bsky.graph.follow"
_ABOUT_A_POST = {
    "app.bsky.feed.like": ("reaction", Dropped.REACTION),
    "app.bsky.feed.repost": ("repost", Dropped.REPOST),
}
_PROFILE, _NOT_FOR_THE_PUBLIC = "app.bsky.actor.profile", "!no-unauthenticated"
_DISPENSABLE = (
    "facets",
    "tags",
    "embed",
    "reply",
    "reason",
    "handle",
    "displayName",
    "followersCount",
    "createdAt",
    "indexedAt",
    "text",
)
_IN_UTC = InputSettings()


def recognises(opening: Opening) -> bool:
    views = (record.get("post", record) for record in opening.objects)
    return opening.has("did", "time_us") or any(
        isinstance(view, dict) and "record" in view and str(view.get("uri")).startswith("at://") for view in views
    )


def reader(_: Opening) -> Reader:
    return Reader(
        NAME, lambda record: _event(record) if "time_us" in record else _view(record), dispensable=_DISPENSABLE
    )


def _owner(uri: str | None) -> str | None:
    return uri.split("/")[2] if uri else None


def _person(profile: Json) -> Person:
    return Person(
        profile["did"],
        profile.get("handle"),
        followers=profile.get("followersCount"),
        opted_out=_shuns_the_public(profile),
        real_name=profile.get("displayName"),
    )


def _shuns_the_public(profile: Json) -> bool:
    """Whether they ask not to be shown to logged-out visitors. Views and records nest the label differently."""
    return _NOT_FOR_THE_PUBLIC in str(profile.get("labels"))


def _written_at(record: Json, seen_at: str | None) -> str:
    """The client sets ``createdAt``, so it can be in the future, or no time at all."""
    readable = []
    for time in filter(None, (record.get("createdAt"), seen_at)):
        with suppress(values.Unreadable):
            readable.append(times.instant(time, _IN_UTC))
    return min(readable).isoformat() if readable else seen_at or record["createdAt"]


def _event(event: Json) -> Message:
    did, commit = event["did"], event.get("commit")
    if not commit:
        handle, is_active = (
            (event.get("identity") or {}).get("handle"),
            (event.get("account") or {}).get("active", True),
        )
        return Message(
            no_post=Dropped.EVENT, people=[Person(did, handle, active=is_active)] * bool(handle or not is_active)
        )
    collection = commit["collection"]
    uri = f"at://{did}/{collection}/{commit['rkey']}"
    if commit["operation"] == "delete":
        return Message(uri, deleted=True)
    if collection == _PROFILE and _shuns_the_public(commit.get("record") or {}):
        return Message(no_post=Dropped.EVENT, people=[Person(did, opted_out=True)])
    if collection not in (_POST, _FOLLOW, *_ABOUT_A_POST):
        return Message(no_post=Dropped.EVENT)
    record = commit["record"]
    time = _written_at(record, event["time_us"])
    if collection == _POST:
        message = _post(uri, did, time, record)
        message.revision = event["time_us"] if commit["operation"] == "update" else None
        return message
    if collection == _FOLLOW:
        return Message(uri, did, time, no_post=Dropped.FOLLOW, ties=[Tie("follow", did, record["subject"])])
    kind, rule = _ABOUT_A_POST[collection]
    return Message(uri, did, time, no_post=rule, ties=[Tie(kind, did, _owner(record["subject"]["uri"]))])


def _view(item: Json) -> Message:
    view, reason = item.get("post", item), item.get("reason") or {}
    author = _person(view["author"])
    message = _post(view["uri"], author.user, _written_at(view["record"], view.get("indexedAt")), view["record"])
    parent_author = ((item.get("reply") or {}).get("parent") or {}).get("author")
    message.people = [author, *([_person(parent_author)] if parent_author else [])]
    if reason.get("$type", "").endswith("#reasonRepost"):
        message.people = [*message.people, _person(reason["by"])]
        message.ties = [*message.ties, Tie("repost", reason["by"]["did"], author.user, reason.get("indexedAt"))]
    return message


def _post(uri: str, author: str | None, time: str, record: Json) -> Message:
    features = [feature for facet in record.get("facets") or () for feature in facet["features"]]
    reply, embedded = record.get("reply"), (record.get("embed") or {}).get("record") or {}
    parent = reply["parent"]["uri"] if reply else None
    quoted = embedded.get("record", embedded).get("uri") or ""
    return Message(
        uri,
        author,
        time,
        record.get("text"),
        thread_id=reply["root"]["uri"] if reply else uri,
        reply_to_post=parent,
        reply_to_user=_owner(parent),
        mentions=[each["did"] for each in features if each.get("$type", "").endswith("#mention")],
        hashtags=[each["tag"] for each in features if each.get("$type", "").endswith("#tag")]
        + (record.get("tags") or []),
        ties=[Tie("quote", author, _owner(quoted))] if f"/{_POST}/" in quoted else [],
    )
