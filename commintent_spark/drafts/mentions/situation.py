"""What tells whether a post will mention anyone at all, apart from its wording."""

import numpy as np

from commintent_spark.drafts.events import NONE
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.traces import COUNT, FIRST, LAST, NEVER, log_counts


def situation(features: Features) -> dict[str, float]:
    """The author's habit, and who spoke last and how long ago. Saved models know these by name."""
    history, draft, now = features.history, features.draft, features.now
    sent, (_, pairs) = history.people["sent"][draft.author], history.pairs.index.entries(draft.author)
    mentioned, addressed = (history.pairs.columns[name][np.sort(pairs)] for name in ("mentioned", "addressed"))
    posting = np.exp2(log_counts(sent[None], now, history.half_lives["people"]["sent"])[0])
    addressing = np.exp2(log_counts(addressed, now, history.half_lives["pairs"]["addressed"])).sum(axis=0)
    last_mention = mentioned[:, LAST].max(initial=NEVER)
    return {
        "asks": draft.asks,
        "words": len(draft.wording),
        "posts": sent[COUNT],
        "idle": now - sent[LAST],
        "mention_rate": (mentioned[:, COUNT].sum() + 0.1) / (sent[COUNT] + 1),
        "mention_age": now - last_mention,
        "since_mentioning": sent[LAST] - last_mention,
        "since_called": sent[LAST] - history.people["addressed"][draft.author, LAST],
        **{f"heat{number}": heat for number, heat in enumerate(posting.round(6))},
        **{f"rate{number}": rate for number, rate in enumerate((addressing + 0.1) / (posting + 0.5))},
        **{f"{table}_{name}": value for table in ("groups", "threads") for name, value in _in(features, table).items()},
    }


def _in(features: Features, table: str) -> dict[str, float]:
    """Of the draft's group or thread. "Other" is whoever but the author spoke there last."""
    ledger, author, now = getattr(features.history, table), features.draft.author, features.now
    people, rows = ledger.index.entries(features.owner(table))
    posted = ledger.columns["posted"][rows]
    lasts = np.where(people == author, NEVER, posted[:, LAST])
    third, second, first = np.sort(np.append(lasts, [NEVER] * 3))[-3:]
    other = min(people[lasts == first], key=features.people.ids.__getitem__) if first > NEVER else NONE
    pair = features.of(np.array([author, other]))
    own, addressing, addressed = (pair.traces(table, name) for name in ("posted", "addressing", "addressed"))
    overall = features.history.people
    return {
        "people": np.count_nonzero(posted[:, COUNT]),
        "posts": posted[:, COUNT].sum(),
        "rate": ledger.columns["addressing"][rows, COUNT].sum() / (posted[:, COUNT].sum() + 1),
        "own_posts": own[0, COUNT],
        "own_age": now - own[0, LAST],
        "own_rate": (addressing[0, COUNT] + 0.1) / (own[0, COUNT] + 1),
        "since_addressing": own[0, LAST] - addressing[0, LAST],
        "since_called": own[0, LAST] - addressed[0, LAST],
        "since_opening": own[0, FIRST] - posted[:, FIRST].min(initial=-NEVER),
        "speakers_since": np.count_nonzero(lasts > own[0, LAST]),
        "first_age": now - first,
        "second_age": now - second,
        "third_age": now - third,
        "other_after": first - own[0, LAST],
        "other_asked": first - pair.traces(table, "asked")[1, LAST],
        "other_addressed": first - addressing[1, LAST],
        "other_called": first - addressed[1, LAST],
        "other_to_author": first - pair.traces("pairs", "heard")[1, LAST],
        "other_posts": overall["sent"][other, COUNT],
        "other_popularity": overall["addressed"][other, COUNT] / (overall["sent"][other, COUNT] + 1),
    }
