"""The paper's four baselines, and three rules of thumb."""

import numpy as np

from commintent_spark.drafts import reasons
from commintent_spark.drafts.events import SECONDS_PER_DAY
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.traces import has_happened
from commintent_spark.drafts.method import Method
from commintent_spark.kernels.arrays import Floats
from commintent_spark.kernels.network import jaccard_index
from commintent_spark.text.wording import counted


class CommonNeighbours(Method):
    """Eq. 13."""

    def score(self, features: Features) -> Floats:
        return features.common_neighbours

    def explain(self, features: Features) -> list[str]:
        return reasons.shared_neighbours(features)


class Jaccard(CommonNeighbours):
    """Eq. 14."""

    def score(self, features: Features) -> Floats:
        return jaccard_index(
            features.common_neighbours, *features.graph.degrees(features.draft.author, features.candidates)
        )


class AdamicAdar(CommonNeighbours):
    """Eq. 15."""

    def score(self, features: Features) -> Floats:
        return features.ust


class PreferentialAttachment(Method):
    """Eq. 16."""

    def score(self, features: Features) -> Floats:
        own, theirs = features.graph.degrees(features.draft.author, features.candidates)
        return own * theirs.astype(float)

    def explain(self, features: Features) -> list[str]:
        return [
            f"has {counted(degree, 'connection')}" for degree in features.graph.ties["both"].sizes(features.candidates)
        ]


class MostMentioned(Method):
    """How often the author has mentioned the candidate."""

    def score(self, features: Features) -> Floats:
        return features.mentions

    def explain(self, features: Features) -> list[str]:
        return reasons.mentioned(features)


class RecentlyMentioned(MostMentioned):
    """How lately the author mentioned the candidate."""

    def score(self, features: Features) -> Floats:
        return _freshness(features.mention_age)


class LastSpeaker(Method):
    """Those who posted in the thread, latest first, and then those who posted in the group."""

    def score(self, features: Features) -> Floats:
        in_thread = has_happened(features.thread_age)
        return np.where(in_thread, 1 + _freshness(features.thread_age), _freshness(features.group_age))

    def explain(self, features: Features) -> list[str]:
        return reasons.spoke(features)


def _freshness(age: Floats) -> Floats:
    return has_happened(age) / (1 + age / SECONDS_PER_DAY)
