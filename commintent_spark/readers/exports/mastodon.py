"""Mastodon: statuses as its API gives them."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from commintent_spark.errors import UserError
from commintent_spark.readers.exports import html
from commintent_spark.readers.exports.messages import Json, Message, Opening, Person, Reader, Tie
from commintent_spark.readers.schema import Dropped

NAME = "mastodon"


def recognises(opening: Opening) -> bool:
    if '"orderedItems"' in opening.text:
        raise UserError(f"{opening.file} is one account's archive, which is not read. Pass statuses from the API.")
    return opening.has("account", "content", "uri")


def reader(_: Opening) -> Reader:
    return Reader(NAME, _message)


def _is_private(status: Json) -> bool:
    return status["visibility"] not in ("public", "unlisted")


def _person(account: Json) -> Person:
    host = urlsplit(account.get("url") or "").hostname
    handle = host and account.get("username") and f"{account['username']}@{host}".lower()
    return Person(
        account["id"],
        account.get("acct"),
        [account.get("display_name"), handle, account.get("username")],
        # Servers that hide the count give -1.
        None if account.get("followers_count") == "-1" else account.get("followers_count"),
        is_bot=bool(account.get("bot")),
        active=not account.get("suspended"),
        global_id=handle,
    )


def _message(status: Json) -> Message:
    author, parent = _person(status["account"]), status.get("in_reply_to_id")
    message = Message(status["id"], author.user, status["created_at"], private=_is_private(status))
    people, original = [author], status.get("reblog")
    if original:
        message.no_post = Dropped.REPOST
    else:
        root = html.parsed(status["content"] or "")
        message.text = "\n".join(filter(None, [status.get("spoiler_text"), html.own_text(root)]))
        listed = status.get("mentions") or []
        message.mentions = typed = list(_typed(root, listed, is_reply=bool(parent)))
        message.hashtags = [tag["name"] for tag in status.get("tags") or ()]
        # In a chain of replies to oneself, in_reply_to_account_id names the person first answered.
        message.reply_to_post, message.prefers_parent = parent, True
        message.reply_to_user = status.get("in_reply_to_account_id")
        message.global_id, message.revision = status["uri"], status.get("edited_at")
        people += [_person(each) for each in listed if each["id"] in (message.reply_to_user, *typed)]
        quote = status.get("quote") or {}
        original = quote if "account" in quote else quote.get("quoted_status")
    if original and not _is_private(original):
        people.append(_person(original["account"]))
        message.ties = [Tie("repost" if message.no_post else "quote", author.user, people[-1].user)]
    message.people = people
    return message


def _typed(root: html.Element, listed: list[Json], is_reply: bool) -> Iterator[str | None]:
    """A reply's opening links were put there by replying."""
    by_url = {each.get("url"): each["id"] for each in listed}
    by_name = {each[key].lower(): each["id"] for key in ("username", "acct") for each in listed if each.get(key)}
    links = {link for link in root.iter("a") if html.text_of(link).lstrip().startswith("@")}
    is_opening = is_reply
    for piece in root.xpath("//text()[normalize-space()]") if links else ():
        holder = piece.getparent().getparent() if piece.is_tail else piece.getparent()
        link = next((each for each in (holder, *holder.iterancestors("a")) if each in links), None)
        if link is None:
            is_opening = is_opening and piece.isspace()
        elif not is_opening and not html.is_in_code(link):
            yield by_url.get(link.get("href")) or by_name.get(html.text_of(link).strip()[1:].lower())
