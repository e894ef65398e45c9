"""What tells whether a question will be answered at all, apart from its wording."""

from commintent_spark.drafts.answers.precedents import Precedents
from commintent_spark.drafts.events import SECONDS_PER_DAY
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.traces import COUNT, LAST

_WEIGHINGS = (("any", 14), ("here", 14), ("here", 365), ("like2", 60), ("authors", 365), ("newcomers", 60))


def situation(features: Features) -> dict[str, float]:
    features = features.without_gap()
    draft, answered = features.draft, Precedents.of(features).with_an_answer
    sent, days = features.history.people["sent"][draft.author], features.now / SECONDS_PER_DAY
    return {
        "asks": draft.asks,
        "words": len(draft.words),
        "posts": sent[COUNT],
        "idle": features.now - sent[LAST],
        "hour": days % 1,
        "weekday": days % 7,
        **{f"answered_{kind}_{days}": answered.share(kind, days)[0] for kind, days in _WEIGHINGS},
        **{f"asked_{kind}_{days}": answered.total(kind, days) for kind, days in _WEIGHINGS[1:5]},
    }
