"""Reddit: dumps of comments and submissions, one on each line."""

import re
from xml.sax.saxutils import unescape

from commintent_spark.readers.exports.messages import Json, Message, Opening, Reader
from commintent_spark.text import markup

NAME = "reddit"
_MENTION = re.compile(r"(?<![\w/])/?u/([\w-]{3,20})(?![\w-])", re.IGNORECASE | re.ASCII)
_INDENTED_CODE = re.compile(r"^(?: {4}|\t).*", re.MULTILINE)
_GONE = ("[deleted]", "[removed]")


def recognises(opening: Opening) -> bool:
    return opening.has("created_utc", "subreddit") or opening.has("created_utc", "link_id")


def reader(_: Opening) -> Reader:
    return Reader(NAME, _message)


def _message(record: Json) -> Message:
    is_comment = "body" in record
    post_id = ("t1_" if is_comment else "t3_") + record["id"]
    pieces = [record["body"]] if is_comment else [record["title"], record.get("selftext")]
    text = unescape("\n".join(piece for piece in pieces if piece and piece not in _GONE))
    words = markup.own_words(_INDENTED_CODE.sub("", text)).replace("\\_", "_") if "u/" in text.lower() else ""
    return Message(
        post_id,
        None if record.get("author") in _GONE else record.get("author"),
        record["created_utc"],
        text,
        record.get("subreddit"),
        thread_id=record.get("link_id") if is_comment else post_id,
        reply_to_post=record.get("parent_id"),
        private=record.get("subreddit_type") in ("private", "employees_only", "gold_only"),
        handles=_MENTION.findall(words),
        # "edited" is a time, or only a flag. A removal counts as the last edit.
        revision="~" if pieces[-1] in _GONE else record["edited"] if isinstance(record.get("edited"), str) else None,
    )
