"""What Slack's Events API sends, as rows of ``posts`` and ``users``."""

from collections.abc import Callable, Mapping
from typing import Any

from commintent_spark.data.exports import slack
from commintent_spark.data.exports.messages import Json
from commintent_spark.errors import UserError

_ENVELOPES = ("event_callback", "url_verification", "app_rate_limited")
_OF_A_USER = ("team_join", "user_change")
_POST_COLUMNS = ("post_id", "author", "created_at", "text", "group_id", "thread_id", "reply_to_post", "reply_to_user")


def is_an_event(given: object, is_mapped: bool) -> bool:
    """With its envelope or without. Where columns are mapped, a bare message may be a row of the user's table."""
    if not isinstance(given, Mapping) or "author" in given or not isinstance(kind := given.get("type"), str):
        return False
    is_bare = kind == "message" and "ts" in given and not is_mapped
    return is_bare or kind in (*_ENVELOPES, *_OF_A_USER) or "event_ts" in given


def rows_of(given: Mapping[str, Any], is_known: Callable[[str], bool]) -> tuple[Json | None, Json | None]:
    """A post and a user, where the event tells of them."""
    try:
        event = given["event"] if given["type"] == "event_callback" else dict(given)
        if event["type"] in _OF_A_USER:
            return None, _user(event["user"])
        return (
            _post(event, bool(given.get("is_ext_shared_channel")), is_known)
            if event["type"] == "message"
            else (None, None)
        )
    except KeyError as missing:
        raise UserError(f"The event has no {missing}, as one from Slack must.") from None
    except (TypeError, AttributeError):
        raise UserError("The event is not shaped like one from Slack.") from None


def _post(event: Json, is_shared: bool, is_known: Callable[[str], bool]) -> tuple[Json | None, Json | None]:
    # The others are "group", for a private channel, "im", "mpim" and "app_home". One that does not say is private.
    channel = slack.Channel(event["channel"], event["channel"], private=event.get("channel_type") != "channel")
    # Deleting a thread's first post only edits it into a tombstone. Other edits leave the first version counted.
    is_tombstone = event.get("subtype") == "message_changed" and event["message"].get("subtype") == "tombstone"
    message = slack.message_of(channel, frozenset(), event["message"] if is_tombstone else event)
    if message.deleted:
        return {"post_id": message.post_id, "author": None, "created_at": None, "deleted": True}, None
    if message.no_post or not message.author:
        return None, None
    post = {name: getattr(message, name) for name in _POST_COLUMNS}
    post |= {"mentions": list(filter(None, message.mentions)), "hashtags": list(message.hashtags)}
    # A member may post through an app, or among another company's people, so these tell only of someone unknown.
    marks = {"is_bot": bool(event.get("bot_id")), "is_guest": is_shared}
    is_telling = any(marks.values()) and not channel.private and not is_known(message.author)
    return post | {"private": channel.private}, {"user": message.author, **marks} if is_telling else None


def _user(record: Json) -> Json | None:
    person = slack.person_of({}, record)
    row = {name: getattr(person, name) for name in ("user", "name", "real_name", "is_bot", "is_guest", "active")}
    return row | {"email": (record.get("profile") or {}).get("email")} if person.user else None
