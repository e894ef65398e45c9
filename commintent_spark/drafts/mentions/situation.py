"""What tells whether a post will mention anyone at all, apart from its wording."""

import numpy as np

from commintent_spark.drafts.events import NONE
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.traces import COUNT, FIRST, HEATS, LAST, NEVER, log_counts
from commintent_spark.kernels.arrays import Floats, Ints
from commintent_spark.kernels.compiled import compiled


def situation(features: Features) -> dict[str, float]:
    """The author's habit, and who spoke last and how long ago. Saved models know these by name."""
    history, draft, now = features.history, features.draft, features.now
    sent, half_lives, pairs = history.people["sent"][draft.author], history.half_lives, history.pairs.columns
    rows = np.sort(features.entries("pairs")[1])
    mentions, last_mention, addressing = _habit(
        pairs["mentioned"], pairs["addressed"], rows, now / half_lives["pairs"]["addressed"]
    )
    posting, sent = np.exp2(log_counts(sent[None], now, half_lives["people"]["sent"])[0]), sent.tolist()
    return {
        "asks": draft.asks,
        "words": len(draft.wording),
        "posts": sent[COUNT],
        "idle": now - sent[LAST],
        "mention_rate": (mentions + 0.1) / (sent[COUNT] + 1),
        "mention_age": now - last_mention,
        "since_mentioning": sent[LAST] - last_mention,
        "since_called": sent[LAST] - history.people["addressed"][draft.author, LAST],
        **{f"heat{number}": heat for number, heat in enumerate(posting.round(6).tolist())},
        **{f"rate{number}": rate for number, rate in enumerate(((addressing + 0.1) / (posting + 0.5)).tolist())},
        **{f"{table}_{name}": value for table in ("groups", "threads") for name, value in _in(features, table).items()},
    }


def _in(features: Features, table: str) -> dict[str, float]:
    """Of the draft's group or thread. "Other" is whoever but the author spoke there last."""
    history, author, now = features.history, features.draft.author, features.now
    columns, (people, rows) = history.columns(table), features.entries(table)
    speakers, posts, addresses, opening, since, (first, second, third), latest = _talk(
        columns["posted"], columns["addressing"], people, rows, author
    )
    other = min(latest.tolist(), key=features.people.ids.__getitem__, default=NONE)
    pair = features.of(np.array([author, other]))
    (own, _), addressing, addressed, asked, heard = (
        pair.traces(*each).tolist()
        for each in (
            (table, "posted"),
            (table, "addressing"),
            (table, "addressed"),
            (table, "asked"),
            ("pairs", "heard"),
        )
    )
    others_posts, others_calls = (history.people[name].item(other, COUNT) for name in ("sent", "addressed"))
    return {
        "people": speakers,
        "posts": posts,
        "rate": addresses / (posts + 1),
        "own_posts": own[COUNT],
        "own_age": now - own[LAST],
        "own_rate": (addressing[0][COUNT] + 0.1) / (own[COUNT] + 1),
        "since_addressing": own[LAST] - addressing[0][LAST],
        "since_called": own[LAST] - addressed[0][LAST],
        "since_opening": own[FIRST] - opening,
        "speakers_since": since,
        "first_age": now - first,
        "second_age": now - second,
        "third_age": now - third,
        "other_after": first - own[LAST],
        "other_asked": first - asked[1][LAST],
        "other_addressed": first - addressing[1][LAST],
        "other_called": first - addressed[1][LAST],
        "other_to_author": first - heard[1][LAST],
        "other_posts": others_posts,
        "other_popularity": others_calls / (others_posts + 1),
    }


@compiled
def _habit(mentioned: Floats, addressed: Floats, rows: Ints, half_lives_passed: Floats) -> tuple[float, float, Floats]:
    """Over these pairs: the mentions, the time of the last, and the decayed counts of addressing."""
    mentions, last, addressing = 0.0, NEVER, np.zeros(len(half_lives_passed))
    for row in rows:
        mentions, last = mentions + mentioned[row, COUNT], max(last, mentioned[row, LAST])
        for heat in range(len(addressing)):
            addressing[heat] += np.exp2(max(addressed[row, HEATS + heat] - half_lives_passed[heat], -1000))
    return mentions, last, addressing


@compiled
def _talk(
    posted: Floats, addressing: Floats, people: Ints, rows: Ints, author: int
) -> tuple[int, float, float, float, int, tuple[float, float, float], Ints]:
    """Of one place: speakers, posts, those that address someone, the first's time and speakers since the author.

    Then, of the others, the three latest times and all who spoke at the latest.
    """
    speakers, posts, addresses, opening = 0, 0.0, 0.0, -NEVER
    own = first = second = third = NEVER
    for entry, row in enumerate(rows):
        speakers, posts = speakers + (posted[row, COUNT] != 0), posts + posted[row, COUNT]
        addresses, opening, last = (
            addresses + addressing[row, COUNT],
            min(opening, posted[row, FIRST]),
            posted[row, LAST],
        )
        if people[entry] == author:
            own = last
        else:
            first, second, third = max(first, last), max(second, min(first, last)), max(third, min(second, last))
    since, latest, count = 0, np.empty_like(people), 0
    for entry, row in enumerate(rows):
        since += posted[row, LAST] > own
        if people[entry] != author and posted[row, LAST] == first > NEVER:
            latest[count], count = people[entry], count + 1
    return speakers, posts, addresses, opening, since, (first, second, third), latest[:count]
