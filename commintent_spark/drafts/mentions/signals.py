"""The mention ranker's signals. Saved models know their features by name, so those names stay."""

from collections.abc import Callable
from functools import partial

import numpy as np

from commintent_spark.drafts import reasons
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.traces import COUNT, FIRST, NEVER
from commintent_spark.drafts.mentions.baselines import LastSpeaker, RecentlyMentioned
from commintent_spark.drafts.mentions.shortlist import MentionShortlist
from commintent_spark.drafts.signals import ACTIVE, CALLED_WITH, WRITES, heats, trace
from commintent_spark.kernels.arrays import Arrays
from commintent_spark.learning.signals import Details, Signal, Signals, ignoring_features, where_above


def _posting(shortlist: MentionShortlist, table: str) -> Arrays:
    """Also how the candidate's last post in the thread or group stands to the author's, and to whom it spoke."""
    found = trace(shortlist, table, "posted", with_first=table == "threads")
    last = found["last"]
    return found | {
        "after_author": last - shortlist.authors_last(table, "posted"),
        "behind_latest": last - last.max(initial=NEVER),
        "since_addressing": last - shortlist.last(table, "addressing"),
        "since_asking": last - shortlist.last(table, "asked"),
        "unanswered": last - shortlist.last(table, "addressed"),
    }


def _habit(shortlist: MentionShortlist) -> Arrays:
    found, own = trace(shortlist, "pairs", "addressed"), shortlist.own
    return found | {
        "in_thread": found["last"] - shortlist.last("threads", "addressed"),
        "in_group": found["last"] - shortlist.last("groups", "addressed"),
        "since_authors_last": found["last"] - shortlist.authors_last("people", "sent"),
        "mmt": own.mmt,
        "interaction": own.interaction,
        "freshness": RecentlyMentioned().score(own),
    }


def _heard(shortlist: MentionShortlist) -> Arrays:
    found = trace(shortlist, "pairs", "heard")
    return found | {
        "in_thread": found["last"] - shortlist.last("threads", "posted"),
        "in_group": found["last"] - shortlist.last("groups", "posted"),
        "unanswered": found["last"] - shortlist.last("pairs", "addressed"),
    }


def _popular(shortlist: MentionShortlist) -> Arrays:
    found = trace(shortlist, "people", "addressed")
    return found | {"per_post": found["heat2"] - heats(shortlist, "people", "sent")[2], "mis": shortlist.own.mis}


def _follows(shortlist: MentionShortlist) -> Arrays:
    own = shortlist.own
    author, is_known = np.array([max(own.draft.author, 0)]), np.array([own.draft.author >= 0])
    return {"them": own.history.follows.ties["in"].sums_over_shared(own.candidates, author, is_known)}


def _context(shortlist: MentionShortlist) -> Arrays:
    """The same for everyone on the list. It tells the trees which other features to trust."""
    author, threads = shortlist.author, shortlist.everyone.history.threads
    _, rows = author.entries("threads")
    values = {
        "words": len(author.draft.words),
        "asks": author.draft.asks,
        "author_in_thread": shortlist.authors_last("threads", "posted"),
        "author_started_thread": author.now - author.traces("threads", "posted")[0, FIRST],
        "author_in_group": shortlist.authors_last("groups", "posted"),
        "author_posts": author.traces("people", "sent")[0, COUNT],
        "thread_people": np.count_nonzero(
            threads.columns["posted"][rows, COUNT] + threads.columns["addressed"][rows, COUNT]
        ),
    }
    columns = np.repeat(np.array(list(values.values()), float)[:, None], len(shortlist.places), axis=1)
    return dict(zip(values, columns, strict=True))


def _was_addressed(where: str, table: str) -> Callable[[Features, Details], list[str]]:
    return lambda listed, _: reasons.happened(f"was addressed {where}", listed.age(table, "addressed"))


SIGNALS: Signals[MentionShortlist, Features] = Signals(
    Signal(
        "spoke",
        "who spoke last",
        lambda shortlist: {"freshness": LastSpeaker().score(shortlist.own)},
        ignoring_features(reasons.spoke),
        rules={"freshness": "the last to speak"},
    ),
    Signal(
        "thread",
        "posting in the thread",
        partial(_posting, table="threads"),
        ignoring_features(reasons.spoke_in_thread),
        ranked=("last", "first"),
    ),
    Signal(
        "called_in_thread",
        "being written to in the thread",
        partial(trace, table="threads", name="addressed"),
        _was_addressed("in this thread", "threads"),
        ranked=("last",),
    ),
    Signal(
        "group",
        "posting in the group",
        partial(_posting, table="groups"),
        ignoring_features(reasons.spoke_in_group),
        ranked=("last",),
    ),
    Signal(
        "called_in_group",
        "being written to in the group",
        partial(trace, table="groups", name="addressed"),
        _was_addressed("here", "groups"),
        ranked=("last",),
    ),
    Signal(
        "habit",
        "whom the author writes to",
        _habit,
        ignoring_features(reasons.interacted),
        rules={"freshness": "the most recently mentioned", "interaction": "the most addressed by the author"},
        ranked=("last", "heat2"),
    ),
    Signal(
        "heard",
        "they have written to the author",
        _heard,
        ignoring_features(reasons.got_in_touch),
        ranked=("last",),
    ),
    ACTIVE,
    WRITES,
    CALLED_WITH,
    Signal(
        "popular", "their popularity", _popular, ignoring_features(reasons.audience), rules={"mis": "the most popular"}
    ),
    Signal(
        "name",
        "their name in the text",
        lambda shortlist: {"typed": shortlist.name_shares[shortlist.places]},
        where_above(("typed", 0, "the draft has their name without an @")),
    ),
    Signal(
        "interests",
        "shared interests",
        lambda shortlist: {"uuim": shortlist.own.uuim},
        ignoring_features(reasons.shared_interests),
    ),
    Signal(
        "topic",
        "the draft's topics",
        lambda shortlist: {"tutm": shortlist.own.tutm},
        ignoring_features(reasons.on_topic),
    ),
    Signal(
        "neighbours",
        "shared contacts",
        lambda shortlist: {"ust": shortlist.own.ust},
        ignoring_features(reasons.shared_neighbours),
    ),
    Signal("follows", "follows", _follows, where_above(("them", 0, "you follow them"))),
    Signal("context", "the author's situation", _context),
)
