"""The mention ranker's signals. Saved models know their features by name, so those names stay."""

from collections.abc import Callable
from functools import partial

import numpy as np

from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.traces import COUNT, FIRST, NEVER, log_counts
from commintent_spark.drafts.ledgers.word_users import MEASURES
from commintent_spark.drafts.mentions import reasons
from commintent_spark.drafts.mentions.baselines import LastSpeaker, RecentlyMentioned
from commintent_spark.drafts.mentions.shortlist import Shortlist
from commintent_spark.kernels.arrays import Arrays, Floats
from commintent_spark.learning.signals import Signal, Signals, ignoring_features, where_above

# The log2 of a decayed count, below which nothing is worth telling apart.
_LEAST_HEAT = -40


def features_of(shortlist: Shortlist) -> Arrays:
    size = len(shortlist.places)
    return SIGNALS.features(shortlist, np.array([0, size]), np.ones(size, bool))


def _heats(shortlist: Shortlist, table: str, trace: str) -> Floats:
    half_lives = shortlist.everyone.history.half_lives[table][trace]
    return np.maximum(log_counts(shortlist.traces(table, trace), shortlist.everyone.now, half_lives), _LEAST_HEAT).T


def _trace(shortlist: Shortlist, table: str, trace: str, with_first: bool = False) -> Arrays:
    traces = shortlist.traces(table, trace)
    found = {"count": traces[:, COUNT], "last": shortlist.last(table, trace)}
    if with_first:
        found["first"] = shortlist.everyone.now - traces[:, FIRST]
    return found | {f"heat{number}": heat for number, heat in enumerate(_heats(shortlist, table, trace))}


def _posting(shortlist: Shortlist, table: str) -> Arrays:
    """Also how the candidate's last post in the thread or group stands to the author's, and to whom it spoke."""
    found = _trace(shortlist, table, "posted", with_first=table == "threads")
    last = found["last"]
    return found | {
        "after_author": last - shortlist.authors_last(table, "posted"),
        "behind_latest": last - last.max(initial=NEVER),
        "since_addressing": last - shortlist.last(table, "addressing"),
        "since_asking": last - shortlist.last(table, "asked"),
        "unanswered": last - shortlist.last(table, "addressed"),
    }


def _habit(shortlist: Shortlist) -> Arrays:
    found, own = _trace(shortlist, "pairs", "addressed"), shortlist.own
    return found | {
        "in_thread": found["last"] - shortlist.last("threads", "addressed"),
        "in_group": found["last"] - shortlist.last("groups", "addressed"),
        "since_authors_last": found["last"] - shortlist.authors_last("people", "sent"),
        "mmt": own.mmt,
        "interaction": own.interaction,
        "freshness": RecentlyMentioned().score(own),
    }


def _heard(shortlist: Shortlist) -> Arrays:
    found = _trace(shortlist, "pairs", "heard")
    return found | {
        "in_thread": found["last"] - shortlist.last("threads", "posted"),
        "in_group": found["last"] - shortlist.last("groups", "posted"),
        "unanswered": found["last"] - shortlist.last("pairs", "addressed"),
    }


def _popular(shortlist: Shortlist) -> Arrays:
    found = _trace(shortlist, "people", "addressed")
    return found | {"per_post": found["heat2"] - _heats(shortlist, "people", "sent")[2], "mis": shortlist.own.mis}


def _words(shortlist: Shortlist, kind: str) -> Arrays:
    (people, measures), candidates = shortlist.likenesses[kind], shortlist.own.candidates
    places = np.searchsorted(people, candidates)
    padded = np.vstack([measures, np.zeros(len(MEASURES))])
    own = padded[np.where(np.append(people, -1)[places] == candidates, places, -1)]
    return dict(zip(MEASURES, own.T, strict=True)) | {"of_best": own[:, 0] / (own[:, 0].max(initial=0) or 1)}


def _follows(shortlist: Shortlist) -> Arrays:
    own = shortlist.own
    author, is_known = np.array([max(own.draft.author, 0)]), np.array([own.draft.author >= 0])
    return {"them": own.history.follows.ties["in"].sums_over_shared(own.candidates, author, is_known)}


def _context(shortlist: Shortlist) -> Arrays:
    """The same for everyone on the list. It tells the trees which other features to trust."""
    author, threads = shortlist.author, shortlist.everyone.history.threads
    _, rows = threads.index.entries(author.owner("threads"))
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


def _happened(what: str, table: str, trace: str) -> Callable[[Features, Arrays], list[str]]:
    return lambda listed, _: reasons.happened(what, listed.age(table, trace))


SIGNALS: Signals[Shortlist, Features] = Signals(
    Signal(
        "spoke",
        "last to speak",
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
        "addressed in the thread",
        partial(_trace, table="threads", trace="addressed"),
        _happened("was addressed in this thread", "threads", "addressed"),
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
        "addressed in the group",
        partial(_trace, table="groups", trace="addressed"),
        _happened("was addressed here", "groups", "addressed"),
        ranked=("last",),
    ),
    Signal(
        "habit",
        "the author's habits",
        _habit,
        ignoring_features(reasons.interacted),
        rules={"freshness": "the most recently mentioned", "interaction": "the most addressed by the author"},
        ranked=("last", "heat2"),
    ),
    Signal(
        "heard",
        "they addressed the author",
        _heard,
        _happened("they got in touch with you", "pairs", "heard"),
        ranked=("last",),
    ),
    Signal(
        "active",
        "their activity",
        partial(_trace, table="people", trace="sent", with_first=True),
        _happened("was active", "people", "sent"),
        ranked=("last",),
    ),
    Signal(
        "writes",
        "they write the words",
        partial(_words, kind="writes"),
        ignoring_features(reasons.same_words),
        ranked=("share", "this_hour", "these_days"),
    ),
    Signal(
        "called_with",
        "addressed with the words",
        partial(_words, kind="called_with"),
        ignoring_features(reasons.addressed_with_words),
        rules={"share": "who is addressed with the draft's words"},
        ranked=("share", "these_days"),
    ),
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
