"""Twitter/X: tweets of API v1.1, and pages or flattened tweets of API v2."""

import re
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any
from xml.sax.saxutils import unescape

from commintent_spark.data.exports.messages import Json, Message, Opening, Person, Reader, Tie, json_of
from commintent_spark.data.files import File
from commintent_spark.data.schema import Dropped
from commintent_spark.data.tables.json_text import Records
from commintent_spark.data.values import Unreadable
from commintent_spark.settings import InputSettings

NAME = "twitter"
_OPENING_HANDLES = re.compile(r"(?:\s*@\w+)*")
# A table of someone's own can have an id, an author_id and a text too.
_ONLY_IN_V2 = ("edit_history_tweet_ids", "referenced_tweets", "public_metrics", "reply_settings", "__twarc")
_NOTICES = {"limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning", "errors", "meta"}
_DISPENSABLE = (
    *("hashtags", "user_mentions", "mentions", "entities", "display_text_range", "extended_tweet", "note_tweet"),
    *("in_reply_to_status_id_str", "in_reply_to_user_id_str", "in_reply_to_screen_name", "in_reply_to_user_id"),
    *("quoted_status", "conversation_id", "edit_history_tweet_ids", "referenced_tweets"),
    *("name", "screen_name", "followers_count", "public_metrics"),
)

_Included = tuple[Json, dict[str, Json], dict[str, Json]]
"""A v2 tweet, with its page's users by id and by lower-case ``@handle``, and its page's tweets by id."""


def recognises(opening: Opening) -> bool:
    return (
        opening.has("id_str", "user")
        or any(opening.has("data", key) for key in ("includes", "__twarc", "matching_rules"))
        or any(opening.has("author_id", "text", key) for key in _ONLY_IN_V2)
        or any("author_id" in tweet for page in opening.objects for tweet in _listed(page.get("data"))[:1])
        or (
            any("username" in author for tweet in opening.objects for author in _listed(tweet.get("author")))
            and opening.has("author_id", "conversation_id")
        )
    )


def reader(_: Opening) -> Reader:
    return Reader(NAME, _message, _tweets, dispensable=_DISPENSABLE)


def _listed(value: Any) -> list[Json]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def _tweets(file: File, settings: InputSettings) -> Records:
    for row, record in json_of(file, settings):
        try:
            found = list(_on_page(record)) if isinstance(record, dict) and record.get("data") else [record]
        except (KeyError, TypeError, AttributeError):
            found = [Unreadable("is not a page of tweets")]
        yield from ((row, each) for each in found)


def _on_page(page: Json) -> Iterator[_Included]:
    includes = page.get("includes") or {}
    # A fault among the users costs the page, since they say who is protected.
    users = _by_id_and_handle(includes.get("users") or [])
    tweets = {str(tweet.get("id")): tweet for tweet in _listed(includes.get("tweets"))}
    return ((tweet, users, tweets) for tweet in (page["data"] if isinstance(page["data"], list) else [page["data"]]))


def _by_id_and_handle(users: list[Json]) -> dict[str, Json]:
    return {key: user for user in users if user.get("id") for key in (user["id"], f"@{user.get('username')}".lower())}


def _message(record: Json | _Included) -> Message:
    if isinstance(record, tuple):
        return _v2(*record)
    if "delete" in record:
        return Message(record["delete"]["status"]["id_str"], deleted=True)
    if "direct_message" in record:
        return Message(no_post=Dropped.PRIVATE)
    if not record.keys() & {"text", "full_text", "id"} and record.keys() & _NOTICES:
        return Message(no_post=Dropped.EVENT)
    if "id_str" in record:
        return _v1(record)
    targets = _listed(record.get("referenced_tweets"))
    inlined = [author for each in (record, *targets) for author in _listed(each.get("author"))]
    return _v2(record, _by_id_and_handle(inlined), {target["id"]: target for target in targets})


def _typed_from(text: str, shown: list[str] | None, is_reply: bool) -> float:
    """Where the author's own text starts. Replying puts handles before it."""
    opening = _OPENING_HANDLES.match(text)
    return float(shown[0]) if shown else opening.end() if is_reply and opening else 0


def _person(user: Json) -> Person:
    return Person(
        user.get("id_str") or user.get("id"),
        user.get("screen_name") or user.get("username"),
        followers=(user.get("public_metrics") or user).get("followers_count"),
        real_name=user.get("name"),
    )


def _passing_on(message: Message, kind: str, target: Json) -> None:
    """Note a repost or quote of the user ``target``."""
    if kind == "repost":
        message.no_post, message.people = Dropped.REPOST, list(message.people)[:1]
    if target and not target.get("protected"):
        message.people = [*message.people, _person(target)]
        message.ties = [Tie(kind, message.author, _person(target).user)]


def _v1(tweet: Json) -> Message:
    whole = tweet.get("extended_tweet") or tweet
    text, entities = whole.get("full_text") or whole.get("text") or "", whole.get("entities") or {}
    addressee = tweet.get("in_reply_to_user_id_str")
    parent = tweet.get("in_reply_to_status_id_str")
    start = _typed_from(text, whole.get("display_text_range"), bool(parent))
    named = [each for each in entities.get("user_mentions") or () if each.get("id_str") not in (None, "-1")]
    typed = [each for each in named if float(each["indices"][0]) >= start]
    message = Message(
        tweet["id_str"],
        tweet["user"]["id_str"],
        parsedate_to_datetime(tweet["created_at"]).isoformat()
        if tweet["created_at"][0].isalpha()
        else tweet["created_at"],
        unescape(text),
        reply_to_post=parent,
        reply_to_user=addressee if parent else None,
        mentions=[each["id_str"] for each in typed],
        hashtags=[tag["text"] for tag in entities.get("hashtags") or ()],
        private=bool(tweet["user"].get("protected")),
        people=[
            *map(_person, (tweet["user"], *typed)),
            Person(parent and addressee, tweet.get("in_reply_to_screen_name")),
        ],
    )
    if original := tweet.get("retweeted_status") or tweet.get("quoted_status"):
        _passing_on(message, "repost" if tweet.get("retweeted_status") else "quote", original.get("user") or {})
    return message


def _v2(tweet: Json, users: dict[str, Json], tweets: dict[str, Json]) -> Message:
    def user_of(user_id: str | None) -> Json:
        return users.get(user_id) or {"id": user_id} if user_id else {}

    whole = tweet.get("note_tweet") or tweet
    text, entities = whole.get("text") or "", whole.get("entities") or {}
    targets = {each["type"]: each["id"] for each in tweet.get("referenced_tweets") or ()}
    parent = targets.get("replied_to")
    addressee = user_of(parent and tweet.get("in_reply_to_user_id"))
    start = _typed_from(text, whole.get("display_text_range"), bool(parent))
    typed = [
        each | user_of(each["id"]) if each.get("id") else users.get(f"@{each['username']}".lower(), {})
        for each in entities.get("mentions") or ()
        if float(each["start"]) >= start
    ]
    author, versions = user_of(tweet["author_id"]), tweet.get("edit_history_tweet_ids") or [tweet["id"]]
    message = Message(
        tweet["id"],
        tweet["author_id"],
        tweet["created_at"],
        unescape(text),
        thread_id=tweet.get("conversation_id"),
        reply_to_post=parent,
        reply_to_user=addressee.get("id"),
        mentions=[each.get("id") for each in typed],
        hashtags=[tag["tag"] for tag in entities.get("hashtags") or ()],
        private=bool(author.get("protected")),
        people=list(map(_person, (author, addressee, *typed))),
        key=min(versions, key=int) if len(versions) > 1 else None,
        revision=tweet["created_at"] if versions[0] != tweet["id"] else None,
    )
    if original := targets.get("retweeted") or targets.get("quoted"):
        target = user_of(tweets.get(original, {}).get("author_id"))
        if "retweeted" in targets:
            _passing_on(message, "repost", target or next(iter(typed), {}))
        else:
            _passing_on(message, "quote", target)
    return message
