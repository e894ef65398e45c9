"""Stack Exchange: ``Posts.xml``, ``Comments.xml`` and ``Users.xml`` of a data dump."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from lxml import etree

from commintent_spark.data.exports import html
from commintent_spark.data.exports.messages import Message, Opening, Person, Reader
from commintent_spark.data.files import File
from commintent_spark.data.schema import Dropped
from commintent_spark.data.tables.json_text import Records
from commintent_spark.data.values import CutOff, Unreadable
from commintent_spark.settings import InputSettings

NAME = "stackexchange"
SHORTEST_HANDLE = 3
_ROOT = re.compile(r"<(posts|comments|users)(?:\s[^<>]*)?>\s*(?:<row\b|</\1>)")
_ROW = re.compile(r"<row\b[^<]*")
_ILLEGAL_REFERENCE = re.compile(
    r"&#x0*(?:[0-8BCEF]|1[0-9A-F]|FFF[EF]|D[89A-F][0-9A-F]{2});|[\0-\x08\x0b\x0c\x0e-\x1f]", re.IGNORECASE
)
_CODE = re.compile(r"`[^`]*`")
_HANDLE = re.compile(r"(?<!\w)@([\w.'\u2019-]+)")
_ENDING = re.compile(r"(?:['\u2019]s)?[.'\u2019-]*$")
_QUESTION, _ANSWER = "1", "2"

Row = Mapping[str, str]


def recognises(opening: Opening) -> bool:
    return opening.text.startswith("<") and bool(_ROOT.search(opening.text))


def reader(opening: Opening) -> Reader:
    root = found[1] if (found := _ROOT.search(opening.text)) else "posts"
    converters: dict[str, Callable[[Row], Message | Person]] = {"posts": _post, "comments": _comment, "users": _person}
    is_users = root == "users"
    return Reader(
        NAME, converters[root], _rows, lists_people=is_users, has_local_ids=True, dispensable=("AboutMe",) * is_users
    )


def _rows(file: File, settings: InputSettings) -> Records:
    """Each row is parsed alone. So no DTD or entity is ever read, and one bad row costs no other."""
    parser = etree.XMLParser(resolve_entities=False)
    for number, line in enumerate(file.lines(settings.encoding), 1):
        for row in _ROW.findall(line):
            record: Row | Unreadable = (Unreadable if line.endswith("\n") else CutOff)(
                "is not a whole <row> on one line"
            )
            with suppress(etree.XMLSyntaxError):
                record = dict(etree.fromstring(_ILLEGAL_REFERENCE.sub(" ", row), parser).items())
            yield number, record


def _somebody(user_id: str | None) -> str | None:
    return None if not user_id or user_id.startswith("-") else user_id


def _in_utc(time: str) -> str:
    return time if time.endswith("Z") else f"{time}Z"


def _person(row: Row) -> Person:
    joined, about = row.get("CreationDate"), row.get("AboutMe")
    return Person(
        _somebody(row["Id"]),
        row.get("DisplayName"),
        joined_at=joined and _in_utc(joined),
        about=about and html.own_text(html.parsed(about)),
    )


def _post(row: Row) -> Message:
    if row["PostTypeId"] not in (_QUESTION, _ANSWER):
        return Message(no_post=Dropped.EVENT)
    parent = f"post-{row['ParentId']}" if row["PostTypeId"] == _ANSWER else None
    return Message(
        f"post-{row['Id']}",
        _somebody(row.get("OwnerUserId")),
        _in_utc(row["CreationDate"]),
        "\n".join(filter(None, [row.get("Title"), html.own_text(html.parsed(row.get("Body", "")))])),
        thread_id=parent or f"post-{row['Id']}",
        reply_to_post=parent,
        hashtags=re.findall(r"[^<>|]+", row.get("Tags", "")),
        deleted="DeletionDate" in row,
        revision=row.get("LastEditDate"),
    )


def _comment(row: Row) -> Message:
    """Its thread is its post, until ``links`` finds that post's question."""
    text, parent = row.get("Text", ""), f"post-{row['PostId']}"
    handles = (_ENDING.sub("", handle[:100], count=1) for handle in _HANDLE.findall(_CODE.sub(" ", text)))
    return Message(
        f"comment-{row['Id']}",
        _somebody(row.get("UserId")),
        _in_utc(row["CreationDate"]),
        text,
        thread_id=parent,
        reply_to_post=parent,
        handles=[handle for handle in handles if len(handle) >= SHORTEST_HANDLE],
    )
